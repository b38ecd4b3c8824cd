package argocd_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/helmaddon"
)

func TestTheUIOfAnAdoptedReleaseFindsItsServer(t *testing.T) {
	for service, c := range map[string]struct {
		release string
		values  pulumi.Map
	}{
		"cd-argocd-server":   {release: "cd"},
		"argocd-prod-server": {release: "argocd-prod"},
		"cd-argo-server":     {"cd", pulumi.Map{"nameOverride": text("argo")}},
		"gitops-server":      {"cd", pulumi.Map{"fullnameOverride": text("gitops")}},
	} {
		stack, release := deploy(t, func(s *setup) {
			s.Adopt, s.ReleaseName, s.Values, s.Controller, s.DNS, s.Ingress = true, c.release, c.values, s.alb(false), s.dns(false), ui()
		})
		assert.Equal(t, "argocd/"+c.release, release.Import)
		assert.Nil(t, release.Input("values.global.image.tag"), "it keeps the image that it runs")
		assert.Equal(t, service, stack.Get(t, "Ingress", "argo-ui-ingress").Text("spec.rules[0].http.paths[0].backend.service.name"))
	}
}

func TestAHandoverCarriesFilesAndTheirNullsButNoSecret(t *testing.T) {
	path := filepath.Join(t.TempDir(), "values.yaml")
	require.NoError(t, os.WriteFile(path, []byte("replicaCount: 3\nnodeSelector: {kubernetes.io/os: null}"), 0o600))
	with := func(files ...components.ValuesFile) func(*setup) {
		return func(s *setup) {
			s.Handovers = []components.Handover{must(helmaddon.NewCertManager(s.ctx, "certs", &helmaddon.CertManagerArgs{Cluster: s.Cluster, RolesOnly: true, ValuesFiles: files}))}
		}
	}
	helm := func(fill func(*setup)) tree {
		stack, _ := deploy(t, fill)
		return stack.Get(t, "Application", "argo-application-cert-manager").Input("spec.source.helm").(tree)
	}
	assert.NotContains(t, helm(with()), "parameters")
	handed := helm(with(components.ValuesFile{Path: path}))
	assert.Equal(t, 3.0, handed["valuesObject"].(tree)["replicaCount"])
	assert.Equal(t, []any{tree{"name": `nodeSelector.kubernetes\.io/os`, "value": "null"}}, handed["parameters"])

	_, err := ekskittest.Try(ekskittest.Options{}, program(with(components.ValuesFile{Path: path, Secret: true})))
	assert.ErrorContains(t, err, `["replicaCount"] is secret`)
}
