package components

import (
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// Network is a VPC that a cluster can be placed in, whoever made it.
type Network interface {
	// NetworkInfo describes the VPC.
	NetworkInfo() NetworkInfo
}

// NetworkInfo is what components need to know about a VPC. Fields may be added.
type NetworkInfo struct {
	// VpcID is the VPC's ID.
	VpcID pulumi.StringOutput
	// CIDR is the VPC's primary IPv4 range.
	CIDR pulumi.StringOutput
	// CIDRs are all of the VPC's IPv4 ranges, the primary one first. The list is unset if the network's source does not know.
	CIDRs pulumi.StringArrayOutput
	// IPv6CIDR is the VPC's IPv6 range. Read it only if Connectivity.DualStack is set.
	IPv6CIDR pulumi.StringOutput
	// Zones are the availability zones of the private subnets, sorted.
	Zones pulumi.StringArrayOutput
	// PrivateSubnetIDs hold the control plane's interfaces, the nodes and internal load balancers.
	PrivateSubnetIDs pulumi.StringArrayOutput
	// PublicSubnetIDs hold internet-facing load balancers. The list may be empty.
	PublicSubnetIDs pulumi.StringArrayOutput
	// SubnetSets are further private subnets, such as those of pods: for each set's key, a subnet's ID by its zone.
	SubnetSets map[string]map[string]pulumi.StringOutput
	// Connectivity says what the subnets can reach.
	Connectivity Connectivity
	// Ready lists the routes and endpoints that must exist before anything in the subnets can reach AWS.
	Ready []pulumi.Resource
}

// PodNetwork is what a cluster's VPC CNI does beyond giving pods addresses of their node's subnet.
type PodNetwork struct {
	// SubnetSet is the key of the network's subnets from which pods get their addresses. Omitted, they use their node's.
	SubnetSet string
	// SecurityGroups says that pods can have security groups of their own. Omitted, they have their node's.
	SecurityGroups bool
}

// Connectivity is what a VPC can reach. Its values are plain, so that a component can refuse at once
// what could not work there. The zero value is an IPv4 VPC with a route to the internet.
type Connectivity struct {
	// DualStack says that every subnet has an IPv6 range beside its IPv4 one.
	DualStack bool
	// Isolated says that the private subnets have no route to the internet, and reach AWS only through Endpoints.
	Isolated bool
	// NoPublicSubnets says that the VPC has no public subnets, so no load balancer in it can face the internet.
	NoPublicSubnets bool
	// Endpoints are the services that have a VPC endpoint, sorted.
	Endpoints []Endpoint
}

// Unreachable returns those of the services that the private subnets cannot call.
func (c Connectivity) Unreachable(services ...Endpoint) []Endpoint {
	if !c.Isolated {
		return nil
	}
	var missing []Endpoint
	for _, service := range services {
		if !slices.Contains(c.Endpoints, service) && !slices.Contains(missing, service) {
			missing = append(missing, service)
		}
	}
	return missing
}

// Endpoint is an AWS service that a VPC can reach without the internet. Its value is what follows the region in
// the endpoint's service name, so a service without a constant is written as in Endpoint("kinesis-streams").
type Endpoint string

// The endpoints that every cluster needs. A network with no NAT always has them.
const (
	// EndpointEC2 is how nodes learn their names and the CNI gets addresses.
	EndpointEC2 Endpoint = "ec2"
	// EndpointECRAPI signs nodes in to ECR.
	EndpointECRAPI Endpoint = "ecr.api"
	// EndpointECRDocker serves images' manifests.
	EndpointECRDocker Endpoint = "ecr.dkr"
	// EndpointS3 serves images' layers.
	EndpointS3 Endpoint = "s3"
	// EndpointSTS gives credentials to pods that use IRSA.
	EndpointSTS Endpoint = "sts"
	// EndpointEKSAuth gives credentials to pods that use Pod Identity.
	EndpointEKSAuth Endpoint = "eks-auth"
	// EndpointEKS is EKS's own API, in which nodes and controllers look the cluster up.
	EndpointEKS Endpoint = "eks"
)

// The endpoints that some components and workloads need.
const (
	// EndpointELB is for the load balancer controller.
	EndpointELB Endpoint = "elasticloadbalancing"
	// EndpointACM lets the load balancer controller find certificates by host name.
	EndpointACM Endpoint = "acm"
	// EndpointWAF lets the load balancer controller attach web ACLs.
	EndpointWAF Endpoint = "wafv2"
	// EndpointRoute53 is for ExternalDNS. Only the partition "aws" has it.
	EndpointRoute53 Endpoint = "route53"
	// EndpointIAM is IAM's API. Only the partition "aws" offers it in every region.
	EndpointIAM Endpoint = "iam"
	// EndpointSQS is for Karpenter's interruption queue.
	EndpointSQS Endpoint = "sqs"
	// EndpointSSM is for Karpenter's image aliases, and for Session Manager.
	EndpointSSM Endpoint = "ssm"
	// EndpointSSMMessages carries Session Manager's sessions.
	EndpointSSMMessages Endpoint = "ssmmessages"
	// EndpointAutoScaling is for Cluster Autoscaler.
	EndpointAutoScaling Endpoint = "autoscaling"
	// EndpointLogs is for pods that write to CloudWatch Logs.
	EndpointLogs Endpoint = "logs"
	// EndpointMonitoring is for pods that write CloudWatch metrics.
	EndpointMonitoring Endpoint = "monitoring"
	// EndpointEFS is for the EFS driver.
	EndpointEFS Endpoint = "elasticfilesystem"
	// EndpointKMS is for pods that call KMS themselves.
	EndpointKMS Endpoint = "kms"
	// EndpointSecretsManager is for pods that read secrets.
	EndpointSecretsManager Endpoint = "secretsmanager"
	// EndpointDynamoDB is for pods that use tables.
	EndpointDynamoDB Endpoint = "dynamodb"
)
