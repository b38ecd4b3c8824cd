package mirror_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"example.com/ekskit/sandbox/internal/mirror"
	"example.com/ekskit/sandbox/internal/programs"
)

const (
	chart  = "helm/aws-load-balancer-controller/"
	source = "https://raw.githubusercontent.com/kubernetes-sigs/aws-load-balancer-controller/"
)

// start returns a client that sends every request to the mirror.
func start(t *testing.T) (*mirror.Proxy, *http.Client) {
	t.Helper()
	return startWith(t, "")
}

func startWith(t *testing.T, charts string) (*mirror.Proxy, *http.Client) {
	t.Helper()
	proxy, err := mirror.Start(mirror.Config{Charts: charts, Source: func(_ context.Context, _ *programs.Program, version string) (string, error) {
		dir := t.TempDir()
		return dir, os.CopyFS(dir, fstest.MapFS{
			chart + "Chart.yaml":              {Data: []byte("name: aws-load-balancer-controller\nversion: " + version + "\n")},
			chart + ".helmignore":             {Data: []byte("# comment\ncrds/kustomization.yaml\n*.bak\n")},
			chart + "crds/crds.yaml":          {Data: []byte("kind: CustomResourceDefinition\n")},
			chart + "crds/kustomization.yaml": {},
			chart + "templates/old.bak":       {},
			"charts/karpenter/Chart.yaml":     {Data: []byte("name: karpenter\nversion: " + programs.Karpenter.Chart.Says + "\n")},
			"charts/karpenter-crd/Chart.yaml": {Data: []byte("name: karpenter-crd\nversion: " + programs.Karpenter.Chart.Says + "\n")},
		})
	}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, proxy.Close()) })
	address, err := url.Parse(proxy.URL())
	require.NoError(t, err)
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(proxy.Certificate()))
	return proxy, &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(address), TLSClientConfig: &tls.Config{RootCAs: roots}}}
}

func get(t *testing.T, client *http.Client, address string, status int) []byte {
	t.Helper()
	response, err := client.Get(address)
	require.NoError(t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, status, response.StatusCode, address)
	return body
}

func TestIndexLeadsToThePackedChart(t *testing.T) {
	proxy, client := start(t)
	var index struct {
		Entries map[string][]struct {
			Version, Digest string
			URLs            []string
		}
	}
	require.NoError(t, yaml.Unmarshal(get(t, client, "https://aws.github.io/eks-charts/index.yaml", http.StatusOK), &index))
	entry := index.Entries["aws-load-balancer-controller"][0]
	require.Equal(t, "3.7.1", entry.Version)

	archive := get(t, client, entry.URLs[0], http.StatusOK)
	require.Equal(t, entry.Digest, fmt.Sprintf("%x", sha256.Sum256(archive)))
	plain, err := gzip.NewReader(bytes.NewReader(archive))
	require.NoError(t, err)
	var names []string
	files := tar.NewReader(plain)
	for header, err := files.Next(); err == nil; header, err = files.Next() {
		names = append(names, "helm/"+header.Name)
	}
	require.ElementsMatch(t, []string{chart + ".helmignore", chart + "Chart.yaml", chart + "crds/crds.yaml"}, names)
	require.Empty(t, proxy.Refused())
}

func TestSourceFilesAreServedByVersion(t *testing.T) {
	proxy, client := start(t)
	require.Equal(t, "kind: CustomResourceDefinition\n", string(get(t, client, source+"v3.7.1/"+chart+"crds/crds.yaml", http.StatusOK)))
	require.Contains(t, string(get(t, client, source+"refs/tags/v3.5.0/"+chart+"Chart.yaml", http.StatusOK)), "version: 3.5.0")
	missing := []string{source + "v9.9.9/" + chart + "crds/crds.yaml", source + "v3.7.1/absent"}
	for _, address := range missing {
		get(t, client, address, http.StatusNotFound)
	}
	require.Equal(t, missing, proxy.Refused())
}

func TestOneMirrorHoldsEveryChartAndFile(t *testing.T) {
	_, client := start(t)
	const own = "https://mirror.example.com/"
	index := string(get(t, client, own+"charts/index.yaml", http.StatusOK))
	for _, file := range []string{"aws-load-balancer-controller-3.7.1.tgz", "argo-cd-10.1.1.tgz", "karpenter-1.14.1.tgz", "karpenter-crd-1.14.1.tgz"} {
		require.Contains(t, index, own+"charts/"+file)
		get(t, client, own+"charts/"+file, http.StatusOK)
	}
	get(t, client, own+"v2/charts/aws-load-balancer-controller/manifests/3.7.1", http.StatusOK)
	file := source + "v3.7.1/" + chart + "crds/crds.yaml"
	require.Equal(t, get(t, client, file, http.StatusOK), get(t, client, own+"files/"+file[len("https://"):], http.StatusOK))
}

func TestOtherHostsAreRefusedAndRecorded(t *testing.T) {
	proxy, client := start(t)
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the request got through") }))
	defer other.Close()
	host := other.Listener.Addr().String()

	require.Contains(t, string(get(t, client, "http://"+host, http.StatusForbidden)), "the sandbox does not reach "+host)
	_, err := client.Get("https://" + host) //nolint:bodyclose // A refused tunnel gives no response.
	require.ErrorContains(t, err, "Forbidden")
	require.Equal(t, []string{host}, proxy.Refused())
}
