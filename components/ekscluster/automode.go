package ekscluster

import (
	"path"
	"slices"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/eks"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/node"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/role"
)

// AutoMode has EKS start nodes as pods need them, and run their networking, DNS, load balancing and
// block storage. The zero value is enough.
type AutoMode struct {
	// NodePools are the built-in pools to use. Omitted, both are. Beside those of karpenter.NewPools, SystemPool is enough.
	NodePools []BuiltInPool
	// NodePolicies are more managed policies for the nodes' role, by ARN or AWS's name. Omitted, it has only what a node needs.
	NodePolicies pulumi.StringMap
	// NodeRoleARN is an existing role for the nodes, as for a cluster that has Auto Mode already.
	// Omitted, one is made. Another role replaces the cluster.
	NodeRoleARN pulumi.StringInput
}

// BuiltInPool is a node pool that Auto Mode provides.
type BuiltInPool string

const (
	// GeneralPurposePool runs any pod, on on-demand x86 instances.
	GeneralPurposePool BuiltInPool = "general-purpose"
	// SystemPool runs only pods that tolerate the taint CriticalAddonsOnly.
	SystemPool BuiltInPool = "system"
)

// autoMode is AutoMode after defaults and checks.
type autoMode struct {
	pools    []string
	policies role.Managed
	roleARN  pulumi.StringInput
}

func resolveAutoMode(f *check.Faults, given *AutoMode) *autoMode {
	if given == nil {
		return nil
	}
	auto := &autoMode{
		policies: role.AWSManaged("AmazonEKSWorkerNodeMinimalPolicy", "AmazonEC2ContainerRegistryPullOnly").
			Add(f, "AutoMode.NodePolicies", given.NodePolicies),
		roleARN: f.OptionalString("AutoMode.NodeRoleARN", given.NodeRoleARN, check.ARNOf("iam", "role/")),
	}
	if auto.roleARN != nil && len(given.NodePolicies) > 0 {
		f.Add("AutoMode.NodePolicies", "is for a role that the cluster makes, but NodeRoleARN is set; attach the policies to that role yourself")
	}
	pools := given.NodePools
	if len(pools) == 0 {
		pools = []BuiltInPool{GeneralPurposePool, SystemPool}
	}
	for i, pool := range pools {
		auto.pools = append(auto.pools, string(check.OneOf(f, check.Index("AutoMode.NodePools", i), pool, "", GeneralPurposePool, SystemPool)))
	}
	auto.pools = slices.Compact(slices.Sorted(slices.Values(auto.pools)))
	return auto
}

// grantAutoMode widens the control plane's role, as which EKS then makes instances, volumes and load balancers.
func (b *builder) grantAutoMode(spec *role.Spec) {
	spec.Trust = pulumi.String(policy.Allow(policy.Statement{
		Principal: map[string]string{"Service": eksService},
		Action:    []string{"sts:AssumeRole", "sts:TagSession"},
	}))
	spec.Inline["auto-mode-tags"] = b.info.Partition.ApplyT(customTagsPolicy).(pulumi.StringOutput)
	node.DeclareAutoModeTags(b.faults, b.info)
}

// customTagsPolicy allows what the managed policies allow, but with tags of the user's, which they refuse.
// Whatever is made must still carry this cluster's name.
func customTagsPolicy(partition string) string {
	tagged := func(actions, resources []string, alsoTags ...string) policy.Statement {
		conditions := policy.Conditions{"StringEquals": {"aws:RequestTag/eks:eks-cluster-name": {"${aws:PrincipalTag/eks:eks-cluster-name}"}}}
		if len(alsoTags) > 0 {
			conditions["StringLike"] = map[string][]string{}
		}
		for _, tag := range alsoTags {
			conditions["StringLike"]["aws:RequestTag/"+tag] = []string{"*"}
		}
		return policy.Statement{Action: actions, Resource: resources, Condition: conditions}
	}
	arn, anything := "arn:"+partition+":", []string{"*"}
	return policy.Allow(
		tagged([]string{"ec2:CreateFleet", "ec2:CreateLaunchTemplate", "ec2:RunInstances"}, anything,
			"eks:kubernetes-node-class-name", "eks:kubernetes-node-pool-name"),
		tagged([]string{"ec2:CreateNetworkInterface"}, anything, "eks:kubernetes-cni-node-name"),
		tagged([]string{"ec2:CreateSnapshot", "ec2:CreateVolume"}, []string{arn + "ec2:*:*:snapshot/*", arn + "ec2:*:*:volume/*"}),
		tagged([]string{
			"ec2:CreateSecurityGroup", "elasticloadbalancing:CreateListener", "elasticloadbalancing:CreateLoadBalancer",
			"elasticloadbalancing:CreateRule", "elasticloadbalancing:CreateTargetGroup", "shield:CreateProtection",
		}, anything),
		tagged([]string{"shield:TagResource"}, []string{arn + "shield::*:protection/*"}),
	)
}

// enableAutoMode sets the three switches that EKS wants equal, and returns what the cluster must follow.
// EKS makes the node role's access entry itself.
func (b *builder) enableAutoMode(args *eks.ClusterArgs, network *eks.ClusterKubernetesNetworkConfigArgs) ([]pulumi.Resource, error) {
	roleARN, ready := b.auto.roleARN, []pulumi.Resource(nil)
	if roleARN == nil {
		role, err := b.role("-auto-node-role", role.Spec{
			Trust:   b.info.Partition.ApplyT(policy.TrustEC2).(pulumi.StringOutput),
			Managed: b.auto.policies,
		})
		if err != nil {
			return nil, err
		}
		roleARN, ready = role.ARN, role.Ready
	}
	b.component.AutoModeNodeRoleARN = roleARN.ToStringOutput()
	b.component.AutoModeNodeRoleName = roleARN.ToStringOutput().ApplyT(path.Base).(pulumi.StringOutput)
	node.DeclareAutoModeRole(b.faults, b.info, b.component.AutoModeNodeRoleARN)
	sameRole := output.Gate(func() (pulumi.StringOutput, error) {
		return roleARN.ToStringOutput(), b.decideAgain(func(c *change) { c.wanted.NodeRoleARN = b.awaitID(roleARN) })
	})
	on := pulumi.Bool(true)
	args.ComputeConfig = eks.ClusterComputeConfigArgs{
		Enabled:     on,
		NodePools:   pulumi.ToStringArray(b.auto.pools),
		NodeRoleArn: sameRole.ApplyT(b.refuseAsPrincipal).(pulumi.StringOutput),
	}
	args.StorageConfig = eks.ClusterStorageConfigArgs{BlockStorage: eks.ClusterStorageConfigBlockStorageArgs{Enabled: on}}
	network.ElasticLoadBalancing = eks.ClusterKubernetesNetworkConfigElasticLoadBalancingArgs{Enabled: on}
	return ready, nil
}
