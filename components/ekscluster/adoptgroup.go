package ekscluster

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/eks"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/ekscluster/internal/live"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
)

var groupNamePattern = regexp.MustCompile(`^[0-9A-Za-z][\w-]{0,62}$`)

func (p *plan) resolveGroupAdoption(f *check.Faults, g *nodeGroup) {
	field := g.field()
	if !g.Adopt {
		if g.Name != "" {
			f.Add(field+".Name", "is %q, but only an adopted group has a name of your choice; set Adopt, or remove it", g.Name)
		}
		p.deployed.Omit(field+".Adopt", "is missing but the entry has adopted %s, whose nodes would be replaced; put it back. "+
			"For a group that ekskit makes, add one under another key, and then remove this one")
		return
	}
	g.Name = cmp.Or(strings.TrimSpace(g.Name), g.key)
	p.deployed.State(field+".Adopt", g.Name)
	switch twin := slices.IndexFunc(p.groups, func(other nodeGroup) bool { return other.Name == g.Name }); {
	case !groupNamePattern.MatchString(g.Name):
		f.Add(field+".Name", "would be %q; give the running group's name, as `aws eks list-nodegroups` shows it", g.Name)
	case twin >= 0:
		f.Add(field+".Name", "would be %q, which %s adopts too; keep one entry", g.Name, p.groups[twin].field())
	case p.AllowReplacement:
		f.Add(field+".Adopt", "is set with AllowReplacement, but a new cluster would have no such group; remove one of them")
	}
}

// wantedGroups awaits only what the user has given, and of that only what the guard compares.
func (b *builder) wantedGroups() (groups []live.WantedGroup) {
	for _, g := range b.groups {
		w := live.WantedGroup{Group: g.wanted(), Field: g.field(), Key: inTag(g.key), RoleField: g.roleField, Pinned: g.Version != "", Parked: g.Parked, Bottlerocket: g.OS == Bottlerocket}
		if w.RoleARN = b.awaitID(g.RoleARN); g.Adopt {
			w.SubnetIDs, w.Labels, w.Tags = b.awaitIDs(g.SubnetIDs), g.Labels, map[string]string{}
			tags := maps.Clone(g.tags)
			maps.Copy(tags, g.hints)
			for key, value := range tags {
				w.Tags[key], _ = peek[string](b.ctx, value)
			}
			for _, t := range g.Taints {
				w.Taints = append(w.Taints, t.Key+"="+t.Value+":"+effectInEKS[t.Effect])
			}
			if own := g.LaunchTemplate; own != nil {
				version, _ := peek[int](b.ctx, own.Version)
				w.TemplateID, w.TemplateVersion = b.awaitID(own.ID), strconv.Itoa(version)
			}
		}
		groups = append(groups, w)
	}
	return groups
}

// adopted is empty while the cluster cannot be read, as under a provider that is yet to be configured.
func (b *builder) adopted(g nodeGroup) (live.Group, error) {
	c, err := b.change()
	for _, running := range check.OrZero(c.Cluster).Groups {
		if running.Name == g.Name {
			return running, err
		}
	}
	return live.Group{}, err
}

func (b *builder) adoptedRole(g nodeGroup) pulumi.StringOutput {
	return output.UnknownIfEmpty(b.ctx, output.Gate(func() (pulumi.StringOutput, error) {
		running, err := b.adopted(g)
		return pulumi.String(running.RoleARN).ToStringOutput(), err
	}))
}

func (b *builder) adoptedSubnets(g nodeGroup) pulumi.StringArrayInput {
	if g.SubnetIDs != nil {
		return g.SubnetIDs
	}
	return output.Gate(func() (pulumi.StringArrayOutput, error) {
		running, err := b.adopted(g)
		if running.Name == "" {
			return b.network.PrivateSubnetIDs, err
		}
		return pulumi.ToStringArray(distinct(running.SubnetIDs)).ToStringArrayOutput(), err
	})
}

// adoptGroup turns the arguments of a new group into those of the running one. The provider keeps what is left out.
func (b *builder) adoptGroup(g nodeGroup, args *eks.NodeGroupArgs) pulumi.ResourceOption {
	args.NodeGroupName, args.NodeGroupNamePrefix = pulumi.String(g.Name), nil
	args.AmiType, args.CapacityType, args.InstanceTypes = nil, nil, nil
	// The look-up gives neither of these, so the guard cannot tell whether a default would change them.
	if g.MaxUnavailable == 0 && g.MaxUnavailablePercent == 0 {
		args.UpdateConfig = nil
	}
	if !g.Repair {
		args.NodeRepairConfig = nil
	}
	id := b.cluster.Name.ApplyT(func(cluster string) pulumi.ID { return pulumi.ID(cluster + ":" + g.Name) }).(pulumi.IDOutput)
	return pulumi.Composite(pulumi.Import(id), pulumi.IgnoreChanges([]string{"remoteAccess"}))
}
