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

const externalSecretsToken = "ekskit:index:ExternalSecrets"

var externalSecretsChart = chart.Source{Repository: "https://charts.external-secrets.io", Name: "external-secrets", Version: "2.9.0"}

// ExternalSecretsArgs describes the External Secrets Operator. Only Cluster is required. Without
// anything to read, Policies or Identity there is no role, and each store must bring its own.
type ExternalSecretsArgs struct {
	// Cluster is where it runs. A cluster can have only one. Required.
	Cluster components.Cluster
	// Secrets are names or ARNs in Secrets Manager that it may read, and SecretPrefixes the starts of such names.
	Secrets, SecretPrefixes pulumi.StringArrayInput
	// Parameters are names or ARNs in Parameter Store that it may read, and ParameterPaths the folders of such names.
	Parameters, ParameterPaths pulumi.StringArrayInput
	// KMSKeys are your own keys that those are encrypted with. AWS's keys need no entry.
	KMSKeys pulumi.StringArrayInput
	// Push also lets a PushSecret write those secrets and parameters. Omitted, they can only be read.
	Push bool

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

	// NodeSelector keeps the operator, the webhook and the certificate controller to the nodes that have these labels.
	// Omitted, any node will do.
	NodeSelector map[string]string
	// Tolerations let them run on tainted nodes. Omitted, they tolerate none.
	Tolerations components.TolerationsInput
	// Resources are their requests and limits. Omitted, each requests 10m of CPU and 64Mi.
	Resources components.Resources

	// Namespace is created if it is missing, and cannot change. Omitted, it is the Identity's, or else "external-secrets".
	Namespace string
	// Version is the chart's. Omitted, it is 2.9.0.
	Version string
	// ChartRepository is a mirror that holds the chart: an https:// or oci:// address. Omitted, it is the cluster's
	// mirror, or else the project's.
	ChartRepository string
	// ImageRepository is a mirror of the image, without a tag. Omitted, it is in the cluster's mirror, or else ghcr.io.
	ImageRepository pulumi.StringInput
	// Values are chart values, which merge with the component's. One that would break the wiring is refused. Omitted, you set none.
	Values pulumi.Map
	// ValuesFiles are merged in order, as `helm --values` merges them, below Values and under the same checks. Omitted, there are none.
	ValuesFiles []components.ValuesFile

	// Adopt takes over the running release, and stays set. The preview refuses whatever that would change, and the
	// release is never uninstalled. Omitted, the chart is installed anew.
	Adopt bool
	// ReleaseName names the release that Adopt takes over. Omitted, it is "external-secrets".
	ReleaseName string
}

// NewExternalSecrets installs the operator with its CRDs. secretstore.New makes a team's store; create other
// objects with [HelmAddon.Options].
func NewExternalSecrets(ctx *pulumi.Context, name string, args *ExternalSecretsArgs, opts ...pulumi.ResourceOption) (*HelmAddon, error) {
	return create(ctx, externalSecretsToken, check.OrZero(args).resolve(check.New(ctx, "helmaddon", name)), opts)
}

func (args ExternalSecretsArgs) services() []components.Endpoint {
	var services []components.Endpoint
	if args.Secrets != nil || args.SecretPrefixes != nil {
		services = append(services, components.EndpointSecretsManager)
	}
	if args.Parameters != nil || args.ParameterPaths != nil {
		services = append(services, components.EndpointSSM)
	}
	return services
}

func (args ExternalSecretsArgs) resolve(f *check.Faults) *controller.Spec {
	info := cluster.Of(f, "Cluster", args.Cluster)
	c := controller.Chart{
		Release: chart.Release{Source: externalSecretsChart.Mirrored(info).Chosen(f, args.ChartRepository, args.Version), Name: externalSecretsChart.Name},
		Wiring:  controller.UsualWiring(false), Pods: controller.PodsAt("", "webhook", "certController"),
		CRDs: controller.CRDs{InRelease: true}, PodLabels: chart.Overrides{}.PodLabels("", externalSecretsChart.Name), Uses: onlyNodes,
	}
	reads := args.services() != nil || args.KMSKeys != nil || args.Push
	if !reads {
		c.NoRole = "name the secrets or parameters to read"
	}
	s := controller.Resolve(f, info, controller.Args{
		Cluster: args.Cluster, RolesOnly: args.RolesOnly, Namespace: args.Namespace, Identity: args.Identity, Mechanism: args.Mechanism, Role: args.Role, Tags: args.Tags,
		Policies: policy.Definitions(args.Policies), ManagedPolicies: args.ManagedPolicies, InlinePolicies: args.InlinePolicies,
		NodeSelector: args.NodeSelector, Tolerations: args.Tolerations, Resources: args.Resources, Values: args.Values,
		ValuesFiles: args.ValuesFiles, Adopt: args.Adopt, ReleaseName: args.ReleaseName,
	}, c)
	if reads {
		s.Policy = policy.Bind(f, "", info, policies.ExternalSecrets(policies.ExternalSecretsArgs{
			Secrets: args.Secrets, SecretPrefixes: args.SecretPrefixes, Parameters: args.Parameters, ParameterPaths: args.ParameterPaths,
			KMSKeys: args.KMSKeys, Push: args.Push,
		}))
	}
	cluster.CheckEndpoints(f, info, "the operator", args.services()...)

	s.Set("installCRDs", true)
	// Left to itself, this chart deletes its CRDs, and with them every Secret that it has made.
	const keep = "helm.sh/resource-policy"
	s.Set("crds.annotations", chart.Values{keep: "keep"})
	s.ReserveKeys(managesCRDs, "crds", "annotations", keep)
	s.Adoption = controller.Adoption{Filled: []string{"crds.annotations"}, Implied: chart.Values{"installCRDs": true}}
	s.Request("10m", "64Mi", c.Pods.Resources...)
	s.AvoidKubeletPort("webhook.port")
	s.SetImage("global.repository", "ImageRepository", args.ImageRepository, "ghcr.io/external-secrets/external-secrets")
	s.Reserve(managesCRDs, "installCRDs")
	s.Reserve(fixedNamespace, "namespaceOverride")
	s.Reserve(controller.NeedsRBAC, "rbac.create")
	return s
}
