package programs

// Karpenter launches instances in moto, which join the cluster as their user data says.
var Karpenter = register(Program{
	Title: "Karpenter", Image: "karpenter/controller",
	Module: "github.com/aws/karpenter-provider-aws", Versions: []string{"1.14.1"},
	Component: "ekskit:index:Karpenter",
	Recipe: func(version string) Recipe {
		return Recipe{
			// Its go.mod is the newest load balancer controller's, raised only where Karpenter needs more, so the two share Kubernetes' packages.
			Name: "karpenter", MainFolder: "cmd/controller", Additions: "_karpenter",
			Define: "sigs.k8s.io/karpenter/pkg/operator.Version=" + version,
			Flags: quickly("github.com/aws/aws-sdk-go-v2/service/...", "github.com/aws/karpenter-provider-aws/...", "sigs.k8s.io/karpenter/...",
				"github.com/google/cel-go/...", "github.com/antlr4-go/...", "k8s.io/apiserver/..."),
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

// quickly compiles packages that no other build shares without optimising them.
func quickly(patterns ...string) (flags []string) {
	for _, pattern := range patterns {
		flags = append(flags, "-gcflags="+pattern+"=-N -l -dwarf=false")
	}
	return flags
}
