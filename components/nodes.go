package components

import "github.com/pulumi/pulumi/sdk/v3/go/pulumi"

// OS is the operating system of a node group's or a node class's machines.
type OS string

// The operating systems that nodes can have.
const (
	AL2023       OS = "AL2023"
	Bottlerocket OS = "Bottlerocket"
)

// Kubelet holds the kubelet's most often changed settings, for either OS. Others go in UserData.
// An omitted field or entry leaves the value of the image or of Karpenter.
type Kubelet struct {
	// MaxPods is the most pods on a node. Omitted, it follows from the instance type. A node group allows
	// for prefix delegation and IPv6; Karpenter does not, and 110 is then usual.
	MaxPods int
	// KubeReserved and SystemReserved keep "cpu", "memory", "ephemeral-storage" and "pid" from pods,
	// for Kubernetes's daemons and for the system's.
	KubeReserved, SystemReserved map[string]string
	// EvictionHard maps signals such as "memory.available" to the amount or percentage below which
	// pods are evicted. On Bottlerocket, a signal that the map leaves out is no longer watched.
	EvictionHard map[string]string
}

// Metadata opens a node's metadata service, and with it the node's role, to more than the node itself.
type Metadata struct {
	// HopLimit of 2 lets every pod in, so prefer an IrsaRole. Omitted, it is 1, which admits only pods on the host's network.
	HopLimit int
	// AllowV1 answers requests that have no token, whatever HopLimit is. Omitted, only IMDSv2 is served.
	AllowV1 bool
}

// Disk is an encrypted gp3 volume that is deleted with its node.
type Disk struct {
	// GiB is its size; the disk of images and pods takes DiskGiB instead. Omitted, it is the snapshot's.
	GiB int
	// SnapshotID is what each node's disk starts as. Omitted, it is blank, or as the image has it.
	SnapshotID pulumi.StringInput
	// IOPS, up to 80000, and ThroughputMiBps, up to 1000, make it faster. Omitted, they are 3000 and 125.
	IOPS, ThroughputMiBps int
	// KMSKeyARN is a key whose policy admits what launches the nodes: for a node group, the role
	// AWSServiceRoleForAutoScaling. Omitted, it is the account's default key for EBS.
	KMSKeyARN pulumi.StringInput
}

// Taint is a Kubernetes node taint.
type Taint struct {
	// Key is required, and Value may be empty.
	Key, Value string
	// Effect is NoSchedule if omitted.
	Effect Effect
}

// Effect is what a taint does to pods that do not tolerate it.
type Effect string

// The effects of a taint, as Kubernetes defines them.
const (
	NoSchedule       Effect = "NoSchedule"
	PreferNoSchedule Effect = "PreferNoSchedule"
	NoExecute        Effect = "NoExecute"
)

// NoLimit lifts a deployed limit of a pool or a quota. Zero means omitted, and is refused there, since it may be meant as a limit.
const NoLimit = -1
