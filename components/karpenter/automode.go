package karpenter

import (
	"fmt"
	"reflect"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/node"
	"example.com/ekskit/components/internal/role"
)

func autoModeHost(f *check.Faults, info components.ClusterInfo) *host {
	h := &host{
		dialect: autoMode, info: info,
		nodeRole: role.Spec{Partition: info.Partition, Options: info.Roles},
		classes:  map[string]plannedClass{defaultKey: {NodeClass: NodeClass{OS: Bottlerocket}}},
	}
	if info.Provider == nil {
		return h
	}
	if !info.Compute.AutoMode {
		f.Add("Cluster", "is not in Auto Mode, so nothing would serve the pools; set its AutoMode, or call karpenter.New and pass that as Karpenter")
	}
	h.clusterName = cluster.NameForAccessEntries(f, "Cluster", info)
	// One for each cluster, so that a later call's pools can use an earlier one's classes.
	standing, _ := ledger.Record(ledger.Of(f, info), autoMode, h)
	return standing.Value
}

// planForAutoMode completes the spec, and refuses what Auto Mode decides itself.
func (c *NodeClass) planForAutoMode(f *check.Faults, field string, info components.ClusterInfo, spec object) {
	const image, boot = "EKS chooses and updates the image", "its nodes cannot be configured"
	for _, lacking := range []struct {
		name  string
		value any
		why   string
	}{
		{"ImageAlias", c.ImageAlias, image}, {"ImageIDs", c.ImageIDs, image}, {"RootDevice", c.RootDevice, image}, {"OS", c.OS, image},
		{"UserData", c.UserData, boot}, {"NodeConfig", c.NodeConfig, boot}, {"Kubelet", c.Kubelet, boot},
		{"Disks", c.Disks, "its nodes have only the disk of DiskGiB"},
		{"InstanceStore", c.InstanceStore, "it uses an instance's NVMe disks by itself if they are larger than DiskGiB"},
		{"Metadata", c.Metadata, "its nodes take only IMDSv2 with one hop"},
		{"DetailedMonitoring", c.DetailedMonitoring, "its classes have no such setting"},
	} {
		if lacking.value != nil && !reflect.ValueOf(lacking.value).IsZero() {
			f.Add(field+"."+lacking.name, "is not for Auto Mode, since %s; remove it, or use a node group", lacking.why)
		}
	}
	c.OS = Bottlerocket
	if c.DiskGiB != 0 {
		spec["ephemeralStorage"] = object{"size": fmt.Sprint(node.DiskGiB(f, field+".DiskGiB", c.DiskGiB), "Gi")}
	}
	if c.PodSubnetIDs != nil {
		// EKS takes the two only together.
		c.PodSubnetIDs = node.IDs(f, field+".PodSubnetIDs", c.PodSubnetIDs, "subnet", 1, maxSelectorTerms)
		spec["podSubnetSelectorTerms"] = byID(c.PodSubnetIDs)
		spec["podSecurityGroupSelectorTerms"] = spec["securityGroupSelectorTerms"]
	} else if c.PodSecurityGroupIDs != nil {
		f.Add(field+".PodSecurityGroupIDs", "needs PodSubnetIDs, which may be the nodes' own subnets; give those too")
	}
	if c.PodSecurityGroupIDs != nil {
		spec["podSecurityGroupSelectorTerms"] = securityGroups(f, field+".PodSecurityGroupIDs", c.PodSecurityGroupIDs, info)
	}
}
