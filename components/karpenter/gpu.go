package karpenter

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/gpu"
	"example.com/ekskit/components/internal/node"
	"example.com/ekskit/components/internal/rename"
)

const nvidia = "nvidia"

var gpuSeries = []string{"g", "gr", "p"}

// devicePlugin decides how the pool's GPUs are offered to pods.
func (c choice) devicePlugin(f *check.Faults, system OS, deployed *check.Deployed) gpu.Plan {
	allows, asks := c.hasNVIDIA()
	given := c.DevicePlugin
	if c.GPU {
		if !allows {
			f.Add(c.field+".GPU", "is set, but the pool allows no instance with NVIDIA's GPUs; allow a type such as g6.xlarge, or remove it")
			return gpu.Plan{}
		}
		given = cmp.Or(given, NVIDIAPlugin)
	}
	field := c.field + ".DevicePlugin"
	plan := gpu.Resolve(f, field, given, asks || allows && given != "", system)
	// The pool itself would not change, so its own check would only warn.
	if plan.Installs {
		deployed.State(field, "NVIDIAPlugin")
	} else if given == "" && allows && system != Bottlerocket {
		deployed.Omit(field, "is missing but was %s in the last update, so the nodes would lose their plugin; put it back, or set it to OwnPlugin")
	}
	return plan
}

// installPlugin returns nil if no pool needs it.
func (p poolPlan) installPlugin(f *check.Faults, parent pulumi.Resource, nothingLost pulumi.ResourceOption) (pulumi.Resource, error) {
	pools := slices.DeleteFunc(slices.Sorted(maps.Keys(p.pools)), func(key string) bool { return !p.pools[key].plugin.Installs })
	if len(pools) == 0 {
		return nil, nil
	}
	owner := pulumi.String(chartName).ToStringOutput()
	if parent != pulumi.Resource(p.host.own) {
		owner = pulumi.Sprintf("pools-%s", rename.FirstName(f, parent))
	}
	// By the labels that the nodes have anyway, since a new one would replace them.
	return gpu.Install(f, p.host.info, parent, owner, map[string][]string{poolGroup + "/nodepool": pools, gpuMakerLabel: {nvidia}}, nothingLost)
}

// hasNVIDIA tells a pool that asks for such GPUs from one that only does not rule them out.
func (c choice) hasNVIDIA() (allows, asks bool) {
	aboutGPUs := func(r Requirement) bool { return strings.HasPrefix(r.Key, instancePrefix+"gpu-") }
	if !c.admits(gpuMakerLabel, nvidia) || slices.ContainsFunc(c.all, func(r Requirement) bool { return aboutGPUs(r) && r.Operator == DoesNotExist }) {
		return false, false
	}
	if named := c.named(); len(named) > 0 {
		asks = slices.ContainsFunc(named, func(t node.Type) bool { return t.Accelerator == "NVIDIA" })
		return asks, asks
	}
	allows = slices.ContainsFunc(gpuSeries, func(series string) bool { return c.admits(categoryLabel, series) })
	return allows, allows && (len(c.listed(categoryLabel)) > 0 || slices.ContainsFunc(c.all, func(r Requirement) bool { return aboutGPUs(r) && r.wantsAccelerator() }))
}
