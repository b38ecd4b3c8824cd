package programs

// Karpenter launches instances in moto, which join the cluster as their user data says.
var Karpenter = register(Program{
	Title: "Karpenter", Image: "karpenter/controller",
	Module: "github.com/aws/karpenter-provider-aws", Versions: []string{"1.14.1"},
	Component: "ekskit:index:Karpenter",
	Recipe: func(version string) Recipe {
		return Recipe{
			Name: "karpenter", MainFolder: "cmd/controller", Additions: "_karpenter",
			Define: "sigs.k8s.io/karpenter/pkg/operator.Version=" + version,
		}
	},
	Start: Start{
		Listeners: []Listener{
			{Flag: "--metrics-port", Variable: "METRICS_PORT", DefaultPort: 8080, PortOnly: true},
			{Flag: "--health-probe-port", Variable: "HEALTH_PROBE_PORT", DefaultPort: 8081, PortOnly: true},
		},
		NamespaceFlag: "--leader-election-namespace", NoKubeconfigFlag: true,
	},
	Chart: &SourceChart{Repository: "public.ecr.aws/karpenter", Folders: []string{"charts/karpenter", "charts/karpenter-crd"}, Says: "1.13.0"},
})
