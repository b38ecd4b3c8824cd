package ekscluster

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/node"
	"example.com/ekskit/components/internal/role"
)

// Args describes a cluster. Network, Version and one admin are required.
type Args struct {
	// Network is the VPC. The control plane and the nodes use its private subnets. Another VPC is refused. Required.
	Network components.Network
	// Version is the Kubernetes version, such as "1.35". Unpinned nodes and add-ons follow it, in place. A
	// skipped minor version, a downgrade and an upgrade while nodes lag are refused. Required.
	Version string
	// Admins are the ARNs of the IAM roles and users that may do anything in the cluster. Include whoever runs
	// `pulumi up`: creating a cluster gives no access to it. Required, unless Access has a cluster-wide Admin.
	Admins []string
	// Access lets more principals in, or those whose ARN is an Output; keep their keys stable. Omitted, only Admins get in.
	Access map[string]Access
	// Kubeconfig chooses the identity that signs in to Kubernetes. Omitted, it is whoever runs the command.
	Kubeconfig components.KubeconfigOptions

	// Name is the cluster's name in AWS. Omitted, it is the component's name and a hash of the
	// stack's, fixed at the first deployment. A change replaces the cluster.
	Name string
	// Adopt imports the running cluster called Name, with its log group, OIDC provider, core add-ons and the entries of Admins
	// and Access. The cluster keeps its role, key and subnets. Unsetting Adopt replaces it. Omitted, a cluster is created.
	Adopt bool
	// Endpoint is PublicAndPrivate if omitted.
	Endpoint Endpoint
	// PublicAccessCIDRs may reach the public endpoint. An empty list is refused. Omitted, every address may,
	// which is refused while the running cluster admits fewer: to open it, give "0.0.0.0/0".
	PublicAccessCIDRs pulumi.StringArrayInput
	// IPFamily is IPv4 if omitted. IPv6 needs a dual-stack Network. A change replaces the cluster.
	IPFamily components.IPFamily
	// ServiceCIDR is the range of Service addresses. A change replaces the cluster. Omitted, as IPv6 requires, EKS chooses.
	ServiceCIDR string
	// ControlPlaneSubnetIDs places the control plane. Omitted, it keeps the private subnets that the network had when
	// the cluster was created, since EKS allows no other zones later. Those that EKS would refuse are left out.
	ControlPlaneSubnetIDs pulumi.StringArrayInput
	// SecurityGroupIDs are up to four more groups for the control plane, not for the nodes. Omitted, it has only EKS's own.
	SecurityGroupIDs pulumi.StringArrayInput
	// NodeIngress opens ports in the group that the nodes and the private endpoint share. Omitted, none is opened.
	NodeIngress map[string]IngressRule
	// Logs chooses what the control plane logs. Omitted, the API, audit and authenticator logs are kept for 90 days.
	Logs Logs
	// Encryption puts Secrets under a KMS key of the account. Adding it is an update, and removing it
	// replaces the cluster. Omitted, a key that AWS owns is used.
	Encryption *Encryption
	// ClusterRoleARN is an existing role for the control plane. It must have AmazonEKSClusterPolicy, and what AutoMode, Encryption
	// and security groups for pods need. Adding, changing or removing it replaces the cluster. Omitted, one is made with those.
	ClusterRoleARN pulumi.StringInput
	// ClusterPolicies are more managed policies for the role that is made, by ARN or AWS's name. Omitted, it has only what it needs.
	ClusterPolicies pulumi.StringMap
	// Support is ExtendedSupport if omitted.
	Support Support
	// Disposable lets a plain `pulumi destroy` remove the cluster, its key, its logs and all that is on it, in other stacks too.
	// It counts once it has been deployed. Omitted, Pulumi refuses to delete the cluster, its key, a Team's namespace and
	// Argo CD's root, and the logs stay until they expire.
	Disposable bool
	// AllowReplacement lets through a change that replaces the cluster and loses everything in it. Under the
	// same name the old cluster goes first. Omitted, such a change is refused. Set it for one update only.
	AllowReplacement bool

	// AutoMode has EKS run nodes, load balancing and block storage. It can be added later, but not removed. Omitted, it is off.
	AutoMode *AutoMode
	// FargateProfiles run the pods that they select. With no other compute, one must select CoreDNS. Omitted, there are none.
	FargateProfiles map[string]FargateProfile
	// NodeGroups are managed node groups. Omitted, there is one, "default", with a NodeGroup's defaults,
	// or none if the cluster has AutoMode or FargateProfiles. The first entries must then include it, and emptying a deployed map is refused.
	NodeGroups map[string]NodeGroup
	// NodeRoleARN is an existing role for the groups that choose no other, with the rights that a node needs.
	// A change replaces those groups. Omitted, one is made.
	NodeRoleARN pulumi.StringInput
	// NodePolicies are more managed policies for each role that is made for node groups: ARNs, or names of AWS managed policies such as
	// "AmazonSSMManagedInstanceCore". Give pods an IrsaRole instead. Omitted, the role has only what a node needs.
	NodePolicies pulumi.StringMap
	// VpcCNI, KubeProxy and CoreDNS tune the core add-ons, which Auto Mode alone lacks. Omitted, they have EKS's defaults.
	VpcCNI, KubeProxy, CoreDNS Addon
	// PodNetwork chooses the pods' subnets, security groups, prefix delegation and network policies. Omitted, NetworkPolicies are enforced.
	PodNetwork PodNetwork
	// VpcCNIMechanism is how the CNI gets its role, which a switch keeps. PodIdentity adds the agent. Omitted, it is IRSA.
	VpcCNIMechanism components.Mechanism
	// PodIdentityAgent installs the agent ahead of the CNI and the nodes; the zero value is enough.
	// Omitted, there is none unless the CNI needs it or addon.NewPodIdentityAgent adds it.
	PodIdentityAgent *Addon

	// Mirrors is the default for every component installed on the cluster. Omitted, they use the public sources.
	Mirrors components.Mirrors
	// Roles applies to the cluster's roles, and is the default for every component installed on it. A change of
	// path replaces the control plane's role, and with it the cluster. Omitted, they have no boundary or path.
	Roles components.RoleOptions
	// Tags go on all that takes them, nodes and disks included. A change rolls the nodes. Omitted, there are none of yours.
	Tags pulumi.StringMap
}

// Endpoint is where the API server can be reached from.
type Endpoint string

const (
	// PublicAndPrivate serves the VPC privately and PublicAccessCIDRs over the internet.
	PublicAndPrivate Endpoint = "public-and-private"
	// PrivateOnly serves only the VPC, so Pulumi must run there or reach it, and NodeIngress must open port 443 to it.
	PrivateOnly Endpoint = "private"
	// PublicOnly makes the nodes, too, go over the internet.
	PublicOnly Endpoint = "public"
)

// Support is what happens when a Kubernetes version's standard support ends.
type Support string

const (
	// ExtendedSupport keeps the version for twelve more months, at a higher price.
	ExtendedSupport Support = "EXTENDED"
	// StandardSupport lets AWS upgrade the control plane, which leaves Version behind.
	StandardSupport Support = "STANDARD"
)

// Encryption chooses the key for Secrets.
type Encryption struct {
	// KeyARN is an existing symmetric key of the cluster's region. EKS cannot move a cluster to another key. Omitted, one is made, with yearly rotation.
	KeyARN pulumi.StringInput
}

// plan is Args after defaults and checks.
type plan struct {
	Args
	network         components.NetworkInfo
	principals      []principal
	compute         components.Compute
	auto            *autoMode
	profiles        []fargateProfile
	groups          []nodeGroup
	rules           []ingressRule
	nodePolicies    role.Managed
	clusterPolicies role.Managed
	deployed        check.Deployed
	// openByOmission says that PublicAccessCIDRs is the default.
	openByOmission bool
	// policyByDefault says that the program has not chosen to enforce NetworkPolicies.
	policyByDefault bool
}

// Validate returns the faults that [New] would find in the arguments alone, and registers nothing.
// Each is a *components.Fault, so that a program can word it in terms of its own settings.
func (args Args) Validate(name string) error {
	f := check.New(nil, "ekscluster", name)
	args.resolve(f)
	return f.Err()
}

func (args Args) resolve(f *check.Faults) plan {
	p := plan{Args: args, network: networkOf(f, args.Network)}
	p.Version = check.Value(f, "Version", args.Version, kubernetesVersion)
	p.principals = resolveAccess(f, args.Admins, args.Access)
	p.Kubeconfig = check.SignIn(f, "Kubeconfig", args.Kubeconfig)
	if args.Name != "" {
		p.Name = check.Value(f, "Name", args.Name, clusterName)
	}
	p.resolveAdoption(f)
	p.resolveIPFamily(f)
	p.resolveEndpoint(f)
	if args.ServiceCIDR != "" {
		p.ServiceCIDR = check.Value(f, "ServiceCIDR", args.ServiceCIDR, serviceCIDR)
	}
	p.ControlPlaneSubnetIDs = node.IDs(f, "ControlPlaneSubnetIDs", args.ControlPlaneSubnetIDs, "subnet", 2, 16)
	p.SecurityGroupIDs = node.IDs(f, "SecurityGroupIDs", args.SecurityGroupIDs, "sg", 0, 5)
	p.rules = resolveIngress(f, args.NodeIngress, p.network.Connectivity)
	p.Logs = args.Logs.resolve(f)
	if args.Encryption != nil {
		p.Encryption = &Encryption{KeyARN: f.OptionalString("Encryption.KeyARN", args.Encryption.KeyARN, check.ARNOf("kms", "key/"))}
	}
	p.Support = check.OneOf(f, "Support", args.Support, ExtendedSupport, ExtendedSupport, StandardSupport)

	p.Tags = f.Tags("Tags", args.Tags)
	p.resolveCompute(f)
	p.resolveAddons(f)
	if !p.compute.NoNodeGroups {
		p.resolveNodeGroups(f)
	}
	p.resolvePodNetwork(f)
	p.placeCoreDNS(f)
	p.checkIsolation(f)
	p.resolveClusterRole(f)
	p.resolveNodeRoles(f)

	p.Mirrors = check.Mirrors(f, "Mirrors", args.Mirrors)
	p.Roles = role.CheckOptions(f, "Roles", args.Roles, components.RoleOptions{})
	return p
}

func networkOf(f *check.Faults, network components.Network) components.NetworkInfo {
	const what = "the result of network.New"
	if !f.Present("Network", network, what) {
		return components.NetworkInfo{}
	}
	info := network.NetworkInfo()
	if slices.ContainsFunc([]any{info.VpcID, info.CIDR, info.Zones, info.PrivateSubnetIDs}, check.IsUnset) {
		f.Add("Network", "lacks some of its outputs; pass %s", what)
	}
	f.Usable("Network", info, what)
	return info
}

func (p *plan) resolveEndpoint(f *check.Faults) {
	p.Endpoint = check.OneOf(f, "Endpoint", p.Endpoint, PublicAndPrivate, PublicAndPrivate, PrivateOnly, PublicOnly)
	p.PublicAccessCIDRs = f.List("PublicAccessCIDRs", p.publicCIDRs(f),
		func(cidrs []string) ([]string, error) {
			switch {
			case p.Endpoint == PrivateOnly:
				return nil, fmt.Errorf("is %q but Endpoint is PrivateOnly; remove the ranges, or use PublicAndPrivate", cidrs)
			case len(distinct(cidrs)) > 40:
				return nil, fmt.Errorf("has %d ranges; give 1 to 40", len(distinct(cidrs)))
			case p.Endpoint == PublicOnly && !slices.Contains(cidrs, everywhere):
				return nil, fmt.Errorf("is %q and Endpoint is PublicOnly, so nodes could not reach the API server; use PublicAndPrivate", cidrs)
			}
			return cidrs, nil
		})
	if p.PublicAccessCIDRs == nil && p.Endpoint != PrivateOnly {
		// Stated, because the provider would keep an earlier restriction if the field were left out.
		open := []string{everywhere}
		if p.IPFamily == components.IPv6 {
			open = append(open, "::/0")
		}
		p.PublicAccessCIDRs, p.openByOmission = pulumi.ToStringArray(open), true
	}
}

func (p *plan) publicCIDRs(f *check.Faults) pulumi.StringArrayInput {
	if p.Endpoint == PrivateOnly {
		return f.Strings("PublicAccessCIDRs", p.PublicAccessCIDRs, p.publicCIDR)
	}
	return f.Restriction("PublicAccessCIDRs", p.PublicAccessCIDRs, p.publicCIDR, "let everyone connect")
}

const everywhere = "0.0.0.0/0"

var (
	privateRanges = check.Ranges("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")
	// internalRanges are never the source of a request from the internet.
	internalRanges = slices.Concat(privateRanges, check.Ranges("100.64.0.0/10", "fc00::/7", "fe80::/10"))
)

func (p *plan) publicCIDR(text string) (string, error) {
	noIPv6 := "only an IPv6 cluster's endpoint has IPv6 addresses"
	if p.IPFamily == components.IPv6 {
		noIPv6 = ""
	}
	cidr, err := addressRange(noIPv6)(text)
	switch prefix, _ := netip.ParsePrefix(cidr); {
	case check.Inside(prefix, internalRanges):
		return "", fmt.Errorf("is %q, a private range, which never reaches the public endpoint; give a public one, or open port 443 with NodeIngress", cidr)
	case check.Inside(prefix, check.Unusable):
		return "", fmt.Errorf("is %q, a reserved range, which EKS refuses; give a public one, or %q for everyone", cidr, everywhere)
	}
	return cidr, err
}

func serviceCIDR(text string) (string, error) {
	cidr, err := check.CIDR(text)
	if err != nil {
		return "", err
	}
	if prefix := netip.MustParsePrefix(cidr); !check.Inside(prefix, privateRanges) || prefix.Bits() < 12 || prefix.Bits() > 24 {
		return "", fmt.Errorf("is %q; use a range from /12 to /24 inside one of %v", cidr, privateRanges)
	}
	return cidr, nil
}

var clusterNamePattern = regexp.MustCompile(`^[0-9A-Za-z][\w-]{0,99}$`)

func clusterName(text string) (string, error) {
	if text = strings.TrimSpace(text); !clusterNamePattern.MatchString(text) {
		return "", fmt.Errorf(`is %q; use 1 to 100 letters, digits, "-" and "_", starting with a letter or digit`, text)
	}
	return text, nil
}
