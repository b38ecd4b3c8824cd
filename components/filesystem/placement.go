package filesystem

import (
	"maps"
	"slices"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/vpc"
)

const noSubnets = "is missing, and the cluster's source does not know its private subnets; give a subnet for each zone"

// placement finds each zone's subnet. Zones count the mount targets, since the subnets' IDs may be Outputs.
type placement struct {
	ctx     *pulumi.Context
	subnets pulumi.StringArrayOutput
	// byZone waits for the subnets. It is nil in a preview that does not know them.
	byZone func() (map[string][]string, error)
}

func (b *builder) placement() placement {
	subnets := b.cluster.PrivateSubnetIDs
	if b.SubnetIDs != nil {
		subnets = b.SubnetIDs.ToStringArrayOutput()
	}
	return placement{b.ctx, subnets, sync.OnceValues(func() (map[string][]string, error) { return b.locate(subnets) })}
}

// checked keeps a protected file system from being made where it could not be mounted.
func (p placement) checked() pulumi.ResourceOption {
	return output.Hold(func() error {
		_, err := p.byZone()
		return err
	})
}

func (p placement) subnetIn(zone string) pulumi.StringOutput {
	return output.UnknownIfEmpty(p.ctx, p.subnets.ApplyT(func([]string) (string, error) {
		subnets, err := p.byZone()
		if subnets == nil {
			return "", err
		}
		return subnets[zone][0], nil
	}).(pulumi.StringOutput))
}

func (b *builder) locate(subnets pulumi.StringArrayOutput) (map[string][]string, error) {
	ids, err := output.Await[[]string](b.ctx.Context(), subnets)
	switch {
	case err != nil:
		return nil, err
	case !ids.Known:
		return nil, b.matchPlanned(ids.From)
	case len(ids.Value) == 0:
		return nil, b.faults.Errorf("SubnetIDs", "%s", noSubnets)
	}
	reader, byZone := vpc.Reader{Faults: b.faults, Component: b.component}, map[string][]string{}
	for _, id := range ids.Value {
		subnet, err := reader.Subnet(id)
		switch {
		case err != nil:
			// This is no check that could be skipped, and the provider needs the same right to make a mount target.
			return nil, b.faults.Errorf("SubnetIDs", "has %q, which could not be read; pass the cluster's AWS provider with pulumi.Provider, and allow it ec2:DescribeSubnets: %w", id, err)
		case subnet.Zone == "":
			return nil, nil
		case subnet.Elsewhere(check.Peek(b.ctx.Context(), b.cluster.VpcID)):
			return nil, b.faults.Errorf("SubnetIDs", "has %q, which is in %s and not in the cluster's VPC; give subnets of that", id, subnet.VpcID)
		}
		byZone[subnet.Zone] = append(byZone[subnet.Zone], id)
	}
	if err := b.match(slices.Collect(maps.Keys(byZone))); err != nil {
		return nil, err
	}
	b.warnOfUnserved(reader)
	return byZone, nil
}

// matchPlanned lets a first preview check the zones of the subnets that a Network is about to make.
func (b *builder) matchPlanned(sources []pulumi.Resource) error {
	var zones []string
	for _, source := range sources {
		if subnet, found := ledger.Find[vpc.Made](ledger.OfProgram(b.faults), source); found {
			zones = append(zones, subnet.Value.Zone)
		}
	}
	// A list of the user's may hold only some of the subnets that it is made from.
	if zones == nil || b.SubnetIDs != nil {
		return nil
	}
	return b.match(zones)
}

func (b *builder) match(zones []string) error {
	if zones = slices.Compact(slices.Sorted(slices.Values(zones))); !slices.Equal(zones, b.Zones) {
		return b.faults.Errorf("Zones", "is %q, but the subnets are in %q, and a pod mounts only through the target of its own zone; list those", b.Zones, zones)
	}
	return nil
}

func (b *builder) warnOfUnserved(reader vpc.Reader) {
	if b.SubnetIDs == nil || check.IsUnset(b.cluster.PrivateSubnetIDs) {
		return
	}
	ids, _ := output.Peek[[]string](b.ctx.Context(), b.cluster.PrivateSubnetIDs)
	for _, id := range ids {
		if subnet, _ := reader.Subnet(id); subnet.Zone != "" && !slices.Contains(b.Zones, subnet.Zone) {
			b.faults.Warn(b.component, "Zones lacks %q, where the cluster has the subnet %s, so pods there cannot mount it; add it, with a subnet in SubnetIDs", subnet.Zone, id)
		}
	}
}
