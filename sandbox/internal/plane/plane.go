// Package plane is the contract between the sandbox's EKS API and the Kubernetes
// control planes that stand behind its clusters.
package plane

import (
	"context"
	"crypto/rsa"
	"errors"
	"time"
)

// Launcher starts one control plane for each EKS cluster.
type Launcher interface {
	// Launch returns once the API server answers. The plane outlives ctx and runs until Stop.
	Launch(ctx context.Context, spec Spec) (Plane, error)
}

// Spec describes the cluster that a control plane serves.
type Spec struct {
	Name        string
	Region      string
	Version     string
	ServiceCIDR string
	// VPCID is the network in which the addresses of its nodes and pods lie.
	VPCID string
	// Issuer is the https URL that service account tokens carry as "iss".
	Issuer string
	// Authenticate resolves a token from `aws eks get-token` through the cluster's access entries.
	Authenticate func(ctx context.Context, token string) (User, error)
	// AssignPodIP adds an address to a node's network interface, as the VPC CNI does.
	AssignPodIP func(ctx context.Context, node Node) (string, error)
	// Associated reports whether a service account has a Pod Identity association.
	Associated func(namespace, account string) bool
	// PodCredentials exchanges a pod's token for credentials, as the Pod Identity agent has EKS do.
	PodCredentials func(ctx context.Context, token string) (Credentials, error)
	// FargateProfile names the profile that selects a new pod, or returns "". If it is nil, none does.
	FargateProfile func(namespace string, labels map[string]string) string
	// StartFargateNode makes the network interface of one pod, and returns its Zone and PrivateIP. Stop deletes it.
	StartFargateNode func(ctx context.Context, profile string) (node Node, stop func(context.Context) error, err error)
	// AutoMode is nil unless the cluster has Auto Mode.
	AutoMode *AutoMode
}

// AutoMode is what the stand-in for Auto Mode's load balancing needs.
type AutoMode struct {
	// Credentials may do anything in the cluster's account.
	Credentials func(ctx context.Context) (Credentials, error)
}

// ErrNoAgent is the error of Spec.PodCredentials while the cluster lacks the agent's add-on.
var ErrNoAgent = errors.New("the cluster has no eks-pod-identity-agent add-on")

// Credentials are a session of a pod's role, in the form that the AWS SDKs read from an agent.
type Credentials struct {
	AccessKeyID     string `json:"AccessKeyId"`
	SecretAccessKey string
	SessionToken    string    `json:"Token"`
	Account         string    `json:"AccountId"`
	Expires         time.Time `json:"Expiration"`
}

// Plane is a running control plane.
type Plane interface {
	// Endpoint is the API server's https URL on loopback.
	Endpoint() string
	// CertificateAuthority is the PEM that signs the API server's certificate.
	CertificateAuthority() []byte
	// TokenKey verifies the service account tokens that the API server signs.
	TokenKey() *rsa.PublicKey
	// SetNodes makes the nodes that EKS manages exactly these. Pods on a removed node die at once.
	SetNodes(ctx context.Context, nodes []Node) error
	// Join adds a node that EKS does not manage, such as one of Karpenter's.
	Join(ctx context.Context, node Node) error
	// Leave removes those of the instances that have joined so.
	Leave(ctx context.Context, instanceIDs []string) error
	// Drain cordons these nodes and evicts their pods, within the disruption budgets. It fails, naming the pods,
	// when ctx ends or when none has moved for two minutes.
	Drain(ctx context.Context, nodes []Node) error
	// Stop ends the API server and every process that runs as one of its pods.
	Stop() error
}

// Node is an EC2 instance that has joined a cluster.
type Node struct {
	Name       string
	InstanceID string
	Zone       string
	PrivateIP  string
	Labels     map[string]string
	Taints     []Taint
	// Capacity is zero for a node that stands for compute that grows with its pods, as Auto Mode's does.
	Capacity Capacity
}

// Capacity is what an instance has.
type Capacity struct {
	CPUs, MemoryMiB, Pods, GPUs int
}

// ComputeTypeLabel has the value Fargate on the node of a Fargate pod.
const (
	ComputeTypeLabel = "eks.amazonaws.com/compute-type"
	Fargate          = "fargate"
)

// OnFargate reports whether the node is that of one Fargate pod.
func (n Node) OnFargate() bool { return n.Labels[ComputeTypeLabel] == Fargate }

// Taint is a node taint, with its effect in Kubernetes spelling (NoSchedule).
type Taint struct {
	Key, Value, Effect string
}

// User is an IAM principal as its access entry presents it to Kubernetes.
type User struct {
	Name   string
	Groups []string
	Grants []Grant
}

// Grant is an EKS access policy associated with an access entry.
type Grant struct {
	// Policy is the last part of the policy's ARN, such as AmazonEKSViewPolicy.
	Policy string
	// Namespaces is empty for cluster scope. A name may end in "*".
	Namespaces []string
}
