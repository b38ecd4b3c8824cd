package karpenter

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/node"
)

// Requirement holds a pool's nodes to some values of a label.
type Requirement struct {
	// Key is the label, such as "topology.kubernetes.io/zone" or "karpenter.k8s.aws/instance-family", which on Auto Mode
	// is "eks.amazonaws.com/instance-family". Required.
	Key string
	// Operator is In if omitted.
	Operator Operator
	// Values are one or more for In and NotIn, one whole number for Gt and Lt, and otherwise none.
	Values []string
	// MinValues, up to 50, is how many different values a launch must be able to choose from. Omitted, one will do.
	MinValues int
}

// Operator compares a label with a [Requirement]'s values.
type Operator string

// The operators, as Kubernetes defines them for node affinity.
const (
	In           Operator = "In"
	NotIn        Operator = "NotIn"
	Exists       Operator = "Exists"
	DoesNotExist Operator = "DoesNotExist"
	Gt           Operator = "Gt"
	Lt           Operator = "Lt"
)

// Architecture is a kind of processor.
type Architecture string

// The architectures, as Kubernetes spells them. ARM64 is Graviton.
const (
	AMD64 Architecture = "amd64"
	ARM64 Architecture = "arm64"
)

const (
	architectureLabel = "kubernetes.io/arch"
	instanceTypeLabel = "node.kubernetes.io/instance-type"
	capacityLabel     = poolGroup + "/capacity-type"
	instancePrefix    = classGroup + "/instance-"
	categoryLabel     = instancePrefix + "category"
	familyLabel       = instancePrefix + "family"
	generationLabel   = instancePrefix + "generation"
	hypervisorLabel   = instancePrefix + "hypervisor"
	sizeLabel         = instancePrefix + "size"
	gpuMakerLabel     = instancePrefix + "gpu-manufacturer"
	osLabel           = "kubernetes.io/os"
	zoneLabel         = "topology.kubernetes.io/zone"
)

// awsLabels are all that the CRD admits under karpenter.k8s.aws.
var awsLabels = strings.Fields(`
	capacity-reservation-id capacity-reservation-interruptible capacity-reservation-type ec2nodeclass
	instance-accelerator-count instance-accelerator-manufacturer instance-accelerator-name instance-capability-flex
	instance-category instance-cpu instance-cpu-manufacturer instance-cpu-sustained-clock-speed-mhz instance-ebs-bandwidth
	instance-encryption-in-transit-supported instance-family instance-generation instance-gpu-count instance-gpu-manufacturer
	instance-gpu-memory instance-gpu-name instance-hypervisor instance-local-nvme instance-memory instance-network-bandwidth
	instance-size instance-tenancy placement-group-id placement-group-partition`)

// knownValues are those of the labels where a misspelt value would match no instance.
var knownValues = map[string][]string{
	architectureLabel: {string(AMD64), string(ARM64)},
	capacityLabel:     {"on-demand", "reserved", "spot"},
	osLabel:           {"linux"},
}

// forms tell the values that a label can have. With another, In matches nothing, and NotIn keeps nothing out.
var forms = map[string]struct {
	example string
	accepts func(string) bool
}{
	instanceTypeLabel:         {"m7g.large", func(v string) bool { _, ok := node.ParseType(v); return ok }},
	familyLabel:               {"m7g", func(v string) bool { _, ok := node.ParseFamily(v); return ok || strings.HasPrefix(v, "mac") }},
	sizeLabel:                 {"2xlarge", node.IsSize},
	categoryLabel:             {"m", regexp.MustCompile(`^[a-z]+$`).MatchString},
	generationLabel:           {"7", isNumber},
	hypervisorLabel:           {"nitro", regexp.MustCompile(`^(nitro|xen|)$`).MatchString},
	instancePrefix + "cpu":    {"8", isNumber},
	instancePrefix + "memory": {"8192", isNumber},
	architectureLabel:         {"arm64", regexp.MustCompile(`^(amd64|arm64)$`).MatchString},
	capacityLabel:             {"spot", regexp.MustCompile(`^(on-demand|reserved|spot)$`).MatchString},
}

var isNumber = regexp.MustCompile(`^\d+$`).MatchString

// requirements joins the user's with those of the typed fields and the defaults.
func (p NodePool) requirements(f *check.Faults, change *check.Change, field string, h *host) []Requirement {
	var all []Requirement
	for i, r := range p.Requirements {
		entry := check.Index(field+".Requirements", i)
		r.Key = h.read(f, change, entry+".Key", strings.TrimSpace(r.Key))
		r = r.resolve(f, entry, minorOf(h.version) > newestKnown)
		// In has been held to knownValues already.
		if form, known := forms[r.Key]; known && (r.Operator == NotIn || r.Operator == In && knownValues[r.Key] == nil) {
			if wrong := slices.DeleteFunc(slices.Clone(r.Values), form.accepts); len(wrong) > 0 {
				change.Add(entry+".Values", "has %q, which %s never is; write it as in %q", wrong, h.spell(r.Key), form.example)
			}
		}
		all = append(all, r)
	}
	has := func(key string) bool {
		return slices.ContainsFunc(all, func(r Requirement) bool { return r.Key == key })
	}
	fromField := func(name, key string, values []string) {
		if len(values) == 0 {
			return
		}
		if has(key) {
			f.Add(field+"."+name, "is set, but Requirements has %s too; keep one", key)
		}
		all = append(all, Requirement{Key: key, Operator: In, Values: values})
	}
	architectures := p.architectures(f, field)
	fromField("Architectures", architectureLabel, architectures)
	fromField("InstanceTypes", instanceTypeLabel, p.instanceTypes(f, field, architectures))
	if p.Spot {
		fromField("Spot", capacityLabel, []string{"on-demand", "spot"})
	}

	byDefault := func(key string, operator Operator, values ...string) {
		if !has(key) {
			all = append(all, Requirement{Key: key, Operator: operator, Values: values})
		}
	}
	if p.GPU && !slices.ContainsFunc(all, Requirement.namesInstances) {
		// The current driver has dropped the GPUs of the types before Nitro.
		byDefault(hypervisorLabel, NotIn, "xen")
	}
	if p.GPU {
		byDefault(gpuMakerLabel, In, nvidia)
	}
	if !slices.ContainsFunc(all, Requirement.picksProcessor) {
		byDefault(architectureLabel, In, string(AMD64))
	}
	if !slices.ContainsFunc(all, Requirement.picksHardware) {
		if p.MaxGPUs > 0 && !has(categoryLabel) {
			f.Add(field+".MaxGPUs", "is set, but the default series c, m and r have no GPUs; set GPU, give InstanceTypes, or require a family such as g6 in %s", h.spell(familyLabel))
		}
		byDefault(categoryLabel, In, defaultSeries...)
		byDefault(generationLabel, Gt, "4")
	}
	byDefault(capacityLabel, In, "on-demand")
	if h.dialect != autoMode {
		byDefault(osLabel, In, "linux")
	}
	return all
}

// floor keeps out the old instances that the pool's requirements let in without asking for them.
func (c choice) floor(prefixes bool) []Requirement {
	const oldest = 5
	has := func(match func(Requirement) bool) bool { return slices.ContainsFunc(c.all, match) }
	if has(Requirement.namesInstances) {
		return nil
	}
	asksForOld := has(func(r Requirement) bool {
		return r.Key == generationLabel && (r.Operator == In || r.Operator == Gt || r.Operator == Lt && !r.admits(strconv.Itoa(oldest))) || r.Key == hypervisorLabel
	})
	admitsOld := slices.ContainsFunc([]string{"1", "2", "3", "4"}, func(generation string) bool { return c.admits(generationLabel, generation) })
	series := c.listed(categoryLabel)
	usual := slices.DeleteFunc(slices.Clone(series), func(s string) bool { return !slices.Contains(defaultSeries, s) })
	switch {
	case !admitsOld || !c.admits(hypervisorLabel, "xen"):
		return nil
	case !asksForOld && len(usual) > 0 && len(usual) == len(series):
		return []Requirement{{Key: generationLabel, Operator: Gt, Values: []string{strconv.Itoa(oldest - 1)}}}
	case !asksForOld && len(usual) > 0, prefixes:
		// Other series have current types of lower generations, such as t3. In c, m and r this is the same floor.
		return []Requirement{{Key: hypervisorLabel, Operator: NotIn, Values: []string{"xen"}}}
	}
	return nil
}

var defaultSeries = []string{"c", "m", "r"}

// requirementManifests sorts by label.
func (d dialect) requirementManifests(given []Requirement) []object {
	all := slices.Clone(given)
	slices.SortStableFunc(all, func(a, b Requirement) int { return cmp.Compare(a.Key, b.Key) })
	manifests := make([]object, len(all))
	for i, r := range all {
		manifests[i] = object{"key": d.spell(r.Key), "operator": string(r.Operator)}
		if len(r.Values) > 0 {
			manifests[i]["values"] = r.Values
		}
		if r.MinValues > 0 {
			manifests[i]["minValues"] = r.MinValues
		}
	}
	return manifests
}

// namesInstances reports whether the requirement leaves no doubt about the architecture.
func (r Requirement) namesInstances() bool {
	return r.Operator == In && (r.Key == instanceTypeLabel || r.Key == familyLabel)
}

// picksProcessor reports whether the default architecture could rule out what the requirement asks for.
func (r Requirement) picksProcessor() bool {
	return r.namesInstances() || r.Operator == In && r.Key == instancePrefix+"cpu-manufacturer" && slices.Contains(r.Values, "aws")
}

// picksHardware reports whether the default series and generations could leave the requirement nothing to match.
func (r Requirement) picksHardware() bool {
	return r.namesInstances() || r.wantsAccelerator() || r.Key == categoryLabel && r.Operator == In
}

func (r Requirement) wantsAccelerator() bool {
	return (strings.HasPrefix(r.Key, instancePrefix+"gpu-") || strings.HasPrefix(r.Key, instancePrefix+"accelerator-")) &&
		r.Operator != NotIn && r.Operator != DoesNotExist
}

var architectureAliases = map[string]Architecture{"x86_64": AMD64, "x86-64": AMD64, "aarch64": ARM64, "arm_64": ARM64}

func (p NodePool) architectures(f *check.Faults, field string) []string {
	var names []string
	for i, given := range p.Architectures {
		given = cmp.Or(architectureAliases[strings.ToLower(strings.TrimSpace(string(given)))], given)
		names = append(names, string(check.OneOf(f, check.Index(field+".Architectures", i), given, "", AMD64, ARM64)))
	}
	return set(names)
}

func (p NodePool) instanceTypes(f *check.Faults, field string, architectures []string) []string {
	var types []string
	for i, text := range p.InstanceTypes {
		entry := check.Index(field+".InstanceTypes", i)
		name, hardware := node.InstanceType(f, entry, text)
		if needs := architectureAliases[strings.ToLower(hardware.Architecture)]; needs != "" && len(architectures) > 0 && !slices.Contains(architectures, string(needs)) {
			f.Add(entry, "is %s, an %s type, but Architectures is %q; remove Architectures, or this type", name, needs, architectures)
		}
		types = append(types, name)
	}
	return set(types)
}

// resolve leaves the labels of a Karpenter that is newer than this library to its CRD.
func (r Requirement) resolve(f *check.Faults, field string, newer bool) Requirement {
	r.Key = check.Value(f, field, r.Key, check.QualifiedName)
	name, isAWS := strings.CutPrefix(r.Key, classGroup+"/")
	switch {
	case isAWS && !newer && !slices.Contains(awsLabels, name):
		f.Add(field+".Key", "is %q, which is not one of Karpenter's labels; after the prefix, use one of %q", r.Key, awsLabels)
	case !isAWS && r.Key != capacityLabel && isKarpenters(r.Key) || r.Key == "kubernetes.io/hostname":
		f.Add(field+".Key", "is %q, which Karpenter reserves; use another label", r.Key)
	}
	r.Operator = check.OneOf(f, field+".Operator", r.Operator, In, In, NotIn, Exists, DoesNotExist, Gt, Lt)

	var values []string
	for i, text := range r.Values {
		entry, value := check.Index(field+".Values", i), strings.TrimSpace(text)
		if known := knownValues[r.Key]; known != nil && r.Operator == In {
			value = check.OneOf(f, entry, value, "", known...)
		}
		values = append(values, check.Value(f, entry, value, check.LabelValue))
	}
	r.Values = set(values)
	r.checkCount(f, field)
	return r
}

func (r Requirement) checkCount(f *check.Faults, field string) {
	switch r.Operator {
	case In, NotIn:
		if len(r.Values) == 0 {
			f.Add(field+".Values", "is empty; list at least one for %s", r.Operator)
		}
	case Gt, Lt:
		if _, err := strconv.ParseUint(strings.Join(r.Values, " "), 10, 31); err != nil {
			f.Add(field+".Values", `is %q; give one whole number for %s, such as "4"`, r.Values, r.Operator)
		}
	default:
		if len(r.Values) > 0 {
			f.Add(field+".Values", "is %q, but %s takes none; remove them", r.Values, r.Operator)
		}
	}
	if r.MinValues < 0 || r.MinValues > 50 {
		f.Add(field+".MinValues", "is %d; use 1 to 50", r.MinValues)
	} else if r.Operator == In && r.MinValues > len(r.Values) {
		f.Add(field+".MinValues", "is %d, but there are only %d different Values; lower it, or list more", r.MinValues, len(r.Values))
	}
}
