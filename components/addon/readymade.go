package addon

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/controller"
	"example.com/ekskit/components/internal/eks"
	"example.com/ekskit/components/internal/kube/chart"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/storage"
)

// readyMade is an add-on that EKS can install, or another party from the project's own chart.
type readyMade struct {
	// Args lacks Name, Namespace and ServiceAccounts.
	Args
	// shared has only RolesOnly, Values, ValuesFiles, NodeSelector, Tolerations and Resources.
	shared          controller.Args
	chartRepository string

	// source names the chart, which is called as the add-on is. Block holds the controller's values in both.
	source      chart.Source
	block       string
	images      chart.ImageValues
	awsPolicies []string
	policy      pulumi.StringInput
	class       *storage.Class
	// setValues gives the chart its own values.
	setValues func(*controller.Spec)
}

func (r readyMade) create(ctx *pulumi.Context, f *check.Faults, info components.ClusterInfo, opts []pulumi.ResourceOption) (*Addon, error) {
	r.Name, r.Namespace, r.ServiceAccounts = r.source.Name, systemNamespace, knownRoles[r.source.Name].accounts(r.Mechanism)
	if r.shared.RolesOnly {
		return r.handOver(ctx, f, info, opts)
	}
	if len(r.shared.Values) > 0 {
		f.Add("Values", "are for the chart, which only RolesOnly uses; put the add-on's settings in Configuration")
	}
	if len(r.shared.ValuesFiles) > 0 {
		f.Add("ValuesFiles", "are for the chart, which only RolesOnly uses; put the add-on's settings in Configuration")
	}
	if r.chartRepository != "" {
		f.Add("ChartRepository", "is set, but only RolesOnly uses a chart; remove it")
	}
	p := r.managed(f, info, r.awsPolicies)
	p.policy, p.class = r.policy, r.class
	placed := r.shared.Placement(f, info, systemNamespace, knownNeeds[r.Name].labels).Into(nil, controller.PodsAt(r.block))
	if len(placed) > 0 && !f.Refused() {
		p.spec.Configuration = chart.Overrides{Field: "Configuration", Values: pulumi.ToMap(r.Configuration)}.Merge(f, placed)
	}
	return p.create(ctx, f, f.Name(), opts)
}

// handOver registers only the role, and describes the chart.
func (r readyMade) handOver(ctx *pulumi.Context, f *check.Faults, info components.ClusterInfo, opts []pulumi.ResourceOption) (*Addon, error) {
	checkPlacement(f, info, r.Name, r.Namespace)
	if len(r.Configuration) > 0 {
		f.Add("Configuration", "is for the managed add-on, which RolesOnly leaves out; put the chart's settings in Values")
	}
	if r.TakeOver {
		f.Add("TakeOver", "is for the managed add-on, which RolesOnly leaves out; remove it")
	}
	if build, err := eks.AddonVersion(r.Version); err == nil && build != "" {
		f.Add("Version", "is %q, but with RolesOnly it is the chart's version; give one such as %q, or leave it out", r.Version, r.source.Version)
		r.Version = ""
	}
	args, c := r.shared, controller.Chart{
		Release: chart.Release{Source: r.source.Mirrored(info).Chosen(f, r.chartRepository, r.Version), Name: r.Name}, Addon: true,
		DefaultNamespace: systemNamespace, Pods: controller.PodsAt(r.block), PodLabels: knownNeeds[r.Name].labels, Images: r.images, AWSManaged: r.awsPolicies,
	}
	args.Cluster, args.Mechanism, args.Role, args.Tags = r.Cluster, r.Mechanism, r.Role, r.Tags
	args.Policies, args.ManagedPolicies, args.InlinePolicies = policy.Definitions(r.Policies), r.ManagedPolicies, r.InlinePolicies
	if len(r.ServiceAccounts) > 0 {
		c.DefaultAccount, c.Wiring = r.ServiceAccounts[0], controller.Wiring{Account: r.block + ".serviceAccount", PodAnnotations: r.block + ".podAnnotations"}
	} else {
		f.Tags("Tags", r.Tags)
		c.NoRole, args.Tags = "it needs none", nil
	}
	s, component := controller.Resolve(f, info, args, c), &Addon{}
	s.Policy = r.policy
	r.setValues(s)
	if r.class != nil {
		s.Reserve("a list would replace the component's class; create further classes as objects of their own", "storageClasses")
	}
	if !controller.ClaimAddon(f, info, r.Name) {
		r.class.Claim(f, info)
	}
	if err := s.Register(token, component, opts); err != nil {
		return nil, err
	}
	if r.class != nil {
		if err := r.class.Reclaim.KeepFirst(f, component); err != nil {
			return nil, err
		}
		s.Set("storageClasses", []any{r.class.InChart()})
	}
	result, err := s.Create(nil)
	if err != nil {
		return nil, err
	}
	component.RoleARN, component.RoleName, component.Ready, component.handover = result.RoleARN, result.RoleName, result.Ready, result.Handover
	component.Version = pulumi.String(c.Release.Source.Version).ToStringOutput()
	return component, component.finish(ctx, info, r.class)
}

// ofSidecars lists the paths of one key for some of a driver's sidecars.
func ofSidecars(key string, names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, "sidecars."+name+"."+key)
	}
	return paths
}
