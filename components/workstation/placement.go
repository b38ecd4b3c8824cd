package workstation

import (
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/vpc"
)

// image is remembered, because every new release of Amazon Linux would otherwise replace the instance.
func (b *builder) image() (pulumi.StringOutput, error) {
	if b.Image != nil {
		return b.Image.ToStringOutput(), nil
	}
	architecture := "x86_64"
	if b.architecture == arm64 {
		architecture = arm64
	}
	// This leaves out the minimal images, which lack the SSM agent and the AWS CLI.
	newest := pulumi.Sprintf("al2023-ami-2023.*-%s", architecture).ApplyT(func(pattern string) (string, error) {
		found, err := output.LookUp[struct {
			ID string `pulumi:"id"`
		}](b.ctx, "aws:ec2/getAmi:getAmi", map[string]any{
			"owners": []string{"amazon"}, "mostRecent": true, "filters": []any{vpc.Filter("name", pattern)},
		}, b.parent())
		return found.ID, err
	}).(pulumi.StringOutput)
	return output.First(b.ctx, b.name+"-image", output.UnknownIfEmpty(b.ctx, newest), b.parent(), pulumi.ReplacementTrigger(pulumi.String(architecture)))
}

// subnet is remembered too, because a zone added to the network may come first in its list.
func (b *builder) subnet() (pulumi.StringOutput, error) {
	if b.SubnetID != nil {
		return b.SubnetID.ToStringOutput(), nil
	}
	first := pulumi.All(b.network.PrivateSubnetIDs, b.network.VpcID, b.cluster.VpcID).ApplyT(func(values []any) (string, error) {
		subnets := values[0].([]string)
		switch {
		case values[1] != values[2]:
			return "", b.faults.Errorf("Network", "is %s but the cluster is in %s; pass the cluster's network", values[1], values[2])
		case len(subnets) == 0:
			return "", b.faults.Errorf("Network", "has no private subnet; give a SubnetID instead")
		}
		return subnets[0], nil
	}).(pulumi.StringOutput)
	chosen, err := output.First(b.ctx, b.name+"-subnet", first, b.parent(), pulumi.ReplacementTrigger(b.network.VpcID))
	if err != nil {
		return chosen, err
	}
	return chosen.ApplyT(func(id string) (string, error) {
		// As an argument of this Apply, a list with a new subnet would be unknown, and preview a replacement.
		if subnets, known := output.Peek[[]string](b.ctx.Context(), b.network.PrivateSubnetIDs); known && !slices.Contains(subnets, id) {
			return "", b.faults.Errorf("Network", "no longer has %s, where the instance is; give a SubnetID instead, which replaces the instance", id)
		}
		return id, nil
	}).(pulumi.StringOutput), nil
}

// subnetFits stops an instance whose subnet is not in the cluster's VPC, where its security group is.
func (b *builder) subnetFits() pulumi.ResourceOption {
	if b.SubnetID == nil {
		return pulumi.Composite()
	}
	return output.Hold(func() error {
		id, known := output.Peek[string](b.ctx.Context(), b.SubnetID)
		if !known {
			return nil
		}
		aws := vpc.Reader{Faults: b.faults, Component: b.component}
		subnet, err := aws.Subnet(id)
		if vpc.Missing(err) {
			return b.faults.Errorf("SubnetID", "is %s, which does not exist; check the ID, the region and the account", id)
		}
		aws.Skip("the subnets", "ec2:DescribeSubnets", err)
		if vpcID, _ := output.Peek[string](b.ctx.Context(), b.cluster.VpcID); subnet.Elsewhere(vpcID) {
			return b.faults.Errorf("SubnetID", "is %s, which is in %s, but the cluster is in %s; give a subnet of that VPC", id, subnet.VpcID, vpcID)
		}
		return nil
	})
}
