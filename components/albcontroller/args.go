package albcontroller

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/controller"
	"example.com/ekskit/components/internal/kube/chart"
	"example.com/ekskit/components/internal/policy"
	freeform "example.com/ekskit/components/internal/switches"
	"example.com/ekskit/components/policies"
)

// Args describes a load balancer controller. Only Cluster is required.
type Args struct {
	// Cluster is where the controller runs. A cluster can have only one. Required.
	Cluster components.Cluster
	// Version is the chart's, and chooses the image. One of [Versions] brings its CRDs and IAM policy; any other
	// needs ControllerPolicy and CRDSource. Omitted, it is [DefaultVersion].
	Version string
	// ControllerPolicy is the controller's IAM policy as JSON, such as the project's docs/install/iam_policy.json at that
	// version. It is used as it is. Omitted, it is the library's, which is held to the cluster.
	ControllerPolicy pulumi.StringInput
	// BindingOnly lets the controller register targets for a TargetBinding and nothing else, under a
	// much smaller policy. Omitted, it also makes load balancers for Ingresses and Services.
	BindingOnly bool
	// IngressClass names the IngressClass that is created, which is not the cluster's default. Omitted, it is "alb".
	IngressClass string
	// ServiceWebhook hands every new LoadBalancer Service to the controller. While its pods are not
	// ready the webhook refuses Services, so create them with [AlbController.Options]. Omitted, a Service
	// opts in with [LoadBalancerClass].
	ServiceWebhook bool
	// GatewayAPI installs the Gateway API's CRDs and a GatewayClass, for gateway.New or any other Gateway. Call
	// externaldns.New after this. It excludes BindingOnly and RolesOnly. Omitted, neither is installed.
	GatewayAPI *GatewayAPI
	// RolesOnly makes just the role and the shared security group, without reaching Kubernetes, and
	// describes the chart in [AlbController.HandoverInfo]. Omitted, the component installs the chart.
	RolesOnly bool

	// Mechanism is how the pods get their role. Omitted, it is the Identity's, or else IRSA.
	// PodIdentity needs the cluster's agent.
	Mechanism components.Mechanism
	// Identity is the service account and role to run as; the controller's policy is added to the role. It
	// excludes Namespace, Role and policies. Omitted, both are created.
	Identity components.Identity
	// Namespace must exist. Omitted, it is the Identity's, or else "kube-system".
	Namespace string
	// Policies are further rights for the role, by name, such as for a security group of another cluster or VPC.
	// Omitted, there are none.
	Policies map[string]policies.Policy
	// ManagedPolicies are attached to the role: ARNs, or names of AWS managed policies. Omitted, there are none.
	ManagedPolicies pulumi.StringMap
	// InlinePolicies maps the names of further policies to JSON documents. Omitted, there are none.
	InlinePolicies pulumi.StringMap
	// Role sets the created role's permissions boundary and path. Omitted fields follow the cluster's.
	Role components.RoleOptions
	// Tags go on the created role and security group, and on the AWS resources that the controller makes.
	// Omitted, there are none of yours.
	Tags pulumi.StringMap

	// NodeSelector keeps the pods to the nodes that have these labels. Omitted, any node will do.
	NodeSelector map[string]string
	// Tolerations let them run on tainted nodes. Omitted, they tolerate none.
	Tolerations components.TolerationsInput
	// Resources are their requests and limits. Omitted, they request 50m of CPU and 128Mi.
	Resources components.Resources

	// ChartRepository is a mirror that holds the chart aws-load-balancer-controller: an https:// or
	// oci:// address. Omitted, it is the cluster's mirror, or else AWS's repository.
	ChartRepository string
	// ImageRepository is a mirror of the image, without a tag. Omitted, it is in the cluster's mirror, or else ECR Public.
	ImageRepository pulumi.StringInput
	// CRDSource is a URL or a local folder that holds the chart's crds.yaml and gateway-crds.yaml,
	// which must match their checksums. For a version that is not among [Versions], it is a local copy of
	// the chart's crds folder. Omitted, they come from the cluster's mirror, or else from GitHub.
	CRDSource string
	// Values are chart values. Maps merge with the component's key by key, and nil removes one of the
	// component's, or else one of the chart's. A value that would break the wiring or stop the controller is refused, and one that the chart would ignore
	// is warned of. Omitted, you set none.
	Values pulumi.Map
	// ValuesFiles are merged in order, as `helm --values` merges them, below Values and under the same checks. Omitted, there are none.
	ValuesFiles []components.ValuesFile

	// Adopt takes over the running release, and stays set. The preview refuses whatever that would change, and the
	// release is never uninstalled. Omitted, the chart is installed anew.
	Adopt bool
	// ReleaseName names the release that Adopt takes over. Omitted, it is "aws-load-balancer-controller".
	ReleaseName string
	// ClusterName is the adopted controller's --cluster-name, by which it finds its load balancers. It cannot change.
	// Omitted, it is the cluster's name.
	ClusterName string
}

// settings is Args after defaults and checks.
type settings struct {
	*controller.Spec
	bindingOnly, serviceWebhook bool
	ingressClass, gatewayClass  string
	clusterName                 string
	// literals are the user's values, as far as they are known at once.
	literals any
	awsTags  pulumi.StringMap
	vpcID    pulumi.StringInput
}

func (args Args) resolve(f *check.Faults) settings {
	s, info := settings{bindingOnly: args.BindingOnly, serviceWebhook: args.ServiceWebhook}, cluster.Of(f, "Cluster", args.Cluster)
	source := chart.Source{Repository: chartRepository, Name: chartName}.Mirrored(info)
	source.Version = check.Value(f, "Version", cmp.Or(args.Version, DefaultVersion), chartVersion)
	source.Repository = check.Value(f, "ChartRepository", cmp.Or(args.ChartRepository, source.Repository), chart.Repository)
	s.Spec = controller.Resolve(f, info, controller.Args{
		Cluster: args.Cluster, RolesOnly: args.RolesOnly, Namespace: args.Namespace, Identity: args.Identity, Mechanism: args.Mechanism, Role: args.Role, Tags: args.Tags,
		Policies: policy.Definitions(args.Policies), ManagedPolicies: args.ManagedPolicies, InlinePolicies: args.InlinePolicies,
		NodeSelector: args.NodeSelector, Tolerations: args.Tolerations, Resources: args.Resources, Values: args.Values,
		ValuesFiles: args.ValuesFiles, Adopt: args.Adopt, ReleaseName: args.ReleaseName,
	}, controller.Chart{
		Release: chart.Release{Source: source, Name: chartName}, Wiring: controller.UsualWiring(true), PolicyName: "load-balancer-controller",
		DefaultNamespace: defaultNamespace, DefaultAccount: chartName, NamespaceMustExist: true, TagsGoElsewhere: !args.BindingOnly,
		PodLabels: chart.Overrides{Values: args.Values}.PodLabels(chartName, chartName),
	})
	s.SetImage("image.repository", "ImageRepository", args.ImageRepository, publicImage)
	s.literals = freeform.Literals(s.Overrides.Values)
	s.readCluster(f)
	s.resolveAdoption(f, args.ClusterName)
	if args.ServiceWebhook && info.Compute.AutoMode {
		f.Add("ServiceWebhook", "is set, but Auto Mode already takes every LoadBalancer Service that names no class; remove it, and opt in with albcontroller.LoadBalancerClass")
	}
	if args.BindingOnly {
		if args.IngressClass != "" {
			f.Add("IngressClass", "is %q, but with BindingOnly the controller serves no Ingress; remove one of the two", args.IngressClass)
		}
		if args.ServiceWebhook {
			f.Add("ServiceWebhook", "is set, but with BindingOnly the controller makes no load balancer; remove one of the two")
		}
	} else {
		s.ingressClass = check.Value(f, "IngressClass", cmp.Or(args.IngressClass, "alb"), check.ObjectName)
		s.awsTags = checkFlagTags(f, s.Tags)
	}
	if args.RolesOnly && args.CRDSource != "" {
		f.Add("CRDSource", "is set, but with RolesOnly the CRDs come with the chart; remove it")
	}
	s.resolveVersion(f, args)
	s.setValues()
	s.resolveGatewayAPI(f, args.GatewayAPI)
	s.tellTeams(f, s.Overrides)
	s.checkValues(f)
	s.tellIngresses(f)
	return s
}

func (s *settings) readCluster(f *check.Faults) {
	if s.Info.Provider == nil {
		return
	}
	if check.IsUnset(s.Info.Kubeconfig) || check.IsUnset(s.Info.Endpoint) {
		f.Add("Cluster", "lacks its kubeconfig or endpoint; pass the result of ekscluster.New or pulumieks.New")
	}
	cluster.CheckEndpoints(f, s.Info, "the controller", components.EndpointEC2, components.EndpointELB)
	// Given an empty region or VPC, the controller asks instance metadata, which pods cannot reach.
	s.Set("region", f.String("the cluster's region", s.Info.Region, check.NotBlank))
	s.vpcID = f.String("the cluster's VPC ID", s.Info.VpcID, check.ID("vpc"))
	s.Set("vpcId", s.vpcID)
	s.Set("clusterName", f.String("the cluster's name", s.Info.Name, check.NotBlank))
}

var trackingTag = regexp.MustCompile(`^(elbv2|ingress|service|gateway)\.k8s\.aws[./]`)

// checkFlagTags refuses the tags that would not survive the chart, which writes them unquoted into one flag.
func checkFlagTags(f *check.Faults, tags pulumi.StringMap) pulumi.StringMap {
	checked := pulumi.StringMap{}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		entry := check.Key("Tags", key)
		if trackingTag.MatchString(key) {
			f.Add(entry, "is a key that the controller tracks its resources by; choose another")
		} else if strings.EqualFold(key, "eks:eks-cluster-name") {
			f.Add(entry, "marks a load balancer as Auto Mode's, whose listeners the controller may not change; choose another")
		} else if strings.Contains(key, "=") || strings.Contains(key, ": ") {
			f.Add(entry, `has "=" or ": " in its key, which the chart cannot pass on; choose another`)
		}
		checked[key] = f.String(entry, tags[key], func(value string) (string, error) {
			if strings.Contains(value+" ", ": ") || strings.HasSuffix(value, " ") {
				return "", fmt.Errorf(`is %q, which the chart cannot pass on; leave out ": " and any final ":" or space`, value)
			}
			return value, nil
		})
	}
	return checked
}
