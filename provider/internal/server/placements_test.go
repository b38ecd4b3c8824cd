package server

import (
	"testing"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyWhatDependsOnAnOnClusterGetsItsProvider(t *testing.T) {
	var p placements
	p.providers.Store(placement{"run", "blue"}, "blue's")
	p.providers.Store(placement{"run", "also blue"}, "blue's")
	p.providers.Store(placement{"run", "green"}, "green's")
	p.providers.Store(placement{"another run", "old"}, "old's")
	const object = "kubernetes:core/v1:Service"
	for _, c := range []struct {
		token, given          string
		custom                bool
		dependsOn             []string
		provider, forChildren string
	}{
		{token: object, custom: true, dependsOn: []string{"other", "blue", "also blue"}, provider: "blue's"},
		{token: object, custom: true, dependsOn: []string{"other", "old"}},
		{token: object, custom: true, dependsOn: []string{"blue", "green"}, given: "own", provider: "own"},
		{token: "aws:s3/bucket:Bucket", custom: true, dependsOn: []string{"blue", "green"}},
		{token: "kubernetes:helm.sh/v4:Chart", dependsOn: []string{"green"}, provider: "green's", forChildren: "green's"},
		{token: "acme:index:App", dependsOn: []string{"green"}, forChildren: "green's"},
		{token: "ekskit:index:ClusterExport", dependsOn: []string{"blue", "green"}},
	} {
		resource := &pulumirpc.TransformRequest{Type: c.token, Custom: c.custom, Options: &pulumirpc.TransformResourceOptions{DependsOn: c.dependsOn, Provider: c.given}}
		require.NoError(t, p.place("run", resource))
		assert.Equal(t, []string{c.provider, c.forChildren}, []string{resource.Options.Provider, resource.Options.Providers["kubernetes"]}, c)
	}

	torn := &pulumirpc.TransformRequest{Type: object, Name: "web", Custom: true, Options: &pulumirpc.TransformResourceOptions{DependsOn: []string{"blue", "green"}}}
	assert.ErrorContains(t, p.place("run", torn), `Service "web" has an OnCluster of each of two clusters`)
}
