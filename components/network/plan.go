package network

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/vpc"
)

// ZoneRanges are those of one zone's subnets, each from /16 to /27 and inside one of the VPC's ranges.
type ZoneRanges struct {
	// Private holds the nodes, their pods and internal load balancers. Required.
	Private string
	// Public is required if the network has public subnets, and refused otherwise.
	Public string
}

// SubnetSet is one more private subnet in each zone, with the routes of that zone's private subnet.
type SubnetSet struct {
	// SecondaryCIDRs are ranges to add to the VPC, such as "100.64.0.0/16". Omitted, Ranges lie in those that it has.
	SecondaryCIDRs []string
	// Ranges has each zone's subnet, from /16 to /28. An existing VPC needs it, or IDs.
	// Omitted, each zone gets an eighth of the one secondary range, by its letter.
	Ranges map[string]string
	// IDs maps zones to subnets that an existing VPC has already, and is then the only field. Omitted, subnets are made.
	IDs pulumi.StringMap
}

// The keys of the two subnets that every zone has, beside those of SubnetSets.
const privateKey, publicKey = "private", "public"

// plannedSubnet is one that the network makes.
type plannedSubnet struct {
	key, zone string
	cidr      netip.Prefix
	// field is the argument that its range comes from.
	field string
	// usual says that it is a private or public subnet as the network makes it without Subnets and PublicNodes.
	usual bool
}

// rangeUpTo accepts the range of a VPC or a subnet whose prefix is at most so long.
func rangeUpTo(smallest int) check.Rule[string] {
	return func(text string) (string, error) {
		cidr, err := check.CIDR(text)
		if err != nil {
			return "", err
		}
		prefix := netip.MustParsePrefix(cidr)
		if check.Inside(prefix, check.Unusable) {
			return "", fmt.Errorf("is %q, but AWS makes no VPC in %v; use a private range such as %s", cidr, check.Unusable, defaultCIDR)
		}
		if bits := prefix.Bits(); bits < largestVPC || bits > smallest {
			return "", fmt.Errorf("is %q; use a range from /%d to /%d", cidr, largestVPC, smallest)
		}
		return cidr, nil
	}
}

// byZone spells the keys as zones. Where the network's zones are plain, it refuses any other, and with everyZone a missing one.
func byZone[V any](f *check.Faults, field string, given map[string]V, zones []string, everyZone bool) map[string]V {
	entries := map[string]V{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		zone := strings.ToLower(strings.TrimSpace(key))
		switch _, repeated := entries[zone]; {
		case repeated:
			f.Add(field, "repeats the zone %q; keep one entry", zone)
		case len(zones) > 0 && !slices.Contains(zones, zone):
			f.Add(field, "has the key %q, which is not in Zones; use one of %q", key, zones)
		case len(zones) == 0 && vpc.RegionOf(zone) == "":
			f.Add(field, `has the key %q; use the name of a zone, such as "eu-west-1a"`, key)
		default:
			entries[zone] = given[key]
		}
	}
	for _, zone := range zones {
		if _, has := entries[zone]; everyZone && !has {
			f.Add(field, "lacks %q; give each of Zones an entry", zone)
		}
	}
	return entries
}

// resolvePlan and the other methods here are for arguments whose zones and CIDR have been resolved.
func (args Args) resolvePlan(f *check.Faults, given map[string]ZoneRanges) map[string]ZoneRanges {
	if len(given) == 0 {
		return nil
	}
	plan := byZone(f, "Subnets", given, args.Zones, true)
	for _, zone := range slices.Sorted(maps.Keys(plan)) {
		field, ranges := check.Key("Subnets", zone), plan[zone]
		ranges.Private = check.Value(f, field+".Private", ranges.Private, rangeUpTo(smallestForBalancer))
		if args.PublicSubnets {
			ranges.Public = check.Value(f, field+".Public", ranges.Public, rangeUpTo(smallestForBalancer))
		} else if ranges.Public != "" {
			f.Add(field+".Public", "is %q, but under NoNAT there are no public subnets; set PublicSubnets, or remove it", ranges.Public)
		}
		plan[zone] = ranges
	}
	return plan
}

func (args Args) resolveSets(f *check.Faults, given map[string]SubnetSet) map[string]SubnetSet {
	sets := map[string]SubnetSet{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if label, err := check.DNSLabel(key); err != nil || label != key || key == privateKey || key == publicKey {
			f.Add("SubnetSets", `has the key %q; use lower-case letters, digits and "-", and neither %q nor %q`, key, privateKey, publicKey)
		}
		sets[key] = args.resolveSet(f, check.Key("SubnetSets", key), given[key])
	}
	return sets
}

func (args Args) resolveSet(f *check.Faults, field string, given SubnetSet) (set SubnetSet) {
	smallest := smallestRange
	switch {
	case len(given.IDs) > 0 && args.Existing == nil:
		f.Add(field+".IDs", "is for the subnets of an existing VPC; give SecondaryCIDRs or Ranges")
	case len(given.IDs) > 0 && len(given.Ranges)+len(given.SecondaryCIDRs) > 0:
		f.Add(field+".IDs", "is set, so Ranges and SecondaryCIDRs would have no effect; keep one or the other")
	case len(given.IDs) > 0:
		set.IDs = byZone(f, field+".IDs", given.IDs, nil, false)
		for _, zone := range slices.Sorted(maps.Keys(set.IDs)) {
			set.IDs[zone] = f.String(check.Key(field+".IDs", zone), set.IDs[zone], check.ID("subnet"))
		}
	case len(given.Ranges) > 0:
		set.Ranges = byZone(f, field+".Ranges", given.Ranges, args.Zones, true)
		for _, zone := range slices.Sorted(maps.Keys(set.Ranges)) {
			set.Ranges[zone] = check.Value(f, check.Key(field+".Ranges", zone), set.Ranges[zone], rangeUpTo(smallestRange))
		}
	case args.Existing != nil:
		f.Add(field, "names no zones, which an existing VPC needs; give Ranges for subnets to make, or IDs for those that it has")
	case len(given.SecondaryCIDRs) != 1:
		f.Add(field, `has %d SecondaryCIDRs and no Ranges; give one range to divide, such as "100.64.0.0/16", or Ranges`, len(given.SecondaryCIDRs))
	default:
		// An eighth has three bits more.
		smallest -= 3
	}
	for i, cidr := range given.SecondaryCIDRs {
		set.SecondaryCIDRs = append(set.SecondaryCIDRs, check.Value(f, check.Index(field+".SecondaryCIDRs", i), cidr, rangeUpTo(smallest)))
	}
	return set
}

// secondaryCIDRs are sorted. Sets may share one.
func (args Args) secondaryCIDRs() (cidrs []string) {
	for _, set := range args.SubnetSets {
		cidrs = append(cidrs, set.SecondaryCIDRs...)
	}
	slices.Sort(cidrs)
	return slices.Compact(cidrs)
}

// planned is for arguments without faults.
func (args Args) planned(key, zone string) plannedSubnet {
	subnet := plannedSubnet{key: key, zone: zone, field: "Subnets"}
	set, inSet := args.SubnetSets[key]
	switch own, field := args.Subnets[zone], check.Key("Subnets", zone); {
	case inSet && len(set.Ranges) > 0:
		subnet.cidr, subnet.field = netip.MustParsePrefix(set.Ranges[zone]), check.Key(check.Key("SubnetSets", key)+".Ranges", zone)
	case inSet:
		subnet.cidr, subnet.field = eighth(netip.MustParsePrefix(set.SecondaryCIDRs[0]), uint32(slotOf(zone))), check.Key("SubnetSets", key)
	case len(args.Subnets) == 0:
		subnet.cidr, subnet.usual = args.usualRange(key, zone), key == privateKey || !args.PublicNodes
	case key == privateKey:
		subnet.cidr, subnet.field = netip.MustParsePrefix(own.Private), field+".Private"
	default:
		subnet.cidr, subnet.field = netip.MustParsePrefix(own.Public), field+".Public"
	}
	return subnet
}

func (args Args) usualRange(key, zone string) netip.Prefix {
	private, public := subnetRanges(netip.MustParsePrefix(args.CIDR), zone)
	if key == publicKey {
		return public
	}
	return private
}

// zonesMade are those in which a set makes a subnet, sorted.
func (args Args) zonesMade(set SubnetSet) []string {
	if args.Existing != nil {
		return slices.Sorted(maps.Keys(set.Ranges))
	}
	return slices.Sorted(slices.Values(args.Zones))
}

// plan lists every subnet that the network makes.
func (args Args) plan() (subnets []plannedSubnet) {
	for _, zone := range args.Zones {
		if subnets = append(subnets, args.planned(privateKey, zone)); args.PublicSubnets {
			subnets = append(subnets, args.planned(publicKey, zone))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(args.SubnetSets)) {
		for _, zone := range args.zonesMade(args.SubnetSets[key]) {
			subnets = append(subnets, args.planned(key, zone))
		}
	}
	return subnets
}

func (s plannedSubnet) String() string {
	return fmt.Sprintf("the %s subnet of %s", s.key, s.zone)
}

// checkRanges compares the ranges with each other, once each is sound. Those of an existing VPC come with its look-up.
func (args Args) checkRanges(f *check.Faults) {
	if f.Count() > 0 {
		return
	}
	subnets := args.plan()
	for i, subnet := range subnets {
		if j := slices.IndexFunc(subnets[:i], func(other plannedSubnet) bool { return other.cidr.Overlaps(subnet.cidr) }); j >= 0 {
			f.Add(subnet.field, "gives %s, which overlaps %s of %s; choose a free range", subnet.cidr, subnets[j].cidr, subnets[j])
		}
	}
	if args.Existing == nil {
		if slices.Contains(args.secondaryCIDRs(), args.CIDR) {
			f.Add("SubnetSets", "adds %s, which is the VPC's CIDR; add another range, or give only Ranges", args.CIDR)
		}
		args.fitIn([]string{args.CIDR}, f.Add)
	}
}

var (
	privateBlocks = check.Ranges("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")
	neverAdded    = check.Ranges("198.19.0.0/16")
)

// fitIn refuses what AWS would in a VPC that has these ranges, the primary one first.
func (args Args) fitIn(cidrs []string, refuse func(field, format string, args ...any)) {
	ranges := check.Ranges(cidrs...)
	primary := ranges[0]
	for _, added := range check.Ranges(args.secondaryCIDRs()...) {
		block, overlapped := slices.IndexFunc(privateBlocks, added.Overlaps), slices.IndexFunc(ranges, added.Overlaps)
		switch {
		case slices.Contains(ranges, added):
			continue
		case overlapped >= 0:
			refuse("SubnetSets", "adds %s, which overlaps the VPC's %s; choose a free range", added, ranges[overlapped])
		case block >= 0 && !privateBlocks[block].Overlaps(primary), check.Inside(added, neverAdded):
			refuse("SubnetSets", "adds %s, which AWS does not join to a VPC of %s; choose a range in 100.64.0.0/10, or in the same private block", added, primary)
		}
		ranges = append(ranges, added)
	}
	for _, subnet := range args.plan() {
		if !check.Inside(subnet.cidr, ranges) {
			refuse(subnet.field, "is %s, which lies outside the VPC's %v; choose a range inside, or add one with a set's SecondaryCIDRs", subnet.cidr, ranges)
		}
	}
}
