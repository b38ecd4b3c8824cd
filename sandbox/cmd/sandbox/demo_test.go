package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/sandbox/internal/proc"
)

// demoWith prepares demo.sh with scripts in place of its commands. `pulumi up` runs the given lines.
func demoWith(t *testing.T, up string) (cmd *exec.Cmd, log string) {
	t.Helper()
	dir := t.TempDir()
	for name, script := range map[string]string{
		"pulumi":  "case $1 in\nup) " + up + " ;;\nstack) echo https://app.example.com ;;\n*) printf 'noise\\nResources:\\n    + 3 things\\n' ;;\nesac",
		"curl":    `printf 'pod default/app-1\nGET / HTTP/1.1\nstatus %s\n' "${STATUS:-200}"`,
		"sandbox": "echo noise",
	} {
		require.NoError(t, proc.WriteScript(filepath.Join(dir, name), script))
	}
	script, err := filepath.Abs("../../demo.sh")
	require.NoError(t, err)
	log = filepath.Join(dir, "demo.log")
	cmd = exec.CommandContext(t.Context(), "sh", script, log)
	cmd.Dir = dir
	cmd.Env = []string{socketVariable + "=none", "PATH=" + dir + ":" + os.Getenv("PATH"), "AWS_REGION=us-west-2", "SANDBOX_DEPLOYER_ARN=arn"}
	return cmd, log
}

func TestTheDemoIsShortAndEndsWithTheAnswer(t *testing.T) {
	cmd, log := demoWith(t, `printf 'noise\nResources:\n    + 75 created\n'`)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Contains(t, string(out), log)
	assert.Regexp(t, `(?s)\[2/5\] Deploy[^\n]*\n +Resources: 75 created \(\d+ s\)\n.*\[5/5\].*\n\$ curl https://app.example.com\npod default/app-1\nGET / HTTP/1.1\n$`, string(out))
	assert.NotContains(t, string(out), "noise")
	full, err := os.ReadFile(log)
	require.NoError(t, err)
	assert.Contains(t, string(full), "noise")
}

func TestAFailedStepOfTheDemoShowsItsEnd(t *testing.T) {
	for _, c := range []struct{ up, status, want string }{
		{`printf 'noise\nDiagnostics:\n  error: no quota\n'; exit 3`, "200", `pulumi up .* status 3\.\n\n    Diagnostics:\n      error: no quota\n`},
		{`echo noise; seq 100; exit 1`, "200", `status 1\.\n\n    71\n(.*\n)*    100\n`},
		{"true", "503", `did not give 200.*\n(.*\n)*    status 503\n`},
	} {
		cmd, log := demoWith(t, c.up)
		cmd.Env = append(cmd.Env, "STATUS="+c.status)
		out, err := cmd.CombinedOutput()
		require.Error(t, err)
		assert.Regexp(t, c.want+`\nThe full output is in \Q`+log+`\E\.\n$`, string(out))
		assert.NotContains(t, string(out), "noise")
	}
}

func TestAnInterruptedDemoEndsItsStep(t *testing.T) {
	cmd, _ := demoWith(t, `trap '' INT TERM; echo $$ >pid; exec sleep 600`)
	require.NoError(t, cmd.Start())
	var pid int
	require.Eventually(t, func() bool {
		text, _ := os.ReadFile(filepath.Join(cmd.Dir, "pid"))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid > 0
	}, time.Minute, 50*time.Millisecond)
	// Not SIGINT, which a shell cannot trap when the tests themselves run in the background.
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	require.EqualError(t, cmd.Wait(), "exit status 143")
	assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
}

func TestTheDemoRunsOnlyInASandbox(t *testing.T) {
	cmd, log := demoWith(t, "true")
	cmd.Env = cmd.Env[1:]
	out, err := cmd.CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(out), "runs only inside a sandbox")
	assert.NoFileExists(t, log)
}
