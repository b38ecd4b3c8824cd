package programs

const controllerModule = "sigs.k8s.io/aws-load-balancer-controller/v3"

// LoadBalancerController also does the work of Auto Mode's load balancing.
var LoadBalancerController = register(Program{
	Title: "the load balancer controller", Image: "aws-load-balancer-controller",
	Module: controllerModule, Versions: []string{"3.7.1", "3.5.0"},
	Recipe: func(version string) Recipe {
		return Recipe{Name: "controller-" + version, Additions: "_controller", Define: controllerModule + "/pkg/version.GitVersion=v" + version}
	},
	// It finds its webhook's certificate through TMPDIR, so that needs no flag.
	Start: Start{
		Listeners: []Listener{
			{Flag: "--webhook-bind-port", DefaultPort: 9443, PortOnly: true},
			{Flag: "--metrics-bind-addr", DefaultPort: 8080},
			{Flag: "--health-probe-bind-addr", DefaultPort: 61779},
		},
		NamespaceFlag: "--leader-election-namespace",
	},
	Chart: &SourceChart{
		Repository: "aws.github.io/eks-charts", Folders: []string{"helm/aws-load-balancer-controller"},
		Files: "raw.githubusercontent.com/kubernetes-sigs/aws-load-balancer-controller",
	},
	Dependencies: []Dependency{{Module: "sigs.k8s.io/gateway-api", Version: "1.6.0", Files: "raw.githubusercontent.com/kubernetes-sigs/gateway-api"}},
})
