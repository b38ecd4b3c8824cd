package network

import (
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/rename"
	"example.com/ekskit/components/internal/vpc"
)

// planTag marks a subnet that is not the usual one of its zone. It has the network's planID, a space
// and the subnet's key, by which a later update finds the subnet even if the program no longer names it.
const planTag = "ekskit:subnets"

// planID tells this network from others in the same VPC.
func (b *builder) planID() pulumi.StringOutput {
	name := pulumi.String(b.name).ToStringOutput()
	// A network that only looks at a VPC keeps nothing in the state, not even its first name.
	if b.args.Existing == nil || b.args.addsToExisting() {
		name = rename.FirstName(b.faults, b.network)
	}
	return name.ApplyT(func(name string) string {
		return naming.Hash(b.ctx.Organization(), b.ctx.Project(), b.ctx.Stack(), name)
	}).(pulumi.StringOutput)
}

func (b *builder) reader() vpc.Reader { return vpc.Reader{Faults: b.faults, Component: b.network} }

// liveSubnet is one that the VPC has.
type liveSubnet struct {
	vpc.Subnet
	id   string
	cidr netip.Prefix
	// key is what the subnet was planned as, if it was, and ours says that this network planned it.
	key  string
	ours bool
}

// is reports whether the subnet can be the one that is planned. It does not ask whose it is, since a stack can be renamed.
func (s liveSubnet) is(planned plannedSubnet) bool {
	_, hasRole := roleTags[planned.key]
	return s.cidr == planned.cidr && s.Zone == planned.zone && (s.key == planned.key || s.key == "" && hasRole)
}

// subnetsStay refuses a plan that AWS would refuse only halfway through `up`, by which time a subnet in use has lost its
// routes. A zone that is no longer among zones takes its subnets with it, after what this program runs there.
func (b *builder) subnetsStay(vpcID string, zones []string) (refusals error) {
	plan := b.args.plan()
	for _, live := range b.liveSubnets(vpcID, plan) {
		if slices.ContainsFunc(plan, live.is) {
			refusals = errors.Join(refusals, b.publicNodesStay(live))
			continue
		}
		heir := slices.IndexFunc(plan, func(p plannedSubnet) bool { return p.key == live.key && p.zone == live.Zone })
		overlap := slices.IndexFunc(plan, func(p plannedSubnet) bool { return p.cidr.Overlaps(live.cidr) })
		_, hasRole := roleTags[live.key]
		var err error
		switch needed := live.ours && live.InUse(); {
		case needed && heir >= 0:
			err = b.faults.Errorf(plan[heir].field, "gives %s the range %s, but %s has %s and is in use, and a subnet's range cannot change; "+
				"state %[4]s. For more addresses, add an entry to SubnetSets", plan[heir], plan[heir].cidr, live.id, live.cidr)
		case needed && !hasRole && (len(zones) == 0 || slices.Contains(zones, live.Zone)):
			err = b.faults.Errorf("SubnetSets", "no longer makes %q in %s, but its %s (%s) is in use; put it back, and remove it in an update after nothing runs there",
				live.key, live.Zone, live.id, live.cidr)
		case overlap >= 0:
			err = b.faults.Errorf(plan[overlap].field, "gives %s the range %s, which overlaps %s of %s; choose a free range. "+
				"If that subnet is to go, let it go in an earlier update", plan[overlap], plan[overlap].cidr, live.cidr, live.id)
		}
		refusals = errors.Join(refusals, err)
	}
	return refusals
}

// publicNodesStay refuses what would spare the running nodes, and keep every later one from joining.
func (b *builder) publicNodesStay(live liveSubnet) error {
	if b.args.PublicNodes || live.key != publicKey || live.Tags[planTag] == "" || !live.ours || !check.OrZero(live.AssignsIPv4) {
		return nil
	}
	instances, err := b.reader().IDs("aws:ec2/getInstances:getInstances", vpc.Filter("subnet-id", live.id))
	if b.reader().Skip("the instances in the public subnets", "ec2:DescribeInstances", err); len(instances) == 0 {
		return nil
	}
	return b.faults.Errorf("PublicNodes", "is omitted, but %s runs in %s, where new nodes would get no address and never join; "+
		"put it back, and remove it in an update after the instances have gone", instances[0], live.id)
}

// liveSubnets reads all that the VPC has only for a plan of the user's own, or for the return from one.
func (b *builder) liveSubnets(vpcID string, plan []plannedSubnet) (subnets []liveSubnet) {
	const what, action = "the VPC's subnets", "ec2:DescribeSubnets"
	filters := []any{vpc.Filter("vpc-id", vpcID)}
	own := slices.ContainsFunc(plan, func(p plannedSubnet) bool { return !p.usual })
	if !own {
		filters = append(filters, vpc.Filter("tag-key", planTag))
	}
	ids, err := b.reader().IDs("aws:ec2/getSubnets:getSubnets", filters...)
	if own {
		b.reader().Skip(what, action, err)
	}
	for _, id := range ids {
		found, err := b.reader().Subnet(id)
		if !vpc.Missing(err) {
			b.reader().Skip(what, action, err)
		}
		cidr, err := netip.ParsePrefix(found.CIDR)
		if err != nil {
			continue
		}
		live := liveSubnet{Subnet: found, id: id, cidr: cidr}
		if owner, key, marked := strings.Cut(found.Tags[planTag], " "); marked {
			live.key, live.ours = key, owner == check.Peek(b.ctx.Context(), b.planID())
		} else if live.key = b.usualKey(live); live.key != "" {
			live.ours = true
		}
		subnets = append(subnets, live)
	}
	return subnets
}

// usualKey knows a subnet that the network made without a plan, by its range and its role.
func (b *builder) usualKey(live liveSubnet) string {
	if b.args.Existing != nil || netip.MustParsePrefix(b.args.CIDR).Bits() > smallestVPC {
		return ""
	}
	for key, roleTag := range roleTags {
		if live.Tags[roleTag] != "" && slices.Contains(b.args.Zones, live.Zone) && live.cidr == b.args.usualRange(key, live.Zone) {
			return key
		}
	}
	return ""
}
