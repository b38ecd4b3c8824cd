package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/sandbox/internal/proc"
	"example.com/ekskit/sandbox/internal/toolchain"
)

func TestAnEmptyCacheIsMetWithTheTimeThatTheToolsTake(t *testing.T) {
	bin := t.TempDir()
	require.NoError(t, proc.WriteScript(filepath.Join(bin, "go"), "exit 1")) // nor is conda there, so nothing is installed
	for _, args := range [][]string{{"install"}, {"run", "--", "true"}} {
		cmd := exec.Command(os.Args[0], args...)
		cmd.Env = []string{"PATH=" + bin, toolchain.CacheVariable + "=" + t.TempDir()}
		out, err := cmd.CombinedOutput()
		require.Error(t, err)
		assert.True(t, strings.HasPrefix(string(out), toolsForecast+"\nsandbox: installing "), "%s", out)
		assert.Equal(t, 1, strings.Count(string(out), toolsForecast))
	}
}

func TestNoTimeIsForecastOnceTheSandboxHasStarted(t *testing.T) {
	var out strings.Builder
	progress := &forecast{out: &out}
	_, _ = fmt.Fprintln(progress, "sandbox: kept /tmp/a")
	progress.withdraw()
	_, _ = fmt.Fprintln(progress, "sandbox: installing Helm")
	assert.Equal(t, "sandbox: kept /tmp/a\nsandbox: installing Helm\n", out.String())
}
