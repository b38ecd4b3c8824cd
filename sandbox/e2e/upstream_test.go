package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/ekskit/sandbox/internal/mirror"
	"example.com/ekskit/sandbox/internal/toolchain"
)

// goModule is the Go module of a program that the library installs. Tests read its files and do not import it.
type goModule struct{ path, version, sum string }

// argoChartVersion is the chart that installs the Argo CD of argoModule.
const argoChartVersion = "10.1.1"

var argoModule = goModule{"github.com/argoproj/argo-cd/v3", "3.4.4", "h1:PmYfvrLRecuOXjoUjBVx0nRwtJv/Wc9a3jaWs37EyyI="}

func (m goModule) dir(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skipf("downloads %s; run `make e2e`", m.path)
	}
	download := exec.CommandContext(t.Context(), must(toolchain.FindGo()), "mod", "download", "-json", m.path+"@v"+m.version)
	download.Dir = t.TempDir()
	output, err := download.Output()
	require.NoError(t, err, string(output))
	var found struct{ Dir, Sum string }
	require.NoError(t, json.Unmarshal(output, &found))
	require.Equal(t, m.sum, found.Sum, "a new version of %s needs its sum here", m.path)
	return found.Dir
}

func (m goModule) read(t *testing.T, file string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(m.dir(t), file))
	require.NoError(t, err)
	return content
}

// argoChartVariable names a folder that holds the values.yaml of Argo CD's chart, for a run without -charts.
const argoChartVariable = "EKSKIT_ARGO_CHART"

// argoValues returns the defaults of Argo CD's chart, which is in no Go module.
func argoValues(t *testing.T) (values []byte) {
	t.Helper()
	var err error
	switch folder := os.Getenv(argoChartVariable); {
	case *charts != "":
		values, err = mirror.ChartFile(*charts, "argo-cd", "values.yaml")
	case folder != "":
		values, err = os.ReadFile(filepath.Join(folder, "values.yaml"))
	default:
		t.Skipf("needs Argo CD's chart; run `make e2e-charts`, or set %s to the absolute path of a folder with its values.yaml", argoChartVariable)
	}
	require.NoError(t, err)
	return values
}
