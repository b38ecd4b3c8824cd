package ekscluster

import (
	"slices"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/node"
)

// declareSite tells the checks of every kind of compute, Karpenter's too, what only this component knows.
func (b *builder) declareSite() {
	b.info.PodNetwork = components.PodNetwork{SubnetSet: b.PodNetwork.SubnetSet, SecurityGroups: b.PodNetwork.SecurityGroups}
	b.site = node.Site{Faults: b.faults, Cluster: b.info, Parent: b.unguarded}
	prefixes := b.usesPrefixes() || b.cniHas(prefixSwitch)
	node.Declare(b.faults, b.info, node.Facts{
		Zones: b.network.Zones, PublicSubnetIDs: b.network.PublicSubnetIDs, Prefixes: prefixes, SingleAddresses: !prefixes && !b.cniHas(podENI),
		NoPodGroups: !b.cniHas(podENI),
		// An adopted cluster may have groups that this program does not know.
		NoTrunks:   !b.Adopt && !slices.ContainsFunc(b.groups, takesTrunk),
		FixedSizes: !b.Adopt && !slices.ContainsFunc(b.groups, func(g nodeGroup) bool { return b.NodeGroups[g.key].MaxSize > b.NodeGroups[g.key].MinSize }),
	})

	b.faults.OverQuota(b.unguarded, "NodeGroups", len(b.groups), "groups", 30, "Managed node groups per cluster")
	b.faults.OverQuota(b.unguarded, "FargateProfiles", len(b.profiles), "profiles", 10, "Fargate profiles per cluster")
	if len(b.groups) > 0 {
		largest := slices.MaxFunc(b.groups, func(x, y nodeGroup) int { return x.MaxSize - y.MaxSize })
		b.faults.OverQuota(b.unguarded, check.Key("NodeGroups", largest.key), largest.MaxSize, "nodes", 450, "Nodes per managed node group")
	}
}

// checkSite adds to a group's faults those that Outputs and look-ups show.
func (b *builder) checkSite(g nodeGroup) {
	field, site := check.Key("NodeGroups", g.key), b.site
	types := field + ".InstanceTypes"
	if len(b.NodeGroups[g.key].InstanceTypes) == 0 {
		types += " is omitted, and so"
	}
	g.change.Later(func() error { return site.Offers(types, g.InstanceTypes, g.SubnetIDs) })
	g.change.Later(func() error { return site.WayOut(field+".SubnetIDs", g.SubnetIDs) })
	g.change.Later(func() error { return b.checkPodLimit(g) })
	g.change.Later(func() error {
		site.WarnOfPods(field+".Kubelet.MaxPods", g.Kubelet.MaxPods, g.InstanceTypes)
		return site.Problem(field+".UserData", node.Heeded(g.OS, node.Peek[string](site, g.UserData)))
	})
	g.change.Later(func() error {
		cni := &settings{field: "VpcCNI.Configuration", values: b.VpcCNI.Configuration, faults: b.faults}
		b.checkENIConfigs(cni, g)
		return cni.err
	})
	g.change.Later(func() error {
		id := node.Peek[string](site, g.Image)
		if id == "" {
			return nil
		}
		image, _ := site.Image(id) // customImage warns.
		return site.Problem(field+".Image", image.FitsDisk(g.OS, g.DiskGiB))
	})
}

// checkAutoMode is for the control plane, in whose subnets the built-in pools start their nodes.
func (b *builder) checkAutoMode(c *check.Change) *check.Change {
	if b.ServiceCIDR != "" && len(b.network.SubnetSets) > 0 {
		c.Later(b.checkSecondaryRanges)
	}
	if b.auto != nil && b.ControlPlaneSubnetIDs != nil {
		c.Later(func() error {
			return b.site.WayOut("ControlPlaneSubnetIDs, where Auto Mode puts its nodes,", b.ControlPlaneSubnetIDs)
		})
	}
	return c
}
