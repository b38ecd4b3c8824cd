package irsarole

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/role"
	"example.com/ekskit/components/policies"
)

// Args describes a role and the service accounts that may assume it.
type Args struct {
	// Cluster is where the service account lives. Required.
	Cluster components.Cluster
	// Namespace is the service account's namespace, which must exist. Required.
	Namespace string
	// ServiceAccount is the service account's name. Required.
	ServiceAccount string
	// SkipServiceAccount leaves the ServiceAccount to another party, such as a chart, which must
	// give it [IrsaRole.Annotations]. Omitted, the component creates it.
	SkipServiceAccount bool
	// OtherAccounts, on clusters of the same AWS account, may assume the role too. Keep the keys stable:
	// they name the ServiceAccount resources. Omitted, only the one account may.
	OtherAccounts map[string]Account
	// AllowWildcards lets namespaces and account names hold * and ?. No ServiceAccount is created for a pattern,
	// and one that matches every account of a cluster is always refused. Omitted, every pattern is refused.
	AllowWildcards bool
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
	// Adopt takes over the running role called RoleName, with its ServiceAccounts. The preview refuses whatever that
	// would change, and while it is set, removing the component leaves them all. Omitted, they are created.
	Adopt bool
	// Role sets the permissions boundary, the path and the session length. Omitted fields follow the cluster's.
	Role components.RoleOptions
	// Tags go on the role. Omitted, it has none of yours.
	Tags pulumi.StringMap
}

// Account is a further service account that may assume a role. Omitted fields are as in [Args].
type Account struct {
	// Cluster, Namespace and ServiceAccount say which account it is.
	Cluster        components.Cluster
	Namespace      string
	ServiceAccount string
	// SkipServiceAccount leaves this ServiceAccount to another party.
	SkipServiceAccount bool
}

func (args Args) shared() role.AccountArgs {
	others := map[string]role.GivenAccount{}
	for key, a := range args.OtherAccounts {
		others[key] = role.GivenAccount{Cluster: a.Cluster, Namespace: a.Namespace, ServiceAccount: a.ServiceAccount, SkipServiceAccount: a.SkipServiceAccount}
	}
	return role.AccountArgs{
		Mechanism:      components.IRSA,
		Main:           role.GivenAccount{Cluster: args.Cluster, Namespace: args.Namespace, ServiceAccount: args.ServiceAccount, SkipServiceAccount: args.SkipServiceAccount},
		OtherAccounts:  others,
		AllowWildcards: args.AllowWildcards,
		Rights:         role.Rights{Policies: policy.Definitions(args.Policies), ManagedPolicies: args.ManagedPolicies, InlinePolicies: args.InlinePolicies},
		RoleName:       args.RoleName,
		Adopt:          args.Adopt,
		OtherTrust:     args.OtherTrust,
		Role:           args.Role,
		Tags:           args.Tags,
	}
}
