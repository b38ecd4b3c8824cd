package ekscluster

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	awseks "github.com/pulumi/pulumi-aws/sdk/v6/go/aws/eks"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/ekscluster/internal/live"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/eks"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/role"
)

// plannedGroup is a group whose role and template have been registered.
type plannedGroup struct {
	nodeGroup
	name string
	role *role.Role
	// template is nil for an adopted group that has none.
	template *templateVersion
	// size is read once, for an autoscaled group.
	size func() (live.Size, error)
}

func (b *builder) nodeGroups(after []pulumi.Resource) ([]pulumi.Resource, error) {
	shared, err := b.sharedNodeRole()
	if err != nil {
		return nil, err
	}
	var planned []plannedGroup
	var sizesAreSafe []pulumi.ResourceOption
	for _, group := range b.groups {
		g, err := b.planGroup(group, shared)
		if err != nil {
			return nil, err
		}
		if g.autoscaled {
			g.size = b.sizeAfter(g, after)
			sizesAreSafe = append(sizesAreSafe, output.Hold(func() error {
				_, err := g.size()
				return err
			}))
		}
		planned = append(planned, g)
	}
	// Limits that the live size refuses must not pass for deployed ones in the next update.
	nothingLost, err := b.deployed.Record(b.faults, b.component, sizesAreSafe...)
	if err != nil {
		return nil, err
	}

	var groups []pulumi.Resource
	var made []madeGroup
	turns := map[string]turn{}
	for _, g := range planned {
		earlier := turnsOf(g.After, turns)
		if g.autoscaled && len(g.After) > 0 {
			// An autoscaler goes on while the earlier groups roll.
			g.size = b.sizeAfter(g, earlier.groups)
		}
		watched, err := b.createGroup(g, pulumi.DependsOn(slices.Concat(after, g.role.Ready, earlier.groups)), nothingLost, b.awaitTurn(g, earlier))
		if err != nil {
			return nil, err
		}
		rolled := b.checkRoll(watched)
		turns[g.key] = turn{[]pulumi.Resource{watched.NodeGroup}, eks.AllChecks(rolled, earlier.done)}
		groups, made, b.rolls = append(groups, watched.NodeGroup), append(made, watched), append(b.rolls, rolled)
	}
	b.require(b.checkGroups(made))
	return groups, nil
}

func (b *builder) planGroup(group nodeGroup, shared *role.Role) (g plannedGroup, err error) {
	g = plannedGroup{nodeGroup: group, name: b.name + "-nodes-" + group.key}
	if g.role, err = b.groupRole(group, shared); err != nil {
		return g, err
	}
	if g.template, err = b.launchTemplate(g.name, group); err != nil {
		return g, err
	}
	if g.Adopt {
		// It runs as it is, whatever a new group would be refused for.
		g.SubnetIDs = b.adoptedSubnets(group)
		return g, nil
	}
	b.checkSite(group)
	g.change.Later(func() error { return b.checkPlugin(g) })
	g.change.Later(func() error { return b.site.Restores(group.field()+".Disks", group.disks) })
	if g.SubnetIDs == nil {
		g.SubnetIDs = b.network.PrivateSubnetIDs
	}
	return g, nil
}

func (b *builder) createGroup(g plannedGroup, opts ...pulumi.ResourceOption) (made madeGroup, err error) {
	args := g.args()
	args.ClusterName, args.NodeRoleArn, args.Tags = b.cluster.Name, g.role.ARN.ApplyT(b.refuseAsPrincipal).(pulumi.StringOutput), b.groupTags(g.nodeGroup)
	if g.Version != "" {
		args.Version, opts = pulumi.String(g.Version), append(opts, b.keepPin(g))
	} else if !g.ownImage() {
		// The cluster's output, so that nodes move after the control plane has.
		args.Version = b.cluster.Version
	}
	if g.LaunchTemplate != nil && !g.Adopt {
		opts = append(opts, b.templateStays(g))
	}
	if g.Adopt {
		opts = append(opts, b.adoptGroup(g.nodeGroup, args))
	} else if g.Spot {
		// On demand, the order says which type EKS tries first.
		if args.InstanceTypes, err = b.inFirstOrder(g.name+"-types", g.InstanceTypes); err != nil {
			return made, err
		}
	}
	if g.autoscaled {
		sizing, err := b.leaveSizeToAutoscaler(g, args)
		if err != nil {
			return made, err
		}
		opts = append(opts, sizing)
	}
	update, err := eks.WatchUpdate(b.faults, g.name, desiredSizePath)
	if err != nil {
		return made, err
	}
	opts = append(opts, b.parent(), b.required.Holds(), b.inAccount(g.roleField, g.RoleARN),
		update.Option, pulumi.Timeouts(&pulumi.CustomTimeouts{Update: rollTimeout}))
	group, err := check.Guarded(g.change, g.name, func(sound pulumi.ResourceOption) (*awseks.NodeGroup, error) {
		return awseks.NewNodeGroup(b.ctx, g.name, args, append(opts, sound)...)
	})
	if err != nil {
		return made, err
	}
	b.component.NodeGroups[g.key] = g.outputs(group)
	return b.watchGroup(g.key, group, update), nil
}

func (g plannedGroup) outputs(group *awseks.NodeGroup) NodeGroupOutputs {
	template := pulumi.String("").ToStringOutput()
	if g.template != nil {
		template = g.template.id
	}
	return NodeGroupOutputs{
		Name: group.NodeGroupName, ARN: group.Arn, RoleARN: g.role.ARN, RoleName: g.role.Name, LaunchTemplateID: template,
		// The state of a group whose creation failed has none, and the SDK's Index would panic.
		AutoScalingGroupName: group.Resources.ApplyT(func(all []awseks.NodeGroupResource) string {
			if len(all) == 0 || len(all[0].AutoscalingGroups) == 0 {
				return ""
			}
			return check.OrZero(all[0].AutoscalingGroups[0].Name)
		}).(pulumi.StringOutput),
	}
}

// groupTags is nil when there are none, as [builder.tags] is.
func (b *builder) groupTags(g nodeGroup) pulumi.StringMapInput {
	tags := maps.Clone(g.tags)
	maps.Copy(tags, g.hints)
	switch {
	case g.Adopt:
		tags[live.AdoptedTag] = pulumi.Sprintf("%s %s", b.owner, inTag(g.key))
	case g.LaunchTemplate != nil:
		tags[live.OwnerTag] = b.owner
	}
	if g.RoleARN != nil && !g.Adopt {
		tags[live.GivenRoleTag] = pulumi.String("true")
	}
	if len(tags) == 0 {
		return nil
	}
	return tags
}

// inFirstOrder keeps the order in which a set was first deployed. Sorting would change what is deployed in another order.
func (b *builder) inFirstOrder(name string, set []string) (pulumi.StringArrayInput, error) {
	if len(set) < 2 {
		return pulumi.ToStringArray(set), nil
	}
	members := func(list []string) pulumi.String {
		return pulumi.String(strings.Join(slices.Sorted(slices.Values(list)), " "))
	}
	first, err := output.First(b.ctx, name, pulumi.String(strings.Join(set, " ")), b.parent(), pulumi.ReplacementTrigger(members(set)), pulumi.Protect(false))
	if err != nil {
		return nil, err
	}
	return first.ApplyT(func(stored string) []string {
		// A run with --target leaves the note as it was.
		if deployed := strings.Fields(stored); members(deployed) == members(set) {
			return deployed
		}
		return set
	}).(pulumi.StringArrayOutput), nil
}

func (g plannedGroup) args() *awseks.NodeGroupArgs {
	args := &awseks.NodeGroupArgs{
		// A prefix lets a replacement run beside the group that it replaces.
		NodeGroupNamePrefix: pulumi.String(naming.Prefix(g.key)),
		SubnetIds:           g.SubnetIDs,
		AmiType:             pulumi.String(g.amiType),
		InstanceTypes:       pulumi.ToStringArray(g.InstanceTypes),
		CapacityType:        pulumi.String(g.capacityType()),
		ScalingConfig: awseks.NodeGroupScalingConfigArgs{
			MinSize: pulumi.Int(g.MinSize), DesiredSize: pulumi.Int(g.Size), MaxSize: pulumi.Int(g.MaxSize),
		},
		UpdateConfig:     awseks.NodeGroupUpdateConfigArgs{MaxUnavailable: pulumi.Int(cmp.Or(g.MaxUnavailable, 1))},
		NodeRepairConfig: awseks.NodeGroupNodeRepairConfigArgs{Enabled: pulumi.Bool(g.Repair)},
	}
	if g.template != nil {
		args.LaunchTemplate = awseks.NodeGroupLaunchTemplateArgs{Id: g.template.id, Version: g.template.version}
	}
	if g.MaxUnavailablePercent != 0 {
		args.UpdateConfig = awseks.NodeGroupUpdateConfigArgs{MaxUnavailablePercentage: pulumi.Int(g.MaxUnavailablePercent)}
	}
	if g.ReleaseVersion != "" {
		args.ReleaseVersion = pulumi.String(g.ReleaseVersion)
	}
	if len(g.Labels) > 0 {
		args.Labels = pulumi.ToStringMap(g.Labels)
	}
	var taints awseks.NodeGroupTaintArray
	for _, taint := range g.Taints {
		entry := awseks.NodeGroupTaintArgs{Key: pulumi.String(taint.Key), Effect: pulumi.String(effectInEKS[taint.Effect])}
		if taint.Value != "" {
			entry.Value = pulumi.String(taint.Value)
		}
		taints = append(taints, entry)
	}
	if len(taints) > 0 {
		args.Taints = taints
	}
	return args
}

func (g nodeGroup) capacityType() string {
	if g.Spot {
		return "SPOT"
	}
	return "ON_DEMAND"
}
