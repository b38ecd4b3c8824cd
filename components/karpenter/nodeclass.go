package karpenter

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/node"
)

// NodeClass describes the machines of one or more pools. The zero value is [DefaultImageAlias] on an encrypted
// 50 GiB disk, in the cluster's private subnets and node security group. A change replaces the nodes, within their pools' budgets.
// Auto Mode refuses the fields from ImageAlias to DetailedMonitoring, and its disk has 80 GiB.
type NodeClass struct {
	// ImageAlias pins one release of AWS's images, such as "al2023@v20261112" or "bottlerocket@v1.61.0". Karpenter picks its
	// variant for the Kubernetes version, architecture and GPU. "latest" is refused. Omitted, it is [DefaultImageAlias].
	ImageAlias string
	// ImageIDs are images of your own, one for each architecture, in place of an alias. Omitted, ImageAlias applies.
	ImageIDs pulumi.StringArrayInput
	// RootDevice is the name of ImageIDs' root device, which gets the encrypted disk. An image with another is refused. Omitted, it is "/dev/xvda".
	RootDevice string
	// OS is what ImageIDs were built from. Omitted, it is the alias's, or else AL2023.
	OS OS
	// UserData is merged with Karpenter's: a script, NodeConfig or MIME for AL2023, TOML for Bottlerocket.
	// A #cloud-config must be in a MIME archive. Omitted, there is none.
	UserData pulumi.StringInput
	// NodeConfig is a NodeConfig in YAML for AL2023, so that UserData can be a script. Omitted, there is none.
	NodeConfig pulumi.StringInput
	// Kubelet decides what fits on a node; Karpenter would not see that in UserData. Omitted, Karpenter's defaults apply.
	Kubelet Kubelet
	// InstanceStore puts images and pods on the instance's own NVMe disks, where it has any. Omitted, they go unused.
	InstanceStore bool
	// Disks are further disks by their device's name, which UserData must mount, or the settings of the image's own. On
	// Bottlerocket, a snapshot for "/dev/xvdb" brings container images with it. Omitted, there are only the image's.
	Disks map[string]Disk
	// Metadata opens the metadata service, and so the node's role, to pods. Omitted, it takes only IMDSv2 with one hop.
	Metadata Metadata
	// DetailedMonitoring sends EC2's metrics each minute, at a charge. Omitted, they come every five.
	DetailedMonitoring bool

	// DiskGiB is the size of the encrypted gp3 disk that holds images and pods. Omitted, it is 50.
	DiskGiB int
	// SubnetIDs places the nodes; a public one must assign public addresses.
	// Omitted, they use the cluster's private subnets.
	SubnetIDs pulumi.StringArrayInput
	// SecurityGroupIDs are up to four more groups for the nodes. Omitted, they have only the cluster's node security group.
	SecurityGroupIDs pulumi.StringArrayInput
	// PodSubnetIDs gives the pods of Auto Mode's nodes their addresses from other subnets, one in each of the nodes' zones.
	// Karpenter's follow the cluster's PodNetwork instead. Omitted, pods share their node's subnet.
	PodSubnetIDs pulumi.StringArrayInput
	// PodSecurityGroupIDs take the place of SecurityGroupIDs for the pods in PodSubnetIDs. Omitted, those have their node's groups.
	PodSecurityGroupIDs pulumi.StringArrayInput
	// Tags go on the instances and their disks, over those of [Args.Tags]. Omitted, they have only those.
	Tags pulumi.StringMap

	// OwnRole gives the nodes a role apart from other classes'. A deployed class keeps its own role or its RoleARN: a change is refused.
	// Omitted, with RoleARN, they have Karpenter's node role, or that of Auto Mode's built-in class.
	OwnRole bool
	// Policies are more managed policies for the role of OwnRole, by ARN or AWS's name. Omitted, it has what a node needs, and [Args.NodePolicies].
	Policies pulumi.StringMap
	// RoleARN is an existing role for the nodes, which must have a node's rights. Its access entry is made, and stays when the class goes. Omitted, OwnRole applies.
	RoleARN pulumi.StringInput
	// HasAccessEntry says that the cluster admits RoleARN's nodes already, as it does those of a node group's role. Omitted, the entry is made.
	HasAccessEntry bool
}

const (
	maxSelectorTerms = 30
	// Karpenter adds five tags, and Name unless it is given.
	maxTags = 44
)

var reservedTag = regexp.MustCompile(`^(eks:eks-cluster-name$|kubernetes\.io/cluster|karpenter\.sh/node(pool|claim)$|karpenter\.k8s\.aws/ec2nodeclass$|eks\.amazonaws\.com/nodeclass$)`)

// plannedClass is a class after checks. Its spec lacks the role.
type plannedClass struct {
	NodeClass
	field  string
	spec   object
	change *check.Change
	disks  []node.Disk
	// plannedRole is nil if the class takes the shared role.
	plannedRole *plannedRole
	// role and made are empty until they have been registered.
	role nodeRole
	made []pulumi.Resource
	// unchanged holds the class back if its role is another than the deployed one. It is nil with the shared role.
	unchanged pulumi.ResourceOption
}

// plan records the class's faults.
func (c NodeClass) plan(f *check.Faults, field string, h *host, deployed *check.Deployed) plannedClass {
	change, tags := f.OfChange(), pulumi.StringMap{}
	c.SubnetIDs = node.IDs(f, field+".SubnetIDs", c.SubnetIDs, "subnet", 1, maxSelectorTerms)
	spec := object{
		"subnetSelectorTerms":        c.subnets(f, field+".SubnetIDs", h.info),
		"securityGroupSelectorTerms": securityGroups(f, field+".SecurityGroupIDs", c.SecurityGroupIDs, h.info),
	}
	maps.Copy(tags, h.tags)
	maps.Copy(tags, instanceTags(f, field+".Tags", f.Tags(field+".Tags", c.Tags)))
	var disks []node.Disk
	if h.dialect == autoMode {
		c.planForAutoMode(f, field, h.info, spec)
	} else {
		disks = c.planMachine(f, change, field, h.info, spec)
		maps.Copy(tags, pulumi.ToStringMap(node.PodNetworkTags(h.info.PodNetwork)))
	}
	if len(tags) > 0 {
		spec["tags"] = tags
	}
	if count := len(tags); count > maxTags && (tags["Name"] == nil || count > maxTags+1) {
		change.Add(field+".Tags", "comes to %d with the component's; keep to %d, since EC2 allows 50 and Karpenter adds its own", count, maxTags)
	}
	return plannedClass{NodeClass: c, field: field, spec: spec, change: change, disks: disks, plannedRole: c.planRole(f, field, h, deployed)}
}

// subnets are selected by ID, so nobody has to tag them, and a tag elsewhere adds none.
func (c NodeClass) subnets(f *check.Faults, field string, cluster components.ClusterInfo) pulumi.Input {
	if c.SubnetIDs != nil {
		return byID(c.SubnetIDs)
	}
	const unknown = "is missing, and the cluster's source does not know its private subnets; list the nodes' subnets"
	if check.IsUnset(cluster.PrivateSubnetIDs) {
		if cluster.Provider != nil {
			f.Add(field, unknown)
		}
		return nil
	}
	return byID(f.List(field, cluster.PrivateSubnetIDs, func(ids []string) ([]string, error) {
		if len(ids) == 0 {
			return nil, errors.New(unknown)
		}
		return ids, nil
	}))
}

// securityGroups always has the cluster's own, on which joining, DNS, webhooks and load balancers depend.
func securityGroups(f *check.Faults, field string, given pulumi.StringArrayInput, cluster components.ClusterInfo) pulumi.Input {
	further := node.IDs(f, field, given, "sg", 0, 4)
	if cluster.Provider == nil {
		return nil
	}
	if further == nil {
		further = pulumi.StringArray{}
	}
	return byID(pulumi.All(cluster.NodeSecurityGroupID, further).ApplyT(func(ids []any) []string {
		return append([]string{ids[0].(string)}, ids[1].([]string)...)
	}).(pulumi.StringArrayOutput))
}

func byID(ids pulumi.StringArrayInput) pulumi.Output {
	return ids.ToStringArrayOutput().ApplyT(func(ids []string) []map[string]string {
		var terms []map[string]string
		for _, id := range set(ids) {
			terms = append(terms, map[string]string{"id": id})
		}
		return terms
	})
}

func instanceTags(f *check.Faults, field string, tags pulumi.StringMap) pulumi.StringMap {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		// The check of all tags has refused this prefix already.
		if reservedTag.MatchString(key) && !strings.HasPrefix(key, "kubernetes.io/cluster/") {
			f.Add(check.Key(field, key), "is a key that Karpenter tracks its instances by; choose another")
		}
	}
	return tags
}
