package addon

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/controller"
	"example.com/ekskit/components/internal/eks"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/role"
	"example.com/ekskit/components/internal/storage"
	"example.com/ekskit/components/policies"
)

// Args describes any managed add-on. Cluster and Name are required.
type Args struct {
	// Cluster is where the add-on runs. A cluster takes one copy of each. Required.
	Cluster components.Cluster
	// Name is the add-on's name in EKS, such as "snapshot-controller". Required.
	Name string
	// Version pins a build, such as "v1.19.2-eksbuild.1", or is [Newest]. Removing a pin may go to an older build.
	// Omitted, it is EKS's default at the first deployment, and it moves only when the cluster's Kubernetes version does.
	Version string
	// Configuration holds values of the add-on's schema, as `aws eks describe-addon-configuration` prints
	// it. They may be Outputs. Omitted, you set none.
	Configuration map[string]any
	// TakeOver lets a new add-on overwrite a copy that runs already, such as a chart's or the one that came with the cluster.
	// That copy loses whatever Configuration does not state. Omitted, such a copy is refused.
	TakeOver bool

	// ServiceAccounts are the accounts that the add-on creates and that get a role. Omitted, no role is
	// made, except for the CNI, CloudWatch and AWS's EBS, EFS, FSx and S3 drivers, whose accounts are known.
	ServiceAccounts []string
	// Namespace is where EKS puts those accounts. It does not move the add-on, and is required unless known.
	Namespace string
	// Mechanism is how the accounts get the role. Omitted, it is IRSA.
	Mechanism components.Mechanism
	// Policies go on the role, each under its key. Without policies of any of the three kinds, the CNI,
	// CloudWatch, EBS and EFS get the one that AWS manages for them.
	Policies map[string]policies.Policy
	// ManagedPolicies are attached to the role: ARNs, or names of AWS managed policies. Omitted, there are none.
	ManagedPolicies pulumi.StringMap
	// InlinePolicies maps policy names to JSON documents. Omitted, there are none.
	InlinePolicies pulumi.StringMap
	// Role sets the role's permissions boundary and path. Omitted fields follow the cluster's.
	Role components.RoleOptions
	// Tags go on the add-on and its role. Omitted, they have none of yours.
	Tags pulumi.StringMap
}

// plan is the arguments of any constructor, after defaults and checks.
type plan struct {
	cluster components.ClusterInfo
	spec    eks.AddonSpec
	role    role.Spec
	// policy is a ready-made add-on's own document, or nil.
	policy pulumi.StringInput
	class  *storage.Class
	// namespace is empty if it is not known.
	namespace string
	// builtIn says that Auto Mode runs the driver, and only the class is made.
	builtIn  bool
	takeOver bool
}

func (args Args) resolve(f *check.Faults) plan {
	cluster := cluster.Of(f, "Cluster", args.Cluster)
	args.Name = check.Value(f, "Name", args.Name, addonName)
	var accounts []string
	for i, account := range args.ServiceAccounts {
		accounts = append(accounts, check.Value(f, check.Index("ServiceAccounts", i), account, check.ObjectName))
	}
	args.ServiceAccounts, args.Namespace = slices.Compact(slices.Sorted(slices.Values(accounts))), strings.TrimSpace(args.Namespace)
	if known, isKnown := knownRoles[args.Name]; isKnown {
		return known.plan(f, cluster, args)
	}
	switch {
	case args.Name == eks.PodIdentityAgent && (len(accounts) > 0 || args.describesRole()):
		f.Add("Name", "is the Pod Identity agent, which acts as the node's role and takes none of its own; use NewPodIdentityAgent")
		args.ServiceAccounts = nil
	case len(accounts) == 0 && args.describesRole():
		f.Add("ServiceAccounts", "is empty, so no role is made for Namespace, Mechanism, Role or the policies to apply to; "+
			"name the accounts that `aws eks describe-addon-configuration --query podIdentityConfiguration` prints")
	case len(accounts) == 0:
	case args.Namespace == "":
		f.Add("Namespace", `is empty, and the role must trust the accounts in the right one; give the add-on's, which for many is "kube-system"`)
	default:
		args.Namespace = check.Value(f, "Namespace", args.Namespace, check.DNSLabel)
	}
	return args.managed(f, cluster, nil)
}

func (args Args) hasRights() bool {
	return len(args.Policies)+len(args.ManagedPolicies)+len(args.InlinePolicies) > 0
}

func (args Args) describesRole() bool {
	return args.hasRights() || args.Namespace != "" || args.Mechanism != "" || args.Role.Path != "" || args.Role.PermissionsBoundary != nil || args.Role.MaxSessionDuration != 0
}

// managed plans an add-on whose name and accounts are known to be good.
func (args Args) managed(f *check.Faults, info components.ClusterInfo, awsPolicies []string) plan {
	repeated := controller.ClaimAddon(f, info, args.Name)
	if !repeated && args.Name == eks.PodIdentityAgent && !onlyAutoMode(info) && cluster.AgentOf(f, info) == cluster.AgentPresent {
		f.Add("Cluster", "already has a Pod Identity agent, from outside this program; remove this one")
	}
	checkPlacement(f, info, args.Name, args.Namespace)
	f.FreeForm("Configuration", args.Configuration)
	p := plan{cluster: info, takeOver: args.TakeOver, namespace: cmp.Or(knownNeeds[args.Name].namespace, args.Namespace), spec: eks.AddonSpec{
		Name:              args.Name,
		Cluster:           info,
		KubernetesVersion: info.Version,
		Version:           check.Value(f, "Version", args.Version, eks.AddonVersion),
		Configuration:     args.Configuration,
		Tags:              f.Tags("Tags", args.Tags),
		Preserve:          slices.Contains(vitalAddons, args.Name),
	}}
	if len(args.ServiceAccounts) == 0 {
		return p
	}

	mechanism := check.Value(f, "Mechanism", args.Mechanism, check.Mechanism)
	cluster.CheckCredentials(f, "Mechanism", info, mechanism, args.credentialsNamespace(), nil)
	// A second copy has been reported already, and would collide on every account too.
	if !repeated {
		claimAccounts(f, info, mechanism, args.Namespace, args.ServiceAccounts)
	}
	p.spec.Accounts = eks.AddonAccounts{Namespace: args.Namespace, Names: args.ServiceAccounts, Mechanism: mechanism}
	p.role = role.Resolve(f, info, role.Rights{
		Policies: policy.Definitions(args.Policies), ManagedPolicies: args.ManagedPolicies, InlinePolicies: args.InlinePolicies, AWSManaged: awsPolicies,
	})
	p.role.Options, p.role.Tags = role.CheckOptions(f, "Role", args.Role, info.Roles), p.spec.Tags
	return p
}

// credentialsNamespace is empty for an add-on whose role is a DaemonSet's, which Fargate leaves to the nodes.
func (args Args) credentialsNamespace() string {
	if args.Name == cni || args.Name == "aws-mountpoint-s3-csi-driver" {
		return ""
	}
	return args.Namespace
}

func claimAccounts(f *check.Faults, info components.ClusterInfo, mechanism components.Mechanism, namespace string, names []string) {
	const field = "the service account"
	for _, name := range names {
		account := ledger.ServiceAccount{Namespace: namespace, Name: name}
		if owner, taken := ledger.Of(f, info).Claim(account); taken {
			f.Add(field, "is %s/%s, which %q already creates; the add-on makes its own account and role, so move the policies here", namespace, name, owner)
		} else {
			cluster.CheckAssociation(f, field, info, mechanism, account)
		}
	}
}

// Marketplace add-ons are called vendor_product.
var namePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)

func addonName(text string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if !namePattern.MatchString(name) {
		return "", fmt.Errorf("is %q; give a name that `aws eks describe-addon-versions` lists, such as \"snapshot-controller\"", text)
	}
	return name, nil
}
