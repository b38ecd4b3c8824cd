package karpenter_test

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/helmaddon"
	"example.com/ekskit/components/karpenter"
)

var oneGPU = []string{"g6.xlarge"}

const podOfDaemons = "spec.template.spec."

func TestAGPUPoolIsReadyForAGPUPod(t *testing.T) {
	stack := deploy(t, karpenter.Args{
		NodeClasses: classes{"default": {}, "built-in": {ImageAlias: "bottlerocket@v1.61.0"}},
		NodePools: pools{
			"any": {GPU: true, MaxGPUs: 8}, "cpu": {}, "bottlerocket": {GPU: true, Class: "built-in"}, "own": {GPU: true, DevicePlugin: karpenter.OwnPlugin},
			"untainted": {InstanceTypes: oneGPU, DevicePlugin: karpenter.NVIDIAPlugin},
			"softly":    {GPU: true, InstanceTypes: []string{"g5g.xlarge"}, Taints: []karpenter.Taint{{Key: "nvidia.com/gpu", Effect: karpenter.PreferNoSchedule}}},
		},
	})
	named := func(key string) ekskittest.Resource { return stack.Get(t, "NodePool", "k-pool-"+key) }
	assert.Equal(t, []string{"instance-gpu-manufacturer In nvidia", "instance-hypervisor NotIn xen", "capacity-type In on-demand", "arch In amd64", "os In linux"}, requirementsOf(named("any")))
	assert.Equal(t, []any{tree{"key": "nvidia.com/gpu", "value": "true", "effect": "NoSchedule"}}, named("any").Input("spec.template.spec.taints"))
	assert.Equal(t, []any{tree{"key": "nvidia.com/gpu", "effect": "PreferNoSchedule"}}, named("softly").Input("spec.template.spec.taints"))
	assert.Nil(t, named("untainted").Input("spec.template.spec.taints"))

	plugin := stack.Get(t, "DaemonSet", "k-device-plugin")
	assert.Equal(t, []any{
		tree{"key": instance + "gpu-manufacturer", "operator": "In", "values": []any{"nvidia"}},
		tree{"key": "karpenter.sh/nodepool", "operator": "In", "values": []any{"any", "softly", "untainted"}},
	}, plugin.Input(podOfDaemons+"affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions"))
	assert.Equal(t, []any{tree{"operator": "Exists"}}, plugin.Input(podOfDaemons+"tolerations"))
	assert.Equal(t, "nvcr.io/nvidia/k8s-device-plugin:v0.20.0", plugin.Text(podOfDaemons+"containers[0].image"))
	assert.True(t, stack.DependsOn(named("any"), plugin))
	assert.Empty(t, deploy(t, karpenter.Args{}).OfType("DaemonSet"))
}

func TestEachComponentHasAPluginOfItsOwnFromTheMirror(t *testing.T) {
	stack := ekskittest.Run(t, ekskittest.Options{}, onCluster(func(ctx *pulumi.Context, cluster components.Cluster) error {
		k, err := karpenter.New(ctx, "k", &karpenter.Args{Cluster: cluster, NodePools: pools{"a": {GPU: true}}})
		require.NoError(t, err)
		_, err = karpenter.NewPools(ctx, "more", &karpenter.PoolsArgs{Karpenter: k, NodePools: pools{"b": {GPU: true}}})
		return err
	}, isolated("sqs", "ssm")))
	own, more := stack.Get(t, "DaemonSet", "k-device-plugin"), stack.Get(t, "DaemonSet", "more-device-plugin")
	assert.Equal(t, []string{"nvidia-device-plugin-karpenter", "nvidia-device-plugin-pools-more"}, []string{own.Text("metadata.name"), more.Text("metadata.name")})
	assert.NotEqual(t, own.Input("spec.selector"), more.Input("spec.selector"))
	assert.Equal(t, "registry.example.com/mirror/nvcr.io/nvidia/k8s-device-plugin:v0.20.0", more.Text(podOfDaemons+"containers[0].image"))
}

func TestGPUsThatNobodyOffersToPodsAreRefused(t *testing.T) {
	t.Parallel()
	unstated := pools{"type": {InstanceTypes: oneGPU}, "series": pool(karpenter.NodePool{}, "category In g"), "count": pool(karpenter.NodePool{}, "gpu-count Gt 0")}
	for key, p := range unstated {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			stack, err := ekskittest.Try(ekskittest.Options{}, program(karpenter.Args{NodePools: pools{"p": p}}))
			assert.ErrorContains(t, err, `NodePools["p"].DevicePlugin is missing, and AL2023 has no device plugin`)
			assert.Empty(t, stack.OfType("NodePool"))
		})
	}

	withChart := ekskittest.Run(t, ekskittest.Options{}, onCluster(func(ctx *pulumi.Context, cluster components.Cluster) error {
		_, err := karpenter.New(ctx, "k", &karpenter.Args{Cluster: cluster, NodePools: unstated})
		require.NoError(t, err)
		_, err = helmaddon.New(ctx, "nvidia", &helmaddon.Args{Cluster: cluster, Repository: "https://nvidia.github.io/k8s-device-plugin", Chart: "nvidia-device-plugin", Version: "0.20.0"})
		return err
	}))
	assert.Empty(t, withChart.OfType("DaemonSet"))
	deploy(t, karpenter.Args{NodePools: pools{
		"neuron": {InstanceTypes: []string{"inf2.xlarge"}}, "amd": pool(karpenter.NodePool{}, "gpu-manufacturer In amd"), "nearly-any": pool(karpenter.NodePool{}, "category NotIn t"),
	}})
	expectRefusal(t, program(karpenter.Args{NodePools: pools{
		"neuron": {GPU: true, InstanceTypes: []string{"inf2.xlarge"}}, "cpu": {DevicePlugin: karpenter.NVIDIAPlugin}, "slip": {GPU: true, DevicePlugin: "nvida"},
	}}), `NodePools["neuron"].GPU is set, but the pool allows no instance`, `NodePools["cpu"].DevicePlugin is NVIDIAPlugin, but none`, `NodePools["slip"].DevicePlugin is "nvida"`)
}
