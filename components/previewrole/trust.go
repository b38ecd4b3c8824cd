package previewrole

import (
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/iam"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/rename"
)

const (
	githubIssuer      = "token.actions.githubusercontent.com"
	pullRequestSuffix = ":pull_request"
)

// audience follows the documentation of aws-actions/configure-aws-credentials.
func audience(partition string) string {
	if partition == "aws-cn" {
		return "sts.amazonaws.com.cn"
	}
	return "sts.amazonaws.com"
}

func trustPullRequests(providerARN, repository string) string {
	provider, _ := check.ParseARN(providerARN)
	issuer := policy.Issuer(providerARN)
	return policy.Allow(policy.Statement{
		Principal: map[string]string{"Federated": providerARN},
		Action:    []string{"sts:AssumeRoleWithWebIdentity"},
		Condition: policy.Conditions{
			"StringEquals": {issuer + ":aud": {audience(provider.Partition)}},
			// GitHub's names are unique whatever their case, and a token has the case of the repository's settings.
			"StringEqualsIgnoreCase": {issuer + ":sub": {"repo:" + repository + pullRequestSuffix}},
		},
	})
}

// oidcProvider returns the ARN of the provider that vouches for GitHub's tokens: given, created or found.
func (p plan) oidcProvider(ctx *pulumi.Context, name string, f *check.Faults, parent pulumi.Resource) (pulumi.StringOutput, error) {
	expected := pulumi.Sprintf("arn:%s:iam::%s:oidc-provider/%s", p.cluster.Partition, p.cluster.AccountID, githubIssuer)
	switch {
	case p.providerARN != nil:
		return p.providerARN.ToStringOutput(), nil
	case p.createProvider:
		reserved := rename.Reserve(f, parent, rename.Thing{Name: "OIDC provider of GitHub", ID: p.cluster.AccountID})
		// An account has one, and other roles come to rely on it, such as the one that deploys this stack.
		// So it stays even if the cluster is disposable.
		keeper, err := output.NewKeeper(ctx, name+"-keeper", true, parent)
		if err != nil {
			return pulumi.StringOutput{}, err
		}
		kept := keeper.Option(func() (string, map[string]string) {
			if arn, known := output.Peek[string](ctx.Context(), expected); known {
				if found, err := iam.FindOIDCProvider(ctx, arn, pulumi.Parent(parent)); err == nil {
					return arn, found.Tags
				}
			}
			return "", nil
		})
		tags, _ := p.tags.(pulumi.StringMap)
		provider, err := iam.NewOIDCProvider(ctx, name+"-github", pulumi.String("https://"+githubIssuer),
			p.cluster.Partition.ApplyT(audience).(pulumi.StringOutput), keeper.Tags(tags), pulumi.Parent(parent), kept, reserved,
			cluster.SoleInAccount(f, p.cluster, "CreateOIDCProvider", "GitHub's OIDC provider", "pass that role's OIDCProviderARN instead"))
		if err != nil {
			return pulumi.StringOutput{}, err
		}
		return provider.ARN, nil
	}
	// IAM accepts a trust policy that names a missing provider, so the mistake would show only in a workflow.
	return expected.ApplyT(func(arn string) (string, error) {
		found, err := iam.FindOIDCProvider(ctx, arn, pulumi.Parent(parent))
		if err != nil {
			return "", f.Errorf("GitHub's OIDC provider", "could not be read; set CreateOIDCProvider if the account has none, "+
				"or pass the cluster's AWS provider with pulumi.Provider: %s: %w", arn, err)
		}
		parsed, _ := check.ParseARN(arn)
		// While the AWS provider's configuration is unknown, it reads nothing.
		if wanted := audience(parsed.Partition); found.ARN != "" && !slices.Contains(found.Audiences, wanted) {
			return "", f.Errorf("GitHub's OIDC provider", "has the audiences %q; run `aws iam add-client-id-to-open-id-connect-provider "+
				"--open-id-connect-provider-arn %s --client-id %s`", found.Audiences, arn, wanted)
		}
		return arn, nil
	}).(pulumi.StringOutput), nil
}
