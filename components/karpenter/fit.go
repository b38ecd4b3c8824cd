package karpenter

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/node"
)

// choice is all that a pool's nodes must meet. Karpenter calls a pool ready even if no instance does.
type choice struct {
	NodePool
	dialect
	field string
	all   []Requirement
}

func (r Requirement) admits(value string) bool {
	number, err := strconv.Atoi(value)
	bound, _ := strconv.Atoi(strings.Join(r.Values, ""))
	switch r.Operator {
	case In:
		return slices.Contains(r.Values, value)
	case NotIn:
		return !slices.Contains(r.Values, value)
	case Gt:
		return err == nil && number > bound
	case Lt:
		return err == nil && number < bound
	}
	return r.Operator == Exists
}

func (c choice) admits(key, value string) bool {
	return !slices.ContainsFunc(c.all, func(r Requirement) bool { return r.Key == key && !r.admits(value) })
}

// listed returns the values that are named for a label, and that the other requirements leave.
func (c choice) listed(key string) (values []string) {
	for _, r := range c.all {
		if r.Key == key && r.Operator == In {
			values = append(values, r.Values...)
		}
	}
	return slices.DeleteFunc(set(values), func(value string) bool { return !c.admits(key, value) })
}

// named returns the types or families that the pool names.
func (c choice) named() (types []node.Type) {
	if types = parsed(c.listed(instanceTypeLabel)); len(types) > 0 {
		return types
	}
	sizes := c.listed(sizeLabel)
	if len(sizes) == 0 {
		sizes = []string{""}
	}
	for _, family := range c.listed(familyLabel) {
		for _, size := range sizes {
			if t, ok := node.ParseFamily(family); ok {
				t.Size = size
				types = append(types, t)
			}
		}
	}
	return types
}

func parsed(names []string) (types []node.Type) {
	for _, name := range names {
		if t, ok := node.ParseType(name); ok {
			types = append(types, t)
		}
	}
	return types
}

func architectureOf(name string) string {
	return string(architectureAliases[strings.ToLower(name)])
}

// labelsOf has the labels that follow from a type's name.
func labelsOf(t node.Type) map[string]string {
	labels := map[string]string{familyLabel: t.Family, categoryLabel: t.Series, architectureLabel: architectureOf(t.Architecture)}
	if t.Size != "" {
		labels[instanceTypeLabel], labels[sizeLabel] = t.String(), t.Size
	}
	if t.Generation > 0 {
		labels[generationLabel] = strconv.Itoa(t.Generation)
	}
	if t.IsXen() {
		labels[hypervisorLabel] = "xen"
	}
	return labels
}

// limit is a cap of the pool's, with the label that gives a node's share in units of 1/scale.
type limit struct {
	field, label string
	most, scale  int
	least        func(node.Type) int
}

func (c choice) caps() []limit {
	return slices.DeleteFunc([]limit{
		{"MaxCPUs", instancePrefix + "cpu", c.maxCPUs(), 1, node.Type.LeastCPUs},
		// A node reports somewhat less memory than its label says.
		{"MaxMemoryGiB", instancePrefix + "memory", c.MaxMemoryGiB, 1200, node.Type.LeastMemoryGiB},
		{"MaxGPUs", instancePrefix + "gpu-count", c.MaxGPUs, 1, node.Type.LeastGPUs},
	}, func(l limit) bool { return l.most <= 0 })
}

// narrow returns the types that the pool could launch. If there is none, it records what ruled out the last.
func (c choice) narrow(refuse func(field, format string, args ...any), types []node.Type, which string) []node.Type {
	if len(types) == 0 {
		return nil
	}
	if types = slices.DeleteFunc(types, c.neverLaunches); len(types) == 0 {
		refuse(c.field, "allows only sizes below medium or with one CPU, which Auto Mode does not launch; allow a larger one")
		return nil
	}
	for _, r := range c.all {
		types = slices.DeleteFunc(types, func(t node.Type) bool {
			value, known := labelsOf(t)[r.Key]
			return known && !r.admits(value) || r.wantsAccelerator() && slices.Contains([]string{"c", "m", "r", "t"}, t.Series)
		})
		if len(types) == 0 {
			refuse(c.field, "requires %s %s %q, which with its other requirements leaves none of %s, so no node could start; change one of them", c.spell(r.Key), r.Operator, r.Values, which)
			return nil
		}
	}
	for _, l := range c.caps() {
		smallest := slices.MinFunc(types, func(a, b node.Type) int { return l.least(a) - l.least(b) })
		if l.least(smallest) > l.most {
			refuse(c.field+"."+l.field, "is %d, and one %s has %d or more, so no node could start; raise it", l.most, smallest, l.least(smallest))
			return nil
		}
		types = slices.DeleteFunc(types, func(t node.Type) bool { return l.least(t) > l.most })
	}
	return types
}

// check records what is wrong in any region.
func (c choice) check(f *check.Faults, prefixes bool) {
	for _, r := range c.all {
		if r.Operator == In && len(r.Values) > 0 && len(c.listed(r.Key)) == 0 {
			f.Add(c.field+".Requirements", "leave no value for %s, so no node could start; remove one of those for that label", c.spell(r.Key))
			return
		}
	}
	for _, key := range slices.Sorted(maps.Keys(c.Labels)) {
		if !c.admits(key, c.Labels[key]) && !isSetByOthers(key) {
			f.Add(check.Key(c.field+".Labels", key), "is %q, which Requirements rule out, so no node could start; keep one of the two", c.Labels[key])
		}
	}
	for _, l := range c.caps() {
		for _, r := range c.all {
			exceeds := func(text string) bool {
				n, _ := strconv.Atoi(text)
				return n > l.most*l.scale || r.Operator == Gt && n == l.most*l.scale
			}
			if r.Key == l.label && (r.Operator == In || r.Operator == Gt) && len(r.Values) > 0 && len(slices.DeleteFunc(slices.Clone(r.Values), exceeds)) == 0 {
				f.Add(c.field+"."+l.field, "is %d, but the pool requires %s %s %q, so no node could start; raise it", l.most, c.spell(r.Key), r.Operator, r.Values)
			}
		}
	}
	series, generations := c.listed(categoryLabel), strings.Fields("5 6 7 8 9 10 11 12")
	onlyUsual := len(series) > 0 && !slices.ContainsFunc(series, func(s string) bool { return !slices.Contains(defaultSeries, s) })
	if prefixes && onlyUsual && !slices.ContainsFunc(generations, func(g string) bool { return c.admits(generationLabel, g) }) {
		f.Add(c.field+".Requirements", "allow only generations of %q before 5, which cannot hold the address prefixes that IPv6 and PrefixDelegation need; allow later ones", series)
	}
	for _, t := range c.narrow(f.Add, c.named(), "the types that it names") {
		if prefixes {
			node.TakesPrefixes(f, c.field, t)
		}
	}
}

// checkSite refuses a pool that no node fits in its class's zones, or on its class's images.
func (c choice) checkSite(site node.Site, class plannedClass) (err error) {
	refuse := func(field, format string, args ...any) {
		err = errors.Join(err, site.Faults.Errorf(field, format, args...))
	}
	if built := class.architectures(site); len(built) > 0 {
		fits := func(architecture string) bool {
			named := c.named()
			return c.admits(architectureLabel, architecture) &&
				(len(named) == 0 || slices.ContainsFunc(named, func(t node.Type) bool { return architectureOf(t.Architecture) == architecture }))
		}
		if !slices.ContainsFunc(built, fits) {
			refuse(c.field, "cannot run on %s.ImageIDs, which are for %q; change its Architectures or types, or add an image", class.field, built)
		}
	}
	site.WarnOfPods(class.field+".Kubelet.MaxPods", class.Kubelet.MaxPods, c.listed(instanceTypeLabel))
	if len(c.Requirements)+len(c.InstanceTypes) == 0 {
		// Every zone has some of the default.
		return err
	}
	offerings, zones := site.Offerings(), []string(nil)
	if len(offerings) > 0 || slices.ContainsFunc(c.all, func(r Requirement) bool { return r.Key == zoneLabel }) {
		zones = site.Zones(class.SubnetIDs)
	}
	left := slices.DeleteFunc(slices.Clone(zones), func(zone string) bool { return !c.admits(zoneLabel, zone) })
	if len(zones) > 0 && len(left) == 0 {
		refuse(c.field+".Requirements", "rule out %q, the zones of its class's subnets, so no node could start; require one of those", zones)
		return err
	}
	where := node.Peek[string](site, site.Cluster.Region)
	if len(left) > 0 {
		where = fmt.Sprintf("%q", left)
	}
	c.narrow(refuse, parsed(offerings.In(left...)), "the types offered in "+where)
	return err
}
