package live

import (
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/naming"
)

const customAMI = "CUSTOM"

// Minors is how many minor versions one is behind another.
func Minors(version, other string) int { return minorOf(other) - minorOf(version) }

// PinRefusals lists what speaks against a group's own version, where cluster is the one that the control plane is to have.
func PinRefusals(field string, w Group, cluster string, running []Group) []Refusal {
	d, lags := &decision{}, Behind(w.Version, cluster)
	running = w.among(running)
	if lags && len(running) == 0 {
		d.refuse(field+".Version", "is %q, but the group is new, and EKS creates one only with the cluster's version; set it to %q, or leave it out", w.Version, cluster)
	}
	for _, g := range running {
		switch replaced := w.replaces(g); {
		case replaced && lags:
			d.refuse(field, "would be replaced, but its Version is %q, and EKS creates a group only with the cluster's version; undo the change, or set its Version to %q", w.Version, cluster)
		case !replaced && Behind(w.Version, g.Version):
			d.refuse(field+".Version", "is %q but the group runs %s, and an update cannot downgrade it; set it to %[2]q. "+
				"To prepare EKS's own rollback, run `aws eks update-nodegroup-version` first, and then `pulumi up --refresh`", w.Version, g.Version)
		case lags && w.Version == g.Version && w.rolls(g):
			// The provider names a version only when that changes, and EKS then takes the cluster's.
			d.refuse(field, "would roll its nodes, which could take them from its Version %q to the cluster's; undo the change, or set its Version to %q", w.Version, cluster)
		}
	}
	return d.refusals
}

// keyOf is the key of a group that was made here. Its name is that key, unless the key had to be respelt, and a suffix.
func (w Wanted) keyOf(g Group) string {
	if i := slices.IndexFunc(w.Groups, func(entry WantedGroup) bool { return generated(g.Name, naming.Prefix(entry.Key)) }); i >= 0 {
		return w.Groups[i].Key
	}
	return g.Name[:max(strings.LastIndex(g.Name, "-"), 0)]
}

// named reports whether a name in AWS is that of the component's child with the suffix.
func (w Wanted) named(name, suffix string) bool {
	return slices.ContainsFunc(w.Components, func(component string) bool { return generated(name, naming.Prefix(component+suffix)) })
}

// made reports whether this component created a running group.
func (w Wanted) made(c *Cluster, g Group) bool {
	return w.owns(c) && (g.Owner == w.Owner || w.named(g.TemplateName, "-nodes-"+w.keyOf(g)))
}

// OnlyMade leaves out the groups that something else has created, whose names may start as an entry's do.
func (w Wanted) OnlyMade(c *Cluster, running []Group) []Group {
	return slices.DeleteFunc(slices.Clone(running), func(g Group) bool { return !w.made(c, g) })
}

// ChoseRole reports whether a group's role was made or given by the arguments, and not put there by a transform.
func (w Wanted) ChoseRole(g Group) bool {
	name := path.Base(g.RoleARN)
	return g.Tags[GivenRoleTag] != "" || w.named(name, "-node-role") || w.named(name, "-nodes-"+w.keyOf(g)+"-role")
}

// TemplateRefusals refuses a group's present template as the user's own, which would take it out of the program while it is in use.
func TemplateRefusals(field string, w Group, running []Group) []Refusal {
	d := &decision{}
	if slices.ContainsFunc(w.among(running), func(g Group) bool { return g.Owner == "" && g.TemplateID == w.TemplateID }) {
		d.refuse(field+".LaunchTemplate.ID", "is %s, which was made for the group and would be deleted, so no node could start; "+
			"give a copy of it, which replaces the group, or remove LaunchTemplate", w.TemplateID)
	}
	return d.refusals
}

// RunsWithout reports whether the group already runs these instance types on this kind of image, and lacks the label.
func RunsWithout(label string, w Group, running []Group) bool {
	return slices.ContainsFunc(w.among(running), func(g Group) bool {
		return g.AMIType == w.AMIType && sameSet(g.InstanceTypes, w.InstanceTypes) && g.Labels[label] == ""
	})
}

func groupAdoptions(w Wanted, c *Cluster) []Refusal {
	d := &decision{}
	for _, wanted := range w.Groups {
		switch {
		case !wanted.Adopted, c == nil && (w.Adopted || w.Region == ""):
		case c == nil:
			d.refuse(wanted.Field+".Adopt", "is set, but %s has no cluster %q; set the cluster's Name and Adopt, or remove it", w.Region, w.Name)
		default:
			groupAdoption(d, w, c, wanted)
		}
	}
	return d.refusals
}

// groupAdoption also refuses the edits by which Pulumi would import a group, and then delete it or another under a former name.
func groupAdoption(d *decision, w Wanted, c *Cluster, wanted WantedGroup) {
	var names []string
	for _, g := range c.Groups {
		names = append(names, g.Name)
		held := w.Owner != "" && g.Tags[AdoptedTag] == w.Owner+" "+wanted.Key || w.made(c, g) && generated(g.Name, naming.Prefix(wanted.Key))
		if held && g.Name != wanted.Name {
			d.refuse(wanted.Field, "would adopt %s and so delete %s, which it stands for now; undo the change, and adopt that group under a new key", wanted.Name, g.Name)
			return
		}
	}
	i := slices.Index(names, wanted.Name)
	if i < 0 {
		d.refuse(wanted.Field+".Adopt", "is set, but the cluster has no group %q%s; correct Name, or remove the entry", wanted.Name, check.Instead(wanted.Name, names))
		return
	}
	g := c.Groups[i]
	owner, key, _ := strings.Cut(g.Tags[AdoptedTag], " ")
	switch ours := owner != "" && owner == w.Owner; {
	case w.made(c, g):
		d.refuse(wanted.Field+".Adopt", "is set, but this stack created %s, and would delete it or its template; remove Adopt and Name", g.Name)
	case ours && key != wanted.Key:
		d.refuse(wanted.Field, "would adopt %s, which the entry %q has adopted and would delete; keep that key", g.Name, key)
	case ours:
		sameMachines(wanted, g, func(same bool, field, remedy string, args ...any) {
			if !same {
				d.refuse(field, "differs from the running group, and an adopted one is never replaced; "+remedy+", and add a new group for the change", args...)
			}
		})
		if strings.HasPrefix(g.AMIType, "AL2_") && Behind("1.32", wanted.Version) {
			d.refuse(wanted.Field, "runs Amazon Linux 2, which has no image for %s; set its Version to %q, add a new group, and then remove this one", wanted.Version, g.Version)
		}
	default:
		expect := func(same bool, field, remedy string, args ...any) {
			if !same {
				d.refuse(field, "differs from the running group, and adopting it must change no setting; "+remedy, args...)
			}
		}
		sameMachines(wanted, g, expect)
		sameGroupSettings(wanted, g, expect)
	}
}

type expectation func(same bool, field, remedy string, args ...any)

// sameMachines compares what only a new group could change.
func sameMachines(w WantedGroup, g Group, expect expectation) {
	const set = "set it to %q"
	spot, bottlerocket, custom := g.CapacityType == "SPOT", strings.HasPrefix(g.AMIType, "BOTTLEROCKET"), g.AMIType == customAMI
	expect(sameSet(w.InstanceTypes, g.InstanceTypes), w.Field+".InstanceTypes", set, g.InstanceTypes)
	expect(w.RoleARN == "" || w.RoleARN == g.RoleARN, w.Field+".RoleARN", set, g.RoleARN)
	expect(w.SubnetIDs == nil || sameSet(w.SubnetIDs, g.SubnetIDs), w.Field+".SubnetIDs", set, g.SubnetIDs)
	expect((w.CapacityType == "SPOT") == spot, w.Field+".Spot", "set it to %t", spot)
	expect(custom || w.Bottlerocket == bottlerocket, w.Field+".OS", "set it to %s", map[bool]string{true: "Bottlerocket", false: "AL2023"}[bottlerocket])
	expect(g.TemplateID != "" || w.TemplateID == "", w.Field+".LaunchTemplate", "the group has none, so remove it")
	expect(g.TemplateID == "" || w.TemplateID == g.TemplateID && (w.AMIType == customAMI) == custom, w.Field+".LaunchTemplate",
		"set it to {ID: pulumi.String(%q), Version: pulumi.Int(%s), HasImage: %t}", g.TemplateID, g.TemplateVersion, custom)
}

// sameGroupSettings compares what a later update may change.
func sameGroupSettings(w WantedGroup, g Group, expect expectation) {
	const set = "set it to %q"
	expect(w.TemplateID != g.TemplateID || w.TemplateVersion == g.TemplateVersion, w.Field+".LaunchTemplate.Version", "set it to %s", g.TemplateVersion)
	expect(g.AMIType == customAMI || w.Version == g.Version, w.Field+".Version", set, g.Version)
	expect(w.ReleaseVersion == "" || w.ReleaseVersion == g.ReleaseVersion, w.Field+".ReleaseVersion", set, g.ReleaseVersion)
	sameLimits := w.MinSize == g.MinSize && w.MaxSize == g.MaxSize
	expect(sameLimits || g.MinSize != g.MaxSize, w.Field+".Size", "set it to %d, without MinSize and MaxSize", g.Size)
	expect(sameLimits || g.MinSize == g.MaxSize, w.Field+".MinSize", "set MinSize to %d and MaxSize to %d", g.MinSize, g.MaxSize)
	expect(!w.Parked || !sameLimits || g.Size == 0, w.Field+".Parked", "the group has a node, so remove it and set MaxSize to 1")
	expect(maps.Equal(w.Labels, g.Labels), w.Field+".Labels", "set it to %#v", g.Labels)
	expect(sameSet(w.Taints, g.Taints), w.Field+".Taints", "give exactly %q, which are written Key=Value:Effect", g.Taints)
	lost := maps.Clone(g.Tags)
	maps.DeleteFunc(lost, func(key, value string) bool {
		stated, has := w.Tags[key]
		// Tags cannot state these.
		return has && stated == value || strings.HasPrefix(key, "aws:") || strings.HasPrefix(key, "ekskit:") || strings.HasPrefix(key, "kubernetes.io/cluster/")
	})
	expect(len(lost) == 0, w.Field+".Tags", "include %q", lost)
}
