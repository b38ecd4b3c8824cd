package programs

import "slices"

// StandIn is a tiny chart that takes the place of one that the library pins. The mirror's templates read it as values.
type StandIn struct {
	Repository, Name, Version string
	Workloads                 []Workload
	CRDs                      []CRD
	// Template adds objects to the chart. Its "container", as JSON, is what the workloads run instead of nothing.
	Template string `json:"-"`
}

// Workload is a Deployment with its ServiceAccount.
type Workload struct {
	// Name defaults to the release's.
	Name string
	// Account is where the real chart reads create, name and annotations.
	Account string
	// Port, if there is one, gets a Service on port 80.
	Port int
}

// CRD accepts any content.
type CRD struct{ Group, Version, Kind string }

func runningAs(account string) []Workload { return []Workload{{Account: account}} }

func kinds(group, version string, names ...string) []CRD {
	var crds []CRD
	for _, kind := range names {
		crds = append(crds, CRD{Group: group, Version: version, Kind: kind})
	}
	return crds
}

// notRun are the charts of the programs that do not run in the sandbox.
var notRun = []StandIn{
	{
		Repository: "argoproj.github.io/argo-helm", Name: "argo-cd", Version: "10.1.1",
		Workloads: []Workload{{Name: "argocd-server", Port: 8080}, {Name: "argocd-application-controller"}},
		CRDs:      kinds("argoproj.io", "v1alpha1", "Application", "ApplicationSet", "AppProject"),
	},
	{
		Repository: "quay.io/jetstack/charts", Name: "cert-manager", Version: "v1.21.1", Workloads: runningAs("serviceAccount"),
		CRDs: kinds("cert-manager.io", "v1", "Certificate", "Issuer", "ClusterIssuer"),
	},
	{
		Repository: "charts.external-secrets.io", Name: "external-secrets", Version: "2.9.0", Workloads: runningAs("serviceAccount"),
		CRDs: kinds("external-secrets.io", "v1", "ExternalSecret", "ClusterExternalSecret", "SecretStore", "ClusterSecretStore"),
	},
	{Repository: "kubernetes.github.io/autoscaler", Name: "cluster-autoscaler", Version: "9.59.0", Workloads: runningAs("rbac.serviceAccount")},
	{Repository: "kubernetes-sigs.github.io/aws-ebs-csi-driver", Name: "aws-ebs-csi-driver", Version: "2.64.0", Workloads: runningAs("controller.serviceAccount")},
	{Repository: "kubernetes-sigs.github.io/aws-efs-csi-driver", Name: "aws-efs-csi-driver", Version: "4.4.1", Workloads: runningAs("controller.serviceAccount")},
	{Repository: "hub.jupyter.org/helm-chart", Name: "jupyterhub", Version: "4.4.0", Workloads: []Workload{{Name: "hub"}}},
	{Repository: "kubernetes-sigs.github.io/metrics-server", Name: "metrics-server", Version: "3.13.1", Workloads: runningAs("serviceAccount")},
}

// StandIns lists every stand-in chart, whether its program runs or not.
func StandIns() []StandIn {
	standIns := slices.Clone(notRun)
	for _, p := range all {
		standIns = append(standIns, p.StandIns...)
	}
	return standIns
}
