// Package gpu makes nodes with NVIDIA's GPUs ready for a pod that asks for one: it runs the device plugin where
// the image lacks it, and refuses nodes that nobody gives one.
package gpu

import (
	"maps"
	"slices"
	"time"

	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/kube"
	"example.com/ekskit/components/internal/kube/chart"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/node"
)

// Label and LabelValue mark the node groups that get the plugin. NVIDIA's own label would also draw its chart's pods.
const (
	Label      = "ekskit/device-plugin"
	LabelValue = "nvidia"
)

const (
	pluginName            = "nvidia-device-plugin"
	repository, imageTag  = "nvcr.io/nvidia/k8s-device-plugin", "v0.20.0"
	kubeletSockets        = "/var/lib/kubelet/device-plugins"
	restOfProgram, paused = 10 * time.Second, 50 * time.Millisecond
)

// Taint keeps the pods that ask for no GPU off the nodes of a group or pool that has GPU set.
var Taint = components.Taint{Key: "nvidia.com/gpu", Value: "true", Effect: components.NoSchedule}

// charts are NVIDIA's that offer GPUs to pods.
var charts = []ledger.Chart{pluginName, "gpu-operator", "nvidia-dra-driver-gpu"}

// Plan is how one group or pool gets its plugin.
type Plan struct {
	// Installs says that the nodes need [Install].
	Installs bool

	field    string
	unstated bool
}

// Resolve records the faults of a DevicePlugin field. NVIDIA says that the nodes may have such GPUs.
func Resolve(f *check.Faults, field string, given components.DevicePlugin, nvidia bool, system components.OS) Plan {
	if given != "" {
		given = check.OneOf(f, field, given, components.OwnPlugin, components.NVIDIAPlugin, components.OwnPlugin)
	}
	if given == components.NVIDIAPlugin && !nvidia {
		f.Add(field, "is NVIDIAPlugin, but none of the instance types has NVIDIA's GPUs; name a type such as g6.xlarge, or remove it")
	}
	lacks := nvidia && system != components.Bottlerocket
	return Plan{Installs: lacks && given == components.NVIDIAPlugin, field: field, unstated: lacks && given == ""}
}

// Check refuses nodes that would be left without a plugin. It is for [check.Change.Later].
func (p Plan) Check(site node.Site) error {
	switch info := site.Cluster; {
	case p.Installs && info.Connectivity.Isolated && info.Mirrors.Images == nil:
		return site.Faults.Errorf(p.field, "is NVIDIAPlugin, and the cluster has no route to the internet from which to pull %s; set the cluster's Mirrors.Images, or use Bottlerocket", repository)
	case p.unstated && !installedByChart(site):
		return site.Faults.Errorf(p.field, "is missing, and AL2023 has no device plugin, so a pod that asks for a GPU would stay pending; "+
			"set GPU, which also taints the nodes, or set this to NVIDIAPlugin, or to OwnPlugin if you install one")
	}
	return nil
}

// installedByChart gives the program time to make the call, which comes after the nodes'. Nothing tells when a program has ended.
func installedByChart(site node.Site) bool {
	book := ledger.Of(site.Faults, site.Cluster)
	claimed := func(name ledger.Chart) bool { _, taken := book.Owner(name); return taken }
	for end := time.Now().Add(restOfProgram); !slices.ContainsFunc(charts, claimed); time.Sleep(paused) {
		if time.Now().After(end) {
			return false
		}
	}
	return true
}

type object = map[string]any

// Install runs the plugin on the nodes that have one of the values of each label. Each component has a DaemonSet of its own,
// which owner tells from the others, so that none loses its plugin when another is removed.
func Install(f *check.Faults, info components.ClusterInfo, parent pulumi.Resource, owner pulumi.StringInput, nodes map[string][]string, opts ...pulumi.ResourceOption) (pulumi.Resource, error) {
	var terms []object
	for _, label := range slices.Sorted(maps.Keys(nodes)) {
		terms = append(terms, object{"key": label, "operator": "In", "values": nodes[label]})
	}
	from := chart.ImageValues{{Path: "image", Public: repository}}.Into(chart.Values{"image": repository}, info)["image"]
	name := owner.ToStringOutput().ApplyT(func(owner string) string { return naming.Label(pluginName+"-"+owner, 63) })
	labels := object{"app.kubernetes.io/name": pluginName, "app.kubernetes.io/instance": name}
	var daemons pulumi.CustomResourceState
	err := kube.Register(f.Context(), "kubernetes:apps/v1:DaemonSet", f.Name()+"-device-plugin", kubernetes.UntypedArgs{
		"apiVersion": "apps/v1",
		"kind":       "DaemonSet",
		"metadata":   object{"name": name, "namespace": "kube-system", "labels": labels},
		"spec": object{
			"selector": object{"matchLabels": labels},
			// It has no probe, and exits if it finds no driver.
			"minReadySeconds": 10,
			"template": object{"metadata": object{"labels": labels}, "spec": object{
				"affinity": object{"nodeAffinity": object{"requiredDuringSchedulingIgnoredDuringExecution": object{"nodeSelectorTerms": []object{{"matchExpressions": terms}}}}},
				// Whatever taints keep other pods off the GPUs.
				"tolerations":                  []object{{"operator": "Exists"}},
				"priorityClassName":            "system-node-critical",
				"automountServiceAccountToken": false,
				"containers": []object{{
					"name":            pluginName,
					"image":           pulumi.Sprintf("%s:%s", from, imageTag),
					"securityContext": object{"allowPrivilegeEscalation": false, "capabilities": object{"drop": []string{"ALL"}}},
					"volumeMounts":    []object{{"name": "sockets", "mountPath": kubeletSockets}},
				}},
				"volumes": []object{{"name": "sockets", "hostPath": object{"path": kubeletSockets, "type": "Directory"}}},
			}},
		},
	}, &daemons, pulumi.Parent(parent), pulumi.Provider(info.Provider), pulumi.Composite(opts...))
	return &daemons, err
}
