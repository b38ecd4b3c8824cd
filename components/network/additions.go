package network

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/vpc"
)

// addedTag marks an endpoint that a network has added to a VPC that something else owns. It has the network's planID.
const addedTag = "ekskit:added"

// addToExisting makes the ranges, subnets and endpoints that an existing VPC is to gain.
func (b *builder) addToExisting() error {
	n := b.network
	n.CIDRs = n.VpcID.ApplyT(func(id string) []string {
		cidrs := b.existingCIDRs(id)
		if len(cidrs) == 0 {
			return nil
		}
		return append(cidrs[:1:1], distinct(slices.Concat(cidrs[1:], b.args.secondaryCIDRs()))...)
	}).(pulumi.StringArrayOutput)
	b.vpcID = n.VpcID.ApplyT(func(id string) (string, error) { return id, b.checkAdditions(id) }).(pulumi.StringOutput)
	n.VpcID = b.vpcID
	if err := b.secondaryRanges(); err != nil {
		return err
	}
	if err := b.subnetSets(b.existingTable); err != nil {
		return err
	}
	services := b.args.Existing.NewEndpoints
	if len(services) == 0 {
		return nil
	}
	// The region decides which arguments an endpoint has.
	region, err := output.LookUp[map[string]string](b.ctx, getRegion, map[string]any{}, b.parent())
	if err != nil {
		return err
	}
	const field = "Existing.NewEndpoints"
	if resolveEndpoints(b.faults, field, services, false, region["name"]); b.faults.Refused() {
		return b.faults.Err()
	}
	site := endpointSite{field: field, region: region["name"], zones: n.zones}
	site.subnets = n.PrivateSubnetIDs.ApplyT(func(ids []string) (subnets []string) {
		first := b.firstInZone(ids)
		for _, zone := range slices.Sorted(maps.Keys(first)) {
			subnets = append(subnets, first[zone])
		}
		return subnets
	}).(pulumi.StringArrayOutput)
	if slices.ContainsFunc(services, isGateway) {
		site.tables = b.existingTables()
	}
	return b.endpoints(services, site)
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// existingCIDRs start with the primary range. They are nil if the VPC cannot be read, which adopt reports.
func (b *builder) existingCIDRs(vpcID string) []string {
	found, _ := b.reader().VPC(vpcID)
	if found.CIDR == "" {
		return nil
	}
	return append([]string{found.CIDR}, slices.DeleteFunc(found.CIDRs(), func(cidr string) bool { return cidr == found.CIDR })...)
}

func (b *builder) checkAdditions(vpcID string) (refusals error) {
	refuse := func(field, format string, args ...any) {
		refusals = errors.Join(refusals, b.faults.Errorf(field, format, args...))
	}
	zones, _ := output.Peek[[]string](b.ctx.Context(), b.network.zones)
	for _, subnet := range b.args.plan() {
		if len(zones) > 0 && !slices.Contains(zones, subnet.zone) {
			refuse(subnet.field, "is in a zone without a private subnet, whose routes it would share; keep to %q", zones)
		}
	}
	if cidrs := b.existingCIDRs(vpcID); cidrs != nil {
		b.args.fitIn(cidrs, refuse)
		for _, cidr := range b.args.secondaryCIDRs() {
			if cidr == cidrs[0] {
				refuse("SubnetSets", "adds %s, which is the VPC's primary range; add another range, or give only Ranges", cidr)
			}
		}
	}
	for _, service := range b.args.Existing.NewEndpoints {
		if len(zones) == 0 || isGateway(service) {
			continue
		}
		if id := b.ownersEndpoint(vpcID, service, zones[0]); id != "" {
			refuse("Existing.NewEndpoints", "has %q, but %s answers for that name in the VPC already; list it in Endpoints instead", service, id)
		}
	}
	return errors.Join(refusals, b.subnetsStay(vpcID, zones))
}

// ownersEndpoint finds one with a private DNS name, of which a VPC takes one for each service.
func (b *builder) ownersEndpoint(vpcID string, service components.Endpoint, zone string) string {
	found, err := vpc.Read[struct {
		ID         string            `pulumi:"id"`
		PrivateDNS bool              `pulumi:"privateDnsEnabled"`
		Tags       map[string]string `pulumi:"tags"`
	}](b.reader(), "aws:ec2/getVpcEndpoint:getVpcEndpoint", map[string]any{"vpcId": vpcID, "filters": []any{
		vpc.Filter("service-name", serviceNames(service, vpc.RegionOf(zone))...), vpc.Filter("vpc-endpoint-state", "available"),
	}})
	if !vpc.Missing(err) {
		b.reader().Skip("the VPC's endpoints", "ec2:DescribeVpcEndpoints", err)
	}
	if !found.PrivateDNS || found.Tags[addedTag] != "" {
		return ""
	}
	return found.ID
}

// givenSubnet passes on the ID of a set's existing subnet, once it is known to be where its key says.
func (b *builder) givenSubnet(key, zone string, id pulumi.StringInput) pulumi.StringOutput {
	field := check.Key(check.Key("SubnetSets", key)+".IDs", zone)
	return id.ToStringOutput().ApplyT(func(id string) (string, error) {
		switch subnet, err := b.reader().Subnet(id); {
		case err != nil:
			return "", b.faults.Errorf(field, "is %s, which cannot be read; check the ID, the region and the account: %w", id, err)
		case subnet.Elsewhere(check.Peek(b.ctx.Context(), b.vpcID)):
			return "", b.faults.Errorf(field, "is %s, which is in %s; give a subnet of Existing.VpcID", id, subnet.VpcID)
		case subnet.Zone != "" && subnet.Zone != zone:
			return "", b.faults.Errorf(field, "is %s, which is in %s; put it under that key", id, subnet.Zone)
		}
		return id, nil
	}).(pulumi.StringOutput)
}

// firstInZone picks one of the inspected subnets for each zone.
func (b *builder) firstInZone(ids []string) map[string]string {
	first := map[string]string{}
	for _, id := range ids {
		if subnet, _ := b.reader().Subnet(id); subnet.Zone != "" {
			first[subnet.Zone] = cmp.Or(first[subnet.Zone], id)
		}
	}
	return first
}

// existingTable is that of the zone's private subnet.
func (b *builder) existingTable(zone string) pulumi.StringOutput {
	return output.UnknownIfEmpty(b.ctx, pulumi.All(b.vpcID, b.network.PrivateSubnetIDs).ApplyT(func(values []any) (string, error) {
		subnet, found := b.firstInZone(values[1].([]string))[zone]
		if !found {
			return "", nil
		}
		return b.tableOf(values[0].(string), subnet)
	}).(pulumi.StringOutput))
}

// existingTables are those of the private subnets, and of the sets' that were given.
func (b *builder) existingTables() pulumi.StringArrayOutput {
	inputs := []any{b.vpcID, b.network.PrivateSubnetIDs}
	for key, set := range b.args.SubnetSets {
		if len(set.IDs) > 0 {
			inputs = append(inputs, b.network.SubnetSets[key].IDs)
		}
	}
	return pulumi.All(inputs...).ApplyT(func(values []any) (tables []string, err error) {
		for _, subnet := range output.Texts(values[1:]) {
			table, err := b.tableOf(values[0].(string), subnet)
			if err != nil {
				return nil, err
			}
			tables = append(tables, table)
		}
		return distinct(tables), nil
	}).(pulumi.StringArrayOutput)
}

// tableOf is the VPC's main table for a subnet that names none.
func (b *builder) tableOf(vpcID, subnet string) (string, error) {
	ids, err := b.reader().IDs("aws:ec2/getRouteTables:getRouteTables", vpc.Filter("association.subnet-id", subnet))
	if err != nil {
		return "", b.faults.Errorf("Existing", "needs the route table of %s, which cannot be read; allow the caller ec2:DescribeRouteTables: %w", subnet, err)
	}
	if len(ids) > 0 {
		return ids[0], nil
	}
	found, err := b.reader().VPC(vpcID)
	return found.MainRouteTableID, err
}
