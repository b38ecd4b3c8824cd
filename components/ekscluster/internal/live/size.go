package live

import (
	"fmt"
	"slices"
	"strings"
)

// Size is the number of nodes that an autoscaled group must have after an update.
type Size struct {
	Nodes int
	// Sent is true if the update sends a size to EKS: with new limits, or for a replacement.
	Sent bool
	// Rolls is true if the update rolls the nodes. The provider sends sizes after the roll, when Nodes is stale.
	Rolls bool
}

// SizeOf keeps the live size of the group that field asks for. A name's prefix may match the groups of
// other keys, so they go by their templates. An interrupted replacement leaves two with the same.
func SizeOf(field string, w Group, cluster string, running []Group) (Size, []Refusal) {
	running = w.among(running)
	if len(running) == 0 {
		return Size{Nodes: w.Size}, nil
	}
	d, size := &decision{}, Size{Nodes: w.MinSize}
	for _, g := range running {
		nodes, replaced, newLimits := max(w.MinSize, g.Size), w.replaces(g), g.MinSize != w.MinSize || g.MaxSize != w.MaxSize
		rolls := !replaced && w.rolls(g)
		command := fmt.Sprintf("aws eks update-nodegroup-config --cluster-name %s --nodegroup-name %s --scaling-config minSize=%d", cluster, g.Name, w.MinSize)
		switch {
		case g.Size > w.MaxSize:
			d.refuse(field+".MaxSize", "is %d but the group has %d nodes, and EKS would end the rest whatever their pods' disruption budgets; "+
				"raise MaxSize, or first shrink the group: `%s,desiredSize=%[1]d`", w.MaxSize, g.Size, command)
		case rolls && newLimits && nodes < g.MaxSize: // Otherwise the group cannot outgrow the size that is sent.
			if nodes > g.Size {
				command += fmt.Sprintf(",desiredSize=%d", nodes)
			}
			d.refuse(field, "gets new limits in an update that rolls its nodes. The provider would send them after the roll with today's size, and so end the nodes "+
				"that an autoscaler adds meanwhile; keep MinSize %d and MaxSize %d until the roll is done, or first run `%s,maxSize=%d`", g.MinSize, g.MaxSize, command, w.MaxSize)
		}
		size = Size{max(size.Nodes, nodes), size.Sent || replaced || newLimits, size.Rolls || rolls}
	}
	return size, d.refusals
}

func (w Group) among(running []Group) []Group {
	return slices.DeleteFunc(slices.Clone(running), func(g Group) bool { return !w.succeeds(g) })
}

// Disturbs reports whether the update takes running nodes away.
func Disturbs(w Group, running []Group) bool {
	return slices.ContainsFunc(w.among(running), func(g Group) bool { return w.replaces(g) || w.rolls(g) })
}

// succeeds also knows a group whose template is being replaced. The provider's suffix has no dash, unlike a longer key.
func (w Group) succeeds(g Group) bool {
	switch {
	case w.Adopted || g.Adopted:
		return w.Name == g.Name
	case w.Owner != "" || g.Owner != "":
		// A template of the user's tells nothing, since groups may share it.
		return generated(g.Name, w.Name) && g.TemplateID != ""
	}
	return g.TemplateID != "" && g.TemplateID == w.TemplateID || generated(g.TemplateName, w.TemplateName)
}

func generated(name, prefix string) bool {
	suffix, has := strings.CutPrefix(name, prefix)
	return prefix != "" && has && !strings.Contains(suffix, "-")
}

// replaces is never true of an adopted group, for which the guard refuses that.
func (w Group) replaces(g Group) bool {
	if w.Adopted {
		return false
	}
	sameTypes := slices.Equal(g.InstanceTypes, w.InstanceTypes) || w.CapacityType == "SPOT" && sameSet(g.InstanceTypes, w.InstanceTypes)
	return g.TemplateID != w.TemplateID || g.AMIType != w.AMIType || g.CapacityType != w.CapacityType || !sameTypes || !sameSet(g.SubnetIDs, w.SubnetIDs) ||
		g.RoleARN != "" && g.RoleARN != w.RoleARN
}

// rolls passes over what the program leaves to EKS.
func (w Group) rolls(g Group) bool {
	moves := func(from, to string) bool { return to != "" && from != to }
	return moves(g.TemplateVersion, w.TemplateVersion) || moves(g.Version, w.Version) || moves(g.ReleaseVersion, w.ReleaseVersion)
}
