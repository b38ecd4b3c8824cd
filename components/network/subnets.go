package network

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/vpc"
)

// secondaryRanges names each association by its range, so that it can pass from one set to another.
func (b *builder) secondaryRanges() error {
	cidrs := b.args.secondaryCIDRs()
	b.faults.OverQuota(b.network, "SubnetSets", len(cidrs)+1, "ranges, with the primary one,", 5, "IPv4 CIDR blocks per VPC")
	b.ranges = map[netip.Prefix]pulumi.Resource{}
	for _, cidr := range cidrs {
		association, err := output.NewAWS(b.ctx, "aws:ec2/vpcIpv4CidrBlockAssociation:VpcIpv4CidrBlockAssociation", b.name+"-range-"+cidr,
			pulumi.Map{"vpcId": b.vpcID, "cidrBlock": pulumi.String(cidr)}, b.parent())
		if err != nil {
			return err
		}
		b.ranges[netip.MustParsePrefix(cidr)] = association
	}
	return nil
}

// subnetSets shares each zone's private table, so that a route which the program adds there serves pods too.
func (b *builder) subnetSets(tableOf func(zone string) pulumi.StringOutput) error {
	for _, key := range slices.Sorted(maps.Keys(b.args.SubnetSets)) {
		set, ids := b.args.SubnetSets[key], map[string]pulumi.StringOutput{}
		for zone, id := range set.IDs {
			ids[zone] = b.givenSubnet(key, zone, id)
		}
		for _, zone := range b.args.zonesMade(set) {
			id, association, err := b.subnet(b.args.planned(key, zone), tableOf(zone))
			if err != nil {
				return err
			}
			ids[zone], b.network.ready = id, append(b.network.ready, association)
		}
		b.network.SubnetSets[key] = Subnets{IDs: inOrder(slices.Sorted(maps.Keys(ids)), ids), ByZone: ids}
	}
	return nil
}

// subnet returns the new subnet's ID and its association with the table.
func (b *builder) subnet(planned plannedSubnet, table pulumi.StringOutput) (pulumi.StringOutput, pulumi.Resource, error) {
	suffix := "-" + planned.key + "-" + planned.zone
	args, tags := b.subnetArgs(planned), b.tags(suffix)
	if roleTag, hasRole := roleTags[planned.key]; hasRole {
		tags[roleTag] = pulumi.String("1")
	}
	if !planned.usual {
		tags[planTag] = pulumi.Sprintf("%s %s", b.planID(), planned.key)
	}
	args["tags"] = tags
	opts := []pulumi.ResourceOption{b.parent()}
	for cidr, association := range b.ranges {
		if cidr.Overlaps(planned.cidr) {
			opts = append(opts, pulumi.DependsOn([]pulumi.Resource{association}))
		}
	}
	subnet, err := output.NewAWS(b.ctx, "aws:ec2/subnet:Subnet", b.name+suffix, args, opts...)
	if err != nil {
		return pulumi.StringOutput{}, nil, err
	}
	ledger.Record(ledger.OfProgram(b.faults), subnet, vpc.Made{
		Zone: planned.zone, Public: planned.key == publicKey, AssignsIPv4: args["mapPublicIpOnLaunch"] != nil, IPv4Only: args["ipv6CidrBlock"] == nil,
	})
	association, err := output.NewAWS(b.ctx, "aws:ec2/routeTableAssociation:RouteTableAssociation", b.name+suffix,
		pulumi.Map{"subnetId": subnet.ID(), "routeTableId": table}, b.parent())
	return subnet.ID().ToStringOutput(), association, err
}

var (
	roleTags  = map[string]string{privateKey: PrivateSubnetTag, publicKey: PublicSubnetTag}
	firstIPv6 = map[string]byte{privateKey: firstPrivateIPv6, publicKey: firstPublicIPv6}
)

func (b *builder) subnetArgs(planned plannedSubnet) pulumi.Map {
	args := pulumi.Map{"vpcId": b.vpcID, "availabilityZone": pulumi.String(planned.zone), "cidrBlock": pulumi.String(planned.cidr.String())}
	private, publicNodes := planned.key == privateKey, planned.key == publicKey && b.args.PublicNodes
	if publicNodes {
		args["mapPublicIpOnLaunch"] = pulumi.Bool(true)
	}
	first, dualStack := firstIPv6[planned.key]
	if !dualStack || !b.args.IPv6 {
		return args
	}
	args["ipv6CidrBlock"] = b.network.ipv6CIDR.ApplyT(func(text string) (string, error) {
		whole, err := netip.ParsePrefix(text)
		if err != nil || whole.Bits() > 56 {
			return "", b.faults.Errorf("IPv6", "needs a /56, but the VPC has %q; run `pulumi refresh` and try again", text)
		}
		return ipv6Range(whole, first, planned.zone).String(), nil
	}).(pulumi.StringOutput)
	if private || publicNodes {
		// EKS starts the nodes of an IPv6 cluster only in subnets that assign them an address.
		args["assignIpv6AddressOnCreation"] = pulumi.Bool(true)
	}
	if private && b.args.DNS64 {
		args["enableDns64"] = pulumi.Bool(true)
	}
	return args
}
