package karpenter

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/node"
)

// A dialect is what differs between the pools of Karpenter and those of Auto Mode, which runs a Karpenter of its own.
// The checks know an instance's labels by Karpenter's names for them.
type dialect struct{ classGroup, classKind string }

var (
	ownKarpenter = dialect{classGroup, "EC2NodeClass"}
	autoMode     = dialect{"eks.amazonaws.com", "NodeClass"}
)

// spell gives a label the name that the dialect's nodes have for it.
func (d dialect) spell(label string) string {
	if name, isAWS := strings.CutPrefix(label, classGroup+"/"); isAWS {
		return d.classGroup + "/" + name
	}
	return label
}

// read is the reverse of spell. It refuses the other dialect's labels, which would narrow nothing.
func (d dialect) read(f *check.Faults, change *check.Change, field, label string) string {
	name, isAutos := strings.CutPrefix(label, autoMode.classGroup+"/")
	shared := isAutos && slices.Contains(awsLabels, name) && name != "ec2nodeclass"
	switch {
	case d != autoMode:
		if shared {
			change.Add(field, "is %q, which only Auto Mode's nodes have; write %q", label, classGroup+"/"+name)
		}
	case shared:
		return classGroup + "/" + name
	case isAutos && name != "compute-type" && name != "nodeclass":
		f.Add(field, "is %q, but Auto Mode has no such label%s; correct it", label, check.Instead(name, awsLabels))
	case node.Under(label, classGroup):
		f.Add(field, "is %q, which Auto Mode's nodes do not have; write %q", label, d.spell(label))
	case label == osLabel || label == "node.kubernetes.io/windows-build":
		f.Add(field, "is %q, which Auto Mode does not support, since all its nodes run Linux; remove the requirement", label)
	}
	return label
}

// neverLaunches knows Auto Mode's least size. Its list of families grows too often to be held here.
func (d dialect) neverLaunches(t node.Type) bool {
	// Only the burstable types have two CPUs at the size medium.
	return d == autoMode && (slices.Contains([]string{"nano", "micro", "small"}, t.Size) || t.Size == "medium" && t.Series != "t")
}

const day = 24 * time.Hour

// lifetime is the pool's ExpireAfter.
func (d dialect) lifetime(f *check.Faults, field string, p NodePool) time.Duration {
	if d != autoMode {
		return cmp.Or(p.ExpireAfter, 30*day)
	}
	const longest = 21 * day
	age, grace := cmp.Or(p.ExpireAfter, 14*day), cmp.Or(p.TerminationGracePeriod, day)
	if age == Never {
		f.Add(field+".ExpireAfter", "is Never, but Auto Mode replaces every node within 21 days; use at most %s", max(longest-grace, 0))
	} else if age+grace > longest {
		f.Add(field+".ExpireAfter", "is %s and TerminationGracePeriod is %s, but Auto Mode replaces every node within 21 days; keep their sum to %s", age, grace, longest)
	}
	return age
}
