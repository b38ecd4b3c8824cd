package network

import (
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/rename"
	"example.com/ekskit/components/internal/vpc"
)

const (
	addressesField = "NATElasticIPs"
	// addressesTag marks a VPC whose gateways have the user's own addresses.
	addressesTag = "ekskit:own-addresses"
)

func (args Args) resolveAddresses(f *check.Faults, given pulumi.StringMap) pulumi.StringMap {
	switch {
	case len(given) == 0:
		return nil
	case args.NAT == NoNAT:
		f.Add(addressesField, "is set but NAT is NoNAT; remove one of them")
	case args.NAT == SingleNAT && len(given) > 1:
		f.Add(addressesField, "has %d entries but there is one gateway; keep one, or set NAT to NATPerZone", len(given))
	}
	addresses, seen := byZone(f, addressesField, given, args.Zones, args.NAT == NATPerZone), map[string]string{}
	for _, zone := range slices.Sorted(maps.Keys(addresses)) {
		field := check.Key(addressesField, zone)
		addresses[zone] = f.String(field, addresses[zone], check.ID("eipalloc"))
		if id, literal := output.Literal(addresses[zone]); literal {
			if seen[id] != "" {
				f.Add(field, "repeats the address of %s; give each gateway its own", seen[id])
			}
			seen[id] = zone
		}
	}
	return addresses
}

// rememberAddresses marks the VPC, which keeps the mark when the field is left out, for addressesStay to find.
func (b *builder) rememberAddresses(tags pulumi.StringMap) pulumi.ResourceOption {
	if len(b.args.NATElasticIPs) > 0 {
		tags[addressesTag] = pulumi.String("true")
	} else if b.args.NAT != NoNAT {
		return pulumi.IgnoreChanges([]string{`tags["` + addressesTag + `"]`})
	}
	return pulumi.Composite()
}

func (b *builder) addressesStay(deployed *vpcResource) error {
	tags, _ := output.Peek[map[string]string](b.ctx.Context(), deployed.Tags)
	if tags[addressesTag] != "" && len(b.args.NATElasticIPs) == 0 && b.args.NAT != NoNAT {
		return b.faults.Errorf(addressesField, "is omitted but the last update had it, so traffic would leave from addresses that nobody has allowed; "+
			"put it back, or give other addresses, such as those of an ec2.Eip in this program")
	}
	return nil
}

func (b *builder) natGateways(zones []string) error {
	n := b.network
	if b.args.NAT == NoNAT {
		return nil
	}
	if b.args.NAT == NATPerZone {
		if len(b.args.NATElasticIPs) == 0 {
			b.faults.OverQuota(n, "NAT", len(zones), "addresses, one for each zone,", 5, "EC2-VPC Elastic IPs")
		}
		for _, zone := range zones {
			if err := b.natGateway("-nat-"+zone, zone, n.PublicSubnets[zone], []string{zone}); err != nil {
				return err
			}
		}
		return nil
	}
	if stated := slices.Collect(maps.Keys(b.args.NATElasticIPs)); len(stated) > 0 {
		return b.natGateway("-nat", stated[0], n.PublicSubnets[stated[0]], zones)
	}

	// The gateway stays in the zone where it began, wherever in the list a new zone is put.
	first, err := output.First(b.ctx, b.name+"-nat-zone", pulumi.String(b.args.Zones[0]), b.parent())
	if err != nil {
		return err
	}
	return b.natGateway("-nat", "", first.ApplyT(func(zone string) pulumi.StringOutput {
		if id, listed := n.PublicSubnets[zone]; listed {
			return id
		}
		return n.PublicSubnets[b.args.Zones[0]]
	}).(pulumi.StringOutput), zones)
}

// natGateway makes the gateway that serves some zones. Key is that of its entry in NATElasticIPs, if it has one.
func (b *builder) natGateway(suffix, key string, subnet pulumi.StringOutput, serves []string) (err error) {
	const addressToken = "aws:ec2/eip:Eip"
	var address struct {
		pulumi.CustomResourceState
		PublicIP pulumi.StringOutput `pulumi:"publicIp"`
	}
	var allocation pulumi.IDOutput
	if given, own := b.args.NATElasticIPs[key]; own {
		allocation = given.ToStringOutput().ApplyT(func(id string) (pulumi.ID, error) {
			return pulumi.ID(id), b.isFree(key, id, suffix, serves)
		}).(pulumi.IDOutput)
		// It is read under the name of the address that would be made. If it is that one, the engine lets go of it, and releases nothing.
		err = b.ctx.ReadResource(addressToken, b.name+suffix, allocation, nil, &address, b.parent())
	} else {
		err = output.RegisterAWS(b.ctx, addressToken, b.name+suffix,
			pulumi.Map{"domain": pulumi.String("vpc"), "tags": b.tags(suffix)}, &address, b.parent())
		allocation = address.ID()
	}
	if err != nil {
		return err
	}
	after := []pulumi.Resource{&address}
	for _, zone := range serves {
		after = append(after, b.publicRouting[zone]...)
	}
	// An address serves one gateway at a time, so a gateway that moves must give it up first.
	gateway, err := output.NewAWS(b.ctx, "aws:ec2/natGateway:NatGateway", b.name+suffix, pulumi.Map{
		"allocationId": allocation,
		"subnetId":     subnet,
		"tags":         b.tags(suffix),
	}, b.parent(), pulumi.DependsOn(after), pulumi.DeleteBeforeReplace(true))
	if err != nil {
		return err
	}
	for _, zone := range serves {
		b.network.NATGateways[zone] = gateway.ID().ToStringOutput()
	}
	b.egressIPs = append(b.egressIPs, address.PublicIP)
	return nil
}

// isFree refuses an address that anything but its gateway holds. AWS would do so only after the old gateway had gone.
func (b *builder) isFree(key, id, suffix string, zones []string) error {
	field := check.Key(addressesField, key)
	const what, actions = "the NAT gateways' addresses", "ec2:DescribeAddresses, ec2:DescribeAddressesAttribute and ec2:DescribeNatGateways"
	address, err := vpc.Read[struct {
		Interface string `pulumi:"networkInterfaceId"`
	}](b.reader(), "aws:ec2/getElasticIp:getElasticIp", map[string]any{"id": id})
	if vpc.Missing(err) {
		return b.faults.Errorf(field, "is %s, which does not exist; check the ID, the region and the account", id)
	}
	if b.reader().Skip(what, actions, err); address.Interface == "" {
		return nil
	}
	for _, zone := range zones {
		subnet := check.Peek(b.ctx.Context(), b.network.PublicSubnets[zone])
		if subnet == "" {
			continue
		}
		holder, err := vpc.Read[struct {
			Address string            `pulumi:"allocationId"`
			Tags    map[string]string `pulumi:"tags"`
		}](b.reader(), "aws:ec2/getNatGateway:getNatGateway", map[string]any{
			"filters": []any{vpc.Filter("subnet-id", subnet), vpc.Filter("state", "pending", "available")},
		})
		if err != nil && !vpc.Missing(err) {
			b.reader().Skip(what, actions, err)
			return nil
		}
		if holder.Address != id {
			continue
		}
		name, named := holder.Tags["Name"], func(suffix string) string {
			return check.Peek(b.ctx.Context(), rename.Text(b.faults, b.network, suffix))
		}
		if name != named(suffix) && strings.HasPrefix(name, named("-nat")) {
			return b.faults.Errorf(field, "is %s, which the gateway %s holds, and a change of NAT makes the new gateways before the old go; "+
				"give another address for this update, and this one again in the next. "+
				"If the network allocated it, first deploy it here with NAT unchanged, or it is released", id, name)
		}
		if zone != key {
			return b.faults.Errorf(field, "is %s, whose gateway is in %s and would be replaced; put it under that key", id, zone)
		}
		return nil
	}
	return b.faults.Errorf(field, "is %s, which %s holds; give a free address, or free this one first", id, address.Interface)
}
