package manual

import (
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The examples and the ready-made program are what users copy, so they show the typed fields.
func TestNoProgramHoldsAnAnnotationOfTheLoadBalancerController(t *testing.T) {
	repository := os.DirFS("../..")
	files, err := fs.Glob(repository, "*.go")
	require.NoError(t, err)
	require.NoError(t, fs.WalkDir(repository, "examples", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files = append(files, name)
		}
		return err
	}))
	require.Subset(t, files, []string{"main.go", "examples/https-app/main.go"})
	for _, name := range append(files, "Pulumi.yaml") {
		text, err := fs.ReadFile(repository, name)
		require.NoError(t, err)
		assert.NotContains(t, string(text), "alb.ingress.kubernetes.io", name)
	}
}
