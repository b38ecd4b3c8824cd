package network

import (
	"errors"
	"maps"
	"net/netip"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/rename"
	vpcs "example.com/ekskit/components/internal/vpc"
)

const (
	anyIPv4 = pulumi.String("0.0.0.0/0")
	anyIPv6 = pulumi.String("::/0")
	// translatedIPv4 holds the addresses that DNS64 makes up.
	translatedIPv4 = pulumi.String("64:ff9b::/96")
)

// builder registers the children of a Network.
type builder struct {
	ctx     *pulumi.Context
	name    string
	args    Args
	faults  *check.Faults
	change  *check.Change
	network *Network

	// checkedCIDR resolves once the provider is known to be in the zones' region.
	checkedCIDR pulumi.StringOutput
	// vpcID resolves once the update has been found safe for the subnets that exist.
	vpcID pulumi.StringOutput
	// ranges are the associations of the secondary ranges.
	ranges map[netip.Prefix]pulumi.Resource
	// publicRouting is what a NAT gateway needs in order to work.
	publicRouting map[string][]pulumi.Resource
	egressIPs     pulumi.StringArray
}

func (b *builder) create() error {
	zones := slices.Sorted(slices.Values(b.args.Zones))
	vpc, err := b.vpc()
	if err != nil {
		return err
	}
	n := b.network
	n.zones = pulumi.ToStringArray(zones).ToStringArrayOutput()
	if err := b.secondaryRanges(); err != nil {
		return err
	}
	if err := b.publicSide(zones); err != nil {
		return err
	}
	if err := b.natGateways(zones); err != nil {
		return err
	}
	if err := b.privateSide(zones); err != nil {
		return err
	}
	if err := b.subnetSets(func(zone string) pulumi.StringOutput { return n.PrivateRouteTables[zone] }); err != nil {
		return err
	}
	n.PrivateSubnetIDs, n.PublicSubnetIDs = inOrder(zones, n.PrivateSubnets), inOrder(zones, n.PublicSubnets)
	err = b.endpoints(b.args.Endpoints, endpointSite{
		field: "Endpoints", region: b.args.region(), zones: b.checkedCIDR.ApplyT(func(string) []string { return zones }).(pulumi.StringArrayOutput),
		subnets: n.PrivateSubnetIDs, tables: inOrder(zones, n.PrivateRouteTables),
	})
	if err != nil {
		return err
	}
	if err := b.flowLogs(vpc); err != nil {
		return err
	}

	n.VpcID, n.cidr = b.emptyDefaultGroup(vpc), pulumi.String(b.args.CIDR).ToStringOutput()
	n.CIDRs = pulumi.ToStringArray(append([]string{b.args.CIDR}, b.args.secondaryCIDRs()...)).ToStringArrayOutput()
	n.EgressIPs = append(pulumi.StringArray{}, b.egressIPs...).ToStringArrayOutput()
	return nil
}

type vpcResource struct {
	pulumi.CustomResourceState
	ARN      pulumi.StringOutput    `pulumi:"arn"`
	IPv6CIDR pulumi.StringOutput    `pulumi:"ipv6CidrBlock"`
	Tags     pulumi.StringMapOutput `pulumi:"tags"`
}

func (b *builder) vpc() (*vpcResource, error) {
	b.checkedCIDR = b.cidrOnceRegionAgrees()
	tags := b.tags("")
	tags[emptiedTag] = pulumi.String("emptied")
	remembered := b.rememberAddresses(tags)
	args := pulumi.Map{
		"cidrBlock": b.checkedCIDR,
		// Nodes find the cluster's private endpoint, and the VPC endpoints, through the VPC's DNS.
		"enableDnsHostnames": pulumi.Bool(true),
		"enableDnsSupport":   pulumi.Bool(true),
		"tags":               tags,
	}
	if b.args.IPv6 {
		args["assignGeneratedIpv6CidrBlock"] = pulumi.Bool(true)
	}
	vpc, err := check.Guarded(b.change, b.name+"-vpc", func(guard pulumi.ResourceOption) (*vpcResource, error) {
		vpc := &vpcResource{}
		// A subnet has as many tags as the VPC.
		return vpc, output.RegisterAWS(b.ctx, "aws:ec2/vpc:Vpc", b.name+"-vpc", args, vpc,
			b.parent(), output.OnlyIfNew(`tags["`+emptiedTag+`"]`), remembered, guard, b.faults.TagsFit(b.network, tags))
	})
	if err != nil {
		return nil, err
	}
	b.vpcID = vpc.ID().ApplyT(func(id pulumi.ID) (string, error) {
		return string(id), errors.Join(b.addressesStay(vpc), b.subnetsStay(string(id), b.args.Zones))
	}).(pulumi.StringOutput)
	if b.args.IPv6 {
		// The preview of a VPC that gains IPv6 may still show its old, empty range.
		b.network.ipv6CIDR = output.UnknownIfEmpty(b.ctx, vpc.IPv6CIDR)
	}
	return vpc, nil
}

const getRegion = "aws:index/getRegion:getRegion"

// cidrOnceRegionAgrees stops the preview, before a VPC is made in a region or an account that lacks its zones.
func (b *builder) cidrOnceRegionAgrees() pulumi.StringOutput {
	return output.ProviderFacts(b.ctx, getRegion, b.parent()).MapIndex(pulumi.String("name")).ApplyT(func(region string) (string, error) {
		if wanted := b.args.region(); region != "" && region != wanted {
			return "", b.faults.Errorf("Zones", "are in %s but the AWS provider's region is %s; change one of them", wanted, region)
		}
		offered := vpcs.Reader{Faults: b.faults, Component: b.network}.Zones()
		for _, zone := range b.args.Zones {
			if _, exists := offered[zone]; !exists && len(offered) > 0 {
				return "", b.faults.Errorf("Zones", "has %q, which the account does not have; choose from %q", zone, slices.Sorted(maps.Keys(offered)))
			}
		}
		return b.args.CIDR, nil
	}).(pulumi.StringOutput)
}

func (b *builder) publicSide(zones []string) error {
	if !b.args.PublicSubnets {
		return nil
	}
	gateway, err := output.NewAWS(b.ctx, "aws:ec2/internetGateway:InternetGateway", b.name+"-gateway",
		pulumi.Map{"vpcId": b.vpcID, "tags": b.tags("")}, b.parent())
	if err != nil {
		return err
	}
	routes := map[string]pulumi.Map{"": {"destinationCidrBlock": anyIPv4, "gatewayId": gateway.ID()}}
	if b.args.IPv6 {
		routes["-ipv6"] = pulumi.Map{"destinationIpv6CidrBlock": anyIPv6, "gatewayId": gateway.ID()}
	}
	table, routing, err := b.routeTable("-public", routes)
	if err != nil {
		return err
	}
	b.network.InternetGatewayID, b.network.PublicRouteTableID = gateway.ID().ToStringOutput(), table
	b.publicRouting = map[string][]pulumi.Resource{}
	for _, zone := range zones {
		id, association, err := b.subnet(b.args.planned(publicKey, zone), table)
		if err != nil {
			return err
		}
		b.network.PublicSubnets[zone], b.publicRouting[zone] = id, append([]pulumi.Resource{association}, routing...)
		if b.args.NAT == NoNAT {
			// No NAT gateway is there to make the internet gateway outlive the load balancers.
			b.network.ready = append(b.network.ready, b.publicRouting[zone]...)
		}
	}
	return nil
}

// privateSide gives each zone its own table even under one NAT, so a change of mode moves no subnet.
func (b *builder) privateSide(zones []string) error {
	natGateways := b.network.NATGateways
	egressOnly, err := b.egressOnlyGateway()
	if err != nil {
		return err
	}
	for _, zone := range zones {
		suffix := "-private-" + zone
		routes := map[string]pulumi.Map{}
		if nat, exists := natGateways[zone]; exists {
			routes[""] = pulumi.Map{"destinationCidrBlock": anyIPv4, "natGatewayId": nat}
		}
		if egressOnly != nil {
			routes["-ipv6"] = pulumi.Map{"destinationIpv6CidrBlock": anyIPv6, "egressOnlyGatewayId": egressOnly.ID()}
		}
		if b.args.DNS64 {
			routes["-nat64"] = pulumi.Map{"destinationIpv6CidrBlock": translatedIPv4, "natGatewayId": natGateways[zone]}
		}
		table, routing, err := b.routeTable(suffix, routes)
		if err != nil {
			return err
		}
		id, association, err := b.subnet(b.args.planned(privateKey, zone), table)
		if err != nil {
			return err
		}
		b.network.PrivateSubnets[zone], b.network.PrivateRouteTables[zone] = id, table
		b.network.ready = append(append(b.network.ready, routing...), association)
	}
	return nil
}

// egressOnlyGateway lets IPv6 out and nothing in. It is nil where IPv6 should not leave the VPC.
func (b *builder) egressOnlyGateway() (*output.AWSResource, error) {
	if !b.args.IPv6 || b.args.NAT == NoNAT {
		return nil, nil
	}
	return output.NewAWS(b.ctx, "aws:ec2/egressOnlyInternetGateway:EgressOnlyInternetGateway", b.name+"-egress",
		pulumi.Map{"vpcId": b.vpcID, "tags": b.tags("-egress")}, b.parent())
}

// routeTable makes a table with its routes. A route's key ends its name.
func (b *builder) routeTable(suffix string, routes map[string]pulumi.Map) (id pulumi.StringOutput, registered []pulumi.Resource, err error) {
	table, err := output.NewAWS(b.ctx, "aws:ec2/routeTable:RouteTable", b.name+suffix, pulumi.Map{"vpcId": b.vpcID, "tags": b.tags(suffix)}, b.parent())
	if err != nil {
		return id, nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(routes)) {
		routes[key]["routeTableId"] = table.ID()
		route, err := output.NewAWS(b.ctx, "aws:ec2/route:Route", b.name+suffix+key, routes[key], b.parent())
		if err != nil {
			return id, nil, err
		}
		registered = append(registered, route)
	}
	return table.ID().ToStringOutput(), registered, nil
}

func (b *builder) tags(suffix string) pulumi.StringMap {
	tags := pulumi.StringMap{"Name": rename.Text(b.faults, b.network, suffix)}
	maps.Copy(tags, b.args.Tags)
	return tags
}

func (b *builder) parent() pulumi.ResourceOrInvokeOption {
	return pulumi.Parent(b.network)
}

func inOrder(zones []string, byZone map[string]pulumi.StringOutput) pulumi.StringArrayOutput {
	ids := pulumi.StringArray{}
	for _, zone := range zones {
		if id, exists := byZone[zone]; exists {
			ids = append(ids, id)
		}
	}
	return ids.ToStringArrayOutput()
}
