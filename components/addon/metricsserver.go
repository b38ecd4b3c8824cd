package addon

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/controller"
	"example.com/ekskit/components/internal/kube/chart"
)

// MetricsServerArgs describes metrics-server, which needs no role. Only Cluster is required.
type MetricsServerArgs struct {
	// Cluster is where it runs. Required.
	Cluster components.Cluster

	// Version, Configuration, TakeOver and Tags are as in [Args].
	Version       string
	Configuration map[string]any
	TakeOver      bool
	Tags          pulumi.StringMap

	// NodeSelector keeps the pods to the nodes that have these labels. Omitted, any node will do.
	NodeSelector map[string]string
	// Tolerations let them run on tainted nodes. They replace the add-on's own. Omitted, those apply.
	Tolerations components.TolerationsInput
	// Resources are their requests and limits. Omitted, they request 100m of CPU and 200Mi.
	Resources components.Resources

	// RolesOnly, ChartRepository, Values and ValuesFiles are as in [EBSCSIArgs].
	RolesOnly       bool
	ChartRepository string
	Values          pulumi.Map
	ValuesFiles     []components.ValuesFile
}

var metricsChart = chart.Source{Repository: "https://kubernetes-sigs.github.io/metrics-server", Name: "metrics-server", Version: "3.13.1"}

var metricsImages = chart.ImageValues{
	{Path: "image.repository", Public: "registry.k8s.io/metrics-server/metrics-server"},
	{Path: "addonResizer.image.repository", Public: "registry.k8s.io/autoscaling/addon-resizer", Optional: true},
}

// NewMetricsServer installs metrics-server, which `kubectl top` and pod autoscalers read.
func NewMetricsServer(ctx *pulumi.Context, name string, args *MetricsServerArgs, opts ...pulumi.ResourceOption) (*Addon, error) {
	f, a := check.New(ctx, "addon", name), check.OrZero(args)
	cluster := cluster.Of(f, "Cluster", a.Cluster)
	server := readyMade{
		Args:            Args{Cluster: a.Cluster, Version: a.Version, Configuration: a.Configuration, TakeOver: a.TakeOver, Tags: a.Tags},
		shared:          controller.Args{RolesOnly: a.RolesOnly, Values: a.Values, ValuesFiles: a.ValuesFiles, NodeSelector: a.NodeSelector, Tolerations: a.Tolerations, Resources: a.Resources},
		chartRepository: a.ChartRepository,
		source:          metricsChart,
		images:          metricsImages,
		setValues: func(s *controller.Spec) {
			// While its API is down, autoscalers stall and no namespace can be deleted.
			s.SetAll(chart.Values{"replicas": 2, "podDisruptionBudget.enabled": true})
			s.SetBudget()
			// The managed add-on already keeps off the kubelet's port.
			s.AvoidKubeletPort("containerPort")
		},
	}
	return server.create(ctx, f, cluster, opts)
}
