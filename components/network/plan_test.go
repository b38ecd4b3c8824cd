package network_test

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/network"
)

const zoneB, zoneC = "eu-west-1b", "eu-west-1c"

type (
	sets   = map[string]network.SubnetSet
	ranges = map[string]string
)

var podSet = network.SubnetSet{SecondaryCIDRs: []string{"100.64.0.0/16"}}

func ownPlan(privateB string) map[string]network.ZoneRanges {
	return map[string]network.ZoneRanges{zoneB: {Private: privateB, Public: "10.0.1.0/24"}, zoneC: {Private: "10.0.8.0/22", Public: "10.0.2.0/24"}}
}

// account answers as EC2 would after a deployment.
type account struct {
	deployed *ekskittest.Stack
	idle     bool
}

func (a account) resources(kind string) []ekskittest.Resource {
	if a.deployed == nil {
		return nil
	}
	return a.deployed.OfType(kind)
}

func (a account) answer(invoke ekskittest.Invoke) (map[string]any, error) {
	query := ekskittest.Resource{Inputs: invoke.Args}
	id, filtered := query.Text("id"), query.Text("filters[0].values[0]")
	switch invoke.Token[strings.LastIndex(invoke.Token, ":")+1:] {
	case "getSubnets":
		ids := []any{}
		for _, subnet := range a.resources("Subnet") {
			if tag := query.Text("filters[1].values[0]"); tag == "" || subnet.Input(fmt.Sprintf("tags[%q]", tag)) != nil {
				ids = append(ids, subnet.ID)
			}
		}
		return map[string]any{"ids": ids}, nil
	case "getSubnet":
		for _, subnet := range a.resources("Subnet") {
			if subnet.ID == id && a.idle {
				subnet.Outputs["availableIpAddressCount"] = 1<<(32-netip.MustParsePrefix(subnet.Text("cidrBlock")).Bits()) - 5
			}
		}
	case "getRouteTables":
		return map[string]any{"ids": map[string][]any{"subnet-b": {"rtb-b"}}[filtered]}, nil
	case "getElasticIp":
		if id == "eipalloc-gone" {
			return nil, errors.New("InvalidAllocationID.NotFound")
		}
		if id == "eipalloc-taken" || slices.ContainsFunc(a.resources("NatGateway"), func(r ekskittest.Resource) bool { return r.Text("allocationId") == id }) {
			return map[string]any{"networkInterfaceId": "eni-1"}, nil
		}
		return map[string]any{}, nil
	case "getNatGateway":
		for _, gateway := range a.resources("NatGateway") {
			if gateway.Text("subnetId") == filtered {
				return gateway.Outputs, nil
			}
		}
		return nil, errors.New("no matching EC2 NAT Gateway found")
	case "getInstances":
		return map[string]any{"ids": map[bool][]any{false: {"i-1"}}[a.idle]}, nil
	case "getVpcEndpoint":
		for _, endpoint := range a.resources("VpcEndpoint") {
			if endpoint.Text("serviceName") == filtered {
				return endpoint.Outputs, nil
			}
		}
		if strings.HasSuffix(filtered, ".kms") {
			return map[string]any{"id": "vpce-theirs", "privateDnsEnabled": true}, nil
		}
		return nil, errors.New("no matching EC2 VPC Endpoint found")
	}
	return nil, nil
}

func (a account) try(args network.Args) (*ekskittest.Stack, error) {
	if args.Existing == nil && args.Zones == nil {
		args.Zones = twoZones
	}
	return ekskittest.Try(ekskittest.Options{Previous: a.deployed, Invoke: a.answer}, func(ctx *pulumi.Context) error {
		vpc, err := network.New(ctx, "net", &args)
		if err != nil {
			return err
		}
		ctx.Export("cidrs", vpc.CIDRs)
		ctx.Export("peering", pulumi.StringArray{vpc.PublicRouteTableID, vpc.InternetGatewayID})
		ctx.Export("tables", pulumi.ToStringMapOutput(vpc.PrivateRouteTables))
		ctx.Export("gateways", pulumi.ToStringMapOutput(vpc.NATGateways))
		return nil
	})
}

func deployed(t *testing.T, args network.Args) *ekskittest.Stack {
	t.Helper()
	stack, err := account{}.try(args)
	require.NoError(t, err)
	assert.Empty(t, stack.Warnings)
	return stack
}

func theirVPC(endpoints ...components.Endpoint) *network.Existing {
	return &network.Existing{VpcID: pulumi.String("vpc-1"), PrivateSubnetIDs: pulumi.ToStringArray([]string{"subnet-c", "subnet-b"}), NewEndpoints: endpoints}
}

func TestAnOwnPlanWithASecondaryRange(t *testing.T) {
	stack := deployed(t, network.Args{
		CIDR: "10.0.0.0/20", Subnets: ownPlan("10.0.4.0/22"), NAT: network.NATPerZone, PublicNodes: true, Endpoints: []components.Endpoint{"sts"},
		SubnetSets: sets{"pods": podSet, "plane": {Ranges: ranges{zoneB: "10.0.0.0/28", " EU-west-1c": "10.0.0.16/28"}}},
	})
	for name, cidr := range (ranges{"private": "10.0.4.0/22", "public": "10.0.1.0/24", "pods": "100.64.32.0/19", "plane": "10.0.0.0/28"}) {
		subnet := stack.Get(t, "Subnet", "net-"+name+"-"+zoneB)
		assert.Equal(t, cidr, subnet.Text("cidrBlock"))
		assert.Equal(t, name == "public", subnet.Input("mapPublicIpOnLaunch") == true, name)
		assert.Equal(t, name == "private", subnet.Input(`tags["kubernetes.io/role/internal-elb"]`) != nil, name)
		assert.Equal(t, name == "pods", stack.DependsOn(subnet, stack.Get(t, "VpcIpv4CidrBlockAssociation", "net-range-100.64.0.0/16")), name)
	}
	table := stack.Get(t, "RouteTable", "net-private-"+zoneC).ID
	assert.Equal(t, table, stack.Get(t, "RouteTableAssociation", "net-pods-"+zoneC).Text("routeTableId"))
	assert.Equal(t, []string{"100.64.0.0/16"}, stack.Get(t, "SecurityGroupRule", "net-endpoints-100.64.0.0/16").Texts("cidrBlocks"))

	assert.Equal(t, []string{"10.0.0.0/20", "100.64.0.0/16"}, stack.Exports["cidrs"])
	assert.Equal(t, []string{stack.Get(t, "RouteTable", "net-public").ID, stack.Get(t, "InternetGateway", "net-gateway").ID}, stack.Exports["peering"])
	assert.Equal(t, table, stack.Exports["tables"].(ranges)[zoneC])
	assert.Equal(t, stack.Get(t, "NatGateway", "net-nat-"+zoneC).ID, stack.Exports["gateways"].(ranges)[zoneC])
}

func addresses(pairs ...string) pulumi.StringMap {
	byZone := pulumi.StringMap{}
	for pair := range slices.Chunk(pairs, 2) {
		byZone[pair[0]] = pulumi.String(pair[1])
	}
	return byZone
}

func TestRangesAndAddressesThatCannotWorkAreRefused(t *testing.T) {
	adding := func(cidrs ...string) sets { return sets{"pods": {SecondaryCIDRs: cidrs}} }
	theirs := func(set network.SubnetSet) network.Args {
		return network.Args{Existing: theirVPC(), SubnetSets: sets{"pods": set}}
	}
	for want, args := range map[string]network.Args{
		`Subnets lacks "eu-west-1a"`:                     {Zones: []string{"eu-west-1a", zoneB, zoneC}, Subnets: ownPlan("10.0.4.0/22")},
		`Subnets has the key "eu-west-1c", which is not`: {Zones: []string{"eu-west-1a", zoneB}, Subnets: ownPlan("10.0.4.0/22")},
		"use a range from /16 to /27":                    {Subnets: ownPlan("10.0.4.0/28")},
		"overlaps 10.0.0.0/22 of the private subnet of":  {Subnets: ownPlan("10.0.0.0/22")},
		"10.9.0.0/22, which lies outside":                {Subnets: ownPlan("10.9.0.0/22")},
		"under NoNAT there are no public subnets":        {Subnets: ownPlan("10.0.4.0/22"), NAT: network.NoNAT},
		`SubnetSets has the key "private"`:               {SubnetSets: sets{"private": podSet}},
		"has 0 SecondaryCIDRs and no Ranges":             {SubnetSets: adding()},
		"use a range from /16 to /25":                    {SubnetSets: adding("100.64.0.0/26")},
		"which is the VPC's CIDR":                        {SubnetSets: adding("10.0.0.0/16")},
		"overlaps the VPC's 10.0.0.0/16":                 {SubnetSets: adding("10.0.128.0/18")},
		"which AWS does not join":                        {SubnetSets: adding("172.16.0.0/16")},
		"IDs is for the subnets of an existing VPC":      {SubnetSets: sets{"pods": {IDs: addresses(zoneB, "subnet-b")}}},
		"names no zones":                                 theirs(podSet),
		"is in a zone without a private subnet":          theirs(network.SubnetSet{Ranges: ranges{"eu-west-1a": "10.0.9.0/24"}}),
		"100.64.0.0/18, which lies outside":              theirs(network.SubnetSet{Ranges: ranges{zoneB: "100.64.0.0/18"}}),
		"Subnets would have no effect":                   {Existing: theirVPC(), Subnets: ownPlan("10.0.4.0/22")},
		"vpce-theirs answers for that name":              {Existing: theirVPC("kms")},
		"NATElasticIPs is set but NAT is NoNAT":          {NAT: network.NoNAT, NATElasticIPs: addresses(zoneB, "eipalloc-1")},
		"has 2 entries but there is one gateway":         {NATElasticIPs: addresses(zoneB, "eipalloc-1", zoneC, "eipalloc-2")},
		`NATElasticIPs lacks "eu-west-1c"`:               {NAT: network.NATPerZone, NATElasticIPs: addresses(zoneB, "eipalloc-1")},
		"repeats the address of eu-west-1b":              {NAT: network.NATPerZone, NATElasticIPs: addresses(zoneB, "eipalloc-1", zoneC, "eipalloc-1")},
		`is "203.0.113.1"; give an ID such as eipalloc`:  {NATElasticIPs: addresses(zoneB, "203.0.113.1")},
		"eipalloc-gone, which does not exist":            {NATElasticIPs: addresses(zoneB, "eipalloc-gone")},
		"eipalloc-taken, which eni-1 holds":              {NATElasticIPs: addresses(zoneB, "eipalloc-taken")},
		"subnet-c, which is in eu-west-1c; put it under": theirs(network.SubnetSet{IDs: addresses(zoneB, "subnet-c")}),
	} {
		stack, err := account{}.try(args)
		assert.ErrorContains(t, err, want)
		assert.Empty(t, stack.OfType("NatGateway"), want)
	}
}

func TestASubnetInUseIsNotReplaced(t *testing.T) {
	planned, withPods := network.Args{Subnets: ownPlan("10.0.4.0/22")}, network.Args{SubnetSets: sets{"pods": podSet}}
	theirs := network.Args{Existing: theirVPC(), SubnetSets: sets{"pods": {Ranges: ranges{zoneB: "10.0.9.0/24"}}}}
	for _, c := range []struct {
		before, after network.Args
		// Each is the refusal, if any.
		inUse, idle string
	}{
		{planned, planned, "", ""},
		{theirs, theirs, "", ""},
		{network.Args{}, withPods, "", ""},
		{network.Args{}, network.Args{Subnets: map[string]network.ZoneRanges{zoneB: {Private: "10.0.32.0/19", Public: "10.0.228.0/22"}, zoneC: {Private: "10.0.64.0/19", Public: "10.0.232.0/22"}}}, "", ""},
		{network.Args{Zones: []string{"eu-west-1a", zoneB, zoneC}, SubnetSets: withPods.SubnetSets}, withPods, "", ""},
		{network.Args{}, planned, "state 10.0.32.0/19", ""},
		{planned, network.Args{}, "state 10.0.4.0/22", ""},
		{planned, network.Args{Subnets: ownPlan("10.0.4.0/23")}, "state 10.0.4.0/22", "overlaps 10.0.4.0/22"},
		{withPods, network.Args{}, `no longer makes "pods"`, ""},
		{withPods, network.Args{SubnetSets: sets{"pod": podSet}}, `no longer makes "pods"`, "let it go in an earlier update"},
		{withPods, network.Args{SubnetSets: sets{"pods": {SecondaryCIDRs: []string{"100.65.0.0/16"}}}}, "state 100.64.32.0/19", ""},
		{network.Args{PublicNodes: true}, network.Args{}, "PublicNodes is omitted, but i-1 runs", ""},
		{network.Args{}, network.Args{PublicNodes: true}, "", ""},
		{theirs, network.Args{Existing: theirVPC()}, `no longer makes "pods"`, ""},
	} {
		for idle, want := range map[bool]string{false: c.inUse, true: c.idle} {
			stack, err := account{deployed(t, c.before), idle}.try(c.after)
			if want == "" {
				assert.NoError(t, err, "%v to %v", c.before, c.after)
				continue
			}
			assert.ErrorContains(t, err, want)
			assert.Empty(t, stack.OfType("Subnet"), want)
		}
	}
}

func TestOwnAddressesAreOnlyRead(t *testing.T) {
	kept := network.Args{NATElasticIPs: addresses(zoneC, "eipalloc-1")}
	stack := deployed(t, kept)
	address, gateway := stack.Get(t, "Eip", "net-nat"), stack.Get(t, "NatGateway", "net-nat")
	assert.Equal(t, []any{"eipalloc-1", 0}, []any{address.ID, len(address.Inputs)})
	assert.Equal(t, "eipalloc-1", gateway.Text("allocationId"))
	assert.Equal(t, stack.Get(t, "Subnet", "net-public-"+zoneC).ID, gateway.Text("subnetId"))

	for want, next := range map[string]network.Args{
		"NATElasticIPs is omitted but":      {},
		"whose gateway is in eu-west-1c":    {NATElasticIPs: addresses(zoneB, "eipalloc-1")},
		"which the gateway net-nat holds":   {NAT: network.NATPerZone, NATElasticIPs: addresses(zoneB, "eipalloc-2", zoneC, "eipalloc-1")},
		"eipalloc-1, which eni-1 holds; gi": {NAT: network.NATPerZone, NATElasticIPs: addresses(zoneB, "eipalloc-1", zoneC, "eipalloc-2")},
	} {
		_, err := account{deployed: stack}.try(next)
		assert.ErrorContains(t, err, want)
	}
	for _, next := range []network.Args{kept, {NAT: network.NoNAT}} {
		_, err := account{deployed: stack}.try(next)
		assert.NoError(t, err)
	}
}

func TestAnExistingVPCGainsARangeAndEndpoints(t *testing.T) {
	stack := deployed(t, network.Args{
		Existing: theirVPC("sts", "s3"), Tags: pulumi.StringMap{"team": pulumi.String("shop")},
		SubnetSets: sets{"pods": {SecondaryCIDRs: podSet.SecondaryCIDRs, Ranges: ranges{zoneB: "100.64.0.0/17", zoneC: "100.64.128.0/17"}}},
	})
	main := stack.Get(t, "RouteTableAssociation", "net-pods-"+zoneC).Text("routeTableId")
	assert.Regexp(t, "^rtb-.{17}$", main, "the main table, since subnet-c names none")
	assert.Equal(t, "rtb-b", stack.Get(t, "RouteTableAssociation", "net-pods-"+zoneB).Text("routeTableId"))
	assert.ElementsMatch(t, []string{main, "rtb-b"}, stack.Get(t, "VpcEndpoint", "net-endpoint-s3").Texts("routeTableIds"))
	sts := stack.Get(t, "VpcEndpoint", "net-endpoint-sts")
	assert.Equal(t, []string{"com.amazonaws.eu-west-1.sts", "vpc-1", "shop"}, []string{sts.Text("serviceName"), sts.Text("vpcId"), sts.Text("tags.team")})
	assert.Equal(t, []string{"subnet-b", "subnet-c"}, sts.Texts("subnetIds"))
	assert.Equal(t, []string{"10.0.0.0/16"}, stack.Get(t, "SecurityGroupRule", "net-endpoints").Texts("cidrBlocks"))
	assert.Equal(t, []string{"100.64.0.0/16"}, stack.Get(t, "SecurityGroupRule", "net-endpoints-100.64.0.0/16").Texts("cidrBlocks"))
}

func TestAnAddedEndpointStaysWhileItIsCountedOn(t *testing.T) {
	after := account{deployed: deployed(t, network.Args{Existing: theirVPC("sts")})}
	for _, args := range []network.Args{{Existing: theirVPC(), NAT: network.NoNAT}, {Existing: theirVPC(), Endpoints: []components.Endpoint{"sts"}}} {
		_, err := after.try(args)
		assert.ErrorContains(t, err, `Existing.NewEndpoints no longer has ["sts"]`)
	}
	for _, args := range []network.Args{{Existing: theirVPC("sts")}, {Existing: theirVPC()}} {
		_, err := after.try(args)
		assert.NoError(t, err)
	}
}
