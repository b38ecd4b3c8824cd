package server

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyWhatDependsOnAnOnClusterGetsItsProvider(t *testing.T) {
	const (
		inStack, object = "urn:pulumi:dev::shop::", "kubernetes:core/v1:Service"
		on              = inStack + "ekskit:index:OnCluster::"
		blue, green     = on + "blue", on + "green"
	)
	var p placements
	for urn, provider := range map[resource.URN]string{blue: "blue's", blue + "2": "blue's", green: "green's"} {
		p.providers.Store(placement{"run", urn}, provider)
	}
	p.providers.Store(placement{"another run", on + "old"}, "old's")
	for _, c := range []struct {
		token, parent, given  string
		component             bool
		dependsOn             []string
		provider, forChildren string
	}{
		{token: object, parent: inStack + "pulumi:pulumi:Stack::shop-dev", dependsOn: []string{inStack + "a:b:C::other", blue, blue + "2"}, provider: "blue's"},
		{token: "kubernetes:apps/v1:Deployment", parent: inStack + object + "::web", provider: "blue's"},
		{token: object, dependsOn: []string{on + "old"}},
		{token: object, dependsOn: []string{blue, green}, given: "own", provider: "own"},
		{token: "aws:s3/bucket:Bucket", dependsOn: []string{blue, green}},
		{token: "kubernetes:helm.sh/v4:Chart", component: true, dependsOn: []string{green}, provider: "green's", forChildren: "green's"},
		{token: "acme:index:App", component: true, dependsOn: []string{green}, forChildren: "green's"},
		{token: object, parent: inStack + "acme:index:App::web", given: "green's", dependsOn: []string{blue}, provider: "blue's"},
		{token: "ekskit:index:ClusterExport", component: true, dependsOn: []string{blue, green}},
	} {
		options := &pulumirpc.TransformResourceOptions{DependsOn: c.dependsOn, Provider: c.given}
		require.NoError(t, p.place("run", &pulumirpc.TransformRequest{Type: c.token, Name: "web", Parent: c.parent, Custom: !c.component, Options: options}))
		assert.Equal(t, []string{c.provider, c.forChildren}, []string{options.Provider, options.Providers["kubernetes"]}, c)
	}

	torn := &pulumirpc.TransformRequest{Type: object, Name: "web", Custom: true, Options: &pulumirpc.TransformResourceOptions{DependsOn: []string{blue, green}}}
	assert.ErrorContains(t, p.place("run", torn), `Service "web" depends on an OnCluster of each of two clusters`)
}
