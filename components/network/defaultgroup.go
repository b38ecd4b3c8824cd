package network

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/output"
)

// emptiedTag marks a VPC whose default security group was emptied before anything could use it. Only a new VPC gets it.
const emptiedTag = "ekskit:default-group"

// emptyDefaultGroup returns the VPC's ID once the group is empty, so that rules which the program adds to it come after.
// With no rules stated, the provider revokes them all at creation and leaves later ones alone.
//
// Creating the resource is what revokes them, so an unmarked VPC must not have it, and only the VPC's step tells.
func (b *builder) emptyDefaultGroup(vpc *vpcResource) pulumi.StringOutput {
	return vpc.URN().ApplyT(func(pulumi.URN) (pulumi.StringOutput, error) {
		tags, err := output.Await[map[string]string](b.ctx.Context(), vpc.Tags)
		if unknown := !tags.Known && b.ctx.DryRun(); err != nil || tags.Value[emptiedTag] == "" && !unknown {
			return b.vpcID, err
		}
		const suffix = "-default-group"
		group, err := output.NewAWS(b.ctx, "aws:ec2/defaultSecurityGroup:DefaultSecurityGroup", b.name+suffix,
			pulumi.Map{"vpcId": b.vpcID, "tags": b.tags(suffix)}, b.parent())
		if err != nil {
			return b.vpcID, err
		}
		_, err = output.Await[pulumi.URN](b.ctx.Context(), group.URN())
		// The dependency keeps the group through a refused destroy. Made anew, it would revoke later rules.
		return output.After(b.ctx, b.vpcID, []pulumi.Resource{group}), err
	}).(pulumi.StringOutput)
}
