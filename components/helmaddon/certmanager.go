package helmaddon

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/controller"
	"example.com/ekskit/components/internal/kube/chart"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/policies"
)

const certManagerToken = "ekskit:index:CertManager"

var certManagerChart = chart.Source{Repository: "oci://quay.io/jetstack/charts", Name: "cert-manager", Version: "v1.21.1"}

// CertManagerArgs describes cert-manager. Only Cluster is required.
type CertManagerArgs struct {
	// Cluster is where it runs. A cluster can have only one. Required.
	Cluster components.Cluster
	// Zones are the IDs or ARNs of the hosted zones in which ClusterIssuers may answer DNS-01
	// challenges. Omitted, with Policies and Identity, there is no role.
	Zones pulumi.StringArrayInput

	// Policies are further rights for the role, by name. Omitted, there are none.
	Policies map[string]policies.Policy
	// ManagedPolicies are attached to the role: ARNs, or names of AWS managed policies. Omitted, there are none.
	ManagedPolicies pulumi.StringMap
	// InlinePolicies maps the names of further policies to JSON documents. Omitted, there are none.
	InlinePolicies pulumi.StringMap
	// Mechanism is how the pods get the role. Omitted, it is the Identity's, or else IRSA.
	Mechanism components.Mechanism
	// Identity is the service account and role to run as; the policy is added to the role. Omitted, both are created.
	Identity components.Identity
	// Role sets the created role's permissions boundary and path. Omitted fields follow the cluster's.
	Role components.RoleOptions
	// Tags go on the created role. Omitted, it has none of yours.
	Tags pulumi.StringMap
	// RolesOnly makes just the role, and leaves the chart to ArgoCd or another installer. Omitted, the component installs it.
	RolesOnly bool

	// NodeSelector keeps the controller, the webhook, the CA injector and the startup check to the nodes that have these labels.
	// Omitted, any Linux node will do.
	NodeSelector map[string]string
	// Tolerations let them run on tainted nodes. Omitted, they tolerate none.
	Tolerations components.TolerationsInput
	// Resources are their requests and limits. Omitted, each requests 10m of CPU and 64Mi.
	Resources components.Resources

	// Namespace is created if it is missing, and cannot change. Omitted, it is the Identity's, or else "cert-manager".
	Namespace string
	// Version is the chart's. Omitted, it is v1.21.1.
	Version string
	// ChartRepository is a mirror that holds the chart: an https:// or oci:// address. Omitted, it is the cluster's
	// mirror, or else quay.io.
	ChartRepository string
	// ImageRegistry is a mirror of the folder quay.io/jetstack, which holds five images. Omitted, it is in the
	// cluster's mirror, if there is one.
	ImageRegistry pulumi.StringInput
	// Values are chart values, which merge with the component's. One that would break the wiring is refused. Omitted, you set none.
	Values pulumi.Map
	// ValuesFiles are merged in order, as `helm --values` merges them, below Values and under the same checks. Omitted, there are none.
	ValuesFiles []components.ValuesFile

	// Adopt takes over the running release, and stays set. The preview refuses whatever that would change, and the
	// release is never uninstalled. Omitted, the chart is installed anew.
	Adopt bool
	// ReleaseName names the release that Adopt takes over. Omitted, it is "cert-manager".
	ReleaseName string
}

// NewCertManager installs cert-manager with its CRDs. Create issuers and certificates with [HelmAddon.Options].
func NewCertManager(ctx *pulumi.Context, name string, args *CertManagerArgs, opts ...pulumi.ResourceOption) (*HelmAddon, error) {
	return create(ctx, certManagerToken, check.OrZero(args).resolve(check.New(ctx, "helmaddon", name)), opts)
}

func (args CertManagerArgs) resolve(f *check.Faults) *controller.Spec {
	info := cluster.Of(f, "Cluster", args.Cluster)
	c := controller.Chart{
		Release: chart.Release{Source: certManagerChart.Mirrored(info).Chosen(f, args.ChartRepository, args.Version), Name: certManagerChart.Name},
		Wiring:  controller.UsualWiring(false), Pods: controller.PodsAt("", "webhook", "cainjector", "startupapicheck"),
		CRDs: controller.CRDs{InRelease: true}, PodLabels: chart.Overrides{}.PodLabels("", certManagerChart.Name), Uses: onlyNodes,
	}
	if args.Zones == nil {
		c.NoRole = "give Zones"
	}
	s := controller.Resolve(f, info, controller.Args{
		Cluster: args.Cluster, RolesOnly: args.RolesOnly, Namespace: args.Namespace, Identity: args.Identity, Mechanism: args.Mechanism, Role: args.Role, Tags: args.Tags,
		Policies: policy.Definitions(args.Policies), ManagedPolicies: args.ManagedPolicies, InlinePolicies: args.InlinePolicies,
		NodeSelector: args.NodeSelector, Tolerations: args.Tolerations, Resources: args.Resources, Values: args.Values,
		ValuesFiles: args.ValuesFiles, Adopt: args.Adopt, ReleaseName: args.ReleaseName,
	}, c)
	if args.Zones != nil {
		s.Policy = policy.Bind(f, "", info, policies.CertManager(policies.CertManagerArgs{Zones: args.Zones}))
		cluster.CheckEndpoints(f, info, "cert-manager, for Zones,", components.EndpointRoute53)
	}
	if s.HasRole() {
		// cert-manager's guide to Route 53 asks for this, so that the controller can read its token.
		s.Set("securityContext.fsGroup", 1001)
	}

	s.Set("crds", chart.Values{"enabled": true, "keep": true})
	s.Adoption = controller.Adoption{
		Free: []string{"crds.keep"}, Filled: []string{"securityContext.fsGroup"}, Formerly: map[string]string{"crds.enabled": "installCRDs"},
	}
	if s.Adopt && c.Release.Source.Before(1, 15) {
		f.Add("Version", "is %q, whose chart cannot keep its CRDs, so adopting it would delete them with every Certificate; "+
			"first upgrade the release to v1.15 or later with Helm", c.Release.Source.Version)
	}
	s.Request("10m", "64Mi", c.Pods.Resources...)
	s.AvoidKubeletPort("webhook.securePort")
	if s.SetImage("imageRegistry", "ImageRegistry", args.ImageRegistry, "quay.io/jetstack") != nil {
		s.Set("imageNamespace", "")
	}
	s.Reserve(managesCRDs, "crds.enabled", "crds.keep", "installCRDs")
	s.Reserve(fixedNamespace, "namespace")
	s.Reserve(controller.NeedsRBAC, "global.rbac.create")
	s.Reserve("it has an argument of its own; set ImageRegistry", "imageNamespace")
	return s
}
