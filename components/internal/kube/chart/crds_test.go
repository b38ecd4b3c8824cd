package chart

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/internal/check"
)

const widgets = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com, annotations: {made-by: hand}}
spec:
  versions: [{name: v1, served: true, subresources: {status: {}}, x-kubernetes-list-type: map}]
---
`

func pinned(names ...string) []CRDFile {
	return []CRDFile{{Name: "crds.yaml", SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(widgets))), CRDs: names}}
}

func folderWith(t *testing.T, content string) string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "crds.yaml"), []byte(content), 0o600))
	return dir
}

func installCRDs(source string, files []CRDFile) (*ekskittest.Stack, error) {
	return ekskittest.Try(ekskittest.Options{}, func(ctx *pulumi.Context) error {
		cluster, err := ekskittest.NewCluster(ctx, "prod")
		if err != nil {
			return err
		}
		f := check.New(nil, "addon", "x")
		crds := LoadCRDs(ctx, f, "CRDSource", source, files)
		if err := f.Err(); err != nil {
			return err
		}
		_, err = InstallCRDs(ctx, "x", crds, false, cluster.ClusterInfo(), nil)
		return err
	})
}

func TestLocalCRDsArriveWholeAndWithoutTheirPath(t *testing.T) {
	for _, source := range []string{folderWith(t, widgets), "file://" + folderWith(t, widgets) + "/", folderWith(t, widgets) + "/crds.yaml"} {
		stack, err := installCRDs(source, pinned("widgets.example.com"))
		require.NoError(t, err)
		assert.Equal(t, map[string]any{
			"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
			"metadata": map[string]any{"name": "widgets.example.com", "annotations": map[string]any{
				"made-by": "hand", "pulumi.com/patchForce": "true", "pulumi.com/waitFor": "condition=Established",
			}},
			"spec": map[string]any{"versions": []any{map[string]any{
				"name": "v1", "served": true, "subresources": map[string]any{"status": map[string]any{}}, "x-kubernetes-list-type": "map",
			}}},
		}, stack.Get(t, "CustomResourceDefinitionPatch", "x-crd-widgets.example.com").Inputs)
	}
}

func TestOtherContentsThanThePinnedOnesAreRefused(t *testing.T) {
	_, err := installCRDs(folderWith(t, widgets+"# edited"), pinned("widgets.example.com"))
	assert.ErrorContains(t, err, "crds.yaml has the SHA-256")
	_, err = installCRDs(folderWith(t, widgets), pinned("gadgets.example.com"))
	assert.ErrorContains(t, err, `defines ["widgets.example.com"] instead of ["gadgets.example.com"]`)
	_, err = installCRDs(t.TempDir(), pinned("widgets.example.com"))
	assert.ErrorContains(t, err, "crds.yaml cannot be read")
}

// serve answers with the statuses in turn, and then with the file.
func serve(t *testing.T, statuses ...int) (url string, requests *atomic.Int32) {
	requests = &atomic.Int32{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/v1/crds.yaml", r.URL.Path)
		if n := int(requests.Add(1)); n <= len(statuses) {
			w.WriteHeader(statuses[n-1])
			return
		}
		_, _ = w.Write([]byte(widgets))
	}))
	t.Cleanup(server.Close)
	return server.URL + "/v1/", requests
}

func TestMocksDownloadNothingAndStillListTheCRDs(t *testing.T) {
	url, requests := serve(t)
	stack, err := installCRDs(url, pinned("widgets.example.com"))
	require.NoError(t, err)
	assert.Len(t, stack.OfType("CustomResourceDefinitionPatch"), 1)
	assert.Zero(t, requests.Load())
}

func TestDownloadRetriesOnlyWhatMayPass(t *testing.T) {
	for name, c := range map[string]struct {
		statuses []int
		requests int32
		fault    string
	}{
		"a passing outage": {[]int{503, 429}, 3, ""},
		"a lasting outage": {[]int{500, 500, 500, 502}, 4, "502 Bad Gateway"},
		"a wrong address":  {[]int{404}, 1, "404 Not Found"},
	} {
		t.Run(name, func(t *testing.T) {
			url, requests := serve(t, c.statuses...)
			from, err := folderOf(url, nil)
			require.NoError(t, err)
			from.pause = 0
			content, err := from.read(t.Context(), "crds.yaml")
			assert.Equal(t, c.requests, requests.Load())
			if c.fault != "" {
				assert.ErrorContains(t, err, c.fault)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, widgets, string(content))
		})
	}
}

func TestAddressFaultsNeverRepeatCredentials(t *testing.T) {
	for _, address := range []string{"https://me:hunter2@charts.example.com", "https://charts.example.com?token=hunter2", "me:hunter2@charts.example.com"} {
		_, err := Repository(address)
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
