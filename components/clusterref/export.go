package clusterref

import (
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/ledger"
)

// Export writes a cluster, its controllers and its gateways to the stack output called name, for [FromStack],
// which reads "cluster" unless it is told otherwise. Call it after the cluster's add-ons.
//
// The output holds no kubeconfig, profile or role to sign in with: each stack chooses its own.
func Export(ctx *pulumi.Context, name string, given components.Cluster, controllers ...components.Exportable) error {
	f := check.New(ctx, "clusterref.Export", name)
	if _, taken := ctx.GetCurrentExportMap()[name]; taken {
		f.Add("the name", "is that of another output of this stack; give each its own")
	}
	info := cluster.Of(f, "the cluster", given)
	object := pulumi.Map{}
	if info.Provider != nil {
		object = describe(f, info)
	}
	ready := append([]pulumi.Resource{}, info.Ready...)
	for i, controller := range controllers {
		field := check.Index("controllers", i)
		if f.Present(field, controller, controllerSources) {
			part := controller.StackPart()
			addPart(f, field, object, info, part)
			ready = append(ready, part.Ready...)
		}
	}
	if err := f.Err(); err != nil {
		return err
	}
	object[formatKey] = once(append(ready, ledger.Of(f, info).Follow(ledger.Agent)...), format)
	ctx.Export(name, object)
	return nil
}

const controllerSources = "the result of albcontroller.New, externaldns.New or gateway.New"

func describe(f *check.Faults, info components.ClusterInfo) pulumi.Map {
	object := pulumi.Map{}
	for _, fact := range facts {
		object[fact.key] = f.String("the cluster's "+fact.key, *fact.in(&info), fact.rule)
	}
	if agent := cluster.AgentOf(f, info); agent != cluster.AgentUnknown {
		object[agentKey] = pulumi.Bool(agent == cluster.AgentPresent)
	}
	book := ledger.Of(f, info)
	book.Use(ledger.Exported)
	var addons pulumi.StringArray
	for _, addon := range slices.Sorted(slices.Values(ledger.Claimed[ledger.Addon](book))) {
		addons = append(addons, pulumi.String(addon))
	}
	if addons != nil {
		object[addonsKey] = addons
	}
	describeTraits(object, info)
	roles := pulumi.Map{}
	if info.Roles.Path != "" {
		roles[pathKey] = pulumi.String(info.Roles.Path)
	}
	if info.Roles.PermissionsBoundary != nil {
		roles[boundaryKey] = info.Roles.PermissionsBoundary
	}
	if length := info.Roles.MaxSessionDuration; length != 0 {
		roles[sessionKey] = pulumi.Float64(length.Seconds())
	}
	if len(roles) > 0 {
		object[rolesKey] = roles
	}
	return object
}

func addPart(f *check.Faults, field string, object pulumi.Map, info components.ClusterInfo, part components.StackPart) {
	if check.IsNil(part.Cluster) {
		f.Add(field, "lacks its cluster; pass %s", controllerSources)
		return
	}
	if info.Provider != nil && !cluster.Same(info, part.Cluster.ClusterInfo()) {
		f.Add(field, "runs on another cluster; export each cluster with its own controllers")
		return
	}
	key := part.Key
	if part.Instance != "" {
		if object[key] == nil {
			object[key] = pulumi.Map{}
		}
		object, key = object[key].(pulumi.Map), part.Instance
	}
	if object[key] != nil {
		f.Add(field, "repeats an earlier controller; remove it")
	}
	object[key] = part.Fields
}

// once holds a number back until the resources exist. Pulumi stores a stack's outputs as soon as
// they resolve, so an update that fails later would otherwise publish a controller that is not there.
func once(resources []pulumi.Resource, number int) pulumi.IntOutput {
	urns := make(pulumi.Array, len(resources))
	for i, resource := range resources {
		urns[i] = resource.URN()
	}
	return urns.ToArrayOutput().ApplyT(func([]any) int { return number }).(pulumi.IntOutput)
}
