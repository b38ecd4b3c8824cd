package karpenter_test

import (
	"errors"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/karpenter"
)

const managed = "eks.amazonaws.com/"

// onAutoMode makes the pools "k".
func onAutoMode(args karpenter.PoolsArgs) pulumi.RunFunc {
	return onCluster(func(ctx *pulumi.Context, cluster components.Cluster) error {
		args.Cluster = cluster
		_, err := karpenter.NewPools(ctx, "k", &args)
		return err
	}, func(c *components.ClusterInfo) { c.Compute = components.Compute{AutoMode: true, NoNodeGroups: true} })
}

func withNodeRole(arn string) ekskittest.Options {
	return ekskittest.Options{Invoke: func(call ekskittest.Invoke) (tree, error) {
		if id, _ := call.Args["id"].(string); call.Token == "aws:ec2/getSubnet:getSubnet" {
			return tree{"availabilityZone": "eu-west-1" + id[len(id)-1:]}, nil
		} else if call.Token == "aws:eks/getCluster:getCluster" {
			return tree{"computeConfigs": []any{tree{"nodeRoleArn": arn}}}, nil
		}
		return nil, nil
	}}
}

func TestAutoModesPoolsSpeakItsOwnNames(t *testing.T) {
	stack := ekskittest.Run(t, withNodeRole("arn:aws:iam::123456789012:role/eks/auto-nodes"), onAutoMode(karpenter.PoolsArgs{
		NodeClasses: classes{"large": {DiskGiB: 200, Tags: pulumi.StringMap{"team": text("ml")}, PodSubnetIDs: list("subnet-1a", "subnet-1b"), PodSecurityGroupIDs: list("sg-z")}},
		NodePools:   pools{"apps": {}, "gpu": pool(karpenter.NodePool{GPU: true, Class: "large"}, managed+"instance-family In g6")},
	}))
	apps, gpus, class := stack.Get(t, "NodePool", "k-pool-apps"), stack.Get(t, "NodePool", "k-pool-gpu"), stack.Get(t, "kubernetes:eks.amazonaws.com/v1:NodeClass", "k-class-large")
	assert.Equal(t, tree{"group": "eks.amazonaws.com", "kind": "NodeClass", "name": "default"}, apps.Input("spec.template.spec.nodeClassRef"))
	assert.Equal(t, []string{"instance-category In c,m,r", "instance-generation Gt 4", "capacity-type In on-demand", "arch In amd64"}, requirementsOf(apps))
	assert.Equal(t, "336h0m0s", apps.Text("spec.template.spec.expireAfter"))
	assert.Equal(t, []string{managed + "instance-family", managed + "instance-gpu-manufacturer"},
		[]string{gpus.Text("spec.template.spec.requirements[0].key"), gpus.Text("spec.template.spec.requirements[1].key")})
	assert.Equal(t, "nvidia.com/gpu", gpus.Text("spec.template.spec.taints[0].key"))
	assert.True(t, stack.DependsOn(gpus, class))

	group := tree{"id": stack.Get(t, "aws:eks/cluster:Cluster", "prod").Outputs["vpcConfig"].(tree)["clusterSecurityGroupId"]}
	assert.Equal(t, tree{
		"role": "auto-nodes", "ephemeralStorage": tree{"size": "200Gi"}, "tags": tree{"team": "ml"},
		"subnetSelectorTerms": []any{tree{"id": "subnet-0a"}, tree{"id": "subnet-0b"}}, "securityGroupSelectorTerms": []any{group},
		"podSubnetSelectorTerms": []any{tree{"id": "subnet-1a"}, tree{"id": "subnet-1b"}}, "podSecurityGroupSelectorTerms": []any{group, tree{"id": "sg-z"}},
	}, class.Input("spec"))
	assert.Len(t, stack.OfType("NodeClass"), 1, "the class default is EKS's")
	assert.Empty(t, stack.OfType("DaemonSet"), "Auto Mode has the plugin")
	if assert.Len(t, stack.Warnings, 1) {
		assert.Contains(t, stack.Warnings[0], `NodeClasses["large"].Tags need the user guide's policy for custom tags`)
	}
}

func TestFurtherPoolsOnAutoModeUseTheClassesThatExist(t *testing.T) {
	stack := ekskittest.Run(t, ekskittest.Options{}, onCluster(func(ctx *pulumi.Context, cluster components.Cluster) error {
		_, first := karpenter.NewPools(ctx, "k", &karpenter.PoolsArgs{Cluster: cluster, NodeClasses: classes{"c": {OwnRole: true}}})
		_, second := karpenter.NewPools(ctx, "more", &karpenter.PoolsArgs{Cluster: cluster, NodePools: pools{"p": {Class: "c"}}})
		return errors.Join(first, second)
	}, func(c *components.ClusterInfo) { c.Compute.AutoMode = true }))
	assert.True(t, stack.DependsOn(stack.Get(t, "NodePool", "more-pool-p"), stack.Get(t, "NodeClass", "k-class-c")))
}

func TestAnAutoModeClassWithItsOwnRoleCanJoin(t *testing.T) {
	none := withNodeRole("")
	_, err := ekskittest.Try(none, onAutoMode(karpenter.PoolsArgs{NodeClasses: classes{"c": {}}}))
	assert.ErrorContains(t, err, `NodeClasses["c"] takes the role of Auto Mode's nodes, but the cluster has none; give the class OwnRole`)

	stack := ekskittest.Run(t, none, onAutoMode(karpenter.PoolsArgs{NodeClasses: classes{"c": {OwnRole: true}}}))
	class, role, association := stack.Get(t, "NodeClass", "k-class-c"), stack.Get(t, "Role", "k-class-c-role"), stack.Get(t, "AccessPolicyAssociation", "k-class-c-access-policy")
	assert.Equal(t, role.Outputs["name"], class.Text("spec.role"))
	assert.Equal(t, "EC2", stack.Get(t, "AccessEntry", "k-class-c-access").Text("type"))
	assert.Equal(t, []any{role.Outputs["arn"], "arn:aws:eks::aws:cluster-access-policy/AmazonEKSAutoNodePolicy"}, []any{association.Input("principalArn"), association.Input("policyArn")})
	assert.True(t, stack.DependsOn(class, association))
	assert.Empty(t, stack.OfType("InstanceProfile"))
}

func TestWhatAutoModeLacksIsRefusedByName(t *testing.T) {
	type p = karpenter.NodePool
	const day, c = 24 * time.Hour, `NodeClasses["c"].`
	lacking := []string{"ImageAlias", "ImageIDs", "RootDevice", "OS", "UserData", "NodeConfig", "Kubelet", "Disks", "InstanceStore", "Metadata", "DetailedMonitoring"}
	for i, name := range lacking {
		lacking[i] = c + name + " is not for Auto Mode"
	}
	expectRefusal(t, onAutoMode(karpenter.PoolsArgs{NodeClasses: classes{"default": {}, "c": {
		ImageAlias: "al2023@v20261112", ImageIDs: list("ami-1"), RootDevice: "/dev/sda1", OS: karpenter.AL2023, UserData: text("a"), NodeConfig: text("a"),
		Kubelet: karpenter.Kubelet{MaxPods: 1}, Disks: map[string]karpenter.Disk{"/dev/xvdf": {GiB: 1}}, InstanceStore: true,
		Metadata: karpenter.Metadata{HopLimit: 2}, DetailedMonitoring: true, PodSecurityGroupIDs: list("sg-1"),
	}}}), append(lacking, c+"PodSecurityGroupIDs needs PodSubnetIDs", `NodeClasses["default"] is the name of a NodeClass that Auto Mode has built in`)...)

	options := withNodeRole("arn:aws:iam::123456789012:role/auto-nodes")
	for refusal, c := range map[string]struct{ bad, sound p }{
		`write "eks.amazonaws.com/instance-family"`:        {pool(p{}, "family In m7i"), pool(p{}, managed+"instance-family In m7i")},
		`no such label, but has "instance-family"`:         {pool(p{}, managed+"instance-famly In m7i"), pool(p{}, managed+"compute-type In auto")},
		"which Auto Mode does not support":                 {pool(p{}, "kubernetes.io/os In linux"), pool(p{}, "kubernetes.io/arch In arm64")},
		"ExpireAfter is Never, but Auto Mode":              {p{ExpireAfter: karpenter.Never}, p{ConsolidateAfter: karpenter.Never}},
		"is 504h0m0s and TerminationGracePeriod is 24h":    {p{ExpireAfter: 21 * day}, p{ExpireAfter: 20 * day}},
		"is 336h0m0s and TerminationGracePeriod is 192h":   {p{TerminationGracePeriod: 8 * day}, p{TerminationGracePeriod: 7 * day}},
		"which Auto Mode does not launch":                  {p{InstanceTypes: []string{"t3.small", "m7g.medium"}}, p{InstanceTypes: []string{"t3.small", "t3.medium"}}},
		"is a label that Karpenter or Kubernetes sets":     {p{Labels: map[string]string{managed + "nodeclass": "a"}}, p{Labels: map[string]string{"team": "a"}}},
		"requires " + managed + "instance-generation Gt":   {pool(p{InstanceTypes: oneGPU}, managed+"instance-generation Gt 6"), p{InstanceTypes: oneGPU}},
		"which " + managed + "instance-family never is; w": {pool(p{}, managed+"instance-family NotIn m5.large"), pool(p{}, managed+"instance-family NotIn m5")},
	} {
		_, err := ekskittest.Try(options, onAutoMode(karpenter.PoolsArgs{NodePools: pools{"p": c.bad}}))
		assert.ErrorContains(t, err, refusal)
		assert.Empty(t, ekskittest.Run(t, options, onAutoMode(karpenter.PoolsArgs{NodePools: pools{"p": c.sound}})).Warnings, refusal)
	}
	expectRefusal(t, onAutoMode(karpenter.PoolsArgs{NodePools: pools{"system": {}}}), `NodePools["system"] is the name of a NodePool that Auto Mode has built in`)
	_, err := ekskittest.Try(options, onAutoMode(karpenter.PoolsArgs{NodeClasses: classes{"c": {PodSubnetIDs: list("subnet-1a")}}}))
	assert.ErrorContains(t, err, `PodSubnetIDs has no subnet in ["eu-west-1b"]`)
}

func TestAutoModesSettingsAreRefusedElsewhere(t *testing.T) {
	expectRefusal(t, onCluster(func(ctx *pulumi.Context, cluster components.Cluster) error {
		_, err := karpenter.NewPools(ctx, "k", &karpenter.PoolsArgs{Cluster: cluster})
		return err
	}), "Cluster is not in Auto Mode")
	expectRefusal(t, program(karpenter.Args{
		NodeClasses: classes{"default": {PodSubnetIDs: list("subnet-1")}}, NodePools: pools{"p": pool(karpenter.NodePool{}, managed+"instance-family In m7i")},
	}), `NodeClasses["default"] has PodSubnetIDs`, `NodePools["p"].Requirements[0].Key is "eks.amazonaws.com/instance-family", which only Auto Mode's nodes have`)
}
