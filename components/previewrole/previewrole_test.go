package previewrole_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/policies"
	"example.com/ekskit/components/previewrole"
)

const (
	issuer      = "token.actions.githubusercontent.com"
	providerARN = "arn:aws:iam::123456789012:oidc-provider/" + issuer
)

func program(edit func(*previewrole.Args)) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		cluster, err := ekskittest.NewCluster(ctx, "prod")
		if err != nil {
			return err
		}
		args := &previewrole.Args{Cluster: cluster, Repository: "acme/shop"}
		edit(args)
		role, err := previewrole.New(ctx, "preview", args)
		if err == nil {
			ctx.Export("group", role.Group)
		}
		return err
	}
}

func defaults(*previewrole.Args) {}

func run(t *testing.T, edit func(*previewrole.Args)) *ekskittest.Stack {
	t.Helper()
	return ekskittest.Run(t, ekskittest.Options{}, program(edit))
}

func trustOf(t *testing.T, stack *ekskittest.Stack) string {
	return stack.Get(t, "aws:iam/role:Role", "preview-role").Text("assumeRolePolicy")
}

func trust(provider, audience, repository string) string {
	_, host, _ := strings.Cut(provider, ":oidc-provider/")
	return fmt.Sprintf(`{"Version": "2012-10-17", "Statement": [{
		"Effect": "Allow", "Principal": {"Federated": %q}, "Action": ["sts:AssumeRoleWithWebIdentity"],
		"Condition": {"StringEquals": {%q: [%q]}, "StringEqualsIgnoreCase": {%q: [%q]}}}]}`,
		provider, host+":aud", audience, host+":sub", "repo:"+repository+":pull_request")
}

// rights maps each action of the role's inline policies to its resources.
func rights(t *testing.T, stack *ekskittest.Stack) map[string][]string {
	allowed := map[string][]string{}
	for _, policy := range stack.OfType("RolePolicy") {
		var document struct {
			Statement []struct{ Action, Resource []string }
		}
		require.NoError(t, json.Unmarshal([]byte(policy.Text("policy")), &document))
		for _, statement := range document.Statement {
			for _, action := range statement.Action {
				allowed[action] = append(allowed[action], statement.Resource...)
			}
		}
	}
	return allowed
}

func TestEverySpellingOfARepositoryGivesOneSubject(t *testing.T) {
	for want, spellings := range map[string][]string{
		"acme/shop.js": {
			" acme/shop.js ", "github.com/acme/shop.js", "https://github.com/acme/shop.js/", "https://token@github.com/acme/shop.js.git",
			"git@github.com:acme/shop.js.git", "ssh://git@github.com:22/acme/shop.js.git", "repo:acme/shop.js",
		},
		"acme@12/shop@34": {"acme@12/shop@34", "repo:acme@12/shop@34", "repo:acme@12/shop@34:pull_request"},
	} {
		for _, spelling := range spellings {
			stack := run(t, func(args *previewrole.Args) { args.Repository = spelling })
			assert.JSONEq(t, trust(providerARN, "sts.amazonaws.com", want), trustOf(t, stack), spelling)
		}
	}
}

func TestAnythingButOneRepositoryIsRefused(t *testing.T) {
	for _, spelling := range []string{
		"", "shop", "acme/", "acme/*", "*/*", "acme/sho?", "acme/..", "github.com/acme", "acme@12/shop", "acme/shop@34", "acme/shop@main",
		"acme/shop:ref:refs/heads/main", "repo:acme/shop:*", `acme/"shop`, "acme/${aws:username}",
		"https://hunter2@github.com/acme/shop/pull/1", "https://x:hunter2@github.com/%zz", "x:hunter2@github.com/acme/shop",
	} {
		_, err := ekskittest.Try(ekskittest.Options{}, program(func(args *previewrole.Args) { args.Repository = spelling }))
		require.ErrorContains(t, err, `previewrole "preview": Repository`, spelling)
		assert.ErrorContains(t, err, `give one repository, as "acme/shop"`)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestEveryFaultIsReportedBeforeAnythingIsRegistered(t *testing.T) {
	stack, err := ekskittest.Try(ekskittest.Options{}, program(func(args *previewrole.Args) {
		args.CreateOIDCProvider, args.OIDCProviderARN = true, pulumi.String(issuer)
		args.StateBucket, args.SecretsKey = pulumi.String(""), pulumi.StringOutput{}
		args.Refresh = &previewrole.Refresh{SecretNamespaces: []string{"*"}, APIGroups: []string{"*", "", "v1"}}
		args.Policies = map[string]policies.Policy{"EKSKIT-preview": policies.SQSSend(pulumi.String("orders"))}
		args.RoleName = "a role"
	}))
	for _, want := range []string{
		"CreateOIDCProvider is set, and so is", "OIDCProviderARN is", "StateBucket", "SecretsKey", "Refresh.SecretNamespaces[0]",
		"Refresh.APIGroups[0]", "Refresh.APIGroups[1]", "Refresh.APIGroups[2]", `"EKSKIT-preview" is the component's own`, "RoleName",
	} {
		assert.ErrorContains(t, err, want)
	}
	assert.Empty(t, stack.OfType("PreviewRole"))

	_, err = ekskittest.Try(ekskittest.Options{}, func(ctx *pulumi.Context) error {
		_, err := previewrole.New(ctx, "preview", nil)
		return err
	})
	assert.ErrorContains(t, err, "Cluster is missing")
	assert.ErrorContains(t, err, "Repository is empty")
}

func TestTheOIDCProviderIsFoundCreatedOrGiven(t *testing.T) {
	answering := func(result map[string]any, err error) ekskittest.Options {
		return ekskittest.Options{Invoke: func(ekskittest.Invoke) (map[string]any, error) { return result, err }}
	}
	absent := answering(nil, errors.New("NoSuchEntity"))
	stack, err := ekskittest.Try(absent, program(defaults))
	assert.ErrorContains(t, err, "set CreateOIDCProvider if the account has none")
	assert.Empty(t, stack.OfType("aws:iam/role:Role"))

	_, err = ekskittest.Try(answering(map[string]any{"arn": providerARN, "clientIdLists": []any{"https://github.com/acme"}}, nil), program(defaults))
	assert.ErrorContains(t, err, "--client-id sts.amazonaws.com")

	assert.Len(t, run(t, defaults).OfType("OpenIdConnectProvider"), 1, "only the cluster's")

	stack = ekskittest.Run(t, absent, program(func(args *previewrole.Args) { args.CreateOIDCProvider = true }))
	created := stack.Get(t, "OpenIdConnectProvider", "preview-github")
	kept := map[string]any{"ekskit:kept-by": "project/stack " + stack.Get(t, "Stash", "preview-keeper").ID}
	assert.Equal(t, map[string]any{"url": "https://" + issuer, "clientIdLists": []any{"sts.amazonaws.com"}, "tags": kept}, created.Inputs)
	assert.True(t, created.RetainOnDelete)
	assert.True(t, stack.DependsOn(stack.Get(t, "Role", "preview-role"), created))
	assert.Empty(t, created.Import)

	left := answering(map[string]any{"arn": providerARN, "tags": map[string]any{"ekskit:kept-by": "project/stack earlier"}}, nil)
	stack = ekskittest.Run(t, left, program(func(args *previewrole.Args) { args.CreateOIDCProvider = true }))
	assert.Equal(t, providerARN, stack.Get(t, "OpenIdConnectProvider", "preview-github").Import)

	enterprise := providerARN + "/acme-inc"
	stack = ekskittest.Run(t, absent, program(func(args *previewrole.Args) { args.OIDCProviderARN = pulumi.String(enterprise) }))
	assert.JSONEq(t, trust(enterprise, "sts.amazonaws.com", "acme/shop"), trustOf(t, stack))
}

func TestOtherPartitions(t *testing.T) {
	for region, c := range map[string]struct{ partition, audience string }{
		"cn-north-1": {"aws-cn", "sts.amazonaws.com.cn"}, "us-gov-west-1": {"aws-us-gov", "sts.amazonaws.com"},
	} {
		for _, create := range []bool{false, true} {
			stack := ekskittest.Run(t, ekskittest.Options{Region: region}, program(func(args *previewrole.Args) {
				args.CreateOIDCProvider, args.StateBucket = create, pulumi.String("state")
			}))
			assert.JSONEq(t, trust(strings.Replace(providerARN, "aws", c.partition, 1), c.audience, "acme/shop"), trustOf(t, stack))
			files := "arn:" + c.partition + ":s3:::state/.pulumi/"
			own := files + "stacks/project/stack"
			assert.Equal(t, []string{files + "meta.yaml", own + ".json", own + ".json.gz", own + ".json.zst", own + ".pulumi-tags"}, rights(t, stack)["s3:GetObject"])
		}
	}
}

func TestByDefaultTheRoleSignsInAndReadsNoObjectOrData(t *testing.T) {
	stack := run(t, defaults)
	entry := stack.Get(t, "AccessEntry", "preview-access")
	assert.Equal(t, stack.Get(t, "Role", "preview-role").Outputs["arn"], entry.Text("principalArn"))
	assert.Equal(t, []any{stack.Exports["group"]}, entry.Input("kubernetesGroups"))
	for _, kind := range []string{"AccessPolicyAssociation", "RolePolicyAttachment", "ClusterRoleBinding", "RoleBinding"} {
		assert.Empty(t, stack.OfType(kind))
	}
	require.NotEmpty(t, rights(t, stack))
	for action := range rights(t, stack) {
		assert.Regexp(t, `^((ec2|eks|iam|route53):(Describe|Get|List)\w+|logs:DescribeLogGroups|logs:ListTagsForResource|sqs:GetQueueUrl|sqs:ListQueueTags)$`, action)
	}
}

func TestTheStateAndTheProgramsOwnRightsAreAdded(t *testing.T) {
	const key = "arn:aws:kms:eu-west-1:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab"
	stack := run(t, func(args *previewrole.Args) {
		args.StateBucket, args.SecretsKey = pulumi.String("s3://state"), pulumi.String(key)
		args.Policies = map[string]policies.Policy{"queues": policies.New(policies.Allow("sqs:GetQueueUrl").OnMatching(pulumi.String("*")))}
		args.ManagedPolicies = pulumi.StringMap{"rds": pulumi.String("AmazonRDSReadOnlyAccess")}
	})
	allowed := rights(t, stack)
	assert.Equal(t, []string{"arn:aws:s3:::state"}, allowed["s3:ListBucket"])
	assert.Equal(t, []string{key}, allowed["kms:Decrypt"])
	assert.Contains(t, allowed, "sqs:GetQueueUrl")
	assert.Len(t, stack.OfType("RolePolicyAttachment"), 1)
	for action := range allowed {
		assert.Regexp(t, `:(Describe|Get|List|Decrypt)`, action)
	}
}

func TestRefreshReadsSecretsOnlyWhereNamed(t *testing.T) {
	stack := run(t, func(args *previewrole.Args) {
		args.Refresh = &previewrole.Refresh{SecretNamespaces: []string{"kube-system", " kube-system"}, APIGroups: []string{"example.com/v1"}}
	})
	everywhere, secrets := stack.Get(t, "ClusterRole", "preview-objects"), stack.Get(t, "Role", "preview-secrets-kube-system")
	assert.Equal(t, []string{""}, everywhere.Texts("rules[0].apiGroups"))
	assert.NotRegexp(t, `secrets|\*|/`, strings.Join(everywhere.Texts("rules[0].resources"), " "))
	assert.Subset(t, everywhere.Texts("rules[1].apiGroups"), []string{"example.com", "apiextensions.k8s.io"})
	assert.Equal(t, []string{"secrets"}, secrets.Texts("rules[0].resources"))

	for kind, role := range map[string]ekskittest.Resource{"ClusterRole": everywhere, "Role": secrets} {
		binding := stack.Get(t, kind+"Binding", role.Name)
		assert.Equal(t, role.Text("metadata.name"), binding.Text("roleRef.name"))
		assert.Equal(t, stack.Exports["group"], binding.Text("subjects[0].name"))
		assert.Equal(t, stack.Get(t, "pulumi:providers:kubernetes", "prod-kubernetes").URN, binding.Provider)
	}
	assert.Equal(t, "kube-system", stack.Get(t, "RoleBinding", secrets.Name).Text("metadata.namespace"))
}

func TestTwoRolesShareAProviderAndNothingElse(t *testing.T) {
	twoRoles := func(ctx *pulumi.Context) error {
		cluster, err := ekskittest.NewCluster(ctx, "prod")
		if err != nil {
			return err
		}
		refresh := &previewrole.Refresh{}
		first, err := previewrole.New(ctx, "shop", &previewrole.Args{Cluster: cluster, Repository: "acme/shop", CreateOIDCProvider: true, Refresh: refresh})
		if err != nil {
			return err
		}
		_, err = previewrole.New(ctx, "blog", &previewrole.Args{Cluster: cluster, Repository: "acme/blog", OIDCProviderARN: first.OIDCProviderARN, Refresh: refresh})
		return err
	}
	stack := ekskittest.Run(t, ekskittest.Options{}, twoRoles)
	assert.JSONEq(t, trust(providerARN, "sts.amazonaws.com", "acme/blog"), stack.Get(t, "Role", "blog-role").Text("assumeRolePolicy"))
	assert.NotEqual(t, stack.Get(t, "ClusterRole", "shop-objects").Text("metadata.name"), stack.Get(t, "ClusterRole", "blog-objects").Text("metadata.name"))
	assert.Equal(t, stack.URNs(), ekskittest.Run(t, ekskittest.Options{Preview: true}, twoRoles).URNs())
}

func TestTheManualListsExactlyWhatTheRoleCanRead(t *testing.T) {
	manual, err := os.ReadFile("../../docs/guides/preview-pull-requests.md")
	require.NoError(t, err)
	stack := run(t, func(args *previewrole.Args) {
		args.Refresh = &previewrole.Refresh{}
		args.StateBucket, args.SecretsKey = pulumi.String("state"), pulumi.String("1234abcd-12ab-34cd-56ef-1234567890ab")
	})
	listed := map[string]bool{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+):` \\|(.*)$").FindAllStringSubmatch(string(manual), -1) {
		for _, name := range regexp.MustCompile("`([A-Z]\\w+)`").FindAllStringSubmatch(row[2], -1) {
			listed[row[1]+":"+name[1]] = true
		}
	}
	granted := map[string]bool{}
	for action := range rights(t, stack) {
		granted[action] = true
	}
	assert.Equal(t, granted, listed)

	role := stack.Get(t, "ClusterRole", "preview-objects")
	for _, name := range append(role.Texts("rules[0].resources"), role.Texts("rules[1].apiGroups")...) {
		assert.True(t, strings.Contains(string(manual), "`"+name+"`"), name)
	}
}

func TestTheOIDCProviderIsTheAccountsOnlyOne(t *testing.T) {
	_, err := ekskittest.Try(ekskittest.Options{}, program(func(args *previewrole.Args) {
		args.OIDCProviderARN = pulumi.String("arn:aws:iam::999999999999:oidc-provider/" + issuer)
	}))
	assert.ErrorContains(t, err, "only one of the account 123456789012")

	_, err = ekskittest.Try(ekskittest.Options{}, program(func(args *previewrole.Args) { args.OIDCProviderARN = pulumi.String(providerARN) }))
	assert.NoError(t, err)

	_, err = ekskittest.Try(ekskittest.Options{Preview: true}, func(ctx *pulumi.Context) error {
		cluster, err := ekskittest.NewCluster(ctx, "prod")
		for _, name := range []string{"shop", "blog"} {
			if err == nil {
				_, err = previewrole.New(ctx, name, &previewrole.Args{Cluster: cluster, Repository: "acme/" + name, CreateOIDCProvider: true})
			}
		}
		return err
	})
	assert.ErrorContains(t, err, "CreateOIDCProvider makes GitHub's OIDC provider, as")
}
