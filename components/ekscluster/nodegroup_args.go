package ekscluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/gpu"
	"example.com/ekskit/components/internal/node"
	"example.com/ekskit/components/internal/role"
)

// NodeGroup describes a managed node group. The zero value is two on-demand m6i.large nodes on AL2023.
// When a change replaces a group, the new one is made first.
type NodeGroup struct {
	// InstanceTypes share one architecture and kind of accelerator, from which the image follows: a GPU
	// type gets the one with NVIDIA's drivers. The region must offer each, and each zone one.
	// A change replaces the group, but for a new order with Spot. Omitted, it is m6i.large.
	InstanceTypes []string
	// Spot uses capacity that AWS can take back, so list several types. A change replaces the group. Omitted, it is on-demand.
	Spot bool
	// GPU keeps a group of NVIDIA types for the pods that ask for a GPU: it adds the taint nvidia.com/gpu, the labels nvidia.com/gpu.present
	// and k8s.amazonaws.com/accelerator, and defaults DiskGiB to 200 and DevicePlugin to NVIDIAPlugin. Omitted, it has none of those.
	GPU bool
	// DevicePlugin says who offers NVIDIA's GPUs to pods. Bottlerocket does that itself. Omitted on AL2023 without GPU,
	// a new group of such types is refused, unless a HelmAddon installs NVIDIA's chart.
	DevicePlugin DevicePlugin
	// OS is AL2023 if omitted. A change replaces the group.
	OS OS
	// Version keeps the nodes on a Kubernetes version while the control plane goes one ahead. Until it catches up, a change
	// that rolls or replaces the nodes is refused, and so is the cluster's next upgrade. Omitted, they follow the cluster.
	Version string
	// ReleaseVersion pins the image, such as "1.35.0-20260120", or for Bottlerocket "1.61.0-8ef015e0".
	// Raise it with a change of disk, security groups or tags, which takes the newest. Omitted, nodes get the newest at creation and with each Kubernetes version.
	ReleaseVersion string
	// Image is the ID of your own AMI, built on EKS's image of the OS. It does not follow Version, so change both
	// together. Adding or removing it replaces the group, and another rolls the nodes. Omitted, EKS supplies the image.
	Image pulumi.StringInput
	// RootDevice is the name of Image's root device, which gets the encrypted disk. An image with another is refused. Omitted, it is "/dev/xvda".
	RootDevice string
	// UserData is for AL2023 a script, a #cloud-config, a NodeConfig or a MIME archive of those, and for
	// Bottlerocket settings in TOML. It wins over Kubelet, and a change rolls the nodes. Omitted, there is none.
	UserData pulumi.StringInput
	// NodeConfig is one for AL2023, in YAML, beside a script in UserData. It wins over Kubelet, and a change rolls the nodes. Omitted, there is none.
	NodeConfig pulumi.StringInput
	// Kubelet tunes the nodes' kubelet. A change rolls the nodes. Omitted, the image's settings apply.
	Kubelet Kubelet
	// DiskGiB sizes the encrypted gp3 disk that holds images and pods. A change rolls the nodes. Omitted, it is 50.
	DiskGiB int
	// Disks are more volumes by device, such as "/dev/xvdc", for UserData to mount. An entry for RootDevice, or on Bottlerocket
	// for "/dev/xvdb", tunes the disk that is there. A change rolls the nodes. Omitted, there are no others.
	Disks map[string]Disk
	// Metadata opens the metadata service. A change rolls the nodes. Omitted, pods cannot reach it.
	Metadata Metadata
	// DetailedMonitoring has EC2 report each minute, at a price. A change rolls the nodes. Omitted, it reports every five.
	DetailedMonitoring bool
	// Tags add to the cluster's and win over them, on the group, its template, instances, volumes and interfaces; with Adopt or
	// LaunchTemplate, on the group alone. Otherwise a change rolls the nodes. Omitted, the cluster's go on all but the interfaces.
	Tags pulumi.StringMap
	// LaunchTemplate is one of your own, in place of the fields from Image to DetailedMonitoring and of SecurityGroupIDs.
	// Adding or removing it replaces the group. Omitted, one is made, except for an adopted group.
	LaunchTemplate *LaunchTemplate

	// RoleARN is an existing role with the rights that a node needs. A change replaces the group. Omitted, it is the role that groups share.
	RoleARN pulumi.StringInput
	// OwnRole makes a role for this group alone. A change replaces the group. Omitted, it shares one.
	OwnRole bool
	// Policies are more managed policies for the role of OwnRole, by ARN or AWS's name. Omitted, it has what the shared role has.
	Policies pulumi.StringMap

	// Adopt imports the running group called Name, which keeps its nodes, role, subnets and template. A setting that differs
	// from it is refused, and so is unsetting Adopt. Removing the entry deletes the group. Omitted, a group is created.
	Adopt bool
	// Name is the adopted group's name in EKS. Omitted, it is the entry's key.
	Name string

	// Size is the number of nodes. With MaxSize it is only the number at the start. Omitted, it is MinSize if MaxSize
	// is set. Otherwise it is 2, which is refused on a group that is deployed with another fixed size.
	Size int
	// MinSize and MaxSize leave the size to an autoscaler: an update or a replacement keeps the live size, or raises it
	// to MinSize. A MaxSize below the live size is refused, and so are new limits in an update that rolls the nodes.
	// Omitted, the group has Size nodes; to get there from a deployed range, first deploy both with one value.
	MinSize int `ekskit:"zero"`
	MaxSize int
	// ScaleFromZero tells Cluster Autoscaler more of the nodes, for while the group has none. Omitted, it knows their CPUs,
	// memory, GPUs and labels, and starts none for a pod that asks for ephemeral storage.
	ScaleFromZero *ScaleFromZero
	// Parked keeps the group with no nodes, whatever its sizes. EKS ends them without regard to disruption budgets,
	// and an autoscaler can still run one. CoreDNS needs another group. Omitted, the sizes apply.
	Parked bool
	// MaxUnavailable or MaxUnavailablePercent is how many nodes an update replaces at once. Omitted, it is one.
	MaxUnavailable, MaxUnavailablePercent int
	// After has the keys of groups that must have been created, upgraded or rolled before this one starts. Omitted, it does not wait.
	After []string
	// Repair lets EKS replace nodes that it finds unhealthy. Omitted, they stay.
	Repair bool

	// Labels go on every node. A change is made in place, or with Image rolls the nodes. Omitted, there are none of yours.
	Labels map[string]string
	// Taints, up to 50, keep away the pods that do not tolerate them, and change as Labels do. Omitted, there are none.
	Taints []Taint
	// SubnetIDs places the nodes; a public one must assign public addresses, as those of network.New do with PublicNodes.
	// A change replaces the group. Omitted, they use all of the network's private subnets.
	SubnetIDs pulumi.StringArrayInput
	// SecurityGroupIDs are up to four more groups. A change rolls the nodes. Omitted, they have only the cluster's own.
	SecurityGroupIDs pulumi.StringArrayInput
}

var effectInEKS = map[Effect]string{NoSchedule: "NO_SCHEDULE", PreferNoSchedule: "PREFER_NO_SCHEDULE", NoExecute: "NO_EXECUTE"}

// nodeGroup is a NodeGroup after defaults and checks. Its three sizes are all set.
type nodeGroup struct {
	NodeGroup
	key string
	// version is the Kubernetes that its nodes are to have.
	version      string
	amiType      string
	architecture string
	nvidia       bool
	autoscaled   bool
	plugin       gpu.Plan
	disks        []node.Disk
	// tokens and hops are the options of the metadata service.
	tokens string
	hops   int
	// tags have the cluster's too, and hints are for Cluster Autoscaler.
	tags, hints pulumi.StringMap
	policies    role.Managed
	// roleField is the argument that gave RoleARN.
	roleField string
	change    *check.Change
}

func (g nodeGroup) field() string { return check.Key("NodeGroups", g.key) }

func (p *plan) resolveNodeGroups(f *check.Faults) {
	given := p.NodeGroups
	if p.deployed.Entries("NodeGroups", slices.Collect(maps.Keys(given))); len(given) == 0 {
		given = map[string]NodeGroup{check.DefaultKey: {}}
	}
	for _, key := range check.Keys(f, "NodeGroups", given) {
		g := nodeGroup{NodeGroup: given[key], key: key, change: f.OfChange()}
		field := g.field()
		p.resolveGroupAdoption(f, &g)
		g.resolveOwnTemplate(f, field)
		g.resolveVersion(f, field, p.Version)
		g.resolveImage(f, field)
		g.resolveUserData(f, field)
		g.noteSizes(&p.deployed, field)
		if g.resolveSizes(f, field); g.Parked {
			// EKS takes no lower maximum.
			g.MinSize, g.Size, g.MaxSize, g.autoscaled = 0, 0, 1, false
		}
		g.checkRollout(f, field)
		g.Labels = node.Labels(f, g.change, field+".Labels", g.Labels, nodeKey, labelInEKS)
		g.Taints = node.Taints(f, field+".Taints", g.Taints, nil, nodeKey)
		if g.resolveGPU(f, field); len(g.Taints) > 50 {
			f.Add(field+".Taints", "has %d entries; EKS allows 50", len(g.Taints))
		}
		g.resolveMachine(f, field)
		g.resolveHints(f, field, given[key])
		g.resolveTags(f, field, p.Tags)
		g.SubnetIDs = node.IDs(f, field+".SubnetIDs", g.SubnetIDs, "subnet", 1, 16)
		g.SecurityGroupIDs = node.IDs(f, field+".SecurityGroupIDs", g.SecurityGroupIDs, "sg", 0, 4)
		p.groups = append(p.groups, g)
	}
	p.groups = inTurn(f, p.groups)
}

// maxTags leaves room for the five that EKS puts on an instance.
const maxTags = check.MaxTags - 5

func (g *nodeGroup) resolveTags(f *check.Faults, field string, inherited pulumi.StringMap) {
	g.Tags, g.tags = f.Tags(field+".Tags", g.Tags), pulumi.StringMap{}
	maps.Copy(g.tags, inherited)
	maps.Copy(g.tags, g.Tags)
	if count := len(g.tags) + len(g.hints); count > maxTags && count > max(len(inherited), len(g.Tags)) {
		f.Add(field+".Tags", "come to %d with the cluster's and those of ScaleFromZero; keep to %d, since AWS allows %d and some are added", count, maxTags, check.MaxTags)
	}
}

const defaultSize = 2

func (g *nodeGroup) noteSizes(deployed *check.Deployed, field string) {
	const unsized = "the group would get 2 nodes; state the size that you mean. For no nodes, put it back and add Parked"
	switch {
	case g.MaxSize == 0:
		deployed.Number(field+".Size", g.Size, defaultSize, unsized)
		deployed.Omit(field+".MaxSize", "is 0 or omitted but was %s in the last update, so EKS could end the nodes that an autoscaler has added, whatever their "+
			"pods' disruption budgets; put it back. For a fixed size, first deploy MinSize and MaxSize with that one value. For no nodes, put it back and add Parked")
	case g.MinSize == g.MaxSize:
		deployed.Number(field+".Size", g.MaxSize, defaultSize, unsized)
	default:
		deployed.State(field+".MaxSize", strconv.Itoa(g.MaxSize))
	}
}

func (g *nodeGroup) resolveSizes(f *check.Faults, field string) {
	if min(g.Size, g.MinSize, g.MaxSize) < 0 {
		f.Add(field, "has a negative size (Size %d, MinSize %d, MaxSize %d); use 0 or more", g.Size, g.MinSize, g.MaxSize)
		g.Size = 1
		return
	}
	g.autoscaled = g.MinSize != 0 || g.MaxSize != 0
	if !g.autoscaled {
		g.Size = cmp.Or(g.Size, defaultSize)
		g.MinSize, g.MaxSize = g.Size, g.Size
		return
	}
	g.Size = cmp.Or(g.Size, g.MinSize)
	switch {
	case g.MaxSize == 0:
		f.Add(field+".MinSize", "is %d but MaxSize is missing; set MaxSize for an autoscaler, or only Size for a fixed group", g.MinSize)
	case g.MinSize > g.MaxSize:
		f.Add(field+".MinSize", "is %d but MaxSize is %d; raise MaxSize", g.MinSize, g.MaxSize)
	case g.Size < g.MinSize || g.Size > g.MaxSize:
		f.Add(field+".Size", "is %d; keep it from MinSize (%d) to MaxSize (%d), or leave it out", g.Size, g.MinSize, g.MaxSize)
	}
}

func (g *nodeGroup) checkRollout(f *check.Faults, field string) {
	if g.MaxUnavailable != 0 && g.MaxUnavailablePercent != 0 {
		f.Add(field, "has both MaxUnavailable and MaxUnavailablePercent; keep one")
	}
	if g.MaxUnavailable < 0 || g.MaxUnavailable > 100 {
		f.Add(field+".MaxUnavailable", "is %d; use 1 to 100", g.MaxUnavailable)
	}
	if g.MaxUnavailablePercent < 0 || g.MaxUnavailablePercent > 100 {
		f.Add(field+".MaxUnavailablePercent", "is %d; use 1 to 100", g.MaxUnavailablePercent)
	}
}

// nodeKey accepts the key of a label or a taint.
func nodeKey(key string) (string, error) {
	if len(key) > 63 {
		return "", fmt.Errorf("has the key %q; EKS allows 63 characters, prefix included", key)
	}
	return check.QualifiedName(key)
}

func labelInEKS(key, value string) string {
	kubeletMaySet := node.Under(key, "node.kubernetes.io", "kubelet.kubernetes.io")
	switch {
	case node.Under(key, "kubernetes.io", "k8s.io") && !kubeletMaySet || strings.HasPrefix(key, "eks.amazonaws.com/"):
		return `has a prefix that Kubernetes or EKS reserves, so the nodes would not join; use your own, such as "example.com/"`
	case value == "":
		return `is empty, which EKS refuses; give a value such as "true"`
	}
	return ""
}
