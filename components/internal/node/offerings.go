package node

import (
	"errors"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/vpc"
)

// Offerings maps each instance type of a region to the zones that have it. It is empty if that is not known.
type Offerings map[string][]string

// Offerings asks for all types, so that one look-up serves every group and pool.
func (s Site) Offerings() Offerings {
	found, err := vpc.Read[struct {
		Types []string `pulumi:"instanceTypes"`
		Zones []string `pulumi:"locations"`
	}](s.reader(), "aws:ec2/getInstanceTypeOfferings:getInstanceTypeOfferings", map[string]any{"locationType": "availability-zone"})
	s.reader().Skip("the instance types that the zones offer", "ec2:DescribeInstanceTypeOfferings", err)
	offerings := Offerings{}
	for i := range min(len(found.Types), len(found.Zones)) {
		offerings[found.Types[i]] = append(offerings[found.Types[i]], found.Zones[i])
	}
	return offerings
}

// In lists the types that one of the zones offers, or any zone if none is given.
func (o Offerings) In(zones ...string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o)), func(name string) bool {
		return len(zones) > 0 && !slices.ContainsFunc(zones, func(zone string) bool { return slices.Contains(o[name], zone) })
	})
}

// Offers refuses a group's type that the region lacks, and a zone that has none of its types.
func (s Site) Offers(field string, types []string, subnets pulumi.StringArrayInput) (err error) {
	offerings := s.Offerings()
	if len(offerings) == 0 {
		return nil
	}
	for _, name := range types {
		if offerings[name] == nil {
			err = errors.Join(err, s.Faults.Errorf(field, "has %s, which %s does not offer%s; choose a type that `aws ec2 describe-instance-type-offerings` lists",
				name, Peek[string](s, s.Cluster.Region), check.Instead(name, offerings.like(name))))
		}
	}
	if err != nil {
		return err
	}
	for _, zone := range s.Zones(subnets) {
		if there := offerings.In(zone); len(there) > 0 && !slices.ContainsFunc(types, func(name string) bool { return slices.Contains(there, name) }) {
			return s.Faults.Errorf(field, "is %q, which %s does not offer; add a type that it does, or keep SubnetIDs to %q", types, zone, offerings[types[0]])
		}
	}
	return nil
}

// like lists the types that could take the place of one.
func (o Offerings) like(name string) []string {
	wanted, _ := ParseType(name)
	return slices.DeleteFunc(o.In(), func(other string) bool {
		t, _ := ParseType(other)
		return t.Series != wanted.Series || t.Size != wanted.Size || t.Architecture != wanted.Architecture || t.Generation < wanted.Generation
	})
}

// WarnOfPods does not refuse, since another CNI may give the pods their addresses.
func (s Site) WarnOfPods(field string, maxPods int, types []string) {
	if maxPods == 0 || !FactsOf(s.Faults, s.Cluster).SingleAddresses {
		return
	}
	for _, name := range types {
		if pods := s.PodsWithAddresses(name); pods > 0 && maxPods > pods {
			s.Faults.Warn(s.Parent, "%s is %d, but one %s has addresses for %d pods, and further ones would not start; lower it, or set the cluster's PodNetwork.PrefixDelegation", field, maxPods, name, pods)
			return
		}
	}
}
