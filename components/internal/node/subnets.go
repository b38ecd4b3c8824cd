package node

import (
	"cmp"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/vpc"
)

type subnet struct {
	vpc.Made
	// id is empty in the preview that makes it.
	id string
	// made says that a Network of this program makes it.
	made bool
}

func (n subnet) String() string {
	if n.Public {
		return cmp.Or(n.id, "one of the network's PublicSubnetIDs")
	}
	return cmp.Or(n.id, "one of the network's subnets")
}

// anywhere is what the subnet has in common with its like in other zones.
func (n subnet) anywhere() subnet {
	n.Zone, n.id = "", ""
	return n
}

// subnets makes no look-up. It knows those that the program makes even before they have IDs.
func (s Site) subnets(input pulumi.Input) (subnets []subnet) {
	if entries, isList := input.(pulumi.StringArray); isList {
		for _, entry := range entries {
			subnets = append(subnets, s.subnets(entry)...)
		}
		return subnets
	}
	if check.IsUnset(input) {
		return nil
	}
	var made []subnet
	for _, source := range output.Sources(s.Faults.Context().Context(), input) {
		if facts, found := ledger.Find[vpc.Made](ledger.OfProgram(s.Faults), source); found {
			made = append(made, subnet{facts.Value, string(Peek[pulumi.ID](s, source.(pulumi.CustomResource).ID())), true})
		}
	}
	ids := output.Texts(Peek[any](s, input))
	switch {
	case len(ids) > 0:
	case len(made) < 2:
		return made
	case !slices.ContainsFunc(made, func(n subnet) bool { return n.anywhere() != made[0].anywhere() }):
		// The input may be any of them, so it has no certain zone.
		return []subnet{made[0].anywhere()}
	}
	public := Peek[[]string](s, FactsOf(s.Faults, s.Cluster).PublicSubnetIDs)
	for _, id := range ids {
		if i := slices.IndexFunc(made, func(n subnet) bool { return n.id == id }); i >= 0 {
			subnets = append(subnets, made[i])
		} else {
			subnets = append(subnets, subnet{Made: vpc.Made{Public: slices.Contains(public, id)}, id: id})
		}
	}
	return subnets
}

func (s Site) describe(n subnet) vpc.Subnet {
	if n.made {
		return vpc.Subnet{Zone: n.Zone, AssignsIPv4: &n.AssignsIPv4}
	}
	described, err := s.reader().Subnet(n.id)
	s.reader().Skip("the subnets", "ec2:DescribeSubnets", err)
	return described
}

func (s Site) hasFamily(field string, n subnet) error {
	if n.IPv4Only && s.Cluster.IPFamily == components.IPv6 {
		return s.Faults.Errorf(field, "has %s, which has no IPv6 range, as an IPv6 cluster needs; give the network's PrivateSubnetIDs", n)
	}
	return nil
}

// OnlyPrivate refuses a public subnet for Fargate, and one without the cluster's kind of address.
func (s Site) OnlyPrivate(field string, ids pulumi.StringArrayInput) error {
	for _, n := range s.subnets(ids) {
		if n.Public {
			return s.Faults.Errorf(field, "has %s, a public subnet, which Fargate refuses; give private subnets", n)
		}
		if err := s.hasFamily(field, n); err != nil {
			return err
		}
	}
	return nil
}

// WayOut refuses a public subnet in which an instance would get no public address, and one without the cluster's kind of address.
func (s Site) WayOut(field string, ids pulumi.StringArrayInput) error {
	for _, n := range s.subnets(ids) {
		if err := s.hasFamily(field, n); err != nil {
			return err
		}
		if !n.Public {
			continue
		}
		if assigns := s.describe(n).AssignsIPv4; assigns != nil && !*assigns {
			return s.Faults.Errorf(field, "has %s, a public subnet that assigns no public address, so its nodes would have no way out; give private subnets, or set PublicNodes on a network that makes them", n)
		}
	}
	return nil
}

// Zones lists those of the subnets, or of the cluster's private ones if ids is nil. It is empty if they are not known.
func (s Site) Zones(ids pulumi.StringArrayInput) (zones []string) {
	if ids == nil {
		if known := FactsOf(s.Faults, s.Cluster).Zones; !check.IsUnset(known) {
			return Peek[[]string](s, known)
		}
		ids = s.Cluster.PrivateSubnetIDs
	}
	entries := []pulumi.Input{ids}
	if list, isList := ids.(pulumi.StringArray); isList {
		entries = nil
		for _, entry := range list {
			entries = append(entries, entry)
		}
	}
	for _, entry := range entries {
		subnets := s.subnets(entry)
		if len(subnets) == 0 {
			return nil
		}
		for _, n := range subnets {
			zones = append(zones, s.describe(n).Zone)
		}
	}
	if slices.Contains(zones, "") {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(zones)))
}
