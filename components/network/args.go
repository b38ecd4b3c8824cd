package network

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
)

// NAT is how private subnets reach the internet.
type NAT string

const (
	// SingleNAT shares one gateway. It costs least, but an outage of its zone cuts off all of them.
	SingleNAT NAT = "single"
	// NATPerZone gives each zone a gateway of its own.
	NATPerZone NAT = "per-zone"
	// NoNAT leaves the private subnets no route to the internet. They reach AWS through VPC endpoints.
	NoNAT NAT = "none"
)

const (
	defaultCIDR = "10.0.0.0/16"
	// A /21 gives /27 public subnets, the smallest that a load balancer accepts.
	largestVPC, smallestVPC = 16, 21
	// smallestRange is the longest prefix that AWS takes for a VPC's range or a subnet.
	smallestRange = 28
)

// Args describes a VPC to create, or with Existing, one to use.
type Args struct {
	// Zones are two or more availability zones of the provider's region, with letters from a to g, such as "eu-west-1a". Adding one
	// moves no subnet, but replaces node groups that name none. A cluster's first zones must stay. Required unless Existing is set.
	Zones []string
	// CIDR is the VPC's range, from /16 to /21, or with Subnets to /28. It cannot change under a cluster. Omitted, it is 10.0.0.0/16.
	CIDR string
	// Subnets is your own plan of ranges, with an entry for each zone. A change that would replace a
	// subnet in use is refused. Omitted, the ranges follow from CIDR and each zone's letter.
	Subnets map[string]ZoneRanges
	// SubnetSets are further private subnets, one in each zone: for pods, nodes, a control plane or databases. They have only
	// IPv4 addresses, and no load balancer is put there. Removing or renaming a set in use is refused. Omitted, there are none.
	SubnetSets map[string]SubnetSet
	// NAT is SingleNAT if omitted. A change keeps the private subnets, and changes [Network.EgressIPs].
	NAT NAT
	// NATElasticIPs are the allocation IDs of your own addresses, by the zone of their gateway: one entry, or with NATPerZone one for
	// each zone. They are never released. Another address replaces its gateway, which cuts the way out for some minutes.
	// Omitted, addresses are allocated and released with the gateways; that is refused once yours have been deployed.
	NATElasticIPs pulumi.StringMap
	// PublicNodes has the public subnets give each instance a public address, without which a node
	// there has no way out. It implies PublicSubnets. Omitted, they give none, and nodes there are refused.
	PublicNodes bool
	// PublicSubnets keeps the public subnets and the internet gateway under NoNAT, for internet-facing
	// load balancers. Omitted, only a VPC with a NAT gateway has them.
	PublicSubnets bool
	// Endpoints are the services to reach through VPC endpoints. Beside a NAT, EndpointS3 is free and keeps image
	// layers off the gateway. Omitted, there are none but those that every cluster needs, which NoNAT always adds.
	Endpoints []components.Endpoint
	// IPv6 gives the VPC and each subnet an IPv6 range too. It can be turned on in place, but not off. Omitted, all is IPv4.
	IPv6 bool
	// DNS64 gives names that have only IPv4 addresses an IPv6 one, which the NAT gateway translates, so it
	// needs IPv6 and a NAT. Omitted, IPv6 pods reach such hosts from their node's IPv4 address.
	DNS64 bool
	// FlowLogs records the VPC's traffic. Omitted, nothing is recorded.
	FlowLogs *FlowLogs
	// Tags go on every resource that takes them. Omitted, there are none of yours.
	Tags pulumi.StringMap

	// Existing names a VPC that something else owns. IPv6, Endpoints and NoNAT then say what it has, SubnetSets and Tags are for
	// what is added to it, and no other field may be set. Routes are not checked, and a missing endpoint is only a warning. Omitted, a VPC is created.
	Existing *Existing
}

// Existing is a VPC given by its IDs.
type Existing struct {
	// VpcID is the VPC, which gains nothing but NewEndpoints and SubnetSets. Required.
	VpcID pulumi.StringInput
	// PrivateSubnetIDs are subnets in two or more zones, with a route or endpoints to AWS's APIs. Required.
	PrivateSubnetIDs pulumi.StringArrayInput
	// PublicSubnetIDs are for internet-facing load balancers. Omitted, there are none.
	PublicSubnetIDs pulumi.StringArrayInput
	// NewEndpoints are made in the VPC, and go with this network. Those of S3 and DynamoDB add
	// a route to the private subnets' tables, and the others serve the whole VPC. Omitted, none is made.
	NewEndpoints []components.Endpoint
}

// resolve returns a copy with its defaults filled in and its values in normal spelling.
func (args Args) resolve(f *check.Faults) Args {
	resolved := Args{NAT: check.OneOf(f, "NAT", args.NAT, SingleNAT, SingleNAT, NATPerZone, NoNAT), IPv6: args.IPv6}
	isolated := resolved.NAT == NoNAT
	if args.Existing != nil {
		args.refuseWhatCreates(f, isolated)
		resolved.Existing = args.Existing.resolve(f)
		resolved.Endpoints = resolveEndpoints(f, "Endpoints", slices.Concat(args.Endpoints, resolved.Existing.NewEndpoints), isolated, "")
		resolved.SubnetSets, resolved.Tags = resolved.resolveSets(f, args.SubnetSets), f.Tags("Tags", args.Tags)
		resolved.checkRanges(f)
		public, known := output.Literals(resolved.Existing.PublicSubnetIDs)
		// Behind a NAT there are usually public subnets, which the controller finds even if they are not given.
		resolved.PublicSubnets = !isolated || !known || len(public) > 0
		return resolved
	}

	resolved.Zones = resolveZones(f, args.Zones)
	smallest := smallestVPC
	if len(args.Subnets) > 0 {
		smallest = smallestRange
	}
	resolved.CIDR = check.Value(f, "CIDR", cmp.Or(args.CIDR, defaultCIDR), rangeUpTo(smallest))
	resolved.PublicNodes, resolved.PublicSubnets = args.PublicNodes, args.PublicSubnets || args.PublicNodes || !isolated
	resolved.Subnets, resolved.SubnetSets = resolved.resolvePlan(f, args.Subnets), resolved.resolveSets(f, args.SubnetSets)
	resolved.checkRanges(f)
	resolved.NATElasticIPs = resolved.resolveAddresses(f, args.NATElasticIPs)
	resolved.Endpoints = resolveEndpoints(f, "Endpoints", args.Endpoints, isolated, resolved.region())
	resolved.FlowLogs = args.FlowLogs.resolve(f, check.PartitionOf(resolved.region()))
	resolved.Tags = f.Tags("Tags", args.Tags)
	resolved.DNS64 = args.DNS64
	if args.DNS64 && !args.IPv6 {
		f.Add("DNS64", "is set but IPv6 is not; set IPv6, or remove DNS64")
	}
	if args.DNS64 && isolated {
		f.Add("DNS64", "is set but NAT is NoNAT, and only a NAT gateway can translate those addresses; remove one of them")
	}
	return resolved
}

// changeFaults are those that a deployed VPC may have.
func (args Args) changeFaults(f *check.Faults) *check.Change {
	c := f.OfChange()
	for _, key := range []string{PublicSubnetTag, PrivateSubnetTag} {
		if _, given := args.Tags[key]; given {
			c.Add(check.Key("Tags", key), "would go on every subnet, so load balancers could land on the wrong side; remove it, since the right subnets have it")
		}
	}
	return c
}

func (args Args) refuseWhatCreates(f *check.Faults, isolated bool) {
	var idle []string
	for field, given := range map[string]bool{
		"Zones": len(args.Zones) > 0, "CIDR": args.CIDR != "", "NAT": args.NAT != "" && !isolated, "PublicSubnets": args.PublicSubnets,
		"DNS64": args.DNS64, "FlowLogs": args.FlowLogs != nil, "Tags": len(args.Tags) > 0 && !args.addsToExisting(),
		"Subnets": len(args.Subnets) > 0, "NATElasticIPs": len(args.NATElasticIPs) > 0, "PublicNodes": args.PublicNodes,
	} {
		if given {
			idle = append(idle, field)
		}
	}
	if len(idle) > 0 {
		slices.Sort(idle)
		f.Add("Existing", "is set, so %s would have no effect; remove what only the VPC's owner can set", strings.Join(idle, ", "))
	}
}

func (args Args) addsToExisting() bool {
	return len(args.Existing.NewEndpoints) > 0 || slices.ContainsFunc(slices.Collect(maps.Values(args.SubnetSets)), func(s SubnetSet) bool { return len(s.IDs) == 0 })
}

// region is that of the resolved zones, or empty if there are none.
func (args Args) region() string {
	if len(args.Zones) == 0 {
		return ""
	}
	return regionOf(args.Zones[0])
}

func (args Args) connectivity() components.Connectivity {
	return components.Connectivity{
		DualStack: args.IPv6, Isolated: args.NAT == NoNAT, NoPublicSubnets: !args.PublicSubnets, Endpoints: args.Endpoints,
	}
}

func (given Existing) resolve(f *check.Faults) *Existing {
	subnets := func(field string, ids pulumi.StringArrayInput, least int) pulumi.StringArrayInput {
		return f.List(field, f.Strings(field, ids, check.ID("subnet")), func(ids []string) ([]string, error) {
			distinct := slices.Compact(slices.Sorted(slices.Values(ids)))
			if len(distinct) < least {
				return nil, fmt.Errorf("is %q; give subnets in at least two zones", ids)
			}
			return distinct, nil
		})
	}
	existing := &Existing{
		VpcID:            f.String("Existing.VpcID", given.VpcID, check.ID("vpc")),
		PrivateSubnetIDs: subnets("Existing.PrivateSubnetIDs", given.PrivateSubnetIDs, 2),
		PublicSubnetIDs:  subnets("Existing.PublicSubnetIDs", given.PublicSubnetIDs, 0),
		NewEndpoints:     resolveEndpoints(f, "Existing.NewEndpoints", given.NewEndpoints, false, ""),
	}
	if existing.PrivateSubnetIDs == nil {
		f.Add("Existing.PrivateSubnetIDs", "is empty; give subnets in at least two zones")
	}
	if existing.PublicSubnetIDs == nil {
		existing.PublicSubnetIDs = pulumi.StringArray{}
	}
	return existing
}

var zonePattern = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+[a-g]$`)

func resolveZones(f *check.Faults, given []string) []string {
	if len(given) < 2 {
		f.Add("Zones", `is %q, but EKS and load balancers need two zones; list two or more, such as "eu-west-1a" and "eu-west-1b"`, given)
	}
	var zones []string
	for i, text := range given {
		field, zone := check.Index("Zones", i), strings.ToLower(strings.TrimSpace(text))
		switch {
		case !zonePattern.MatchString(zone):
			f.Add(field, `is %q; give a region and a letter from a to g, such as "eu-west-1a" (not a zone ID or a Local Zone)`, text)
		case slices.Contains(zones, zone):
			f.Add(field, "repeats %q; list each zone once", zone)
		case len(zones) > 0 && regionOf(zone) != regionOf(zones[0]):
			f.Add(field, "is %q but %q is in another region; use zones of one region", zone, zones[0])
		default:
			zones = append(zones, zone)
		}
	}
	return zones
}

func regionOf(zone string) string {
	return zone[:len(zone)-1]
}
