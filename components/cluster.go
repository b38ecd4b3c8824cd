package components

import "github.com/pulumi/pulumi/sdk/v3/go/pulumi"

// Cluster is an EKS cluster that components can be installed on, whoever made it.
type Cluster interface {
	// ClusterInfo describes the cluster.
	ClusterInfo() ClusterInfo
}

// ClusterInfo is what components need to know about a cluster. Fields may be added.
type ClusterInfo struct {
	// Name is the cluster's name in AWS.
	Name pulumi.StringOutput
	// ARN is the cluster's.
	ARN pulumi.StringOutput
	// Endpoint is the API server's https URL.
	Endpoint pulumi.StringOutput
	// CertificateAuthority is the API server's CA certificate, in base64.
	CertificateAuthority pulumi.StringOutput
	// Version is the Kubernetes version, such as "1.35".
	Version pulumi.StringOutput
	// AuthenticationMode is "API", "API_AND_CONFIG_MAP" or "CONFIG_MAP", which takes no access entries.
	// It is unset if the cluster's source does not know.
	AuthenticationMode pulumi.StringOutput

	// Region, Partition and AccountID are where the cluster is.
	Region    pulumi.StringOutput
	Partition pulumi.StringOutput
	AccountID pulumi.StringOutput

	// VpcID is the cluster's VPC.
	VpcID pulumi.StringOutput
	// NodeSecurityGroupID is the group that the nodes, and so the pods, really use.
	NodeSecurityGroupID pulumi.StringOutput
	// PrivateSubnetIDs are where nodes go. The list is unset or empty if the cluster's source does not know.
	PrivateSubnetIDs pulumi.StringArrayOutput
	// IPFamily is that of the pods' and Services' addresses. Empty means IPv4.
	IPFamily IPFamily
	// Connectivity says what the nodes and pods can reach.
	Connectivity Connectivity
	// PodNetwork says how the VPC CNI connects pods. It is the zero value if the cluster's source does not know.
	PodNetwork PodNetwork
	// Compute says what runs the pods.
	Compute Compute
	// CNIHasRole says that the VPC CNI is known to have a role of its own, so that nodes need none of its rights.
	CNIHasRole bool
	// Disposable says that the cluster is meant to go, so that nothing on it is protected from deletion.
	Disposable bool
	// Mirrors applies to every component installed on this cluster, unless the component names a source itself.
	Mirrors Mirrors

	// OIDCIssuer is the issuer of service account tokens, without "https://".
	OIDCIssuer pulumi.StringOutput
	// OIDCProviderARN is IAM's provider for that issuer, which IRSA roles trust.
	OIDCProviderARN pulumi.StringOutput

	// Kubeconfig signs in through `aws eks get-token` and holds no credentials.
	Kubeconfig pulumi.StringOutput
	// Provider is the cluster's Kubernetes provider. It depends on Ready, so an object that uses
	// it is created after the cluster can run pods and deleted while it still can.
	Provider pulumi.ProviderResource
	// Ready lists the resources that must exist before pods can run.
	Ready []pulumi.Resource

	// Roles applies to every role made for this cluster, unless a component overrides it.
	Roles RoleOptions

	// Ledger is how this program's components on the cluster know of each other. Pass it on as it is. A Cluster
	// of your own making may leave it out, and then has one ledger for each Provider.
	Ledger Ledger
}

// Ledger records what a program's components claim, provide and use on one cluster. Only this library implements it.
type Ledger interface {
	// Claims lists each thing that the cluster can have only one of, with the component that has claimed it.
	Claims() []string
}

// IPFamily is the kind of address that a cluster gives its pods and Services.
type IPFamily string

const (
	// IPv4 takes the pods' addresses from the subnets' IPv4 ranges.
	IPv4 IPFamily = "ipv4"
	// IPv6 gives pods and Services only IPv6 addresses. It needs a dual-stack network.
	IPv6 IPFamily = "ipv6"
)

// Mirrors are copies of what components would otherwise get from the internet. A component's own field
// wins over these, and an omitted one leaves that kind of download at its public source.
type Mirrors struct {
	// Images is a registry, or a folder in one, that holds each image under its whole public name:
	// quay.io/argoproj/argocd is pulled as <Images>/quay.io/argoproj/argocd, with the same tag. The nodes must reach it.
	Images pulumi.StringInput
	// Charts is an https:// or oci:// repository that holds each chart by its name. Pulumi must reach it,
	// or with RolesOnly the installer.
	Charts string
	// Files is an https:// address that serves CRDs and programs: https://host/path is fetched as <Files>/host/path.
	Files string
}

// KubeconfigOptions chooses the AWS identity that signs in to Kubernetes. `aws eks get-token` does
// not see the AWS provider's settings, so repeat the provider's profile and assumed role here.
// The zero value uses the credentials of whoever runs the command.
type KubeconfigOptions struct {
	// Profile is a profile of the AWS CLI. Every machine that runs the stack must have it. Omitted, none is named.
	Profile string
	// RoleARN is a role to assume first. Omitted, none is assumed.
	RoleARN pulumi.StringInput
}
