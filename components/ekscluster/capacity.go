package ekscluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/ekscluster/internal/live"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/gpu"
	"example.com/ekskit/components/internal/node"
)

// ScaleFromZero describes a node to Cluster Autoscaler. The zero value is enough.
type ScaleFromZero struct {
	// Resources are what a node offers, such as "aws.amazon.com/neuron": "1". Omitted, the autoscaler learns only
	// "ephemeral-storage", as 85% of DiskGiB; with Adopt or LaunchTemplate, state that too.
	Resources map[string]string
}

// resourceHint starts the tags that Cluster Autoscaler reads from a managed group, as it does its labels and taints.
const resourceHint = "k8s.io/cluster-autoscaler/node-template/resources/"

// resolveGPU comes after the checks of the user's labels and taints, which win over its own.
func (g *nodeGroup) resolveGPU(f *check.Faults, field string) {
	labels := map[string]string{}
	if g.GPU {
		for _, name := range g.InstanceTypes {
			if t, _ := node.ParseType(name); t.Accelerator != "NVIDIA" {
				f.Add(field+".GPU", `is set, but %s has no NVIDIA GPU; give only InstanceTypes that have, such as "g6.xlarge"`, name)
			}
		}
		// By the second, Cluster Autoscaler waits for a new node's GPUs, and does not start another.
		labels["nvidia.com/gpu.present"], labels["k8s.amazonaws.com/accelerator"] = "true", "nvidia"
		if !slices.ContainsFunc(g.Taints, func(t Taint) bool { return t.Key == gpu.Taint.Key }) {
			g.Taints = append(g.Taints, gpu.Taint)
		}
		// CUDA's images are tens of GiB each.
		g.DiskGiB = cmp.Or(g.DiskGiB, 200)
		if g.nvidia {
			g.DevicePlugin = cmp.Or(g.DevicePlugin, NVIDIAPlugin)
		}
	}
	maps.Copy(labels, g.Labels)
	if g.plugin = gpu.Resolve(f, field+".DevicePlugin", g.DevicePlugin, g.nvidia, g.OS); g.plugin.Installs {
		labels[gpu.Label] = gpu.LabelValue
	}
	g.Labels = labels
}

// checkPlugin spares a group that has been running without the library's plugin, since another stack or Argo CD may install one.
func (b *builder) checkPlugin(g plannedGroup) error {
	if g.nvidia && g.OS != Bottlerocket && g.DevicePlugin == "" {
		if u, err := b.readGroup(g); err == nil && live.RunsWithout(gpu.Label, u.wanted, u.running) {
			return nil
		}
	}
	return g.plugin.Check(b.site)
}

func (b *builder) devicePlugin() error {
	if !slices.ContainsFunc(b.groups, func(g nodeGroup) bool { return g.plugin.Installs }) {
		return nil
	}
	_, err := gpu.Install(b.faults, b.component.info, b.component, pulumi.String("groups"), map[string][]string{gpu.Label: {gpu.LabelValue}})
	return err
}

// resolveHints goes by the given sizes, so that a group can be parked.
func (g *nodeGroup) resolveHints(f *check.Faults, field string, given NodeGroup) {
	if g.ScaleFromZero == nil {
		return
	}
	if given.MaxSize == 0 {
		f.Add(field+".ScaleFromZero", "is set, but the group's size is fixed; set MaxSize, and leave out MinSize")
	}
	for i, taint := range g.Taints {
		if taint.Value == "" && taint.Effect != PreferNoSchedule {
			f.Add(check.Index(field+".Taints", i), `has no Value, so Cluster Autoscaler could overlook it and start nodes for pods that do not tolerate it; give it one, such as "true"`)
		}
	}
	g.hints = pulumi.StringMap{}
	if !g.Adopt && g.LaunchTemplate == nil {
		// The kubelet keeps a tenth free, and the system takes some.
		g.hints[resourceHint+"ephemeral-storage"] = pulumi.String(fmt.Sprintf("%dGi", g.DiskGiB*85/100))
	}
	resources := g.ScaleFromZero.Resources
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		check.Value(f, field+".ScaleFromZero.Resources", name, nodeKey)
		g.hints[resourceHint+name] = pulumi.String(check.Value(f, check.Key(field+".ScaleFromZero.Resources", name), resources[name], check.Quantity(name)))
	}
}
