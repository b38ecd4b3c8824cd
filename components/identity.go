package components

import (
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// Identity is a Kubernetes service account that can act as an IAM role.
type Identity interface {
	// IdentityInfo describes the account and its role.
	IdentityInfo() IdentityInfo
}

// Mechanism is how a pod gets its role's credentials.
type Mechanism string

const (
	// IRSA exchanges the service account's token at STS. The account carries [RoleARNAnnotation].
	// An argument of type Mechanism that is omitted means IRSA.
	IRSA Mechanism = "IRSA"
	// PodIdentity asks an agent on the node, which EKS answers for the account's association.
	PodIdentity Mechanism = "PodIdentity"
)

// RoleARNAnnotation is the service account annotation that names its IRSA role.
const RoleARNAnnotation = "eks.amazonaws.com/role-arn"

// IdentityInfo is what a workload needs to run as an identity. Fields may be added.
type IdentityInfo struct {
	// Cluster is where the service account lives.
	Cluster Cluster
	// Namespace and ServiceAccount name the account.
	Namespace      string
	ServiceAccount string
	// RoleARN and RoleName name the role that it acts as.
	RoleARN  pulumi.StringOutput
	RoleName pulumi.StringOutput
	// Mechanism is how its pods get the role's credentials.
	Mechanism Mechanism
	// OwnsServiceAccount says that the identity creates the ServiceAccount. If it does not, the
	// workload must.
	OwnsServiceAccount bool
	// Ready lists the role, its policies and its ServiceAccount. RoleARN alone resolves before
	// the policies are attached, so a workload depends on all of these.
	Ready []pulumi.Resource
}

// RoleOptions holds what organisations require of every IAM role.
type RoleOptions struct {
	// PermissionsBoundary is the ARN of a policy that caps the role. Omitted, there is none.
	PermissionsBoundary pulumi.StringInput
	// Path is the role's IAM path, such as "/platform/". Omitted, it is "/". A change replaces the role.
	Path string
	// MaxSessionDuration, in whole seconds from 1 to 12 hours, is the longest session that a caller may ask for.
	// Omitted, it is an hour.
	MaxSessionDuration time.Duration
}
