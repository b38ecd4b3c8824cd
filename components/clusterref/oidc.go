package clusterref

import (
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/iam"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/rename"
)

// ownerTag names the stack that created an OIDC provider. On its next run that stack finds the
// provider like any other, and must not take it for someone else's and leave it out.
const ownerTag = "ekskit:created-by"

// ownProvider is claimed by the first look-up of a cluster, since a program may have several.
type ownProvider string

// oidcProvider reuses the cluster's IAM OIDC provider, unless this stack has created it or is to.
func (l *lookup) oidcProvider() (pulumi.StringOutput, error) {
	arn := l.cluster.oidcProviderARN()
	var existing *iam.FoundOIDCProvider
	if arn != "" {
		var err error
		if existing, err = l.readOIDCProvider(arn); err != nil {
			return pulumi.StringOutput{}, err
		}
		if existing == nil && !l.CreateOIDCProvider {
			return pulumi.StringOutput{}, l.faults.Errorf("Name", "is %q, which has no IAM OIDC provider, so no pod could assume a role; set CreateOIDCProvider, or create one for %s with the tool that made the cluster",
				l.Name, l.cluster.issuerURL())
		}
	}

	if existing == nil && l.CreateOIDCProvider || existing != nil && existing.Tags[ownerTag] != "" {
		keeper, err := output.NewKeeper(l.ctx, l.name+"-oidc-owner", !l.Disposable, l.parent)
		if err != nil {
			return pulumi.StringOutput{}, err
		}
		if existing == nil || existing.Tags[ownerTag] == keeper.Stack() {
			if _, second := ledger.OfProgram(l.faults).Claim(ownProvider(arn)); !second || arn == "" {
				return l.registerOIDCProvider(keeper, arn, check.OrZero(existing).Tags)
			}
		}
	}
	return l.fact(arn), l.checkAudience(existing, arn)
}

func (l *lookup) checkAudience(existing *iam.FoundOIDCProvider, arn string) error {
	if existing != nil && !slices.Contains(existing.Audiences, policy.Audience) {
		return l.faults.Errorf("Name", "is %q, whose IAM OIDC provider lacks the audience %s, so no pod could assume a role; run `aws iam add-client-id-to-open-id-connect-provider --client-id %[2]s --open-id-connect-provider-arn %s`",
			l.Name, policy.Audience, arn)
	}
	return nil
}

// readOIDCProvider returns nil if there is none.
func (l *lookup) readOIDCProvider(arn string) (*iam.FoundOIDCProvider, error) {
	existing, err := iam.FindOIDCProvider(l.ctx, arn, pulumi.Parent(l.parent))
	switch {
	case err == nil:
		return existing, nil
	case !mentions(err, "NoSuchEntity", "couldn't find resource"):
		return nil, l.faults.Errorf("Name", "is %q, whose IAM OIDC provider could not be read; allow iam:GetOpenIDConnectProvider on %s: %w", l.Name, arn, err)
	}
	return nil, nil
}

func (l *lookup) registerOIDCProvider(keeper *output.Keeper, arn string, liveTags map[string]string) (pulumi.StringOutput, error) {
	tags := pulumi.StringMap{ownerTag: pulumi.String(keeper.Stack())}
	maps.Copy(tags, l.Tags)
	tags = keeper.Tags(tags)
	provider, err := iam.NewOIDCProvider(l.ctx, l.name+"-oidc", l.fact(l.cluster.issuerURL()), pulumi.String(policy.Audience), tags,
		pulumi.Parent(l.parent), l.faults.TagsFit(l.parent, tags), keeper.Option(func() (string, map[string]string) { return arn, liveTags }),
		rename.Reserve(l.faults, l.parent, rename.Thing{Name: "OIDC provider of " + shortName(l.Name), ID: l.fact(l.cluster.issuerURL())}))
	if err != nil {
		return pulumi.StringOutput{}, err
	}
	return provider.ARN, nil
}
