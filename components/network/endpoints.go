package network

import (
	"errors"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/vpc"
)

const (
	gatewayKind   = "Gateway"
	interfaceKind = "Interface"
)

// endpointSite is where endpoints go.
type endpointSite struct {
	// field lists the services.
	field, region string
	// subnets has one private subnet for each of zones, in their order.
	zones, subnets, tables pulumi.StringArrayOutput
}

func (b *builder) endpoints(services []components.Endpoint, site endpointSite) error {
	if interfaces := slices.DeleteFunc(slices.Clone(services), isGateway); len(interfaces) > 0 {
		b.faults.OverQuota(b.network, site.field, len(interfaces), "interface endpoints", 50, "Interface VPC endpoints per VPC")
		if err := b.endpointSecurityGroup(); err != nil {
			return err
		}
	}
	for _, service := range services {
		suffix := "-endpoint-" + string(service)
		args, tags := b.endpointArgs(service, site), b.tags(suffix)
		if b.args.Existing != nil {
			tags[addedTag] = b.planID()
		}
		args["vpcId"], args["tags"] = b.vpcID, tags
		// A VPC takes one private DNS name, and a table one route, for each service.
		endpoint, err := output.NewAWS(b.ctx, "aws:ec2/vpcEndpoint:VpcEndpoint", b.name+suffix, args, b.parent(), pulumi.DeleteBeforeReplace(true))
		if err != nil {
			return err
		}
		b.network.ready = append(b.network.ready, endpoint)
	}
	return nil
}

// endpointSecurityGroup admits IPv4 alone: that is all that some services' endpoints offer, and IPv6
// pods reach them from their node's address.
func (b *builder) endpointSecurityGroup() error {
	name := b.name + "-endpoints"
	group, err := output.NewAWS(b.ctx, "aws:ec2/securityGroup:SecurityGroup", name, pulumi.Map{
		"namePrefix":  pulumi.String(naming.Prefix("vpce-" + b.name)),
		"description": pulumi.String("VPC endpoints"),
		"vpcId":       b.vpcID,
		"tags":        b.tags("-endpoints"),
	}, b.parent(), naming.KeepPrefix())
	if err != nil {
		return err
	}
	b.network.EndpointSecurityGroupID = group.ID().ToStringOutput()
	if b.args.Existing != nil {
		owners := b.network.CIDRs.ApplyT(func(cidrs []string) []string {
			return slices.DeleteFunc(slices.Clone(cidrs), func(cidr string) bool { return slices.Contains(b.args.secondaryCIDRs(), cidr) })
		}).(pulumi.StringArrayOutput)
		// Other ranges would replace the rule, and AWS takes the new one only after the old has gone.
		err = b.admitToEndpoints(name, owners, output.OnlyIfNew("cidrBlocks"))
	} else {
		err = b.admitToEndpoints(name, pulumi.StringArray{pulumi.String(b.args.CIDR)})
	}
	for _, cidr := range b.args.secondaryCIDRs() {
		err = errors.Join(err, b.admitToEndpoints(name+"-"+cidr, pulumi.StringArray{pulumi.String(cidr)}))
	}
	return err
}

func (b *builder) admitToEndpoints(name string, cidrs pulumi.StringArrayInput, opts ...pulumi.ResourceOption) error {
	rule, err := output.NewAWS(b.ctx, "aws:ec2/securityGroupRule:SecurityGroupRule", name, pulumi.Map{
		"securityGroupId": b.network.EndpointSecurityGroupID,
		"type":            pulumi.String("ingress"),
		"description":     pulumi.String("HTTPS from the VPC"),
		"protocol":        pulumi.String("tcp"),
		"fromPort":        pulumi.Int(443),
		"toPort":          pulumi.Int(443),
		"cidrBlocks":      cidrs,
	}, append(opts, b.parent())...)
	if err == nil {
		b.network.ready = append(b.network.ready, rule)
	}
	return err
}

func (b *builder) endpointArgs(service components.Endpoint, site endpointSite) pulumi.Map {
	if isGateway(service) {
		name, _ := b.findService(service, gatewayKind, site)
		return pulumi.Map{"vpcEndpointType": pulumi.String(gatewayKind), "serviceName": name, "routeTableIds": site.tables}
	}
	args := pulumi.Map{
		"vpcEndpointType":   pulumi.String(interfaceKind),
		"privateDnsEnabled": pulumi.Bool(true),
		"securityGroupIds":  pulumi.StringArray{b.network.EndpointSecurityGroupID},
	}
	if isGlobal(service) && site.region != globalRegion {
		args["serviceName"], args["serviceRegion"] = pulumi.String(serviceNames(service, site.region)[0]), pulumi.String(globalRegion)
		args["subnetIds"] = site.subnets
		return args
	}
	name, served := b.findService(service, interfaceKind, site)
	// Taking every subnet as an input makes the endpoint depend on them even while the zones are unknown.
	args["serviceName"], args["subnetIds"] = name, pulumi.All(served, site.subnets, site.zones).ApplyT(func(values []any) []string {
		var subnets []string
		for _, zone := range values[0].([]string) {
			subnets = append(subnets, values[1].([]string)[slices.Index(values[2].([]string), zone)])
		}
		return subnets
	}).(pulumi.StringArrayOutput)
	return args
}

// findService asks AWS for a service's name and for those of the zones that it serves. Asking also stops
// the preview at a service that the region lacks.
func (b *builder) findService(service components.Endpoint, kind string, site endpointSite) (name pulumi.StringOutput, served pulumi.StringArrayOutput) {
	region := site.region
	query := map[string]any{"serviceType": kind}
	if names := serviceNames(service, region); len(names) == 1 {
		query["serviceName"] = names[0]
	} else {
		query["filters"] = []any{vpc.Filter("service-name", names...)}
	}
	// The name comes first in the list, and the zones follow it.
	answer := site.zones.ApplyT(func(zones []string) ([]string, error) {
		if len(zones) == 0 {
			// The provider's configuration is not known yet.
			return []string{""}, nil
		}
		found, err := output.LookUp[struct {
			ServiceName       string   `pulumi:"serviceName"`
			AvailabilityZones []string `pulumi:"availabilityZones"`
		}](b.ctx, "aws:ec2/getVpcEndpointService:getVpcEndpointService", query, b.parent())
		if err != nil {
			return nil, b.faults.Errorf(site.field, "needs the service %q, which was not found in %s; "+
				"`aws ec2 describe-vpc-endpoint-services` lists those that exist: %w", service, region, err)
		}
		usable := slices.DeleteFunc(slices.Clone(zones), func(zone string) bool {
			return len(found.AvailabilityZones) > 0 && !slices.Contains(found.AvailabilityZones, zone)
		})
		if len(usable) == 0 {
			field := "Zones"
			if b.args.Existing != nil {
				field = "Existing.PrivateSubnetIDs"
			}
			return nil, b.faults.Errorf(field, "has none of %q, where the endpoint of %q is offered; add one of them", found.AvailabilityZones, service)
		}
		return append([]string{found.ServiceName}, usable...), nil
	}).(pulumi.StringArrayOutput)
	return output.UnknownIfEmpty(b.ctx, answer.Index(pulumi.Int(0))),
		answer.ApplyT(func(words []string) []string { return words[1:] }).(pulumi.StringArrayOutput)
}
