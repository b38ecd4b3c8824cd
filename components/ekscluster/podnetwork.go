package ekscluster

import (
	"errors"
	"maps"
	"net/netip"
	"regexp"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/node"
	"example.com/ekskit/components/internal/vpc"
)

const (
	subnetSetField, podGroupsField = "PodNetwork.SubnetSet", "PodNetwork.SecurityGroups"
	// podGroupsTag and [node.PodSubnetsTag] mark the CNI's add-on with the typed fields that it was deployed with.
	podGroupsTag = "ekskit:pod-security-groups"
)

func (p *plan) checkPodNetwork(f *check.Faults) {
	given := p.PodNetwork
	switch _, exists := p.network.SubnetSets[given.SubnetSet]; {
	case given.SubnetSet == "":
	case given.NoSubnetSet:
		f.Add("PodNetwork.NoSubnetSet", "is set together with SubnetSet; keep one")
	case !p.hasNodeAddons():
		f.Add(subnetSetField, "is %q, but Auto Mode's nodes do without the VPC CNI; remove it, and give the set's subnets to a NodeClass as PodSubnetIDs", given.SubnetSet)
	case p.IPFamily == components.IPv6:
		f.Add(subnetSetField, "is %q, but the pods of an IPv6 cluster take no IPv4 addresses, and its CNI does not start with it; remove it", given.SubnetSet)
	case !exists && !check.IsNil(p.Network):
		f.Add(subnetSetField, "is %q, but the network has no such set%s; give a key of its SubnetSets",
			given.SubnetSet, check.Instead(given.SubnetSet, slices.Collect(maps.Keys(p.network.SubnetSets))))
	case slices.ContainsFunc(slices.Collect(maps.Values(p.network.SubnetSets[given.SubnetSet])), func(id pulumi.StringOutput) bool { return check.IsUnset(id) }):
		f.Add(subnetSetField, "is %q, but the network gives no ID for one of that set's subnets; fill in each zone's", given.SubnetSet)
	}
	switch {
	case given.SecurityGroups && given.NoSecurityGroups:
		f.Add("PodNetwork.NoSecurityGroups", "is set together with SecurityGroups; keep one")
	case given.SecurityGroups && !p.hasNodeAddons():
		f.Add(podGroupsField, "is a setting of the VPC CNI, which Auto Mode's nodes do without; remove it, or add a node group")
	}
}

// configurePodSubnets has the add-on make the ENIConfigs, which nothing else can do before the first node.
// They name no security groups, so the pods' interfaces get those of their node.
func (p *plan) configurePodSubnets(c cniValues) {
	set := p.network.SubnetSets[p.PodNetwork.SubnetSet]
	if len(set) == 0 {
		return
	}
	subnets, region := map[string]any{}, ""
	for zone, id := range set {
		subnets[zone], region = map[string]any{"id": id}, vpc.RegionOf(zone)
	}
	c.set("SubnetSet", customNetworks, "true")
	c.set("SubnetSet", configLabel, zoneLabel)
	c.set("SubnetSet", "eniConfig", map[string]any{"create": true, "region": region, "subnets": subnets})
}

// configurePodGroups prefers the mode "standard", in which a pod with groups still reaches the services on its own node.
func (p *plan) configurePodGroups(c cniValues) {
	if !p.PodNetwork.SecurityGroups {
		return
	}
	given := &settings{values: p.VpcCNI.Configuration}
	c.set("SecurityGroups", podENI, "true")
	switch mode := given.text(podGroupMode); {
	case mode == "" && !given.unsure:
		c.set("SecurityGroups", podGroupMode, "standard")
	case mode != "standard" && !given.at("init."+earlyDemux).IsValid():
		// Otherwise the kubelet's probes do not reach such a pod.
		c.set("SecurityGroups", "init."+earlyDemux, "true")
	}
}

func takesTrunk(g nodeGroup) bool {
	return slices.ContainsFunc(g.InstanceTypes, func(name string) bool {
		t, _ := node.ParseType(name)
		return t.TakesTrunk()
	})
}

// checkPodZones covers the zones in which Karpenter starts nodes, which no group may have.
func (b *builder) checkPodZones() error {
	set := b.network.SubnetSets[b.PodNetwork.SubnetSet]
	if len(set) == 0 {
		return nil
	}
	for _, zone := range node.Peek[[]string](b.site, b.network.Zones) {
		if _, has := set[zone]; !has {
			return b.faults.Errorf(subnetSetField, "is %q, which has no subnet in %s, so nodes there would never be ready; add one to the set", b.PodNetwork.SubnetSet, zone)
		}
	}
	return nil
}

var statesPodLimit = regexp.MustCompile(`maxPods|max-pods`)

// checkPodLimit is for an image of the user's own. EKS lowers the limit only for its images.
func (b *builder) checkPodLimit(g nodeGroup) error {
	if b.PodNetwork.SubnetSet == "" || g.Image == nil || g.Kubelet.MaxPods != 0 || statesPodLimit.MatchString(node.Peek[string](b.site, g.UserData)) {
		return nil
	}
	least, assumed := 0, 110
	for _, name := range g.InstanceTypes {
		if pods := b.site.PodsWithAddresses(name); pods > 0 && (least == 0 || pods < least) {
			least = pods
		}
		assumed = min(assumed, node.PodsWithPrefixes(name))
	}
	if least == 0 || b.usesPrefixes() && least >= assumed {
		return nil
	}
	return b.faults.Errorf(check.Key("NodeGroups", g.key)+".Kubelet.MaxPods", "is omitted, so an Image of your own would take pods that "+
		"it has no addresses for, since %s leaves a node's first interface without any; set it to %d", subnetSetField, min(least, 110))
}

// checkSecondaryRanges knows those that the network is yet to add, which no look-up shows.
func (b *builder) checkSecondaryRanges() error {
	cidrs := node.Peek[[]string](b.site, b.network.CIDRs)
	for i, text := range cidrs {
		if cidr, _ := netip.ParsePrefix(text); i > 0 && cidr.Overlaps(netip.MustParsePrefix(b.ServiceCIDR)) {
			return b.faults.Errorf("ServiceCIDR", "is %s, which overlaps the VPC's secondary range %s; choose a range outside all of %s", b.ServiceCIDR, cidr, cidrs)
		}
	}
	return nil
}

func (b *builder) cniTags() pulumi.StringMap {
	tags := pulumi.StringMap{}
	maps.Copy(tags, b.Tags)
	maps.Copy(tags, pulumi.ToStringMap(node.PodNetworkTags(b.info.PodNetwork)))
	if b.PodNetwork.SecurityGroups {
		tags[podGroupsTag] = pulumi.String("true")
	}
	return tags
}

// podNetworkStays is for the CNI's add-on, which the nodes wait for. It refuses an update that has lost a line.
func (b *builder) podNetworkStays() (pulumi.ResourceOption, error) {
	refuse, err := b.faults.Hook("ekskit-pod-network-"+b.name, func(step *pulumi.ResourceHookArgs) (refusals error) {
		deployed := func(tag resource.PropertyKey) bool {
			tags := step.OldInputs["tags"]
			if tags.IsSecret() {
				tags = tags.SecretValue().Element
			}
			return tags.IsObject() && tags.ObjectValue().HasValue(tag)
		}
		if deployed(node.PodSubnetsTag) && !b.cniHas(customNetworks) && !b.PodNetwork.NoSubnetSet {
			refusals = b.faults.Errorf(subnetSetField, "is omitted but the last update had it, so every node would be replaced, "+
				"and the pods would need addresses in the nodes' subnets; put it back, or set NoSubnetSet if that is meant")
		}
		if deployed(podGroupsTag) && !b.cniHas(podENI) && !b.PodNetwork.NoSecurityGroups {
			refusals = errors.Join(refusals, b.faults.Errorf(podGroupsField, "is omitted but the last update had it, so pods "+
				"with groups of their own would no longer start; put it back, or set NoSecurityGroups if that is meant"))
		}
		return refusals
	}, true)
	return pulumi.ResourceHooks(&pulumi.ResourceHookBinding{BeforeUpdate: refuse}), err
}
