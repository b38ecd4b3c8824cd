package albcontroller

import (
	"maps"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/rename"
)

const backendGroupValue = "backendSecurityGroup"

// addBackendGroup creates the security group that all load balancers share and the nodes let in,
// if one is needed. Left to itself the controller makes one, but forgets it when the
// last two load balancers go at the same moment, and then the VPC cannot be deleted. An adopted controller
// keeps the group that it has, since its load balancers could not reach the pods while they moved to another.
func (s settings) addBackendGroup(f *check.Faults, component pulumi.Resource) error {
	if s.bindingOnly || s.Adopt || s.Overrides.Sets(backendGroupValue) {
		return nil
	}
	ctx, name := f.Context(), f.Name()+"-backend"
	tags := pulumi.StringMap{"Name": rename.Text(f, component, "-backend")}
	maps.Copy(tags, s.awsTags)
	group, err := output.NewAWS(ctx, "aws:ec2/securityGroup:SecurityGroup", name, pulumi.Map{
		"namePrefix":  pulumi.String(naming.Prefix("k8s-" + name)),
		"description": pulumi.String("Load balancers on their way to the pods"),
		"vpcId":       s.vpcID,
		"egress": pulumi.Array{pulumi.Map{
			"protocol": pulumi.String("-1"), "fromPort": pulumi.Int(0), "toPort": pulumi.Int(0),
			"cidrBlocks": pulumi.ToStringArray([]string{"0.0.0.0/0"}), "ipv6CidrBlocks": pulumi.ToStringArray([]string{"::/0"}),
		}},
		"tags": tags,
	}, pulumi.Parent(component), naming.KeepPrefix())
	s.Set(backendGroupValue, group.ID().ToStringOutput())
	s.Needs = append(s.Needs, group)
	return err
}
