package helmaddon

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/controller"
	"example.com/ekskit/components/internal/kube/chart"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/policies"
)

// Args describes a chart and the role of its pods. Cluster is required, and either Path, or
// Chart and Version, with a Repository unless the cluster has a mirror of charts.
type Args struct {
	// Cluster is where the chart is installed. Required.
	Cluster components.Cluster
	// Repository is a Helm repository's https:// address, or the oci:// folder that holds the chart.
	// Omitted, it is the cluster's mirror of charts.
	Repository string
	// Chart is the chart's name. It may be omitted if an oci:// Repository ends with it.
	Chart string
	// Version is one version, spelled as the repository spells it. A range is refused. Required without Path.
	Version string
	// Username and Password sign in to Repository. Omitted, it must be public, or known to `helm registry login`.
	Username pulumi.StringInput
	Password pulumi.StringInput `ekskit:"secret"`
	// Path is a chart's folder or archive, relative to the program's folder. An edit of its files is
	// deployed. Hidden files and those in .helmignore do not count. Omitted, the chart comes from Repository.
	Path string

	// ReleaseName is the release's name in Helm. Omitted, it is the chart's. A change reinstalls the chart.
	ReleaseName string
	// Adopt takes over the running release, and stays set. The preview refuses whatever that would change, and the
	// release is never uninstalled. Omitted, the chart is installed anew.
	Adopt bool
	// SecondCopy installs a chart that a cluster usually has once, such as a controller's or a driver's, beside another
	// copy. Values must then keep the two apart. Omitted, a second copy is refused.
	SecondCopy bool
	// Namespace is created if it is missing, and never deleted. Omitted, it is the Identity's, or else ReleaseName.
	Namespace string
	// Values are chart values, whose maps merge with the component's. Nil is Helm's null, or removes one of the component's.
	// Those that Wiring fills in are refused. Omitted, you set none.
	Values pulumi.Map
	// ValuesFiles are merged in order, as `helm --values` merges them, below Values and under the same checks. Omitted, there are none.
	ValuesFiles []components.ValuesFile
	// Images maps values to the public images that they name by default, without tags, as in {"image.repository":
	// "velero/velero"}. Each is pulled from the cluster's mirror of images, if it has one. Omitted, none is.
	Images map[string]string
	// Timeout bounds the wait for the workloads. A failed install is removed, and a failed upgrade rolled
	// back. Omitted, it is five minutes.
	Timeout time.Duration

	// NodeSelector keeps the pods to the nodes that have these labels. Omitted, the chart's default applies.
	NodeSelector map[string]string
	// Tolerations let them run on tainted nodes. They replace the chart's. Omitted, those apply.
	Tolerations components.TolerationsInput
	// Resources are their requests and limits. Omitted, the chart's defaults apply.
	Resources components.Resources
	// PodWiring says where in the values those three go. Omitted, they go to the top level.
	PodWiring PodWiring

	// Wiring says where in the values the identity goes. Omitted, the chart gets no role.
	Wiring Wiring
	// Policies are the role's rights, by name. Omitted, there are none.
	Policies map[string]policies.Policy
	// ManagedPolicies are ARNs, or names of AWS managed policies. Omitted, there are none.
	ManagedPolicies pulumi.StringMap
	// InlinePolicies maps policy names to JSON documents. Omitted, there are none.
	InlinePolicies pulumi.StringMap
	// Mechanism is how the pods get the role, which keeps its ARN through a change. Omitted, it is the Identity's, or else IRSA.
	Mechanism components.Mechanism
	// ServiceAccount names the role's account. Omitted, it is "<ReleaseName>-aws", plus "-pod-identity" under that mechanism.
	ServiceAccount string
	// Identity is the service account and role to run as. It excludes Namespace, ServiceAccount, Role, Tags and
	// policies. If its namespace does not exist yet, set its SkipServiceAccount. Omitted, both are created.
	Identity components.Identity
	// Role sets the created role's permissions boundary and path. Omitted fields follow the cluster's.
	Role components.RoleOptions
	// Tags go on the created role. Omitted, it has none of yours.
	Tags pulumi.StringMap

	// RolesOnly creates nothing in Kubernetes, and leaves the chart to ArgoCd or another installer. It
	// excludes Path, Timeout and a sign-in. Omitted, the component installs the chart.
	RolesOnly bool
	// Generated lists, for that installer, what the chart makes anew each time it is rendered. Leave out
	// what the cluster fills in. Omitted, nothing differs.
	Generated []components.GeneratedFields
}

var chartPattern = regexp.MustCompile(`^\w[\w.-]*$`)

func (args Args) resolve(f *check.Faults) *controller.Spec {
	info := cluster.Of(f, "Cluster", args.Cluster)
	c := controller.Chart{Images: checkImages(f, args.Images), Installer: true, SecondCopy: args.SecondCopy}
	if strings.TrimSpace(args.Path) != "" {
		c.Release.Source = args.localSource(f)
	} else {
		c.Release.Source = args.remoteSource(f, info)
		args.checkSignIn(f, &c.Release)
	}
	c.Release.Name = naming.Label(c.Release.Source.Name, chart.MaxReleaseName)
	if args.ReleaseName != "" {
		c.Release.Name = check.Value(f, "ReleaseName", args.ReleaseName, chart.ReleaseName)
	}
	if c.Release.Timeout = args.Timeout; args.Timeout != 0 && args.Timeout < time.Second {
		f.Add("Timeout", "is %s; give at least a second, such as 10*time.Minute", args.Timeout)
	}
	args.resolveWiring(f, &c)
	args.checkHandover(f)
	return controller.Resolve(f, info, controller.Args{
		Cluster: args.Cluster, RolesOnly: args.RolesOnly, Namespace: args.Namespace, Identity: args.Identity, Mechanism: args.Mechanism, Role: args.Role, Tags: args.Tags,
		Policies: policy.Definitions(args.Policies), ManagedPolicies: args.ManagedPolicies, InlinePolicies: args.InlinePolicies,
		NodeSelector: args.NodeSelector, Tolerations: args.Tolerations, Resources: args.Resources, Values: args.Values, ServiceAccount: args.ServiceAccount,
		ValuesFiles: args.ValuesFiles, Adopt: args.Adopt,
	}, c)
}

func (args Args) remoteSource(f *check.Faults, cluster components.ClusterInfo) chart.Source {
	source := chart.Source{Name: strings.TrimSpace(args.Chart)}
	repository := strings.TrimSpace(args.Repository)
	// Projects give an OCI chart as one address.
	if repository == "" && strings.HasPrefix(source.Name, "oci://") {
		repository, source.Name = source.Name, ""
	}
	if repository == "" && source.Name != "" {
		repository = source.Mirrored(cluster).Repository
	}
	if repository == "" {
		f.Add("Repository", "is missing; give the https:// or oci:// address that holds the chart, or give Path")
	} else {
		source.Repository = check.Value(f, "Repository", repository, chart.Repository)
	}
	if address, isOCI := strings.CutPrefix(source.Repository, "oci://"); source.Name == "" && isOCI && strings.Contains(address, "/") {
		source.Name = path.Base(address)
	}
	if !chartPattern.MatchString(source.Name) {
		f.Add("Chart", `is %q; give the chart's name alone, such as "velero", without a repository or a version`, source.Name)
	}
	if strings.TrimSpace(args.Version) == "" {
		f.Add("Version", `is missing, so each deployment could install another chart; pin one, such as "1.2.3"`)
	} else {
		source.Version = check.Value(f, "Version", args.Version, chart.Version)
	}
	return source
}

func (args Args) localSource(f *check.Faults) chart.Source {
	if args.Repository != "" || args.Username != nil || args.Password != nil {
		f.Add("Path", "is given beside Repository, Username or Password; remove one or the other")
	}
	if args.RolesOnly {
		f.Add("Path", "is on this machine, where another installer cannot read it; publish the chart and give Repository, or unset RolesOnly")
	}
	source, err := chart.Local(args.Path)
	if err != nil {
		f.Add("Path", "%w", err)
		return source
	}
	agree := func(field, given, found string) {
		if given = strings.TrimSpace(given); given != "" && strings.TrimPrefix(given, "v") != strings.TrimPrefix(found, "v") {
			f.Add(field, "is %q, but the chart at Path says %q; correct one, or remove %s", given, found, field)
		}
	}
	agree("Chart", args.Chart, source.Name)
	agree("Version", args.Version, source.Version)
	return source
}

func (args Args) checkSignIn(f *check.Faults, release *chart.Release) {
	if args.Username == nil && args.Password == nil {
		return
	}
	if args.RolesOnly {
		f.Add("Password", "and Username are not handed over with RolesOnly; give them to the installer, and remove them here")
	}
	release.Username = f.String("Username", args.Username, check.NotBlank)
	if f.Present("Password", args.Password, "the password or token that goes with Username") {
		release.Password = args.Password
	}
}

func (args Args) checkHandover(f *check.Faults) {
	if args.RolesOnly && args.Timeout != 0 {
		f.Add("Timeout", "is set, but with RolesOnly nothing is installed; remove one of the two")
	}
	if !args.RolesOnly && len(args.Generated) > 0 {
		f.Add("Generated", "is for another installer; set RolesOnly, or remove it")
	}
	for i, fields := range args.Generated {
		notJQ := func(path string) bool { return !strings.HasPrefix(path, ".") }
		if fields.Kind == "" || len(fields.Paths) == 0 || slices.ContainsFunc(fields.Paths, notJQ) {
			f.Add(check.Index("Generated", i), `has the kind %q and the paths %q; give a kind, and jq paths such as ".data"`, fields.Kind, fields.Paths)
		}
	}
}
