package karpenter_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/karpenter"
)

func onIPv6(c *components.ClusterInfo) { c.IPFamily = components.IPv6 }

// pool takes each requirement as "label operator values", where a label without a prefix is an instance's.
func pool(p karpenter.NodePool, requirements ...string) karpenter.NodePool {
	for _, line := range requirements {
		words := strings.Fields(line)
		if !strings.Contains(words[0], "/") {
			words[0] = instance + words[0]
		}
		p.Requirements = append(p.Requirements, karpenter.Requirement{Key: words[0], Operator: karpenter.Operator(words[1]), Values: words[2:]})
	}
	return p
}

func TestAPoolThatNoNodeFitsIsRefusedBesideOneThatFits(t *testing.T) {
	type p = karpenter.NodePool
	const zone = "topology.kubernetes.io/zone"
	arm, large := []karpenter.Architecture{karpenter.ARM64}, []string{"m6i.2xlarge"}
	options := ekskittest.Options{Invoke: func(call ekskittest.Invoke) (tree, error) {
		if id, _ := call.Args["id"].(string); call.Token == "aws:ec2/getSubnet:getSubnet" {
			return tree{"availabilityZone": "eu-west-1" + id[len(id)-1:]}, nil
		}
		return nil, nil
	}}
	for refusal, c := range map[string]struct{ bad, sound p }{
		"MaxCPUs is 100, and one p5en has 192":          {pool(p{MaxGPUs: 16}, "family In p5en"), pool(p{MaxGPUs: 16, MaxCPUs: 384}, "family In p5en")},
		"MaxCPUs is 100, and one g6.48xlarge has 192":   {pool(p{}, "family In g6", "size In 48xlarge"), pool(p{}, "family In g6", "size In 48xlarge xlarge")},
		"MaxCPUs is 100, and one p5.48xlarge":           {pool(p{}, "node.kubernetes.io/instance-type In p5.48xlarge"), pool(p{}, "family In p5")},
		"MaxGPUs is 4, and one p4d has 8":               {pool(p{MaxGPUs: 4}, "family In p4d"), pool(p{MaxGPUs: 8}, "family In p4d")},
		"MaxMemoryGiB is 16, and one m6i.2xlarge":       {p{InstanceTypes: large, MaxMemoryGiB: 16}, p{InstanceTypes: large, MaxMemoryGiB: 32}},
		"MaxCPUs is 100, but the pool requires":         {pool(p{}, "cpu Gt 100"), pool(p{}, "cpu Gt 64")},
		"MaxMemoryGiB is 8, but the pool requires":      {pool(p{MaxMemoryGiB: 8}, "memory In 16384"), pool(p{MaxMemoryGiB: 8}, "memory In 8192")},
		"requires kubernetes.io/arch":                   {pool(p{Architectures: arm}, "family In m7i"), pool(p{Architectures: arm}, "family In m7i m7g")},
		"requires " + instance + "generation Gt":        {pool(p{InstanceTypes: large}, "generation Gt 6"), pool(p{InstanceTypes: large}, "generation Gt 5")},
		"requires " + instance + "gpu-count":            {pool(p{}, "family In m7i", "gpu-count Exists"), pool(p{}, "family In g6", "gpu-count Exists")},
		"leave no value for " + instance + "size":       {pool(p{}, "size In large", "size NotIn large"), pool(p{}, "size In large xlarge", "size NotIn large")},
		`has ["m5.large"], which ` + instance + "famil": {pool(p{}, "family NotIn m5.large"), pool(p{}, "family NotIn m5")},
		`has ["M"]`:                 {pool(p{}, "category In M"), pool(p{}, "category In m")},
		`has ["Spot"]`:              {pool(p{}, "karpenter.sh/capacity-type NotIn Spot"), pool(p{}, "karpenter.sh/capacity-type NotIn spot")},
		"the zones of its class's":  {pool(p{}, zone+" In eu-west-1c"), pool(p{}, zone+" In eu-west-1c eu-west-1a")},
		"which Requirements rule o": {pool(p{Labels: map[string]string{"a.io/b": "c"}}, "a.io/b In d"), pool(p{Labels: map[string]string{"a.io/b": "c"}}, "a.io/b In c")},
	} {
		c.bad.DevicePlugin, c.sound.DevicePlugin = karpenter.OwnPlugin, karpenter.OwnPlugin
		_, err := ekskittest.Try(options, program(karpenter.Args{NodePools: pools{"p": c.bad}}))
		assert.ErrorContains(t, err, refusal)
		assert.Empty(t, ekskittest.Run(t, options, program(karpenter.Args{NodePools: pools{"p": c.sound}})).Warnings, refusal)
	}
	for _, old := range []string{"family In m4", "generation In 4"} {
		args := karpenter.Args{NodePools: pools{"p": pool(p{}, old)}}
		_, err := ekskittest.Try(options, program(args, onIPv6))
		assert.ErrorContains(t, err, "cannot hold the address prefixes", old)
		deploy(t, args)
	}
}

func TestTheFloorStaysUnlessOldInstancesAreAskedFor(t *testing.T) {
	const recent, nitro = "instance-generation Gt 4", "instance-hypervisor NotIn xen"
	floorOf := func(requirement string, traits ...trait) []string {
		stack := deploy(t, karpenter.Args{NodePools: pools{"p": pool(karpenter.NodePool{DevicePlugin: karpenter.OwnPlugin}, requirement)}}, traits...)
		return slices.DeleteFunc(requirementsOf(stack.Get(t, "NodePool", "k-pool-p")), func(line string) bool { return line != recent && line != nitro })
	}
	for requirement, floor := range map[string][]string{
		"category In m": {recent}, "generation Lt 8": {recent}, "generation NotIn 6": {recent}, "category In m t": {nitro},
		"category In g": {}, "generation Gt 2": {}, "generation In 4": {}, "generation Lt 5": {}, "family In m4": {},
	} {
		assert.Equal(t, floor, floorOf(requirement), requirement)
	}
	assert.Equal(t, []string{nitro}, floorOf("category In t", onIPv6))
	assert.Equal(t, []string{nitro}, floorOf("generation Gt 2", onIPv6))
}

var atNight = karpenter.Budget{Nodes: "0", Schedule: "@daily", Duration: time.Hour}

func TestEveryReasonKeepsALimitAtAllTimes(t *testing.T) {
	added := func(given ...karpenter.Budget) []any {
		stack := deploy(t, karpenter.Args{NodePools: pools{"p": {Budgets: given}}})
		return stack.Get(t, "NodePool", "k-pool-p").Input("spec.disruption.budgets").([]any)[len(given):]
	}
	assert.Equal(t, []any{tree{"nodes": "10%"}}, added(atNight))
	assert.Equal(t, []any{tree{"nodes": "10%", "reasons": []any{"Drifted", "Underutilized"}}}, added(karpenter.Budget{Nodes: "100%", Reasons: []karpenter.Reason{karpenter.Empty}}))
	assert.Empty(t, added(atNight, karpenter.Budget{Nodes: "100%"}))
}

func TestWhatTheFirstReleaseDeployedKeepsItsValues(t *testing.T) {
	lifted := pool(karpenter.NodePool{Budgets: []karpenter.Budget{atNight}}, "category In m")
	args := karpenter.Args{Version: "1.15.3", NodePools: pools{"old": lifted}}
	// That release gave its targets another ID, and kept no note.
	first := deploy(t, args)
	first.Resources = slices.DeleteFunc(first.Resources, func(r ekskittest.Resource) bool { return r.Name == "k-defaults" })
	for _, target := range first.OfType("EventTarget") {
		target.Inputs["targetId"] = "queue"
	}
	values := func(stack *ekskittest.Stack, pool, class string) []any {
		p := stack.Get(t, "NodePool", "k-pool-"+pool)
		return []any{
			slices.Contains(requirementsOf(p), "instance-generation Gt 4"), len(p.Input("spec.disruption.budgets").([]any)),
			stack.Get(t, "EC2NodeClass", "k-class-"+class).Text("spec.amiSelectorTerms[0].alias"),
		}
	}
	former, current := []any{false, 1, "al2023@v20260714"}, []any{true, 2, karpenter.DefaultImageAlias}
	assert.Equal(t, former, values(ekskittest.Run(t, ekskittest.Options{Previous: first, Preview: true}, program(args)), "old", "default"))
	upgraded := ekskittest.Run(t, ekskittest.Options{Previous: first}, program(args))
	assert.Equal(t, former, values(upgraded, "old", "default"))
	assert.Contains(t, strings.Join(upgraded.Warnings, "\n"), `NodePools["old"] is deployed without a floor`)
	assert.Contains(t, strings.Join(upgraded.Warnings, "\n"), `NodePools["old"] is deployed with Budgets that leave`)

	args.NodePools, args.NodeClasses = pools{"old": lifted, "new": lifted}, classes{"default": {}, "new": {}}
	grown := ekskittest.Run(t, ekskittest.Options{Previous: upgraded}, program(args))
	assert.Equal(t, former, values(grown, "old", "default"))
	assert.Equal(t, current, values(grown, "new", "new"))
	later := ekskittest.Run(t, ekskittest.Options{Previous: grown}, program(args, kubernetes("1.37")))
	assert.Equal(t, karpenter.DefaultImageAlias, values(later, "old", "default")[2], "the former image does not exist for 1.37")

	assert.Equal(t, current, values(ekskittest.Run(t, ekskittest.Options{Previous: deploy(t, args)}, program(args)), "old", "default"))
}

func TestAClassLeavesRoomForKarpentersTags(t *testing.T) {
	try := func(own int) error {
		tags := pulumi.StringMap{}
		for i := range own {
			tags[strconv.Itoa(i)] = text("a")
		}
		_, err := ekskittest.Try(ekskittest.Options{}, program(karpenter.Args{Tags: pulumi.StringMap{"team": text("a")}, NodeClasses: classes{"default": {Tags: tags}}}))
		return err
	}
	require.NoError(t, try(43))
	assert.ErrorContains(t, try(44), "Tags comes to 45")
}
