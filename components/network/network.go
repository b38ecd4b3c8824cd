// Package network makes a VPC laid out for EKS and its load balancers, or checks an existing one.
package network

import (
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
)

const token = "ekskit:index:Network"

// The load balancer controller looks for subnets that carry these tags with the value "1".
const (
	// PublicSubnetTag marks the subnets of internet-facing load balancers.
	PublicSubnetTag = "kubernetes.io/role/elb"
	// PrivateSubnetTag marks the subnets of internal load balancers.
	PrivateSubnetTag = "kubernetes.io/role/internal-elb"
)

// Network is a VPC with its subnets. It is a [components.Network].
type Network struct {
	pulumi.ResourceState

	// VpcID is the ID of the VPC, made or given.
	VpcID pulumi.StringOutput
	// PrivateSubnetIDs and PublicSubnetIDs are in an order that does not depend on the arguments'.
	PrivateSubnetIDs, PublicSubnetIDs pulumi.StringArrayOutput
	// CIDRs are all of the VPC's IPv4 ranges, the primary one first.
	CIDRs pulumi.StringArrayOutput
	// PrivateSubnets and PublicSubnets map each zone to its subnet's ID. They are empty for an existing VPC.
	PrivateSubnets, PublicSubnets map[string]pulumi.StringOutput
	// SubnetSets has the subnets of each entry of [Args.SubnetSets].
	SubnetSets map[string]Subnets
	// PrivateRouteTables maps each zone to the ID of the table that its private subnet and its subnets of
	// SubnetSets share. Routes that you add to a table stay. It is empty for an existing VPC.
	PrivateRouteTables map[string]pulumi.StringOutput
	// PublicRouteTableID and InternetGatewayID are empty if the network made no public subnets.
	PublicRouteTableID, InternetGatewayID pulumi.StringOutput
	// NATGateways maps each zone to the ID of the gateway that it uses. It is empty if the network made none.
	NATGateways map[string]pulumi.StringOutput
	// EgressIPs are the NAT gateways' public addresses. There are none for an existing VPC.
	EgressIPs pulumi.StringArrayOutput
	// EndpointSecurityGroupID is the group of the interface endpoints, which admits HTTPS from
	// CIDRs. It is empty if the network made none.
	EndpointSecurityGroupID pulumi.StringOutput
	// Options is for a resource of your own that needs the routes and endpoints, such as a load balancer.
	Options pulumi.ResourceOption

	cidr, ipv6CIDR pulumi.StringOutput
	zones          pulumi.StringArrayOutput
	connectivity   components.Connectivity
	ready          []pulumi.Resource
}

// Subnets are those of one [SubnetSet].
type Subnets struct {
	// IDs are in the order of their zones.
	IDs pulumi.StringArrayOutput
	// ByZone maps each zone to its subnet's ID.
	ByZone map[string]pulumi.StringOutput
}

// NetworkInfo describes the VPC to other components.
func (n *Network) NetworkInfo() components.NetworkInfo {
	connectivity := n.connectivity
	connectivity.Endpoints = slices.Clone(connectivity.Endpoints)
	sets := map[string]map[string]pulumi.StringOutput{}
	for key, set := range n.SubnetSets {
		sets[key] = maps.Clone(set.ByZone)
	}
	return components.NetworkInfo{
		VpcID:            n.VpcID,
		CIDR:             n.cidr,
		CIDRs:            n.CIDRs,
		SubnetSets:       sets,
		IPv6CIDR:         n.ipv6CIDR,
		Zones:            n.zones,
		PrivateSubnetIDs: n.PrivateSubnetIDs,
		PublicSubnetIDs:  n.PublicSubnetIDs,
		Connectivity:     connectivity,
		Ready:            n.ready,
	}
}

// New creates a VPC with subnets in each zone, or adopts an existing one.
func New(ctx *pulumi.Context, name string, args *Args, opts ...pulumi.ResourceOption) (*Network, error) {
	f := check.New(ctx, "network", name)
	resolved := check.OrZero(args).resolve(f)
	change := resolved.changeFaults(f)
	if err := f.Err(); err != nil {
		return nil, err
	}
	none := pulumi.String("").ToStringOutput()
	network := &Network{
		PrivateSubnets: map[string]pulumi.StringOutput{}, PublicSubnets: map[string]pulumi.StringOutput{}, SubnetSets: map[string]Subnets{},
		PrivateRouteTables: map[string]pulumi.StringOutput{}, NATGateways: map[string]pulumi.StringOutput{},
		PublicRouteTableID: none, InternetGatewayID: none, EndpointSecurityGroupID: none,
		ipv6CIDR: none, connectivity: resolved.connectivity(),
	}
	if err := ctx.RegisterComponentResource(token, name, network, opts...); err != nil {
		return nil, err
	}

	b := &builder{ctx: ctx, name: name, args: resolved, faults: f, change: change, network: network}
	build := b.create
	if resolved.Existing != nil {
		// With no children to inherit them, the caller's dependencies would otherwise order nothing.
		options, err := pulumi.NewResourceOptions(opts...)
		if err != nil {
			return nil, err
		}
		network.ready, build = options.DependsOn, b.addToExisting
		network.adopt(ctx, f, resolved.Existing, b.planID())
	}
	if err := build(); err != nil {
		return nil, err
	}
	network.Options = pulumi.DependsOn(network.ready)
	outputs := pulumi.Map{"vpcId": network.VpcID, "privateSubnetIds": network.PrivateSubnetIDs, "publicSubnetIds": network.PublicSubnetIDs}
	for key, set := range network.SubnetSets {
		outputs["subnetIds-"+key] = set.IDs
	}
	return network, ctx.RegisterResourceOutputs(network, outputs)
}
