package patch

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

func module(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{
		"clouds.go": {Data: []byte("use aws\nuse azure\nuse gcp\nskip, skip\n")}, "kinds.go": {Data: []byte("typed")}, "azure.go": {},
	}))
	return dir
}

func TestPatchEditsReplacesAndRemoves(t *testing.T) {
	dir := module(t)
	require.NoError(t, Patch{
		Edits:    In("clouds.go", Edit{From: "use azure", Through: "gcp\n"}, Edit{From: "skip", To: "keep", Times: 2}),
		Replaced: map[string]string{"kinds.go": "untyped"}, Removed: []string{"azure.go"},
	}.Apply(dir))
	for file, want := range map[string]string{"clouds.go": "use aws\nkeep, keep\n", "kinds.go": "untyped"} {
		content, err := os.ReadFile(filepath.Join(dir, file))
		require.NoError(t, err)
		require.Equal(t, want, string(content))
	}
	require.NoFileExists(t, filepath.Join(dir, "azure.go"))
}

func TestPatchRefusesAModuleThatHasChanged(t *testing.T) {
	for want, edit := range map[string]Edit{
		`"use oci" occurs 0 times, not 1`: {From: "use oci"},
		`"skip" occurs 2 times, not 1`:    {From: "skip"},
		`"use" occurs 3 times, not 2`:     {From: "use", Times: 2},
		`no "aws" follows "use gcp"`:      {From: "use gcp", Through: "aws"},
	} {
		err := Patch{Module: "example.com/m", Edits: In("clouds.go", edit)}.Apply(module(t))
		require.EqualError(t, err, "clouds.go of example.com/m: "+want+"; adapt the recipe to this version")
	}
	require.ErrorIs(t, Patch{Removed: []string{"oci.go"}}.Apply(module(t)), os.ErrNotExist)
}
