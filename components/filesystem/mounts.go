package filesystem

import (
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/output"
)

const nfsPort = 2049

func (b *builder) mountTargets(id pulumi.StringOutput, place placement) error {
	// A target that came before the policy would admit plaintext for a while.
	policed := pulumi.DependsOn(slices.Clone(b.parts))
	if err := b.securityGroup(place.checked()); err != nil {
		return err
	}
	for _, zone := range b.Zones {
		var target struct {
			pulumi.CustomResourceState
			SubnetID pulumi.StringOutput `pulumi:"subnetId"`
		}
		// A zone takes one target, so to move it is to cut off the zone's pods in between.
		err := b.aws("aws:efs/mountTarget:MountTarget", "-mount-"+zone,
			pulumi.Map{"fileSystemId": id, "subnetId": place.subnetIn(zone), "securityGroups": pulumi.StringArray{b.component.SecurityGroupID}},
			&target, policed, output.OnlyIfNew("subnetId"))
		if err != nil {
			return err
		}
		target.SubnetID.ApplyT(func(deployed string) string {
			if subnets, _ := place.byZone(); subnets != nil && !slices.Contains(subnets[zone], deployed) {
				b.faults.Warn(b.component, "the mount target of %s stays in %s, which is no longer among the subnets, and cannot be deleted while it does; "+
					"to move it, drain that zone, and leave it out of Zones and SubnetIDs for one update", zone, deployed)
			}
			return deployed
		})
	}
	return nil
}

// securityGroup has no inline rules, so that users can add their own.
func (b *builder) securityGroup(placed pulumi.ResourceOption) error {
	var group pulumi.CustomResourceState
	tags := b.tags()
	err := b.aws("aws:ec2/securityGroup:SecurityGroup", "-mounts", pulumi.Map{
		"namePrefix": pulumi.String(naming.Prefix("efs-" + b.faults.Name())), "description": pulumi.String("EFS mount targets"), "vpcId": b.cluster.VpcID, "tags": tags,
	}, &group, naming.KeepPrefix(), placed, b.faults.TagsFit(b.component, tags))
	if err != nil {
		return err
	}
	b.component.SecurityGroupID = group.ID().ToStringOutput()
	admit := func(suffix string, client pulumi.StringInput, opts ...pulumi.ResourceOption) error {
		return b.aws("aws:ec2/securityGroupRule:SecurityGroupRule", suffix, pulumi.Map{
			"type": pulumi.String("ingress"), "protocol": pulumi.String("tcp"), "fromPort": pulumi.Int(nfsPort), "toPort": pulumi.Int(nfsPort),
			"securityGroupId": b.component.SecurityGroupID, "sourceSecurityGroupId": client,
		}, &pulumi.CustomResourceState{}, opts...)
	}
	if err := admit("-nodes", b.cluster.NodeSecurityGroupID); err != nil {
		return err
	}
	earlier := []pulumi.StringInput{b.cluster.NodeSecurityGroupID}
	for _, key := range slices.Sorted(maps.Keys(b.ClientSecurityGroups)) {
		client := b.ClientSecurityGroups[key]
		if err := admit("-client-"+key, client, b.notAmong(check.Key("ClientSecurityGroups", key), client, earlier)); err != nil {
			return err
		}
		earlier = append(earlier, client)
	}
	return nil
}

// notAmong stops a rule that EC2 would refuse as a duplicate.
func (b *builder) notAmong(field string, group pulumi.StringInput, others []pulumi.StringInput) pulumi.ResourceOption {
	return output.Hold(func() error {
		id := check.Peek(b.ctx.Context(), group)
		if id != "" && slices.ContainsFunc(others, func(other pulumi.StringInput) bool { return check.Peek(b.ctx.Context(), other) == id }) {
			return b.faults.Errorf(field, "is %q, which is the nodes' group or another entry's, and so admitted already; remove it", id)
		}
		return nil
	})
}
