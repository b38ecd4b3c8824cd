package karpenter

import (
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/controller"
	"example.com/ekskit/components/internal/kube/chart"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/policies"
)

// Args describes Karpenter and its pools. Only Cluster is required.
type Args struct {
	// Cluster is where it runs, on a node group or on Fargate. A cluster can have only one. Required.
	Cluster components.Cluster
	// Version is that of the chart, the image and the CRDs, and must support the cluster's Kubernetes
	// version. Omitted, it is [DefaultVersion].
	Version string
	// ControllerPolicy is the controller's IAM policy as JSON, as for a Version newer than this library. The rights to read
	// the queue and to pass the nodes' roles are added to it. Omitted, it is [policies.Karpenter].
	ControllerPolicy pulumi.StringInput
	// CRDSource is a local copy of that Version's crds folder, as for a running Karpenter that has no release of
	// karpenter-crd. Omitted, the CRDs are a release of that chart.
	CRDSource string
	// InterruptionQueue names an existing queue of the cluster's account and region, which gets EC2's events by
	// rules of your own. Omitted, the queue and its rules are made.
	InterruptionQueue pulumi.StringInput

	// NodePools are keyed by their names in Kubernetes. Omitted, there is one, "default", with a
	// NodePool's defaults, which the first entries must then include. Removing or renaming a pool terminates its nodes.
	NodePools map[string]NodePool
	// NodeClasses are keyed by their names in Kubernetes. Omitted, there is one, "default", with a NodeClass's defaults.
	NodeClasses map[string]NodeClass
	// SkipPools leaves all pools and classes to [NewPools] or to your own manifests. Omitted, the component makes them.
	SkipPools bool
	// NodePolicies are more managed policies for the nodes' role, and for each class's own: ARNs, or names of AWS managed policies
	// such as "AmazonSSMManagedInstanceCore". Omitted, there are none.
	NodePolicies pulumi.StringMap
	// NodeRole sets the permissions boundary and path of the nodes' role. Omitted fields follow the cluster's.
	NodeRole components.RoleOptions

	// Mechanism is how the controller gets its role. Omitted, it is the Identity's, or else IRSA.
	Mechanism components.Mechanism
	// Identity is the service account and role to run as; the policy is added to the role. It excludes
	// Namespace, Role and policies. Omitted, both are created.
	Identity components.Identity
	// Policies are further rights for the controller's role, by name. Omitted, there are none.
	Policies map[string]policies.Policy
	// ManagedPolicies are attached to the controller's role: ARNs, or names of AWS managed policies. Omitted, there are none.
	ManagedPolicies pulumi.StringMap
	// InlinePolicies maps the names of further policies to JSON documents. Omitted, there are none.
	InlinePolicies pulumi.StringMap
	// Role sets the permissions boundary and path of the controller's role. Omitted fields follow the cluster's.
	Role components.RoleOptions
	// Tags go on the roles, the queue, the rules, and every instance and disk. A change replaces the
	// nodes. Omitted, there are none of yours.
	Tags pulumi.StringMap
	// RolesOnly creates nothing in Kubernetes, and leaves the chart to ArgoCd or another installer. Add
	// pools with [NewPools]. Omitted, the component installs the chart.
	RolesOnly bool

	// NodeSelector keeps the controller's pods to the nodes that have these labels. Omitted, any Linux node
	// that Karpenter has not launched will do.
	NodeSelector map[string]string
	// Tolerations let them run on tainted nodes. Omitted, the chart's apply, for CriticalAddonsOnly; these replace them.
	Tolerations components.TolerationsInput
	// Resources are their requests and limits. Omitted, they request 500m of CPU and 1Gi, and have no limit.
	Resources components.Resources

	// Namespace is created if it is missing. Omitted, it is the Identity's, or else "kube-system".
	Namespace string
	// ChartRepository is a mirror that holds the charts karpenter and karpenter-crd: an https:// or oci://
	// address. Omitted, it is the cluster's mirror, or else ECR Public.
	ChartRepository string
	// ImageRepository is a mirror of the image, without a tag. Omitted, it is in the cluster's mirror, or else ECR Public.
	ImageRepository pulumi.StringInput
	// Values are chart values, which merge with the component's. One that would break the wiring is refused. Omitted, you set none.
	Values pulumi.Map
	// ValuesFiles are merged in order, as `helm --values` merges them, below Values and under the same checks. Omitted, there are none.
	ValuesFiles []components.ValuesFile

	// Adopt takes over the running release, and stays set. It needs the running role as Identity. The preview refuses whatever it
	// would change, the release is never uninstalled, and the running pools stay yours. Omitted, the chart is installed anew.
	Adopt bool
	// ReleaseName names the release that Adopt takes over. Omitted, it is "karpenter".
	ReleaseName string
}

// spec is Args after defaults and checks.
type spec struct {
	*controller.Spec
	host  *host
	pools poolPlan
	// givenPolicy and givenQueue are nil if the component has its own.
	givenPolicy, givenQueue pulumi.StringInput
}

func (args Args) resolve(f *check.Faults) *spec {
	info := cluster.Of(f, "Cluster", args.Cluster)
	s := &spec{Spec: controller.Resolve(f, info, controller.Args{
		Cluster: args.Cluster, RolesOnly: args.RolesOnly, Namespace: args.Namespace, Identity: args.Identity, Mechanism: args.Mechanism, Role: args.Role, Tags: args.Tags,
		Policies: policy.Definitions(args.Policies), ManagedPolicies: args.ManagedPolicies, InlinePolicies: args.InlinePolicies,
		NodeSelector: args.NodeSelector, Tolerations: args.Tolerations, Resources: args.Resources, Values: args.Values,
		ValuesFiles: args.ValuesFiles, Adopt: args.Adopt, ReleaseName: args.ReleaseName,
	}, controller.Chart{
		Release: chart.Release{Source: args.chartSource(f, info), Name: chartName}, Wiring: controller.UsualWiring(true),
		Pods:             controller.Pods{Resources: []string{"controller.resources"}},
		DefaultNamespace: "kube-system", DefaultAccount: chartName, TagsGoElsewhere: true,
		PodLabels: chart.Overrides{Values: args.Values}.PodLabels(chartName, chartName),
	})}
	s.SetImage("controller.image.repository", "ImageRepository", args.ImageRepository, imageRepository)
	instanceTags(f, "Tags", s.Tags)
	s.host = &host{dialect: ownKarpenter, info: info, version: s.Release.Source.Version, tags: s.Tags, nodePolicies: args.NodePolicies, classes: map[string]plannedClass{}}
	s.host.nodeRole = args.resolveNodeRole(f, s.host)
	s.checkVersion(f)
	s.readCluster(f)
	s.givenPolicy = f.OptionalString("ControllerPolicy", args.ControllerPolicy, filledIn)
	s.givenQueue = f.OptionalString("InterruptionQueue", args.InterruptionQueue, queueName)
	s.bringCRDs(f, args.CRDSource)
	s.setValues()
	if args.Adopt && args.Identity == nil {
		f.Add("Identity", "is missing, but the running classes need the rights of the running controller's role; pass an IrsaRole or a PodIdentity that adopts it")
	}

	switch given := len(args.NodePools)+len(args.NodeClasses) > 0; {
	case given && args.RolesOnly:
		f.Add("RolesOnly", "is set, so the CRDs come later; move NodePools and NodeClasses to karpenter.NewPools, after the installer")
	case given && args.SkipPools:
		f.Add("SkipPools", "is set beside NodePools or NodeClasses; remove one or the other")
	case args.Adopt && !args.SkipPools && len(args.NodePools) == 0:
		f.Add("NodePools", `is empty, which would add the pool "default" to those that run; set SkipPools, or list pools and classes under new names`)
	case !args.RolesOnly && !args.SkipPools:
		s.pools = s.host.resolvePools(f, args.NodePools, args.NodeClasses)
	}
	return s
}

// chartSource spells out an OCI chart's whole address. The folder is usually called karpenter too, and
// would otherwise be taken for the chart.
func (args Args) chartSource(f *check.Faults, cluster components.ClusterInfo) chart.Source {
	source := chart.Source{Repository: chartRepository, Name: chartName, Version: DefaultVersion}.Mirrored(cluster).Chosen(f, args.ChartRepository, args.Version)
	if cluster.Mirrors.Charts != "" && strings.TrimSpace(args.ChartRepository) == "" {
		return source // Mirrored has spelt it out
	}
	if strings.HasPrefix(source.Repository, "oci://") && !strings.HasSuffix(source.Repository, "/"+chartName+"/"+chartName) {
		source.Repository += "/" + chartName
	}
	return source
}

func (s *spec) checkVersion(f *check.Faults) {
	if _, err := chart.Version(s.Release.Source.Version); err != nil {
		return // Chosen has reported it
	}
	switch minor := minorOf(s.Release.Source.Version); {
	case minor < oldestSupported:
		f.Add("Version", "is %s; use a release of Karpenter 1 from 1.%d on, such as %q", s.Release.Source.Version, oldestSupported, DefaultVersion)
	case minor < oldestIsolated && s.Info.Connectivity.Isolated:
		f.Add("Version", "is %s, which calls IAM even in a network with no NAT; use 1.%d or later", s.Release.Source.Version, oldestIsolated)
	}
}

func (s *spec) readCluster(f *check.Faults) {
	if s.Info.Provider == nil {
		return
	}
	if s.Info.Compute.AutoMode {
		f.Add("Cluster", "is in Auto Mode, where EKS runs a Karpenter of its own and owns the CRDs; remove this component, and give the cluster to karpenter.NewPools")
	}
	cluster.CheckEndpoints(f, s.Info, "Karpenter", components.EndpointEC2, components.EndpointEKS, components.EndpointSQS)

	if !s.RolesOnly {
		// Not with RolesOnly: the installer cannot run on nodes that need it first.
		cluster.AddNodes(f, s.Info)
	}
	// Given no region, it asks instance metadata, which pods cannot reach.
	s.Set("controller.env", []any{chart.Values{"name": "AWS_REGION", "value": f.String("the cluster's region", s.Info.Region, check.NotBlank)}})
	// Apart from the name, which a first preview does not know.
	supported := f.String("the cluster's version", s.Info.Version, supports(s.Release.Source.Version)).ToStringOutput()
	name := f.String("the cluster's name", s.Info.Name, check.NotBlank).ToStringOutput()
	checked := s.Info
	checked.Name = supported.ApplyT(func(string) pulumi.StringOutput { return name }).(pulumi.StringOutput)
	s.host.clusterName = cluster.NameForAccessEntries(f, "Cluster", checked)

	// Through the version's check, or a refused Version would still be fetched and its CRDs applied.
	keep := supported.ApplyT(func(string) string { return "keep" }).(pulumi.StringOutput)
	// An installer such as Argo CD applies the main chart's crds folder at every sync. Helm would never upgrade it.
	s.CRDs.Release = &chart.Release{
		Source: chart.Source{Repository: s.Release.Source.Folder(), Name: crdChartName, Version: s.Release.Source.Version},
		// Helm hands kept CRDs only to a release of the same name and namespace, so these never change.
		Name: crdChartName, Namespace: "kube-system",
		Values: chart.Values{"additionalAnnotations": chart.Values{"helm.sh/resource-policy": keep}},
	}
}

// bringCRDs puts the user's definitions in the place of the release that readCluster has set.
func (s *spec) bringCRDs(f *check.Faults, from string) {
	if strings.TrimSpace(from) == "" {
		return
	}
	if s.RolesOnly {
		f.Add("CRDSource", "is set, but with RolesOnly the installer applies the CRDs; remove one of the two")
		return
	}
	brought, err := chart.LocalCRDs(from, "ec2nodeclasses."+classGroup)
	if s.CRDs = (controller.CRDs{Brought: brought}); err != nil {
		f.Add("CRDSource", "%w", err)
	}
}

// awsTags is nil when there are none: an empty map would show as a change after a refresh.
func (h *host) awsTags() pulumi.StringMapInput {
	if len(h.tags) == 0 {
		return nil
	}
	return h.tags
}
