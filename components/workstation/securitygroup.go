package workstation

import (
	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/eks"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/output"
)

// securityGroup returns the instance's group, which lets nothing in, and the rule that lets it reach the API server.
func (b *builder) securityGroup() (*output.AWSResource, pulumi.Resource, error) {
	anywhere := pulumi.Map{
		"protocol": pulumi.String("-1"), "fromPort": pulumi.Int(0), "toPort": pulumi.Int(0), "cidrBlocks": pulumi.ToStringArray([]string{"0.0.0.0/0"}),
	}
	if b.network.Connectivity.DualStack {
		// The instance prefers IPv6 wherever a name has such an address, as an IPv6 cluster's endpoint does.
		anywhere["ipv6CidrBlocks"] = pulumi.ToStringArray([]string{"::/0"})
	}
	group, err := output.NewAWS(b.ctx, "aws:ec2/securityGroup:SecurityGroup", b.name+"-group", pulumi.Map{
		"namePrefix":  pulumi.String(naming.Prefix(b.name)),
		"description": pulumi.String("Workstation, reached only through Session Manager"),
		"vpcId":       b.cluster.VpcID,
		"egress":      pulumi.Array{anywhere},
		"tags":        b.namedTags(),
	}, b.parent(), naming.KeepPrefix())
	if err != nil {
		return nil, nil, err
	}
	rule, err := output.NewAWS(b.ctx, "aws:ec2/securityGroupRule:SecurityGroupRule", b.name+"-api", pulumi.Map{
		"securityGroupId":       b.endpointGroupID(),
		"description":           pulumi.String("Workstation to the private endpoint"),
		"type":                  pulumi.String("ingress"),
		"protocol":              pulumi.String("tcp"),
		"fromPort":              pulumi.Int(443),
		"toPort":                pulumi.Int(443),
		"sourceSecurityGroupId": group.ID(),
	}, b.parent())
	return group, rule, err
}

// endpointGroupID is the group that EKS puts on the private endpoint. On a cluster that another tool
// made, the nodes may have a different one.
func (b *builder) endpointGroupID() pulumi.StringOutput {
	// A cluster's name may be known before it exists; its ARN is not.
	return output.UnknownIfEmpty(b.ctx, pulumi.StringArray{b.cluster.Name, b.cluster.ARN}.ToStringArrayOutput().ApplyT(func(known []string) (string, error) {
		found, err := eks.LookupCluster(b.ctx, &eks.LookupClusterArgs{Name: known[0]}, b.parent())
		switch {
		case err != nil:
			return "", b.faults.Errorf("Cluster", "is %s, which cannot be read; pass the cluster's AWS provider, and allow it eks:DescribeCluster: %w", known[1], err)
		case found.Arn == "":
			return "", nil
		case found.Arn != known[1]:
			return "", b.faults.Errorf("Cluster", "is %s, but the AWS provider finds %s; pass the cluster's provider with pulumi.Provider", known[1], found.Arn)
		}
		// Warnings, because this very update may be about to change either.
		if len(found.AccessConfigs) > 0 && found.AccessConfigs[0].AuthenticationMode == "CONFIG_MAP" {
			b.faults.Warn(b.component, "the cluster takes no access entries, so the workstation's will fail; set its authentication mode to API_AND_CONFIG_MAP")
		}
		if !found.VpcConfig.EndpointPrivateAccess {
			b.faults.Warn(b.component, "the cluster has no private endpoint, so the workstation goes over the internet; turn that on, or let the NAT gateway's address use the public one")
		}
		return found.VpcConfig.ClusterSecurityGroupId, nil
	}).(pulumi.StringOutput))
}
