package karpenter_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/karpenter"
)

// inTurn deploys each set of pools over the one before. Only the last may fail.
func inTurn(t *testing.T, edits ...pools) (stack *ekskittest.Stack, err error) {
	t.Helper()
	for _, edit := range edits {
		require.NoError(t, err)
		stack, err = ekskittest.Try(ekskittest.Options{Previous: stack}, program(karpenter.Args{NodePools: edit}))
	}
	return stack, err
}

func TestLeavingSomethingOutDeletesNoPoolAndMovesNoCap(t *testing.T) {
	for refusal, edits := range map[string][]pools{
		`NodePools is empty but had ["apps"] in the last update`:                         {{"apps": {}}, nil},
		`NodePools["apps"].DevicePlugin is missing but was NVIDIAPlugin`:                 {{"apps": {InstanceTypes: oneGPU, DevicePlugin: karpenter.NVIDIAPlugin}}, {"apps": {InstanceTypes: oneGPU}}},
		`NodePools["default"] is left out`:                                               {nil, {"apps": {}}},
		`NodePools["apps"].MaxCPUs is 0 or omitted but was 8 in the last update`:         {{"apps": {MaxCPUs: 8}}, {"apps": {}}},
		`NodePools["apps"].MaxGPUs is 0 or omitted but was 4 in the last update, so`:     {{"apps": {GPU: true, MaxGPUs: 4}}, {"apps": {GPU: true}}},
		`NodePools["apps"].MaxMemoryGiB is 0 or omitted but was 64 in the last update, `: {{"apps": {MaxMemoryGiB: 64}}, {"apps": {}}},
	} {
		stack, err := inTurn(t, edits...)
		assert.ErrorContains(t, err, refusal)
		assert.Empty(t, stack.OfType("NodePool"), "a refused update touches no pool")
	}

	stack, err := inTurn(t, nil, pools{"default": {}, "apps": {MaxCPUs: 8, MaxMemoryGiB: 64}}, pools{"apps": {MaxCPUs: 100, MaxMemoryGiB: components.NoLimit}}, pools{"apps": {}})
	require.NoError(t, err)
	assert.Equal(t, tree{"cpu": "100"}, stack.Get(t, "NodePool", "k-pool-apps").Input("spec.limits"))
}

func TestAParkedPoolStartsNoNodes(t *testing.T) {
	stack := deploy(t, karpenter.Args{NodePools: pools{"apps": {InstanceTypes: []string{"m6i.large"}, MaxCPUs: 8, Parked: true}}})
	assert.Equal(t, tree{"cpu": "0"}, stack.Get(t, "NodePool", "k-pool-apps").Input("spec.limits"))
}

func TestAnImagesRootDiskIsTheEncryptedOne(t *testing.T) {
	ubuntu := ekskittest.Options{Invoke: func(call ekskittest.Invoke) (image map[string]any, _ error) {
		if call.Token == "aws:ec2/getAmi:getAmi" {
			image = tree{"rootDeviceName": "/dev/sda1"}
		}
		return image, nil
	}}
	own := func(device string) karpenter.Args {
		return karpenter.Args{NodeClasses: classes{"default": {ImageIDs: list("ami-1"), RootDevice: device}}}
	}
	_, err := ekskittest.Try(ubuntu, program(own("")))
	assert.ErrorContains(t, err, `names ami-1, whose root device is not /dev/xvda, so DiskGiB and encryption would go to a spare disk; set RootDevice to "/dev/sda1"`)
	class := ekskittest.Run(t, ubuntu, program(own("/dev/sda1"))).Get(t, "EC2NodeClass", "k-class-default")
	assert.Equal(t, "/dev/sda1", class.Text("spec.blockDeviceMappings[0].deviceName"))
	expectRefusal(t, program(karpenter.Args{NodeClasses: classes{"default": {RootDevice: "/dev/sda1"}}}), `NodeClasses["default"].RootDevice is`)
}
