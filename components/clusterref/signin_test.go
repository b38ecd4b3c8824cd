package clusterref_test

import (
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"

	"example.com/ekskit/components"
	"example.com/ekskit/components/clusterref"
	"example.com/ekskit/components/ekskittest"
)

const hopRole, deployerRole = "arn:aws:iam::111122223333:role/hop", "arn:aws:iam::123456789012:role/deployer"

func TestTheSignInIsComparedWithEitherVersionsRoles(t *testing.T) {
	t.Setenv("AWS_PROFILE", "")
	type signIn = components.KubeconfigOptions
	role, guarded := object{"roleArn": deployerRole}, object{"roleArn": deployerRole, "externalId": "hunter2"}
	one, chain := object{"assumeRoles": []any{role}}, object{"assumeRoles": []any{object{"roleArn": hopRole}, role}}
	last := pulumi.String(deployerRole)
	for name, c := range map[string]struct {
		settings object
		signIn   signIn
		want     string
	}{
		"one role":             {one, signIn{}, "assumes " + deployerRole + "; set Kubeconfig.RoleARN"},
		"one role, as JSON":    {object{"assumeRoles": asJSON(t, []any{role})}, signIn{}, "set Kubeconfig.RoleARN"},
		"one role repeated":    {one, signIn{RoleARN: last}, ""},
		"no roles":             {object{"assumeRoles": "[]"}, signIn{}, ""},
		"chain":                {chain, signIn{}, hopRole + " and then " + deployerRole},
		"chain's end":          {chain, signIn{RoleARN: last}, "only through a profile"},
		"chain in a profile":   {chain, signIn{Profile: "deploy"}, ""},
		"chain shared":         {chain, signIn{Profile: "hop", RoleARN: last}, ""},
		"chain's start":        {chain, signIn{Profile: "base", RoleARN: pulumi.String(hopRole)}, "only through a profile"},
		"the provider's own":   {object{"profile": "base", "assumeRoles": chain["assumeRoles"]}, signIn{Profile: "base", RoleARN: last}, "only through a profile"},
		"external ID":          {object{"assumeRoles": []any{guarded}}, signIn{Profile: "base", RoleARN: last}, "with an external ID"},
		"external ID in v6":    {object{"assumeRole": guarded}, signIn{RoleARN: last}, "with an external ID"},
		"external ID repeated": {object{"assumeRole": guarded}, signIn{Profile: "deploy"}, ""},
	} {
		stack := ekskittest.Run(t, ekskittest.Options{Preview: true, Clusters: []ekskittest.ExistingCluster{{Name: "prod"}}}, func(ctx *pulumi.Context) error {
			provider, err := awsProvider(ctx, pulumi.ToMap(c.settings))
			if err == nil {
				_, err = clusterref.ByName(ctx, "prod", &clusterref.NameArgs{Name: "prod", Kubeconfig: c.signIn}, pulumi.Provider(provider))
			}
			return err
		})
		warnings := strings.Join(stack.Warnings, "\n")
		assert.Equal(t, c.want == "", warnings == "", "%s: %s", name, warnings)
		assert.Contains(t, warnings, c.want, name)
		assert.NotContains(t, warnings, "hunter2", name)
	}
}

func TestTheDefaultProviderIsRefusedInAStackWhoseRolesAreForV7(t *testing.T) {
	options := ekskittest.Options{
		Preview: true, Clusters: []ekskittest.ExistingCluster{{Name: "prod", Stack: platformStack}},
		Config: map[string]string{"aws:assumeRoles": `[{"roleArn":"` + deployerRole + `"}]`},
	}
	const remedy = "pass it to every component with pulumi.Provider"
	for _, program := range []pulumi.RunFunc{byName(clusterref.NameArgs{Name: "prod"}, addRole), fromStack(clusterref.StackArgs{}, addRole)} {
		stack, err := ekskittest.Try(options, program)
		assert.ErrorContains(t, err, remedy)
		assert.Empty(t, stack.Invokes, "nothing is read as the wrong identity")
	}

	// An app's stack may use ekskit only for Kubernetes objects.
	assert.Empty(t, ekskittest.Run(t, options, fromStack(clusterref.StackArgs{SkipProviderCheck: true}, export)).Warnings)
	assert.Empty(t, ekskittest.Run(t, options, func(ctx *pulumi.Context) error {
		provider, err := awsProvider(ctx, nil)
		if err == nil {
			_, err = clusterref.ByName(ctx, "prod", &clusterref.NameArgs{Name: "prod"}, pulumi.Provider(provider))
		}
		return err
	}).Warnings)
}
