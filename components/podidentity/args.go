package podidentity

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/role"
	"example.com/ekskit/components/policies"
)

// Args describes a role and the service accounts that act as it.
type Args struct {
	// Cluster is where the service account lives. It needs the Pod Identity agent or Auto Mode, and the pods
	// must not run on Fargate. Required.
	Cluster components.Cluster
	// Namespace is the service account's namespace, which must exist. Required.
	Namespace string
	// ServiceAccount is the service account's name. Patterns are refused, here and in Namespace. Required.
	ServiceAccount string
	// SkipServiceAccount leaves the ServiceAccount to another party, such as a chart. Omitted, the component creates it.
	SkipServiceAccount bool
	// OtherAccounts act as the role too. Keep the keys stable: they name the associations and the
	// ServiceAccount resources. Omitted, only the one account does.
	OtherAccounts map[string]Account
	// OtherTrust is a trust policy in JSON whose statements are added to those for the accounts, to let in
	// a principal that is no service account. Omitted, only the accounts are trusted.
	OtherTrust pulumi.StringInput

	// Policies are presets and statements, which become inline policies named by their keys. Omitted, there are none.
	Policies map[string]policies.Policy
	// ManagedPolicies are attached to the role: ARNs, or names of AWS managed policies such as
	// "AmazonS3ReadOnlyAccess", which work in every partition. Omitted, there are none.
	ManagedPolicies pulumi.StringMap
	// InlinePolicies maps names to JSON documents, of 10,240 characters in all with Policies. Omitted, there are none.
	InlinePolicies pulumi.StringMap

	// RoleName is the role's name in IAM. Omitted, a unique one is made from the component's name.
	RoleName string
	// Adopt takes over the running role called RoleName, with its associations and ServiceAccounts. The preview refuses whatever that
	// would change, and while it is set, removing the component leaves them all. Omitted, they are created.
	Adopt bool
	// Role sets the permissions boundary, the path and the session length. Omitted fields follow the cluster's.
	Role components.RoleOptions
	// Tags go on the role and its associations. Omitted, they have none of yours.
	Tags pulumi.StringMap
}

// Account is a further service account that acts as a role. Omitted fields are as in [Args].
type Account struct {
	// Cluster, Namespace and ServiceAccount say which account it is. Cluster must be in the role's AWS account.
	Cluster        components.Cluster
	Namespace      string
	ServiceAccount string
	// SkipServiceAccount leaves this ServiceAccount to another party.
	SkipServiceAccount bool
	// Provider is the AWS provider for a Cluster in another region. Omitted, it is the component's.
	Provider pulumi.ProviderResource
}

func (args Args) shared() role.AccountArgs {
	others := map[string]role.GivenAccount{}
	for key, a := range args.OtherAccounts {
		others[key] = role.GivenAccount(a)
	}
	return role.AccountArgs{
		Mechanism:     components.PodIdentity,
		Main:          role.GivenAccount{Cluster: args.Cluster, Namespace: args.Namespace, ServiceAccount: args.ServiceAccount, SkipServiceAccount: args.SkipServiceAccount},
		OtherAccounts: others,
		Rights:        role.Rights{Policies: policy.Definitions(args.Policies), ManagedPolicies: args.ManagedPolicies, InlinePolicies: args.InlinePolicies},
		RoleName:      args.RoleName,
		Adopt:         args.Adopt,
		OtherTrust:    args.OtherTrust,
		Role:          args.Role,
		Tags:          args.Tags,
	}
}
