package secretstore_test

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/helmaddon"
	"example.com/ekskit/components/policies"
	"example.com/ekskit/components/secretstore"
	"example.com/ekskit/components/team"
)

const storeType = "kubernetes:external-secrets.io/v1:SecretStore"

type args = secretstore.Args

func list(texts ...string) pulumi.StringArray { return pulumi.ToStringArray(texts) }

// stores gives the teams "a", "b" and so on a store of the same name each.
func stores(withOperator bool, vary func(*components.ClusterInfo), all ...args) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		cluster, err := ekskittest.NewCluster(ctx, "prod")
		if err == nil && withOperator {
			_, err = helmaddon.NewExternalSecrets(ctx, "operator", &helmaddon.ExternalSecretsArgs{Cluster: cluster})
		}
		if err == nil && vary != nil {
			cluster = ekskittest.Vary(cluster, vary)
		}
		for i, given := range all {
			name := string(rune('a' + i))
			if err == nil {
				given.Team, err = team.New(ctx, name, &team.Args{Cluster: cluster, NoQuota: true})
			}
			if err == nil {
				_, err = secretstore.New(ctx, name, &given)
			}
		}
		return err
	}
}

func try(all ...args) (*ekskittest.Stack, error) {
	return ekskittest.Try(ekskittest.Options{}, stores(true, nil, all...))
}

func TestAStoreSignsInAsItsTeamAndReadsOnlyItsNames(t *testing.T) {
	stack := ekskittest.Run(t, ekskittest.Options{}, stores(true, nil,
		args{SecretPrefixes: list("prod/a/"), ParameterPaths: list("/prod/a")},
		args{SecretPrefixes: list("prod/ab/"), AllowListing: true, SkipWait: true, Name: "own"}))
	assert.Len(t, stack.OfType(storeType), 3)
	role, account, rights := stack.Get(t, "Role", "a-role"), stack.Get(t, "ServiceAccount", "a-account"), stack.Get(t, "RolePolicy", "a-role-inline-ekskit-secret-store")
	assert.Contains(t, role.Text("assumeRolePolicy"), `:sub":["system:serviceaccount:a:aws-secret-store"]`)
	assert.Equal(t, role.Outputs["arn"], account.Text(`metadata.annotations["eks.amazonaws.com/role-arn"]`))
	assert.Contains(t, rights.Text("policy"), `:secret:prod/a/*"`)
	assert.Contains(t, rights.Text("policy"), `:parameter/prod/a/*"`)
	assert.NotContains(t, rights.Text("policy"), `"*"`)
	assert.NotContains(t, rights.Text("policy"), "Put")

	for name, service := range map[string]string{"secrets": "SecretsManager", "parameters": "ParameterStore"} {
		store := stack.Get(t, storeType, "a-"+name)
		assert.Equal(t, []string{"a", "aws-" + name, service, "eu-west-1", "aws-secret-store", "condition=Ready"}, []string{
			store.Text("metadata.namespace"), store.Text("metadata.name"), store.Text("spec.provider.aws.service"), store.Text("spec.provider.aws.region"),
			store.Text("spec.provider.aws.auth.jwt.serviceAccountRef.name"), store.Text(`metadata.annotations["pulumi.com/waitFor"]`),
		})
		for _, earlier := range []ekskittest.Resource{rights, account, stack.Get(t, "Namespace", "a-namespace"), stack.Get(t, "Release", "operator-release")} {
			assert.True(t, stack.DependsOn(store, earlier), earlier.Name)
		}
	}
	assert.True(t, stack.DependsOn(stack.Get(t, "Namespace", "a-namespace"), stack.Get(t, "Release", "operator-release")), "members' objects go while it runs")
	other := stack.Get(t, storeType, "b-secrets")
	assert.Equal(t, map[string]any{"namespace": "b", "name": "own-secrets"}, other.Input("metadata"))
	assert.Contains(t, stack.Get(t, "RolePolicy", "b-role-inline-ekskit-secret-store").Text("policy"), "secretsmanager:ListSecrets")
}

func TestNoPrefixCoversAnotherTeamsNames(t *testing.T) {
	first := args{SecretPrefixes: list("shop-"), Secrets: list("prod/db"), ParameterPaths: list("/shop")}
	for name, second := range map[string]args{
		"the same prefix": {SecretPrefixes: list("shop-*")},
		"a longer prefix": {SecretPrefixes: list("shop-eu/")},
		"over a secret":   {SecretPrefixes: list("prod/")},
		"over its suffix": {SecretPrefixes: list("prod/db-")},
		"a secret's ARN":  {Secrets: list("arn:aws:secretsmanager:eu-west-1:123456789012:secret:shop-key-AbCdEf")},
		"a parameter":     {Parameters: list("shop/key")},
		"an Output":       {ParameterPaths: list("/shop/eu/").ToStringArrayOutput()},
	} {
		stack, err := try(first, second)
		assert.ErrorContains(t, err, `to the namespace "a"`, name)
		for _, store := range stack.OfType(storeType) {
			assert.Equal(t, "a", store.Text("metadata.namespace"), name)
		}
	}
	_, err := try(first, args{
		Secrets: list("prod/db", "/shop/key"), SecretPrefixes: list("shopping/"), ParameterPaths: list("/shopping"),
		Policies: map[string]policies.Policy{"shared": policies.ExternalSecrets(policies.ExternalSecretsArgs{SecretPrefixes: list("shop-")})},
	})
	assert.NoError(t, err)
}

func TestFaults(t *testing.T) {
	for want, given := range map[string]args{
		"name what may be read":       {SecretPrefixes: list()},
		`a separator, as in "shop/"`:  {SecretPrefixes: list("shop")},
		`ParameterPaths[0] is "/"`:    {ParameterPaths: list("/")},
		`SecretPrefixes[0] is "*"`:    {SecretPrefixes: list("*")},
		`Name is "Shop"`:              {Secrets: list("db"), Name: "Shop"},
		"the component's own policy;": {Secrets: list("db"), Policies: map[string]policies.Policy{"ekskit-secret-store": policies.S3Read(pulumi.String("shop"), nil)}},
	} {
		stack, err := try(given)
		assert.ErrorContains(t, err, want)
		assert.Empty(t, stack.OfType("ekskit:index:SecretStore"), want)
	}

	_, err := ekskittest.Try(ekskittest.Options{}, stores(false, nil, args{Secrets: list("db")}))
	assert.ErrorContains(t, err, "call helmaddon.NewExternalSecrets above this")
	ekskittest.Run(t, ekskittest.Options{Preview: true}, stores(false, nil, args{Secrets: list("db"), HasOperator: true}))

	_, err = ekskittest.Try(ekskittest.Options{}, stores(true, func(info *components.ClusterInfo) { info.Connectivity.Isolated = true }, args{Secrets: list("db")}))
	assert.ErrorContains(t, err, "components.EndpointSecretsManager")

	_, err = ekskittest.Try(ekskittest.Options{}, func(ctx *pulumi.Context) error {
		_, err := secretstore.New(ctx, "a", nil)
		return err
	})
	assert.ErrorContains(t, err, "Team is missing")
}
