package ekscluster

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/eks"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/ekscluster/internal/live"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/output"
)

const desiredSizePath, minSizePath, maxSizePath = "scalingConfig.desiredSize", "scalingConfig.minSize", "scalingConfig.maxSize"

// leaveSizeToAutoscaler ignores the group's size, except in an update that has to state one. The provider
// would take that from the state, which is stale as soon as an autoscaler acts, so it gets the live size.
func (b *builder) leaveSizeToAutoscaler(g plannedGroup, args *eks.NodeGroupArgs) (pulumi.ResourceOption, error) {
	name, read := g.name, g.size
	nodes := pulumi.Int(g.Size).ToIntOutput().ApplyT(func(int) (int, error) {
		size, err := read()
		return size.Nodes, err
	}).(pulumi.IntOutput)

	// The provider also sends limits that EKS has already, if the state lacks them: after an interrupted update,
	// or a change by hand. This note is then new, so it holds the live size. It is nothing in AWS, and needs no protection.
	limits := pulumi.Sprintf("%d to %d", g.MinSize, g.MaxSize)
	noted, err := output.First(b.ctx, name+"-size", nodes.ApplyT(strconv.Itoa).(pulumi.StringOutput),
		b.parent(), pulumi.ReplacementTrigger(limits), pulumi.Protect(false))
	if err != nil {
		return nil, err
	}
	args.ScalingConfig = eks.NodeGroupScalingConfigArgs{MinSize: pulumi.Int(g.MinSize), DesiredSize: nodes, MaxSize: pulumi.Int(g.MaxSize)}

	b.ignoredSizes.Store(name, func() []string {
		size, err := read()
		atNewLimits, _ := peek[string](b.ctx, noted)
		switch {
		case err != nil:
		case size.Rolls && !size.Sent:
			// EKS has these limits. Whatever the state lacks of them would go out after the roll, with a stale size.
			return []string{desiredSizePath, minSizePath, maxSizePath}
		case size.Sent || atNewLimits == strconv.Itoa(size.Nodes):
			return nil
		}
		return []string{desiredSizePath}
	})
	return pulumi.IgnoreChanges([]string{desiredSizePath}), nil
}

// sizeTransform gives each autoscaled group the IgnoreChanges that its update needs: only a transform can choose an
// option once the inputs are known. It goes on the component. On a group itself it would erase the dependencies
// of the group's properties, and a replacement of the cluster would then not delete the group first.
func (b *builder) sizeTransform() pulumi.ResourceOption {
	if !slices.ContainsFunc(b.groups, func(g nodeGroup) bool { return g.autoscaled }) {
		return pulumi.Composite()
	}
	return pulumi.Transforms([]pulumi.ResourceTransform{func(_ context.Context, child *pulumi.ResourceTransformArgs) *pulumi.ResourceTransformResult {
		ignoredSizes, autoscaled := b.ignoredSizes.Load(child.Name)
		ignored := slices.Index(child.Opts.IgnoreChanges, desiredSizePath)
		if !autoscaled || ignored < 0 {
			return nil
		}
		paths := ignoredSizes.(func() []string)()
		if slices.Equal(paths, []string{desiredSizePath}) {
			return nil
		}
		child.Opts.IgnoreChanges = slices.Replace(child.Opts.IgnoreChanges, ignored, ignored+1, paths...)
		return &pulumi.ResourceTransformResult{Props: child.Props, Opts: child.Opts}
	}})
}

// sizeAfter reads as late as possible: an upgrade of the control plane gives an autoscaler many minutes.
func (b *builder) sizeAfter(g plannedGroup, after []pulumi.Resource) func() (live.Size, error) {
	return sync.OnceValues(func() (live.Size, error) {
		for _, resource := range after {
			peek[pulumi.URN](b.ctx, resource.URN())
		}
		u, err := b.readGroup(g)
		size, refusals := live.SizeOf(g.field(), u.wanted, u.cluster, u.running)
		return size, errors.Join(err, b.refused(refusals))
	})
}

// groupUpdate is what a program wants of a group, with the running groups that may be it.
type groupUpdate struct {
	cluster string
	wanted  live.Group
	running []live.Group
}

// readGroup waits for the steps of the group's role and template, which the guard cannot.
func (b *builder) readGroup(g plannedGroup) (groupUpdate, error) {
	u := groupUpdate{wanted: g.wanted()}
	c, err := b.change()
	if c.Cluster == nil || err != nil {
		return u, err
	}
	u.cluster, u.wanted.RoleARN, u.wanted.SubnetIDs = c.Cluster.Name, b.awaitID(g.role.ARN), b.awaitIDs(g.SubnetIDs)
	if g.template != nil {
		// A preview does not know the version of a template that changes.
		u.wanted.TemplateID, u.wanted.TemplateVersion = b.awaitID(g.template.id), b.awaitID(g.template.version)
	}
	if g.LaunchTemplate == nil {
		u.wanted.TemplateName = naming.Prefix(g.name)
	} else {
		u.wanted.Owner = c.wanted.Owner
	}
	if u.running, err = b.reader.Groups(u.cluster, u.wanted.Name); g.LaunchTemplate != nil && !g.Adopt {
		u.running = c.wanted.OnlyMade(c.Cluster, u.running)
	}
	for i, running := range u.running {
		if g.sharesRole() && !c.wanted.ChoseRole(running) {
			// The transform gives it that role again, so nothing is replaced.
			u.running[i].RoleARN = ""
		}
	}
	return u, err
}

// wanted has the group's plain values.
func (g nodeGroup) wanted() live.Group {
	w := live.Group{
		Name: naming.Prefix(g.key), Adopted: g.Adopt, ReleaseVersion: g.ReleaseVersion, AMIType: g.amiType, CapacityType: g.capacityType(),
		InstanceTypes: g.InstanceTypes, MinSize: g.MinSize, Size: g.Size, MaxSize: g.MaxSize,
	}
	if g.Adopt {
		w.Name = g.Name
	}
	if !g.ownImage() {
		w.Version = g.version
	}
	return w
}
