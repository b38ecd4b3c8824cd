package ekscluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/ekskit/components/ekscluster"
)

func TestTheDefaultGroupIsTwoHardenedNodes(t *testing.T) {
	stack := run(t, defaults)
	nodes, template := stack.Get(t, "NodeGroup", "prod-nodes-default"), stack.Get(t, "LaunchTemplate", "prod-nodes-default")
	assert.Equal(t, map[string]any{"minSize": 2.0, "desiredSize": 2.0, "maxSize": 2.0}, nodes.Input("scalingConfig"))
	assert.Empty(t, nodes.IgnoreChanges)
	assert.Equal(t, "AL2023_x86_64_STANDARD", nodes.Text("amiType"))
	assert.Equal(t, "ON_DEMAND", nodes.Text("capacityType"))
	assert.Equal(t, map[string]any{"id": template.ID, "version": "1"}, nodes.Input("launchTemplate"))
	assert.Equal(t, map[string]any{"httpEndpoint": "enabled", "httpTokens": "required", "httpPutResponseHopLimit": 1.0}, template.Input("metadataOptions"))
	assert.Equal(t, map[string]any{"volumeType": "gp3", "volumeSize": 50.0, "encrypted": "true", "deleteOnTermination": "true"}, template.Input("blockDeviceMappings[0].ebs"))
	assert.Nil(t, template.Input("vpcSecurityGroupIds"))
}

func TestNodeGroupOptions(t *testing.T) {
	stack := run(t, group(ekscluster.NodeGroup{
		InstanceTypes: []string{"M7G.large", "c6gn.xlarge"}, Spot: true, OS: "bottlerocket", DiskGiB: 80,
		MinSize: 3, MaxSize: 9, MaxUnavailablePercent: 25, Repair: true,
		Labels:           map[string]string{"example.com/tier": "web"},
		Taints:           []ekscluster.Taint{{Key: "CriticalAddonsOnly"}, {Key: "spot", Value: "yes", Effect: "PREFER_NO_SCHEDULE"}},
		SecurityGroupIDs: list("sg-extra"), SubnetIDs: list("subnet-1"),
	}))
	nodes, template := stack.Get(t, "NodeGroup", "prod-nodes-web"), stack.Get(t, "LaunchTemplate", "prod-nodes-web")
	assert.Equal(t, []string{"m7g.large", "c6gn.xlarge"}, nodes.Texts("instanceTypes"))
	assert.Equal(t, "BOTTLEROCKET_ARM_64", nodes.Text("amiType"))
	assert.Equal(t, "SPOT", nodes.Text("capacityType"))
	assert.Equal(t, map[string]any{"minSize": 3.0, "desiredSize": 3.0, "maxSize": 9.0}, nodes.Input("scalingConfig"))
	assert.Equal(t, map[string]any{"maxUnavailablePercentage": 25.0}, nodes.Input("updateConfig"))
	assert.Equal(t, true, nodes.Input("nodeRepairConfig.enabled"))
	assert.Equal(t, map[string]any{"example.com/tier": "web"}, nodes.Input("labels"))
	assert.Equal(t, []any{
		map[string]any{"key": "CriticalAddonsOnly", "effect": "NO_SCHEDULE"},
		map[string]any{"key": "spot", "value": "yes", "effect": "PREFER_NO_SCHEDULE"},
	}, nodes.Input("taints"))
	assert.Equal(t, []string{"subnet-1"}, nodes.Texts("subnetIds"))

	assert.Equal(t, "/dev/xvdb", template.Text("blockDeviceMappings[1].deviceName"))
	assert.EqualValues(t, 80, template.Input("blockDeviceMappings[1].ebs.volumeSize"))
	assert.Equal(t, "true", template.Text("blockDeviceMappings[0].ebs.encrypted"))
	clusterGroup := stack.Get(t, clusterType, "prod-cluster").Outputs["vpcConfig"].(map[string]any)["clusterSecurityGroupId"]
	assert.ElementsMatch(t, []any{clusterGroup, "sg-extra"}, template.Input("vpcSecurityGroupIds"))
}

func TestTheImageFollowsTheInstanceType(t *testing.T) {
	groups, want := map[string]ekscluster.NodeGroup{}, map[string]string{
		"t3.medium": "x86_64_STANDARD", "m7i-flex.large": "x86_64_STANDARD", "u-6tb1.metal": "x86_64_STANDARD", "g4ad.xlarge": "x86_64_STANDARD",
		"t4g.small": "ARM_64_STANDARD", "a1.large": "ARM_64_STANDARD", "is4gen.large": "ARM_64_STANDARD", "c8g.metal-24xl": "ARM_64_STANDARD",
		"g4dn.xlarge": "x86_64_NVIDIA", "p5.48xlarge": "x86_64_NVIDIA", "g5g.xlarge": "ARM_64_NVIDIA", "inf2.xlarge": "x86_64_NEURON",
	}
	for instanceType := range want {
		groups[instanceType] = ekscluster.NodeGroup{InstanceTypes: []string{instanceType}, DevicePlugin: ekscluster.OwnPlugin}
	}
	stack := run(t, func(args *ekscluster.Args) { args.NodeGroups = groups })
	for instanceType, image := range want {
		assert.Equal(t, "AL2023_"+image, stack.Get(t, "NodeGroup", "prod-nodes-"+instanceType).Text("amiType"), instanceType)
	}
}

func TestCoreDNSMayTolerateATaintOfTheUsers(t *testing.T) {
	stack := run(t, func(args *ekscluster.Args) {
		group(ekscluster.NodeGroup{Taints: []ekscluster.Taint{{Key: "system"}}})(args)
		args.CoreDNS.Configuration = map[string]any{"tolerations": []any{map[string]any{"key": "system", "operator": "Exists"}}}
	})
	assert.JSONEq(t, `{"tolerations":[{"key":"system","operator":"Exists"}]}`, stack.Get(t, "Addon", "prod-coredns").Text("configurationValues"))
}
