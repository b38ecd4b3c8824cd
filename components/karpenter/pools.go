package karpenter

import (
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/ledger"
)

const poolsToken = "ekskit:index:KarpenterPools"

// PoolsArgs describes pools that are made apart from their controller. Either Karpenter or Cluster is required.
type PoolsArgs struct {
	// Karpenter is the controller that serves them. Omitted, Cluster is required.
	Karpenter *Karpenter
	// Cluster is one in Auto Mode, which then serves them. Omitted, Karpenter is required.
	Cluster components.Cluster
	// InstalledBy lists what installs a controller that was made with RolesOnly, unless that is an ArgoCd, which is found
	// by itself. With neither, the controller must be running already, and a destroy does not keep it for the pools.
	InstalledBy []pulumi.Resource
	// NodePools and NodeClasses are as in [Args]. Names must be unique in the cluster. A pool may also use a class
	// that Karpenter has by now. What moves between here and [Args] under the same key stays as it is.
	// On Auto Mode, the class "default" and the pools "general-purpose" and "system" are EKS's own.
	NodePools   map[string]NodePool
	NodeClasses map[string]NodeClass
}

// Pools is a set of node pools with their node classes.
type Pools struct {
	pulumi.ResourceState

	// NodeClasses, Ready and Options are as in [Karpenter], with these pools and classes.
	NodeClasses map[string]NodeClassOutputs
	Ready       []pulumi.Resource
	Options     pulumi.ResourceOption
}

// NewPools creates node classes and pools for Auto Mode, for a controller that was made with RolesOnly or SkipPools, or beside its own.
func NewPools(ctx *pulumi.Context, name string, args *PoolsArgs, opts ...pulumi.ResourceOption) (*Pools, error) {
	f, a := check.New(ctx, "karpenter", name), check.OrZero(args)
	h := a.host(f)
	h.adding.Lock()
	defer h.adding.Unlock()
	f.Usable("InstalledBy", struct{ InstalledBy []pulumi.Resource }{a.InstalledBy}, "registered resources, such as a HelmAddon's Ready")
	plan, book := h.resolvePools(f, a.NodePools, a.NodeClasses), ledger.Of(f, h.info)
	book.Share(h, "the node classes")
	if h.own != nil {
		cluster.AddNodes(f, h.info)
		// They wait for Karpenter alone: the rest of what its installer installs may need their nodes.
		book.Use(ledger.Running(chartName))
	}
	installer, _ := ledger.Find[[]pulumi.Resource](book, ledger.Running(chartName))
	book.Provide(append(slices.Clip(opts), pulumi.DependsOn(a.InstalledBy)), ledger.Nodes)
	if err := f.Err(); err != nil {
		return nil, err
	}
	pools := &Pools{}
	if err := ctx.RegisterComponentResource(poolsToken, name, pools, opts...); err != nil {
		return nil, err
	}
	running := slices.Concat(installer.Value, a.InstalledBy)
	roles, err := plan.createRoles(f, pools)
	if err != nil {
		return nil, err
	}
	if k := h.own; k != nil {
		if k.rolesOnly && len(running) == 0 {
			f.Warn(pools, "InstalledBy is missing, so a destroy can remove the controller first and leave its instances running; list what installs it, if this program does")
		}
		allowed, err := k.allow(f, roles, plan.diskKeys(), pools)
		if err != nil {
			return nil, err
		}
		running = slices.Concat(k.running, running, allowed)
	}
	if pools.Ready, err = plan.create(f, running, pools); err != nil {
		return nil, err
	}
	pools.NodeClasses, pools.Options = plan.outputs(), cluster.Options(h.info, pools.Ready)
	if err := book.Ready(pools, pools.Ready...); err != nil {
		return nil, err
	}
	return pools, ctx.RegisterResourceOutputs(pools, pulumi.Map{})
}

// host is an empty one after a fault, against which the pools are still checked.
func (a PoolsArgs) host(f *check.Faults) *host {
	switch {
	case a.Karpenter != nil && a.Cluster != nil:
		f.Add("Cluster", "is for Auto Mode, but Karpenter is given too; keep one")
	case a.Cluster != nil:
		if len(a.InstalledBy) > 0 {
			f.Add("InstalledBy", "is set, but EKS runs Auto Mode's controller; remove it")
		}
		return autoModeHost(f, cluster.Of(f, "Cluster", a.Cluster))
	case a.Karpenter == nil || a.Karpenter.host == nil:
		f.Add("Karpenter", "is missing; pass the result of karpenter.New, or for Auto Mode set Cluster")
	default:
		return a.Karpenter.host
	}
	return &host{dialect: ownKarpenter}
}
