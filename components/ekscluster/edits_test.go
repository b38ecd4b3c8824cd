package ekscluster_test

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/ekskittest"
)

// inTurn deploys each edit over the one before. Only the last may fail.
func inTurn(t *testing.T, edits ...edit) (stack *ekskittest.Stack, err error) {
	t.Helper()
	for _, change := range edits {
		require.NoError(t, err)
		stack, err = ekskittest.Try(ekskittest.Options{Previous: stack}, program(change))
	}
	return stack, err
}

func TestLeavingSomethingOutEndsNoNodes(t *testing.T) {
	type g = ekscluster.NodeGroup
	keyed := func(keys ...string) edit {
		return func(args *ekscluster.Args) {
			args.NodeGroups = map[string]g{}
			for _, key := range keys {
				args.NodeGroups[key] = g{}
			}
		}
	}
	for refusal, edits := range map[string][]edit{
		`NodeGroups["default"] is left out, so the first entries would delete`:       {defaults, keyed("web")},
		`add "default": {} to keep it`:                                               {defaults, defaults, keyed("web", "batch")},
		`NodeGroups is empty but had ["system" "web"] in the last update`:            {keyed("default", "web"), defaults},
		`NodeGroups["web"].Size is 0 or omitted but was 5 in the last update`:        {group(g{Size: 5}), group(g{})},
		`NodeGroups["web"].Size is 0 or omitted but was 4 in the last update`:        {group(g{MinSize: 4, MaxSize: 4}), group(g{})},
		`NodeGroups["web"].Size is 0 or omitted but was 3 in the last update`:        {group(g{Size: 3}), group(g{Size: 3, Parked: true}), group(g{})},
		`NodeGroups["web"].MaxSize is 0 or omitted but was 9 in the last update`:     {group(g{MinSize: 1, MaxSize: 9}), group(g{})},
		`NodeGroups["web"].MaxSize is 0 or omitted but was 8 in the last update, so`: {group(g{Size: 2, MaxSize: 8}), group(g{Size: 2})},
	} {
		stack, err := inTurn(t, withSystemNodes(edits)...)
		assert.ErrorContains(t, err, refusal)
		assert.Empty(t, stack.OfType("NodeGroup"), "a refused update touches no group")
	}
	for name, edits := range map[string][]edit{
		"default goes in a later update": {defaults, keyed("default", "web"), keyed("web")},
		"only the default is left":       {keyed("web"), keyed("default"), defaults},
		"a group is removed":             {keyed("a", "b"), keyed("a"), keyed("c")},
		"the usual size is stated first": {group(g{Size: 5}), group(g{Size: 2}), group(g{})},
		"a range is closed first":        {group(g{MinSize: 1, MaxSize: 9}), group(g{MinSize: 3, MaxSize: 3}), group(g{Size: 3})},
		"a size becomes a range":         {group(g{Size: 5}), group(g{MinSize: 5, MaxSize: 9})},
	} {
		_, err := inTurn(t, edits...)
		assert.NoError(t, err, name)
	}
}

// withSystemNodes keeps CoreDNS running beside a group that is parked.
func withSystemNodes(edits []edit) (wider []edit) {
	for _, change := range edits {
		wider = append(wider, func(args *ekscluster.Args) {
			if change(args); args.NodeGroups != nil {
				args.NodeGroups["system"] = ekscluster.NodeGroup{}
			}
		})
	}
	return wider
}

func TestAParkedGroupHasNoNodes(t *testing.T) {
	parked := group(ekscluster.NodeGroup{MinSize: 3, MaxSize: 9, Parked: true})
	nodes := run(t, withSystemNodes([]edit{parked})[0]).Get(t, "NodeGroup", "prod-nodes-web")
	assert.Equal(t, map[string]any{"minSize": 0.0, "desiredSize": 0.0, "maxSize": 1.0}, nodes.Input("scalingConfig"))
	assert.Empty(t, nodes.IgnoreChanges)

	_, err := inTurn(t, parked)
	assert.ErrorContains(t, err, "has no node that CoreDNS can run on")
}

func TestAnOrderWithoutMeaningChangesNothing(t *testing.T) {
	types := func(spot bool, edits ...[]string) []string {
		var all []edit
		for _, names := range edits {
			all = append(all, group(ekscluster.NodeGroup{Spot: spot, InstanceTypes: names}))
		}
		stack, err := inTurn(t, all...)
		require.NoError(t, err)
		return stack.Get(t, "NodeGroup", "prod-nodes-web").Texts("instanceTypes")
	}
	first, swapped, more := []string{"m6i.large", "c6i.large"}, []string{"c6i.large", "m6i.large"}, []string{"r6i.large", "c6i.large", "m6i.large"}
	assert.Equal(t, first, types(true, first, swapped))
	assert.Equal(t, more, types(true, first, more))
	untargeted := ekskittest.Options{Outputs: func(r ekskittest.Resource) (outputs map[string]any) {
		if r.Name == "prod-nodes-web-types" {
			outputs = map[string]any{"output": "m6i.large c6i.large"}
		}
		return outputs
	}}
	stack := ekskittest.Run(t, untargeted, program(group(ekscluster.NodeGroup{Spot: true, InstanceTypes: more})))
	assert.Equal(t, more, stack.Get(t, "NodeGroup", "prod-nodes-web").Texts("instanceTypes"), "a note that --target has passed over")
	assert.Equal(t, swapped, types(false, first, swapped), "on demand, EKS tries the types in their order")

	userData := func(edits ...[]ekscluster.Taint) string {
		var all []edit
		for _, taints := range edits {
			all = append(all, group(ekscluster.NodeGroup{Image: ownImage, Taints: taints}))
		}
		stack, err := inTurn(t, all...)
		require.NoError(t, err)
		return stack.Get(t, "LaunchTemplate", "prod-nodes-web").Text("userData")
	}
	taints := func(keys ...string) (list []ekscluster.Taint) {
		for _, key := range keys {
			list = append(list, ekscluster.Taint{Key: key, Effect: ekscluster.PreferNoSchedule})
		}
		return list
	}
	assert.NotEqual(t, userData(taints("a", "b")), userData(taints("b", "a")), "a stack keeps the order that it has deployed")
	assert.Equal(t, userData(taints("b", "a")), userData(taints("b", "a"), taints("a", "b")))
	assert.Equal(t, userData(taints("c", "a")), userData(taints("b", "a"), taints("c", "a")))
}

func TestAnEmptyListDoesNotOpenTheEndpoint(t *testing.T) {
	for _, empty := range []pulumi.StringArrayInput{pulumi.StringArray(nil), list(), &pulumi.StringArray{}, list().ToStringArrayOutput()} {
		_, err := inTurn(t, func(args *ekscluster.Args) { args.PublicAccessCIDRs = empty })
		assert.ErrorContains(t, err, "PublicAccessCIDRs is empty, which would let everyone connect")
	}
	run(t, func(args *ekscluster.Args) { args.Endpoint, args.PublicAccessCIDRs = ekscluster.PrivateOnly, list() })
}

// The guard reads more of a running cluster than of a new one, and must register nothing on the way.
func TestASecondRunRegistersNothingNew(t *testing.T) {
	trial := func(args *ekscluster.Args) { args.AutoMode, args.Disposable = &ekscluster.AutoMode{}, true }
	first := run(t, trial)
	assert.Equal(t, first.URNs(), ekskittest.Run(t, previewAfter(first), program(trial)).URNs())
}
