package ekskittest

import "slices"

// unknowable are the look-ups of what a region offers or an account holds. The mocks know neither, so the checks that need them pass.
func unknowable(token string) bool {
	return slices.Contains([]string{
		"aws:ec2/getInstanceType:getInstanceType", "aws:ec2/getInstanceTypeOfferings:getInstanceTypeOfferings", "aws:ec2/getSubnet:getSubnet",
		"aws:ec2/getSubnets:getSubnets", "aws:ec2/getRouteTables:getRouteTables", "aws:ec2/getElasticIp:getElasticIp",
		"aws:ebs/getSnapshot:getSnapshot", "aws:iam/getRole:getRole", "aws:sqs/getQueue:getQueue",
	}, token)
}
