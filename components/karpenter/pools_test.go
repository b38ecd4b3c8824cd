package karpenter_test

import (
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/karpenter"
)

const instance = "karpenter.k8s.aws/instance-"

func requiring(key string, operator karpenter.Operator, values ...string) karpenter.NodePool {
	return karpenter.NodePool{Requirements: []karpenter.Requirement{{Key: key, Operator: operator, Values: values}}}
}

func TestDefaultsAreSafe(t *testing.T) {
	stack := deploy(t, karpenter.Args{})
	pool, class := stack.Get(t, "NodePool", "k-pool-default"), stack.Get(t, "EC2NodeClass", "k-class-default")
	assert.Equal(t, tree{"cpu": "100"}, pool.Input("spec.limits"))
	assert.Equal(t, class.Text("metadata.name"), pool.Text("spec.template.spec.nodeClassRef.name"))
	assert.Nil(t, pool.Input("spec.template.spec.terminationGracePeriod"), "no pod is evicted against its budget")
	assert.Equal(t, []any{tree{"alias": karpenter.DefaultImageAlias}}, class.Input("spec.amiSelectorTerms"))
	assert.Equal(t, []any{tree{"id": "subnet-0a"}, tree{"id": "subnet-0b"}}, class.Input("spec.subnetSelectorTerms"))
	assert.Equal(t, true, class.Input("spec.blockDeviceMappings[0].ebs.encrypted"))
	assert.Equal(t, []any{"required", 1.0}, []any{class.Input("spec.metadataOptions.httpTokens"), class.Input("spec.metadataOptions.httpPutResponseHopLimit")})
}

func TestADefaultNeverRulesOutWhatAPoolAsksFor(t *testing.T) {
	const series, recent, onDemand, amd64, linux = "instance-category In c,m,r", "instance-generation Gt 4", "capacity-type In on-demand", "arch In amd64", "os In linux"
	for name, c := range map[string]struct {
		pool karpenter.NodePool
		want []string
	}{
		"nothing": {karpenter.NodePool{}, []string{series, recent, onDemand, amd64, linux}},
		"Spot on any processor": {
			karpenter.NodePool{Spot: true, Architectures: []karpenter.Architecture{"ARM64", "x86_64"}},
			[]string{series, recent, "capacity-type In on-demand,spot", "arch In amd64,arm64", linux},
		},
		"only Spot":        {requiring("karpenter.sh/capacity-type", "", "SPOT"), []string{series, recent, "capacity-type In spot", amd64, linux}},
		"an old ARM type":  {karpenter.NodePool{InstanceTypes: []string{" T4g.Large"}}, []string{onDemand, linux, "instance-type In t4g.large"}},
		"an ARM family":    {requiring(instance+"family", "in", "g5g"), []string{"instance-family In g5g", onDemand, linux}},
		"another series":   {requiring(instance+"category", "", "t"), []string{"instance-category In t", onDemand, amd64, linux}},
		"Graviton":         {requiring(instance+"cpu-manufacturer", "", "aws"), []string{series, "instance-cpu-manufacturer In aws", recent, onDemand, linux}},
		"any GPU":          {requiring(instance+"gpu-count", karpenter.Exists), []string{"instance-gpu-count Exists", onDemand, amd64, linux}},
		"all but a family": {requiring(instance+"family", karpenter.NotIn, "m5"), []string{series, "instance-family NotIn m5", recent, onDemand, amd64, linux}},
	} {
		c.pool.DevicePlugin = karpenter.OwnPlugin
		stack := deploy(t, karpenter.Args{NodePools: pools{"p": c.pool}})
		assert.Equal(t, c.want, requirementsOf(stack.Get(t, "NodePool", "k-pool-p")), name)
	}
}

func TestDisruption(t *testing.T) {
	pool := deploy(t, karpenter.Args{NodePools: pools{"p": {
		Consolidation: karpenter.WhenEmpty, ConsolidateAfter: 90 * time.Second, ExpireAfter: karpenter.Never,
		Budgets: []karpenter.Budget{{Nodes: "20 %"}, {Nodes: "0", Reasons: []karpenter.Reason{"drifted"}, Schedule: "0  9 * * MON-FRI", Duration: 8 * time.Hour}},
	}}}).Get(t, "NodePool", "k-pool-p")
	assert.Equal(t, tree{"consolidationPolicy": "WhenEmpty", "consolidateAfter": "1m30s", "budgets": []any{
		tree{"nodes": "20%"}, tree{"nodes": "0", "reasons": []any{"Drifted"}, "schedule": "0 9 * * mon-fri", "duration": "8h0m0s"},
	}}, pool.Input("spec.disruption"))
	assert.Equal(t, "Never", pool.Text("spec.template.spec.expireAfter"))
}

func TestAClassKeepsTheClustersGroupAndSizesTheDiskThatPodsUse(t *testing.T) {
	stack := deploy(t, karpenter.Args{Tags: pulumi.StringMap{"env": text("prod"), "team": text("platform")}, NodeClasses: classes{
		"default": {ImageAlias: "Bottlerocket@1.53.0", DiskGiB: 200, SecurityGroupIDs: list("sg-z"), Tags: pulumi.StringMap{"team": text("ml")}},
		"own":     {ImageIDs: list("ami-2", "ami-1"), OS: "bottlerocket", UserData: text("[settings]\n")},
	}})
	class, own := stack.Get(t, "EC2NodeClass", "k-class-default"), stack.Get(t, "EC2NodeClass", "k-class-own")
	assert.Equal(t, "bottlerocket@v1.53.0", class.Text("spec.amiSelectorTerms[0].alias"))
	assert.Equal(t, []string{"/dev/xvdb", "200Gi"}, []string{class.Text("spec.blockDeviceMappings[1].deviceName"), class.Text("spec.blockDeviceMappings[1].ebs.volumeSize")})
	group := stack.Get(t, "aws:eks/cluster:Cluster", "prod").Outputs["vpcConfig"].(tree)["clusterSecurityGroupId"]
	assert.Equal(t, []any{tree{"id": group}, tree{"id": "sg-z"}}, class.Input("spec.securityGroupSelectorTerms"))
	assert.Equal(t, tree{"env": "prod", "team": "ml"}, class.Input("spec.tags"))
	assert.Equal(t, []any{"Bottlerocket", "[settings]\n", []any{tree{"id": "ami-1"}, tree{"id": "ami-2"}}},
		[]any{own.Input("spec.amiFamily"), own.Input("spec.userData"), own.Input("spec.amiSelectorTerms")})
}

func TestEveryFaultOfAPoolIsReported(t *testing.T) {
	const p = `NodePools["p"].`
	expectRefusal(t, program(karpenter.Args{NodePools: pools{"Web Apps": {}, "p": {
		Class: "gpu", Weight: 101, MaxCPUs: -1, ExpireAfter: 30, Spot: true,
		InstanceTypes: []string{"large", "m7g.large"}, Architectures: []karpenter.Architecture{karpenter.AMD64},
		Labels: map[string]string{"karpenter.sh/nodepool": "x", "node-role.kubernetes.io/web": "true", "team": "a b"},
		Taints: []karpenter.Taint{{Key: "a"}}, StartupTaints: []karpenter.Taint{{Key: "a", Effect: "NO_SCHEDULE"}},
		Requirements: []karpenter.Requirement{
			{Key: instance + "famly", Values: []string{"m7i"}}, {Key: "karpenter.sh/capacity-type", Values: []string{"ondemand"}},
			{Key: instance + "cpu", Operator: karpenter.Gt, Values: []string{"1", "2"}}, {Key: "a"}, {Key: "b", Values: []string{"x", "x"}, MinValues: 2},
		},
		Budgets: []karpenter.Budget{
			{Nodes: "110%"}, {Nodes: "1", Schedule: "@daily"},
			{Nodes: "1", Schedule: "0 9 * * 1-7", Duration: time.Second}, {Nodes: "1", Schedule: "0 9 * *", Duration: time.Hour},
		},
	}}}), `NodePools["Web Apps"] has a key`, p+`Class is "gpu"`, p+"Weight", p+"MaxCPUs", p+"ExpireAfter is 30ns", p+"Spot is set, but Requirements",
		p+"InstanceTypes[0]", p+"InstanceTypes[1] is m7g.large, an arm64 type",
		p+`Labels["karpenter.sh/nodepool"]`, p+`Labels["node-role.kubernetes.io/web"]`, p+`Labels["team"]`, p+"StartupTaints[0] repeats",
		p+"Requirements[0].Key", p+"Requirements[1].Values[0]", p+"Requirements[2].Values", p+"Requirements[3].Values is empty", p+"Requirements[4].MinValues",
		p+"Budgets[0].Nodes", p+"Budgets[1] has only one", p+`Budgets[2].Schedule is "0 9 * * 1-7", whose weekday`, p+"Budgets[2].Duration", p+"Budgets[3].Schedule")
}

func TestEveryFaultOfAClassIsReported(t *testing.T) {
	const d = `NodeClasses["default"].`
	expectRefusal(t, program(karpenter.Args{NodeClasses: classes{
		"default": {
			ImageAlias: "al2023@latest", DiskGiB: 10, SubnetIDs: list("vpc-1"), SecurityGroupIDs: list("sg-1", "sg-2", "sg-3", "sg-4", "sg-5"),
			Tags:    pulumi.StringMap{"eks:eks-cluster-name": text("x")},
			Kubelet: karpenter.Kubelet{KubeReserved: map[string]string{"memory": "500m"}, EvictionHard: map[string]string{"memory": "5%"}},
		},
		"both": {ImageAlias: "al2023@v20260714", ImageIDs: list("ami-1")}, "bare": {OS: karpenter.Bottlerocket},
		"old": {ImageAlias: "al2@v20240807"}, "mixed": {ImageAlias: "al2023@v20260714", OS: karpenter.Bottlerocket},
	}}), d+`ImageAlias is "al2023@latest", so each new image`, d+"DiskGiB", d+"SubnetIDs[0]", d+"SecurityGroupIDs has 5", d+`Tags["eks:eks-cluster-name"]`,
		d+`Kubelet.KubeReserved["memory"]`, d+`Kubelet.EvictionHard has the key "memory"`,
		`NodeClasses["both"] has both`, `NodeClasses["bare"].ImageAlias is missing`, `NodeClasses["old"].ImageAlias`, `NodeClasses["mixed"].OS`)
}

func TestAPoolThatCouldStartNoNodeIsRefused(t *testing.T) {
	large := []string{"p5.48xlarge"}
	expectRefusal(t, program(karpenter.Args{NodePools: pools{"large": {InstanceTypes: large}, "gpu": {MaxGPUs: 8}}}),
		`NodePools["large"].MaxCPUs is 100, and one p5.48xlarge has 192`, `NodePools["gpu"].MaxGPUs is set, but the default series`)
	deploy(t, karpenter.Args{NodePools: pools{
		"raised": {GPU: true, InstanceTypes: large, MaxCPUs: 192, MaxGPUs: 8}, "mixed": {GPU: true, InstanceTypes: []string{"p5.48xlarge", "g6.xlarge"}},
		"one-thread": {InstanceTypes: []string{"hpc6a.48xlarge"}},
	}})
}

func TestBalancedNeedsAKarpenterThatHasIt(t *testing.T) {
	balanced := pools{"p": {Consolidation: "balanced"}}
	assert.Equal(t, "Balanced", deploy(t, karpenter.Args{NodePools: balanced}).Get(t, "NodePool", "k-pool-p").Text("spec.disruption.consolidationPolicy"))
	expectRefusal(t, program(karpenter.Args{Version: "1.13.0", NodePools: balanced}), `NodePools["p"].Consolidation is Balanced, which Karpenter 1.13.0 lacks`)
}

func TestAPinnedImageMustExistForTheCluster(t *testing.T) {
	try := func(version, alias string) error {
		_, err := ekskittest.Try(ekskittest.Options{Preview: true}, program(karpenter.Args{Version: "1.15.0", NodeClasses: classes{"default": {ImageAlias: alias}}}, kubernetes(version)))
		return err
	}
	assert.ErrorContains(t, try("1.37", "al2023@v20260714"), "does not exist")
	assert.ErrorContains(t, try("1.38", karpenter.DefaultImageAlias), "does not exist")
	assert.NoError(t, try("1.37", karpenter.DefaultImageAlias))
	assert.ErrorContains(t, try("1.36", "bottlerocket@v1.60.0"), "no Bottlerocket before 1.61 has an image")
	assert.NoError(t, try("1.36", "bottlerocket@v1.61.0"))
	assert.NoError(t, try("1.37", "al2023@v20261101"))
}

func TestFurtherPoolsUseTheClassesThatExist(t *testing.T) {
	stack := ekskittest.Run(t, ekskittest.Options{}, onCluster(func(ctx *pulumi.Context, cluster components.Cluster) error {
		k, err := karpenter.New(ctx, "k", &karpenter.Args{Cluster: cluster, NodeClasses: classes{"default": {}, "large": {DiskGiB: 500}}})
		require.NoError(t, err)
		_, err = karpenter.NewPools(ctx, "more", &karpenter.PoolsArgs{Karpenter: k, NodePools: pools{"batch": {}, "data": {Class: "large"}}})
		return err
	}))
	assert.Len(t, stack.OfType("EC2NodeClass"), 2)
	assert.True(t, stack.DependsOn(stack.Get(t, "NodePool", "more-pool-batch"), stack.Get(t, "EC2NodeClass", "k-class-default")))
	assert.True(t, stack.DependsOn(stack.Get(t, "NodePool", "more-pool-data"), stack.Get(t, "EC2NodeClass", "k-class-large")))
}
