package chart

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ownCache moves the user's cache folder, wherever the system has it, and returns the place of the widgets in it.
func ownCache(t *testing.T) (kept string) {
	setCacheHome(t, t.TempDir())
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	return filepath.Join(cache, "ekskit", "crds", pinned()[0].SHA256)
}

func setCacheHome(t *testing.T, dir string) {
	for _, variable := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(variable, dir)
	}
}

func fetch(t *testing.T, source string, file CRDFile) (string, error) {
	from, err := folderOf(source, nil)
	if err != nil {
		return "", err
	}
	content, err := from.pinned(t.Context(), file)
	return string(content), err
}

func expectWidgets(t *testing.T, source string) {
	content, err := fetch(t, source, pinned()[0])
	assert.NoError(t, err)
	assert.Equal(t, widgets, content)
}

func TestAFileIsDownloadedOnceFromWhicheverAddress(t *testing.T) {
	ownCache(t)
	url, requests := serve(t)
	mirror, mirrored := serve(t)
	for _, source := range []string{url, url, mirror} {
		expectWidgets(t, source)
	}
	assert.EqualValues(t, 1, requests.Load())
	assert.Zero(t, mirrored.Load())
}

func TestADamagedCopyIsDownloadedAgainAndMended(t *testing.T) {
	kept := ownCache(t)
	url, requests := serve(t)
	for i, damaged := range []string{"", widgets[:40], widgets + "# edited"} {
		require.NoError(t, writeWhole(kept, []byte(damaged)))
		expectWidgets(t, url)
		expectWidgets(t, url)
		assert.EqualValues(t, i+1, requests.Load())
	}
}

// Files and folders are in the way, since permissions do not stop root.
func TestACacheThatCannotBeUsedOnlyCostsDownloads(t *testing.T) {
	for name, spoil := range map[string]func(t *testing.T, kept string){
		"no home":                      func(t *testing.T, _ string) { setCacheHome(t, "") },
		"a file for the folder":        func(t *testing.T, kept string) { require.NoError(t, writeWhole(filepath.Dir(kept), nil)) },
		"a folder in the file's place": func(t *testing.T, kept string) { require.NoError(t, os.MkdirAll(kept, 0o700)) },
	} {
		t.Run(name, func(t *testing.T) {
			kept := ownCache(t)
			spoil(t, kept)
			url, requests := serve(t)
			expectWidgets(t, url)
			expectWidgets(t, url)
			assert.EqualValues(t, 2, requests.Load())
			drafts, _ := filepath.Glob(filepath.Join(filepath.Dir(kept), ".*"))
			assert.Empty(t, drafts)
		})
	}
}

func TestOnlyADownloadThatHasItsChecksumIsKept(t *testing.T) {
	kept := ownCache(t)
	url, _ := serve(t, 404)
	_, err := fetch(t, url, pinned()[0])
	assert.ErrorContains(t, err, "404 Not Found")
	for _, sum := range []string{checksum([]byte("gadgets")), ""} {
		_, err = fetch(t, url, CRDFile{Name: "crds.yaml", SHA256: sum})
		assert.ErrorContains(t, err, "has the SHA-256")
	}
	expectWidgets(t, folderWith(t, widgets))
	assert.NoDirExists(t, filepath.Dir(kept))
}

func TestTheCacheChangesNothingForAFolderOrUnderMocks(t *testing.T) {
	require.NoError(t, writeWhole(ownCache(t), []byte(widgets)))
	_, err := installCRDs(folderWith(t, widgets+"# edited"), pinned("widgets.example.com"))
	assert.ErrorContains(t, err, "crds.yaml has the SHA-256")

	url, _ := serve(t)
	stack, err := installCRDs(url, pinned("widgets.example.com"))
	require.NoError(t, err)
	assert.NotContains(t, stack.Get(t, "CustomResourceDefinitionPatch", "x-crd-widgets.example.com").Inputs, "spec")
}

func TestProgramsThatRunTogetherLeaveOneWholeCopy(t *testing.T) {
	kept := ownCache(t)
	url, _ := serve(t)
	var programs sync.WaitGroup
	for range 8 {
		programs.Go(func() { expectWidgets(t, url) })
	}
	programs.Wait()
	entries, err := os.ReadDir(filepath.Dir(kept))
	require.NoError(t, err)
	assert.Len(t, entries, 1)
	content, err := os.ReadFile(kept)
	require.NoError(t, err)
	assert.Equal(t, widgets, string(content))
}
