package role

import (
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/policy"
)

// trust writes the trust policy from each account's issuer: its cluster's ARN under Pod Identity, or else its OIDC provider's.
func (p AccountPlan) trust(issuers []string) string {
	var subjects []policy.Subject
	var associations []policy.Association
	for i, a := range p.Accounts {
		subjects = append(subjects, policy.Subject{ProviderARN: issuers[i], Namespace: a.Namespace, ServiceAccount: a.Name})
		associations = append(associations, policy.Association{ClusterARN: issuers[i], Namespace: a.Namespace, ServiceAccount: a.Name})
	}
	if p.Mechanism == components.PodIdentity {
		return policy.TrustAssociations(associations...)
	}
	return policy.TrustServiceAccounts(subjects...)
}

// withOtherTrust adds the user's statements to those for the accounts.
func (p AccountPlan) withOtherTrust(accounts pulumi.StringOutput) pulumi.StringOutput {
	if p.otherTrust == nil {
		return accounts
	}
	return pulumi.StringArray{accounts, p.otherTrust}.ToStringArrayOutput().ApplyT(func(documents []string) string {
		return policy.Union(documents[0], documents[1])
	}).(pulumi.StringOutput)
}

func (p AccountPlan) trustPolicy(f *check.Faults) pulumi.StringOutput {
	podIdentity, issuers := p.Mechanism == components.PodIdentity, make(pulumi.StringArray, len(p.Accounts))
	for i, a := range p.Accounts {
		if podIdentity {
			issuers[i] = f.String("the cluster's ARN", a.Cluster.ARN, check.ARNOf("eks", "cluster/"))
		} else {
			issuers[i] = f.String("the cluster's OIDC provider", a.Cluster.OIDCProviderARN, check.ARNOf("iam", "oidc-provider/"))
		}
	}
	return issuers.ToStringArrayOutput().ApplyT(func(arns []string) (string, error) {
		home, _ := check.ParseARN(arns[0])
		for i, a := range p.Accounts {
			switch issuer, _ := check.ParseARN(arns[i]); {
			case issuer.Account != home.Account && podIdentity:
				return "", f.Errorf(a.field(), "has a cluster in AWS account %s, which cannot be associated with a role in %s; make a role in each", issuer.Account, home.Account)
			case issuer.Account != home.Account:
				return "", f.Errorf("OtherAccounts", "has a cluster in AWS account %s, but a role in %s trusts only OIDC providers of its own account; make a role in each", issuer.Account, home.Account)
			case issuer.Region != home.Region && a.provider == nil:
				return "", f.Errorf(a.field(), "has a cluster in %s, but Cluster is in %s; set its Provider to an AWS provider for %[1]s", issuer.Region, home.Region)
			}
		}
		return p.trust(arns), nil
	}).(pulumi.StringOutput)
}

// draftTrust is no longer than the trust policy, which waits for the clusters.
func (p AccountPlan) draftTrust() string {
	format, issuers := "arn:aws:iam::000000000000:oidc-provider/oidc-eks.us-east-1.api.aws/id/%032d", make([]string, len(p.Accounts))
	if p.Mechanism == components.PodIdentity {
		format = "arn:aws:eks:us-east-1:000000000000:cluster/%d"
	}
	for i, a := range p.Accounts {
		issuers[i] = fmt.Sprintf(format, a.clusterIndex(p.Accounts))
	}
	return p.trust(issuers)
}
