package karpenter

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/gpu"
	"example.com/ekskit/components/internal/node"
)

// NodePool says which nodes Karpenter may launch, and when it may take them away. The zero value is
// up to 100 CPUs of on-demand amd64 instances from the c, m and r series, of generation 5 or later.
type NodePool struct {
	// Class is the key of the nodes' [NodeClass]. Omitted, it is "default", which on Auto Mode is the built-in class.
	Class string
	// Spot prefers capacity that AWS can take back, and falls back to on-demand. For Spot alone, require
	// it in karpenter.sh/capacity-type instead. Omitted, all is on-demand.
	Spot bool
	// Architectures are the processors that the pool's pods can run on. Omitted, it is AMD64, unless
	// the pool names its instance types or families.
	Architectures []Architecture
	// InstanceTypes are the only types to launch. Omitted, Karpenter chooses within Requirements.
	InstanceTypes []string
	// Requirements narrow the choice by any node label, and replace that label's default. Omitted, the series are
	// c, m and r, of generation 5 or later; naming types, families or accelerators lifts both limits.
	// Naming series keeps old generations out of c, m and r. A pool that no instance fits is refused.
	Requirements []Requirement

	// GPU keeps the pool to instances with NVIDIA's GPUs, and readies them for pods that ask for nvidia.com/gpu: they get the device
	// plugin, and the taint nvidia.com/gpu=true:NoSchedule unless Taints has that key. Omitted, none of that follows.
	GPU bool
	// DevicePlugin says who offers NVIDIA's GPUs to pods. Bottlerocket and Auto Mode do that themselves. Omitted, it is NVIDIAPlugin with GPU.
	// Without GPU, a new or changed pool of such instances on AL2023 is then refused, unless a HelmAddon installs NVIDIA's chart.
	DevicePlugin DevicePlugin

	// Labels go on every node. Omitted, there are none of yours.
	Labels map[string]string
	// Taints keep away the pods that do not tolerate them. Omitted, there are none.
	Taints []Taint
	// StartupTaints are removed by an agent on the node, so pods need not tolerate them. Omitted, there are none.
	StartupTaints []Taint

	// MaxCPUs caps the pool, beyond which pods stay pending. A cap below every type that the pool allows is refused.
	// Omitted, it is 100; on a pool that is deployed with another, that is refused.
	MaxCPUs int
	// MaxMemoryGiB and MaxGPUs cap the pool's memory and NVIDIA GPUs. Omitted, only MaxCPUs does.
	// To lift a deployed cap, set it to [components.NoLimit].
	MaxMemoryGiB, MaxGPUs int
	// Parked keeps the pool from starting nodes. It ends none, but those that Karpenter disrupts are not replaced from it. Omitted, the caps apply.
	Parked bool
	// Weight, from 1 to 100, puts the pool before those with less. Omitted, it comes last.
	Weight int `ekskit:"zero"`

	// ConsolidateAfter is how long a node's pods must stay unchanged before it may be removed to save
	// money, or [Never]. Omitted, it is five minutes.
	ConsolidateAfter time.Duration
	// Consolidation is which nodes may be removed. Omitted, it is WhenEmptyOrUnderutilized.
	Consolidation Consolidation
	// Budgets limit how many nodes are disrupted at once; the strictest applies. Omitted, it is 10%, which
	// stays for each reason that no entry without a Schedule covers.
	Budgets []Budget
	// ExpireAfter is the age at which a node is drained, whatever the Budgets, or [Never]. On Auto Mode, it and
	// TerminationGracePeriod may come to 21 days. Omitted, it is 30 days, or on Auto Mode 14.
	ExpireAfter time.Duration
	// TerminationGracePeriod bounds a drain: after it, pods go despite their disruption budgets and
	// do-not-disrupt annotations. Omitted, a drain waits for them without end, or on Auto Mode for 24 hours.
	TerminationGracePeriod time.Duration
}

// Never turns off [NodePool.ConsolidateAfter] or [NodePool.ExpireAfter].
const Never time.Duration = -1

const (
	defaultKey     = check.DefaultKey
	defaultMaxCPUs = 100
	// Karpenter adds two labels of its own to the CRD's 100, and counts each label as a requirement.
	maxRequirements = 98
)

// object is part of a manifest.
type object = map[string]any

func (p NodePool) class() string {
	return cmp.Or(strings.TrimSpace(p.Class), defaultKey)
}

func (p NodePool) maxCPUs() int {
	return cmp.Or(p.MaxCPUs, defaultMaxCPUs)
}

// plannedPool is a pool after checks.
type plannedPool struct {
	choice
	manifest object
	change   *check.Change
	newer    []newerDefault
	plugin   gpu.Plan
}

// plan records the pool's faults. System is that of its class.
func (p NodePool) plan(f *check.Faults, key string, h *host, system OS, deployed *check.Deployed) plannedPool {
	// Auto Mode has a CNI of its own, which the cluster's settings do not reach.
	prefixes := node.FactsOf(f, h.info).Prefixes && h.dialect != autoMode
	field, change, before := check.Key("NodePools", key), f.OfChange(), f.Count()
	stated := choice{p, h.dialect, field, p.requirements(f, change, field, h)}
	floor := stated.floor(prefixes)
	planned := plannedPool{choice: choice{p, h.dialect, field, slices.Concat(stated.all, floor)}, change: change}
	if f.Count() == before {
		planned.check(change.Faults, prefixes)
		planned.plugin = planned.devicePlugin(f, system, deployed)
	}
	if count := len(stated.all) + len(p.Labels); count > maxRequirements {
		f.Add(field, "has %d labels and requirements; keep to %d", count, maxRequirements)
	} else if count += len(floor); count > maxRequirements {
		change.Add(field, "has %d labels and requirements; keep to %d", count, maxRequirements)
	}
	nodes := object{
		"nodeClassRef": object{"group": h.classGroup, "kind": h.classKind, "name": p.class()},
		"requirements": h.requirementManifests(planned.all),
		"expireAfter":  durationOrNever(f, field+".ExpireAfter", h.lifetime(f, field, p)),
	}
	if len(floor) > 0 {
		planned.newer = append(planned.newer, newerDefault{"floor:" + key, nodes, "requirements", func() any { return h.requirementManifests(stated.all) },
			fmt.Sprintf("%s is deployed without a floor, and may launch old instances; add the requirement %s %s %q, which replaces any such nodes", field, floor[0].Key, floor[0].Operator, floor[0].Values)})
	}
	if p.TerminationGracePeriod != 0 {
		nodes["terminationGracePeriod"] = duration(f, field+".TerminationGracePeriod", p.TerminationGracePeriod, time.Second)
	}
	taints := node.Taints(f, field+".Taints", p.Taints, nil, check.QualifiedName)
	if p.GPU && !slices.ContainsFunc(taints, func(t Taint) bool { return t.Key == gpu.Taint.Key }) {
		taints = append(taints, gpu.Taint)
	}
	if len(taints) > 0 {
		nodes["taints"] = taintManifests(taints)
	}
	if len(p.StartupTaints) > 0 {
		nodes["startupTaints"] = taintManifests(node.Taints(f, field+".StartupTaints", p.StartupTaints, taints, check.QualifiedName))
	}
	template := object{"spec": nodes}
	if len(p.Labels) > 0 {
		template["metadata"] = object{"labels": node.Labels(f, change, field+".Labels", p.Labels, check.QualifiedName, h.labelInPool)}
	}

	disruption, budgets := p.disruption(f, field, h.version)
	if standing := standingBudget(budgets); standing != nil {
		if disruption["budgets"] = append(slices.Clip(budgets), standing); len(budgets) == maxBudgets {
			change.Add(field+".Budgets", "has %d entries, which leaves no room for the default of 10%%; make one apply always and for every reason", maxBudgets)
		}
		planned.newer = append(planned.newer, newerDefault{"budget:" + key, disruption, "budgets", func() any { return budgets },
			field + ` is deployed with Budgets that leave some disruption unlimited; add {Nodes: "10%"}, or "100%" if that is meant`})
	}
	spec := object{"template": template, "limits": p.limits(f, field, deployed), "disruption": disruption}
	if p.Weight < 0 || p.Weight > 100 {
		f.Add(field+".Weight", "is %d; use 1 to 100", p.Weight)
	} else if p.Weight > 0 {
		spec["weight"] = p.Weight
	}
	planned.manifest = spec
	return planned
}

func (p NodePool) limits(f *check.Faults, field string, deployed *check.Deployed) object {
	if p.MaxCPUs < 0 {
		f.Add(field+".MaxCPUs", "is %d; use 1 or more", p.MaxCPUs)
	}
	deployed.Number(field+".MaxCPUs", p.MaxCPUs, defaultMaxCPUs, "it would be 100; state the cap that you mean. To start no nodes, put it back and add Parked")
	limits := object{"cpu": strconv.Itoa(p.maxCPUs())}
	if p.Parked {
		limits["cpu"] = "0"
	}
	limit := func(name, resource string, given int, unit string) {
		if value := deployed.Limit(f, field+"."+name, given); value > 0 {
			limits[resource] = fmt.Sprint(value, unit)
		}
	}
	limit("MaxMemoryGiB", "memory", p.MaxMemoryGiB, "Gi")
	limit("MaxGPUs", "nvidia.com/gpu", p.MaxGPUs, "")
	return limits
}

func (d dialect) labelInPool(key, _ string) string {
	if isSetByOthers(key) || node.Under(key, d.classGroup) {
		return `is a label that Karpenter or Kubernetes sets; put it in Requirements, or use a prefix of your own, such as "example.com/"`
	}
	return ""
}

func isSetByOthers(label string) bool {
	open := node.Under(label, "node-restriction.kubernetes.io", "node.kubernetes.io") && label != instanceTypeLabel
	return isKarpenters(label) || node.Under(label, "kubernetes.io", "k8s.io") && !open
}

// isKarpenters follows the CRD, which takes a key without a prefix for a domain too.
func isKarpenters(label string) bool {
	prefix, _, _ := strings.Cut(label, "/")
	return strings.HasSuffix(prefix, poolGroup) || strings.HasSuffix(prefix, classGroup)
}

func taintManifests(taints []Taint) (list []object) {
	for _, taint := range taints {
		manifest := object{"key": taint.Key, "effect": string(taint.Effect)}
		if taint.Value != "" {
			manifest["value"] = taint.Value
		}
		list = append(list, manifest)
	}
	return list
}
