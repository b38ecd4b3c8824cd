package argocd

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/httpsingress"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/controller"
	"example.com/ekskit/components/internal/kube/chart"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/policies"
	"example.com/ekskit/components/targetbinding"
)

// Args describes Argo CD. Only Cluster is required.
type Args struct {
	// Cluster is where Argo CD runs. A cluster can have only one. Required.
	Cluster components.Cluster
	// Controller and DNS serve the UI and the Ingresses that Argo CD deploys. They are there before those and outlive them. One in
	// roles-only mode is handed over. In Auto Mode the UI's Ingress needs no Controller. Omitted, they are those among Handovers.
	Controller components.Controller
	DNS        components.DNS
	// Handovers are components in roles-only mode. Each becomes an Application, which must be healthy before
	// the next is created, and whose Values may hold no secret. Controller and DNS come first, unless they are listed. Omitted, there are none.
	Handovers []components.Handover
	// Root is an Application for a folder of a Git repository. Omitted, there is none.
	Root *Root

	// Ingress puts the UI behind a new load balancer. Give its Host and Scheme, and leave out its
	// Controller, Cluster, DNS, Namespace, Service and Backends. Without it or Binding, use `kubectl port-forward`.
	Ingress *httpsingress.Args
	// Binding puts the UI behind a load balancer of yours, which must end TLS. Give only its
	// TargetGroupARN, SecurityGroupID and any Shared. The pods answer HTTP on 8080, with their health at /healthz.
	Binding *targetbinding.Args
	// Host is the UI's name, for links and single sign-on. Omitted, as Ingress requires, it is that one's, or none.
	Host string

	// Policies give the repo server a role with these rights, for plugins that read from S3 or decrypt with KMS.
	// Without policies of any of the three kinds or an Identity, there is no role.
	Policies map[string]policies.Policy
	// ManagedPolicies are attached to the role: ARNs, or names of AWS managed policies. Omitted, there are none.
	ManagedPolicies pulumi.StringMap
	// InlinePolicies maps the names of further policies to JSON documents. Omitted, there are none.
	InlinePolicies pulumi.StringMap
	// Mechanism is how the repo server gets the role. Omitted, it is the Identity's, or else IRSA.
	Mechanism components.Mechanism
	// Identity is the service account and role that the repo server runs as. It decides the namespace. Omitted, policies make one.
	Identity components.Identity
	// Role sets the created role's permissions boundary and path. Omitted fields follow the cluster's.
	Role components.RoleOptions
	// Tags go on the created role. Omitted, it has none of yours.
	Tags pulumi.StringMap

	// NodeSelector keeps all of Argo CD's pods to the nodes that have these labels. Omitted, any Linux node will do.
	NodeSelector map[string]string
	// Tolerations let them run on tainted nodes. Omitted, they tolerate none.
	Tolerations components.TolerationsInput
	// Resources are their requests and limits. Omitted, each that runs by default requests 25m of CPU and 64Mi.
	Resources components.Resources

	// Namespace is created if it is missing, and cannot change. Omitted, it is "argocd".
	Namespace string
	// Version is the chart's. Omitted, it is 10.1.1, which runs Argo CD v3.4.7. Any other runs the image that it names.
	Version string
	// ChartRepository is a mirror that holds the chart argo-cd: an https:// or oci:// address.
	// Omitted, it is the cluster's mirror, or else the project's.
	ChartRepository string
	// ImageRepository is a mirror of Argo CD's own image, without a tag. Omitted, it is in the cluster's
	// mirror, as the chart's other images are, or else quay.io.
	ImageRepository pulumi.StringInput
	// Values are chart values, which merge with the component's. One that would break the wiring is refused. Omitted, you set none.
	Values pulumi.Map
	// ValuesFiles are merged in order, as `helm --values` merges them, below Values and under the same checks. Omitted, there are none.
	ValuesFiles []components.ValuesFile

	// Adopt takes over the running release, and stays set. The preview refuses whatever that would change, and the
	// release is never uninstalled. Omitted, the chart is installed anew.
	Adopt bool
	// ReleaseName names the release that Adopt takes over. Omitted, it is "argocd".
	ReleaseName string
}

// spec is Args after defaults and checks.
type spec struct {
	Args
	cluster   components.ClusterInfo
	app       *controller.Spec
	handovers []components.HandoverInfo
	deployed  check.Deployed
}

func (args Args) resolve(f *check.Faults, name string) *spec {
	s := &spec{Args: args, cluster: cluster.Of(f, "Cluster", args.Cluster)}
	s.app = controller.Resolve(f, s.cluster, controller.Args{
		Cluster: args.Cluster, Namespace: args.Namespace, Identity: args.Identity, Mechanism: args.Mechanism, Role: args.Role, Tags: args.Tags,
		Policies: policy.Definitions(args.Policies), ManagedPolicies: args.ManagedPolicies, InlinePolicies: args.InlinePolicies,
		NodeSelector: args.NodeSelector, Tolerations: args.Tolerations, Resources: args.Resources, Values: args.Values,
		ValuesFiles: args.ValuesFiles, Adopt: args.Adopt, ReleaseName: args.ReleaseName,
	}, controller.Chart{
		Release: chart.Release{Source: pinned.Mirrored(s.cluster).Chosen(f, args.ChartRepository, args.Version), Name: releaseName, Timeout: installTimeout},
		Wiring:  controller.Wiring{Account: "repoServer.serviceAccount", PodAnnotations: "repoServer.podAnnotations"}, NoRole: "give Policies",
		Images: otherImages, CRDs: controller.CRDs{InRelease: true}, Installer: true,
		PodLabels: map[string]string{"app.kubernetes.io/instance": releaseName, "app.kubernetes.io/part-of": "argocd"},
	})
	s.Namespace, s.app.Pods = s.app.Namespace, pods(s.app.Overrides)
	if args.Root != nil {
		s.Root = args.Root.resolve(f, &s.deployed)
	}
	s.checkRootReach(f)
	s.checkControllers(f)
	s.checkHandovers(f)
	s.checkUI(f, name)
	s.setValues()
	return s
}

// onCluster reports whether a component's cluster is Argo CD's, and records a fault if it is not.
func (s *spec) onCluster(f *check.Faults, field string, given components.Cluster) bool {
	switch {
	case check.IsNil(given):
		f.Add(field, "lacks its cluster; pass the result of a component's constructor")
	case s.cluster.Provider != nil && !cluster.Same(s.cluster, given.ClusterInfo()):
		f.Add(field, "belongs to another cluster than Cluster; make it with the same Cluster value")
	default:
		return true
	}
	return false
}
