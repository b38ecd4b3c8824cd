package network

import (
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/vpc"
)

// adopt fills the network's outputs from a VPC that something else owns, once its subnets have passed inspection.
func (n *Network) adopt(ctx *pulumi.Context, f *check.Faults, existing *Existing, planID pulumi.StringOutput) {
	vpcID := existing.VpcID.ToStringOutput()
	inspect := func(field string, ids pulumi.StringArrayOutput, roleTag string) pulumi.StringArrayOutput {
		return pulumi.All(vpcID, ids).ApplyT(func(values []any) ([]string, error) {
			return n.zonesOf(f, field, values[0].(string), values[1].([]string), roleTag)
		}).(pulumi.StringArrayOutput)
	}
	private, public := existing.PrivateSubnetIDs.ToStringArrayOutput(), existing.PublicSubnetIDs.ToStringArrayOutput()
	n.zones = inspect("Existing.PrivateSubnetIDs", private, PrivateSubnetTag)
	publicZones := inspect("Existing.PublicSubnetIDs", public, PublicSubnetTag)

	n.VpcID = vpcID
	n.PrivateSubnetIDs = pulumi.All(vpcID, n.zones).ApplyT(func(values []any) (pulumi.StringArrayOutput, error) {
		if zones := values[1].([]string); len(zones) > 0 {
			return private, n.confirmEndpoints(ctx, f, values[0].(string), zones[0], existing.NewEndpoints, planID)
		}
		return private, nil
	}).(pulumi.StringArrayOutput)
	n.PublicSubnetIDs = publicZones.ApplyT(func([]string) pulumi.StringArrayOutput { return public }).(pulumi.StringArrayOutput)
	n.EgressIPs = pulumi.StringArray{}.ToStringArrayOutput()
	ranges := vpcID.ApplyT(func(id string) ([]string, error) {
		found, err := vpc.Reader{Faults: f, Component: n}.VPC(id)
		if err != nil {
			return nil, f.Errorf("Existing.VpcID", "is %s, which cannot be read; check the ID, the region and the account: %w", id, err)
		}
		// Only a warning, since what runs there may get by with a resolver of its own. A new cluster refuses it.
		if fault := found.DNSFault(); fault != "" {
			f.Warn(n, "%s %s", id, fault)
		}
		return []string{found.CIDR, found.IPv6CIDR}, nil
	}).(pulumi.StringArrayOutput)
	n.cidr = output.UnknownIfEmpty(ctx, ranges.Index(pulumi.Int(0)))
	if n.connectivity.DualStack {
		n.ipv6CIDR = output.UnknownIfEmpty(ctx, ranges.Index(pulumi.Int(1)))
	}
}

// smallestForBalancer is the longest prefix of a subnet that a load balancer accepts.
const smallestForBalancer = 27

// zonesOf looks subnets up, refuses a set that cannot work, and warns of those that the load balancer
// controller may pass over.
func (n *Network) zonesOf(f *check.Faults, field, vpcID string, ids []string, roleTag string) ([]string, error) {
	var faults []error
	zones := map[string]bool{}
	for _, id := range ids {
		subnet, err := vpc.Reader{Faults: f, Component: n}.Subnet(id)
		if err != nil {
			return nil, f.Errorf(field, "has %s, which cannot be read; check the ID, the region and the account: %w", id, err)
		}
		if subnet.Zone == "" {
			// The provider's configuration is not known yet, so `up` will do these checks.
			return nil, nil
		}
		zones[subnet.Zone] = true
		if subnet.Elsewhere(vpcID) {
			faults = append(faults, f.Errorf(field, "has %s, which is in %s and not in %s; give subnets of that VPC", id, subnet.VpcID, vpcID))
		}
		switch {
		case !n.connectivity.DualStack:
		case subnet.IPv6CIDR == "":
			faults = append(faults, f.Errorf(field, "has %s, which has no IPv6 range; have the VPC's owner add one, or remove IPv6", id))
		case roleTag == PrivateSubnetTag && !subnet.AssignsIPv6:
			f.Warn(n, "%s does not assign IPv6 addresses, so the nodes of an IPv6 cluster cannot start in it; "+
				"have the VPC's owner turn on auto-assignment", id)
		}
		if cidr, _ := netip.ParsePrefix(subnet.CIDR); cidr.Bits() > smallestForBalancer {
			f.Warn(n, "%s is %s, and a load balancer needs a /%d or more; give a larger subnet", id, cidr, smallestForBalancer)
		}
		if _, tagged := subnet.Tags[roleTag]; !tagged {
			f.Warn(n, "%s lacks the tag %s=1, so the load balancer controller may not choose it; have the VPC's owner add it", id, roleTag)
		}
		if clusters := taggedClusters(subnet.Tags); len(clusters) > 0 {
			f.Warn(n, "%s is tagged for the clusters %q, and the load balancer controller of any other cluster ignores it; "+
				"if yours is not among them, add kubernetes.io/cluster/<name>=shared or remove those tags", id, clusters)
		}
	}
	sorted := slices.Sorted(maps.Keys(zones))
	if len(sorted) == 1 {
		faults = append(faults, f.Errorf(field, "are all in %s, but EKS and load balancers need two zones; add a subnet in another", sorted[0]))
	}
	return sorted, errors.Join(faults...)
}

// confirmEndpoints only warns of a missing one, because a VPC may use endpoints that another one shares with it.
// It refuses to count on one that this update would delete.
func (n *Network) confirmEndpoints(ctx *pulumi.Context, f *check.Faults, vpcID, zone string, made []components.Endpoint, planID pulumi.StringOutput) error {
	var unseen, dropped []components.Endpoint
	for _, service := range n.connectivity.Endpoints {
		if slices.Contains(made, service) {
			continue
		}
		found, err := output.LookUp[struct {
			Tags map[string]string `pulumi:"tags"`
		}](ctx, "aws:ec2/getVpcEndpoint:getVpcEndpoint", map[string]any{"vpcId": vpcID, "filters": []any{
			vpc.Filter("service-name", serviceNames(service, vpc.RegionOf(zone))...),
			vpc.Filter("vpc-endpoint-state", "available"),
		}}, pulumi.Parent(n))
		if err == nil && found.Tags[addedTag] != "" && found.Tags[addedTag] == check.Peek(ctx.Context(), planID) {
			dropped = append(dropped, service)
		}
		// S3 often has endpoints of both kinds.
		if err != nil && !strings.Contains(err.Error(), "multiple") {
			unseen = append(unseen, service)
		}
	}
	if len(unseen) > 0 {
		f.Warn(n, "found no endpoint in %s for %q; unless another VPC shares them with it, have its owner add them, or list them in Existing.NewEndpoints", vpcID, unseen)
	}
	if len(dropped) > 0 {
		return f.Errorf("Existing.NewEndpoints", "no longer has %q, which this network made and would delete, although NoNAT or Endpoints counts on them; put them back", dropped)
	}
	return nil
}

func taggedClusters(tags map[string]string) []string {
	var clusters []string
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if cluster, ok := strings.CutPrefix(key, "kubernetes.io/cluster/"); ok {
			clusters = append(clusters, cluster)
		}
	}
	return clusters
}
