package karpenter

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/kube"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/node"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/rename"
	"example.com/ekskit/components/internal/role"
)

const poolGroup, poolKind, classGroup = "karpenter.sh", "NodePool", "karpenter.k8s.aws"

// host is the Karpenter that serves pools: one of this program, or Auto Mode's.
type host struct {
	dialect
	info components.ClusterInfo
	// clusterName fails if the cluster is too new for the controller, or could not admit its nodes.
	clusterName pulumi.StringInput
	// version is empty on Auto Mode.
	version string
	tags    pulumi.StringMap
	// nodeRole and nodePolicies are what every role of the nodes starts from.
	nodeRole     role.Spec
	nodePolicies pulumi.StringMap
	// own is nil on Auto Mode.
	own *Karpenter

	// adding guards classes against concurrent calls of NewPools.
	adding  sync.Mutex
	classes map[string]plannedClass
}

// className is claimed by whoever creates a node class.
type className string

// builtIn are the objects that EKS makes for Auto Mode.
var builtIn = []any{className(defaultKey), ledger.Pool("general-purpose"), ledger.Pool("system")}

// poolPlan holds checked specs by their objects' names. The zero value creates nothing.
type poolPlan struct {
	host     *host
	pools    map[string]plannedPool
	classes  map[string]plannedClass
	newer    []newerDefault
	deployed check.Deployed
}

func (h *host) resolvePools(f *check.Faults, pools map[string]NodePool, classes map[string]NodeClass) poolPlan {
	plan := poolPlan{host: h, pools: map[string]plannedPool{}, classes: map[string]plannedClass{}}
	if plan.deployed.Entries("NodePools", slices.Collect(maps.Keys(pools))); len(pools) == 0 {
		pools = map[string]NodePool{defaultKey: {}}
	}
	usesDefault := slices.ContainsFunc(slices.Collect(maps.Values(pools)), func(p NodePool) bool { return p.class() == defaultKey })
	if _, exists := h.classes[defaultKey]; len(classes) == 0 && !exists && (usesDefault || len(h.classes) == 0) {
		classes = map[string]NodeClass{defaultKey: {}}
	}
	checkName := func(field, kind, key string, thing any) {
		// The name becomes a label's value on each node.
		if normal, err := check.DNSLabel(key); err != nil || normal != key {
			f.Add(field, `has a key that cannot name a %s; use 1 to 63 lower-case letters, digits and inner "-"`, kind)
		}
		if owner, taken := ledger.Of(f, h.info).Claim(thing); h.dialect == autoMode && slices.Contains(builtIn, thing) {
			f.Add(field, "is the name of a %s that Auto Mode has built in, and that cannot be changed; choose another key", kind)
		} else if taken {
			f.Add(field, "would be a second %s of that name, after that of %q; choose another key, or set SkipPools there", kind, owner)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(classes)) {
		field := check.Key("NodeClasses", key)
		checkName(field, h.classKind, key, className(key))
		plan.classes[key] = classes[key].plan(f, field, h, &plan.deployed)
		plan.newer = append(plan.newer, plan.classes[key].newerImage(f, key, h.info)...)
	}
	classKeys := set(slices.AppendSeq(slices.Collect(maps.Keys(classes)), maps.Keys(h.classes)))
	for _, key := range slices.Sorted(maps.Keys(pools)) {
		field, pool := check.Key("NodePools", key), pools[key]
		checkName(field, poolKind, key, ledger.Pool(key))
		if !slices.Contains(classKeys, pool.class()) {
			f.Add(field+".Class", "is %q, but the only classes are %q; name one of those, or add it to NodeClasses", pool.class(), classKeys)
		}
		plan.pools[key] = pool.plan(f, key, h, plan.classOf(pool).OS, &plan.deployed)
		plan.newer = append(plan.newer, plan.pools[key].newer...)
	}
	return plan
}

func (p poolPlan) classOf(pool NodePool) plannedClass {
	if class, own := p.classes[pool.class()]; own {
		return class
	}
	return p.host.classes[pool.class()]
}

// create returns the pools, their classes and what those need. On the way down, a class outlasts its last instance.
func (p poolPlan) create(f *check.Faults, running []pulumi.Resource, parent pulumi.Resource) ([]pulumi.Resource, error) {
	if p.pools == nil {
		return running, nil
	}
	ctx, name, h, k, ready := f.Context(), f.Name(), p.host, p.host.own, slices.Clone(running)
	var roles []pulumi.Resource
	for _, key := range slices.Sorted(maps.Keys(p.classes)) {
		roles = append(roles, p.classes[key].role.ready...)
	}
	// A role that could not be made is not one to keep.
	nothingLost, err := p.deployed.Record(f, parent, pulumi.DependsOn(roles))
	if err != nil {
		return nil, err
	}
	site := node.Site{Faults: f, Cluster: h.info, Parent: parent}
	if k != nil {
		site.Parent = k
		if err := keepFormer(f, k, parent, p.newer); err != nil {
			return nil, err
		}
	}
	register := func(suffix, group, kind, key string, spec object, sound pulumi.ResourceOption, after []pulumi.Resource) (pulumi.Resource, error) {
		opts := []pulumi.ResourceOption{pulumi.Parent(parent), cluster.Options(h.info, after), nothingLost, sound, pulumi.Timeouts(&pulumi.CustomTimeouts{Create: "10m", Update: "10m", Delete: "45m"})}
		// A pool that moves between Args and NewPools must stay one resource, or it could not be created again.
		apart, record, moved := parent != pulumi.Resource(k), strings.ToLower(kind)+"-"+key, pulumi.Composite()
		if k != nil {
			moved = pulumi.Aliases([]pulumi.Alias{{Name: pulumi.String(k.name + suffix + key), Parent: k}})
		}
		var err error
		if apart {
			opts = append(opts, rename.Reserve(f, parent, rename.Thing{Name: kind + " " + key, In: h.info.Provider}))
		} else if moved, err = output.Inherit(ctx, h.info.Provider, record); err != nil {
			return nil, err
		}
		var resource pulumi.CustomResourceState
		err = kube.Register(ctx, "kubernetes:"+group+"/v1:"+kind, name+suffix+key, kubernetes.UntypedArgs{
			"apiVersion": group + "/v1",
			"kind":       kind,
			// Otherwise an image that does not exist would pass, and show only as pods that stay pending.
			"metadata": object{"name": key, "annotations": object{"pulumi.com/waitFor": "condition=Ready"}},
			"spec":     spec,
		}, &resource, append(opts, moved)...)
		if apart && k != nil && err == nil {
			err = output.Holder(ctx, h.info.Provider, record, &resource)
		}
		ready = append(ready, &resource)
		return &resource, err
	}

	for _, key := range slices.Sorted(maps.Keys(p.pools)) {
		pool := p.pools[key]
		class := p.classOf(pool.NodePool)
		fits := sync.OnceValue(func() error { return pool.checkSite(site, class) })
		pool.change.Later(fits)
		pool.change.Later(func() error { return pool.plugin.Check(site) })
		if _, own := p.classes[pool.class()]; own {
			// A new image or subnet of the class can leave an unchanged pool no node.
			class.change.Later(fits)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(p.classes)) {
		planned := p.classes[key]
		planned.setRole(site, h)
		if h.dialect == autoMode && len(planned.Tags) > 0 && !site.AutoModeTakesTags() {
			f.Warn(parent, "%s.Tags need the user guide's policy for custom tags on the cluster's role, which this program does not make; without it no node starts", planned.field)
		}
		if planned.ImageIDs != nil {
			planned.spec["amiSelectorTerms"] = planned.checkedImages(site)
		}
		planned.change.Later(func() error { return planned.checkSite(site) })
		class, err := check.Guarded(planned.change, name+"-class-"+key, func(sound pulumi.ResourceOption) (pulumi.Resource, error) {
			if planned.unchanged != nil {
				sound = pulumi.Composite(sound, planned.unchanged)
			}
			return register("-class-", h.classGroup, h.classKind, key, planned.spec, sound, slices.Concat(running, planned.role.ready))
		})
		if err != nil {
			return nil, err
		}
		made := planned
		made.made = []pulumi.Resource{class}
		h.classes[key] = made
	}
	plugin, err := p.installPlugin(f, parent, nothingLost)
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(p.pools)) {
		planned := p.pools[key]
		after := slices.Concat(running, h.classes[planned.class()].made)
		if planned.plugin.Installs {
			after = append(after, plugin)
		}
		_, err := check.Guarded(planned.change, name+"-pool-"+key, func(sound pulumi.ResourceOption) (pulumi.Resource, error) {
			return register("-pool-", poolGroup, poolKind, key, planned.manifest, sound, after)
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.Clip(ready), nil
}
