package helmaddon

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/controller"
	"example.com/ekskit/components/internal/kube/chart"
	"example.com/ekskit/components/internal/node"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/policies"
)

const autoscalerToken = "ekskit:index:ClusterAutoscaler"

var autoscalerChart = chart.Source{Repository: "https://kubernetes.github.io/autoscaler", Name: "cluster-autoscaler", Version: "9.59.0"}

// autoscalerTags has the image for each Kubernetes version, whose scheduler it simulates.
var autoscalerTags = map[string]string{
	"1.32": "v1.32.7",
	"1.33": "v1.33.6",
	"1.34": "v1.34.5",
	"1.35": "v1.35.2",
	"1.36": "v1.36.1",
	"1.37": "v1.37.0",
}

// ClusterAutoscalerArgs describes Cluster Autoscaler. Only Cluster is required.
type ClusterAutoscalerArgs struct {
	// Cluster is where it runs, and whose managed node groups it scales; one must have a MaxSize. A cluster can have only one. Required.
	Cluster components.Cluster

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

	// NodeSelector keeps the pods to the nodes that have these labels. Omitted, any node will do.
	NodeSelector map[string]string
	// Tolerations let them run on tainted nodes. Omitted, they tolerate none.
	Tolerations components.TolerationsInput
	// Resources are their requests and limits. Omitted, they request 100m of CPU and 300Mi.
	Resources components.Resources

	// Namespace is created if it is missing. Omitted, it is the Identity's, or else "kube-system".
	Namespace string
	// Version is the chart's. Omitted, it is 9.59.0.
	Version string
	// ChartRepository is a mirror that holds the chart: an https:// or oci:// address. Omitted, it is the cluster's
	// mirror, or else the project's.
	ChartRepository string
	// ImageRepository is a mirror of the image, without a tag. Omitted, it is in the cluster's mirror, or else registry.k8s.io.
	ImageRepository pulumi.StringInput
	// ImageTag, such as "v1.35.2", must have the cluster's minor version. Omitted, it follows the cluster.
	ImageTag string
	// Values are chart values, which merge with the component's. One that would break the wiring is refused. Omitted, you set none.
	Values pulumi.Map
	// ValuesFiles are merged in order, as `helm --values` merges them, below Values and under the same checks. Omitted, there are none.
	ValuesFiles []components.ValuesFile

	// Adopt takes over the running release, and stays set. The preview refuses whatever that would change, and the
	// release is never uninstalled. Omitted, the chart is installed anew.
	Adopt bool
	// ReleaseName names the release that Adopt takes over. Omitted, it is "cluster-autoscaler".
	ReleaseName string
}

// NewClusterAutoscaler installs Cluster Autoscaler, which keeps each managed node group between its MinSize and MaxSize.
// Its role can read what an empty group's nodes would offer, so a MinSize of 0 needs no more rights.
func NewClusterAutoscaler(ctx *pulumi.Context, name string, args *ClusterAutoscalerArgs, opts ...pulumi.ResourceOption) (*HelmAddon, error) {
	f, a := check.New(ctx, "helmaddon", name), check.OrZero(args)
	s, c := a.resolve(f), f.OfChange()
	findsOthers := s.Overrides.Sets("autoscalingGroups") || s.Overrides.Sets("autoDiscovery")
	if s.Info.Provider != nil && !a.Cluster.ClusterInfo().Compute.NoNodeGroups && node.FactsOf(f, s.Info).FixedSizes && !findsOthers {
		c.Add("Cluster", "has no node group whose MaxSize is above its MinSize, so there is nothing to scale; give a group a MaxSize, "+
			`say in Values["autoDiscovery"] which groups of your own it scales, or remove Cluster Autoscaler`)
	}
	return check.Guarded(c, name, func(sound pulumi.ResourceOption) (*HelmAddon, error) {
		return create(ctx, autoscalerToken, s, append(slices.Clip(opts), sound))
	})
}

func (args ClusterAutoscalerArgs) resolve(f *check.Faults) *controller.Spec {
	info := cluster.Of(f, "Cluster", args.Cluster)
	s := controller.Resolve(f, info, controller.Args{
		Cluster: args.Cluster, RolesOnly: args.RolesOnly, Namespace: args.Namespace, Identity: args.Identity, Mechanism: args.Mechanism, Role: args.Role, Tags: args.Tags,
		Policies: policy.Definitions(args.Policies), ManagedPolicies: args.ManagedPolicies, InlinePolicies: args.InlinePolicies,
		NodeSelector: args.NodeSelector, Tolerations: args.Tolerations, Resources: args.Resources, Values: args.Values,
		ValuesFiles: args.ValuesFiles, Adopt: args.Adopt, ReleaseName: args.ReleaseName,
	}, controller.Chart{
		Release: chart.Release{Source: autoscalerChart.Mirrored(info).Chosen(f, args.ChartRepository, args.Version), Name: autoscalerChart.Name},
		Wiring:  controller.Wiring{Account: "rbac.serviceAccount", PodAnnotations: "podAnnotations"}, Uses: onlyNodes,
		DefaultNamespace: "kube-system", DefaultAccount: autoscalerChart.Name,
		PodLabels: chart.Overrides{Values: args.Values}.PodLabels("aws-cluster-autoscaler", autoscalerChart.Name),
	})
	// Asked of the cluster itself, since info counts Karpenter's nodes too.
	if info.Provider != nil && args.Cluster.ClusterInfo().Compute.NoNodeGroups {
		f.Add("Cluster", "has no node groups to scale, and Auto Mode, Fargate and Karpenter size themselves; remove Cluster Autoscaler")
	}
	cluster.CheckEndpoints(f, info, "Cluster Autoscaler", components.EndpointAutoScaling, components.EndpointEC2, components.EndpointEKS)
	s.Policy = policy.Bind(f, "", info, policies.ClusterAutoscaler())

	tag := args.ImageTag
	if tag != "" {
		tag = check.Value(f, "ImageTag", tag, autoscalerTag)
	}
	if info.Provider != nil {
		// The chart's discovery tags, made from this name, are those that EKS puts on a managed node group.
		s.Set("autoDiscovery.clusterName", f.String("the cluster's name", info.Name, check.NotBlank))
		s.Set("awsRegion", f.String("the cluster's region", info.Region, check.NotBlank))
		s.Set("image.tag", f.String("the cluster's version", info.Version, autoscalerTagFor(tag)))
	}
	s.SetImage("image.repository", "ImageRepository", args.ImageRepository, "registry.k8s.io/autoscaling/cluster-autoscaler")
	s.Prefer("fullnameOverride", autoscalerChart.Name)
	// Groups that differ only in their zone then grow together.
	s.Prefer("extraArgs.balance-similar-node-groups", true)
	s.Request("100m", "300Mi", "resources")
	s.Confine("containerSecurityContext")
	s.Prefer("containerSecurityContext.allowPrivilegeEscalation", false)
	s.Adoption = controller.Adoption{Filled: []string{"awsRegion"}, Arguments: map[string]string{"image.tag": "ImageTag"}}

	s.Reserve(controller.FromCluster, "cloudProvider", "awsRegion", "autoDiscovery.clusterName")
	s.Reserve(controller.HidesTheRole, "awsAccessKeyID", "awsSecretAccessKey", "extraEnv.AWS_ACCESS_KEY_ID", "extraEnv.AWS_ROLE_ARN")
	s.Reserve(controller.NeedsRBAC, "rbac.create")
	s.Reserve("it follows the cluster's version; set ImageTag", "image.tag")
	return s
}

var autoscalerTagPattern = regexp.MustCompile(`^v1\.\d+\.\d+[\w.-]*(@sha256:[0-9a-f]{64})?$`)

func autoscalerTag(text string) (string, error) {
	tag := "v" + strings.TrimPrefix(strings.TrimSpace(text), "v")
	if !autoscalerTagPattern.MatchString(tag) {
		return "", fmt.Errorf(`is %q; give a release of Cluster Autoscaler, such as "v1.35.2"`, text)
	}
	return tag, nil
}

// autoscalerTagFor turns a Kubernetes version into the given tag, or else into the pinned one.
func autoscalerTagFor(given string) check.Rule[string] {
	return func(version string) (string, error) {
		switch pinned := autoscalerTags[version]; {
		case strings.HasPrefix(given, "v"+version+"."):
			return given, nil
		case given != "":
			return "", fmt.Errorf("is %s, but ImageTag is %q, and the minor versions must match; give a v%[1]s tag, or remove ImageTag", version, given)
		case pinned == "":
			return "", fmt.Errorf("is %s, for which this library knows no Cluster Autoscaler; set ImageTag to a v%[1]s release", version)
		default:
			return pinned, nil
		}
	}
}
