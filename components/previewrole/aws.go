package previewrole

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/policies"
)

// lookUpActions are what the library's components call while a program runs. A preview without
// --refresh compares the program with the state, and reads nothing else from AWS.
var lookUpActions = []string{
	"ec2:DescribeAddresses",
	"ec2:DescribeAddressesAttribute",
	"ec2:DescribeAvailabilityZones",
	"ec2:DescribeImages",
	"ec2:DescribeInstanceTypeOfferings",
	"ec2:DescribeInstanceTypes",
	"ec2:DescribeInstances",
	"ec2:DescribeNatGateways",
	"ec2:DescribePrefixLists",
	"ec2:DescribeRouteTables",
	"ec2:DescribeSecurityGroups",
	"ec2:DescribeSnapshots",
	"ec2:DescribeSubnets",
	"ec2:DescribeVpcAttribute",
	"ec2:DescribeVpcEndpointServices",
	"ec2:DescribeVpcEndpoints",
	"ec2:DescribeVpcs",
	"eks:DescribeAccessEntry",
	"eks:DescribeAddon",
	"eks:DescribeAddonVersions",
	"eks:DescribeCluster",
	"eks:DescribeClusterVersions",
	"eks:DescribeNodegroup",
	"eks:DescribePodIdentityAssociation",
	"eks:ListClusters",
	"eks:ListNodegroups",
	"eks:ListPodIdentityAssociations",
	"iam:GetOpenIDConnectProvider",
	"iam:GetRole",
	"logs:DescribeLogGroups",
	"logs:ListTagsForResource",
	"route53:GetHostedZone",
	"route53:ListHostedZones",
	"route53:ListResourceRecordSets",
	"route53:ListTagsForResource",
	"sqs:GetQueueUrl",
	"sqs:ListQueueTags",
}

// refreshActions are what the AWS provider calls besides, to read back the kinds of resource that the library creates.
// An Ingress can be read only with them, so they also have the look-ups that precede its adoption.
var refreshActions = []string{
	"acm:DescribeCertificate",
	"acm:ListTagsForCertificate",
	"ec2:DescribeEgressOnlyInternetGateways",
	"ec2:DescribeFlowLogs",
	"ec2:DescribeInstanceAttribute",
	"ec2:DescribeInstanceCreditSpecifications",
	"ec2:DescribeInternetGateways",
	"ec2:DescribeLaunchTemplateVersions",
	"ec2:DescribeLaunchTemplates",
	"ec2:DescribeNetworkAcls",
	"ec2:DescribeNetworkInterfaceAttribute",
	"ec2:DescribeNetworkInterfaces",
	"ec2:DescribeSecurityGroupRules",
	"ec2:DescribeTags",
	"ec2:DescribeVolumes",
	"eks:DescribeFargateProfile",
	"eks:ListAssociatedAccessPolicies",
	"elasticfilesystem:DescribeBackupPolicy",
	"elasticfilesystem:DescribeFileSystemPolicy",
	"elasticfilesystem:DescribeFileSystems",
	"elasticfilesystem:DescribeLifecycleConfiguration",
	"elasticfilesystem:DescribeMountTargetSecurityGroups",
	"elasticfilesystem:DescribeMountTargets",
	"elasticfilesystem:ListTagsForResource",
	"elasticloadbalancing:DescribeListenerCertificates",
	"elasticloadbalancing:DescribeListeners",
	"elasticloadbalancing:DescribeLoadBalancers",
	"elasticloadbalancing:DescribeTags",
	"elasticloadbalancing:DescribeTrustStores",
	"events:DescribeRule",
	"events:ListTagsForResource",
	"events:ListTargetsByRule",
	"iam:GetInstanceProfile",
	"iam:GetPolicy",
	"iam:GetPolicyVersion",
	"iam:GetRolePolicy",
	"iam:ListAttachedRolePolicies",
	"iam:ListRolePolicies",
	"kms:DescribeKey",
	"kms:GetKeyPolicy",
	"kms:GetKeyRotationStatus",
	"kms:ListResourceTags",
	"sqs:GetQueueAttributes",
}

// bucketReads read back the buckets that the library makes, and a trust store's CA bundle. They read no access log.
var bucketReads = []policies.Statement{
	policies.Allow(
		"s3:GetAccelerateConfiguration", "s3:GetBucketAcl", "s3:GetBucketCORS", "s3:GetBucketLogging", "s3:GetBucketObjectLockConfiguration",
		"s3:GetBucketPolicy", "s3:GetBucketRequestPayment", "s3:GetBucketTagging", "s3:GetBucketVersioning", "s3:GetBucketWebsite",
		"s3:GetEncryptionConfiguration", "s3:GetLifecycleConfiguration", "s3:GetReplicationConfiguration", "s3:ListBucket",
	).OnMatching(pulumi.String("arn:*:s3:::ekskit-logs-*"), pulumi.String("arn:*:s3:::ekskit-trust-*")),
	policies.Allow("s3:GetObject", "s3:GetObjectTagging").OnMatching(pulumi.String("arn:*:s3:::ekskit-trust-*/ca-*.pem")),
}
