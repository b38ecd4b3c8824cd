package node

import (
	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/vpc"
)

// PodSubnetsTag names the set of subnets from which pods get their addresses.
const PodSubnetsTag = "ekskit:pod-subnets"

// PodNetworkTags go on every instance that runs the VPC CNI. A node takes up other subnets for its pods only
// when it is new, and a change of its tags is what makes EKS and Karpenter replace it.
func PodNetworkTags(pods components.PodNetwork) map[string]string {
	if pods.SubnetSet == "" {
		return nil
	}
	return map[string]string{PodSubnetsTag: pods.SubnetSet}
}

// ReservedInterfaces counts those of a node that hold no addresses for ordinary pods: the first one when
// pods have subnets of their own, and the trunk when they can have security groups.
func ReservedInterfaces(pods components.PodNetwork) (reserved int) {
	if pods.SubnetSet != "" {
		reserved++
	}
	if pods.SecurityGroups {
		reserved++
	}
	return reserved
}

// PodsWithAddresses is how many pods a node of the type has addresses for, or 0 if that is not known.
func (s Site) PodsWithAddresses(instanceType string) int {
	found, err := vpc.Read[struct {
		Interfaces int `pulumi:"maximumNetworkInterfaces"`
		Addresses  int `pulumi:"maximumIpv4AddressesPerInterface"`
	}](s.reader(), "aws:ec2/getInstanceType:getInstanceType", map[string]any{"instanceType": instanceType})
	s.reader().Skip("the addresses that the nodes have for MaxPods", "ec2:DescribeInstanceTypes", err)
	if found.Addresses == 0 {
		return 0
	}
	// Each interface keeps an address, and the CNI and kube-proxy need none.
	slots := max(found.Interfaces-ReservedInterfaces(s.Cluster.PodNetwork), 0) * (found.Addresses - 1)
	if FactsOf(s.Faults, s.Cluster).Prefixes {
		slots *= 16
	}
	return slots + 2
}

// TakesTrunk reports whether pods on the type can have security groups. The VPC resource controller lists the types that can.
func (t Type) TakesTrunk() bool {
	return !t.IsXen() && t.Series != "t" && t.Family != "u-6tb1" && t.String() != "i4i.large"
}
