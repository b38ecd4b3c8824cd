package team

import (
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/ledger"
)

// Args describes a team. Cluster is required, and so is Quota or NoQuota.
type Args struct {
	// Cluster is where the namespace goes. Required.
	Cluster components.Cluster
	// Namespace is the namespace's name. Omitted, it is the component's first name. A change deletes the old
	// namespace with everything in it, so it needs Disposable.
	Namespace string
	// Disposable lets the team be removed, with its namespace and everything in it, once that has been deployed.
	// Omitted, Pulumi refuses, unless the cluster is disposable.
	Disposable bool

	// Admins, Editors and Viewers are the ARNs of the IAM roles and users that get [Admin], [Edit] and
	// [View] in the namespace. An SSO role needs its whole path. Omitted, nobody gets that level.
	Admins, Editors, Viewers []string
	// Members are Kubernetes groups, or principals whose ARN is an Output. Keep the keys stable. Omitted, there are none.
	Members map[string]Member

	// Hosts are the names that members may serve, publish and get certificates for, each with all names below it.
	// They may not overlap another team's, or cover an HttpsIngress of another namespace. Omitted, there are none.
	Hosts []string
	// Public lets members open load balancers to the internet. Omitted, theirs are internal.
	Public bool
	// IngressGroups are the load balancers that members may share with others, for their Hosts. Omitted, they
	// may join only the team's own groups, whose names start with the namespace and a dot.
	IngressGroups []string
	// IngressClasses are further classes that members may use, with whatever group or scheme those set. Omitted,
	// they have the class of this program's AlbController, or else "alb" unless the cluster is in Auto Mode.
	IngressClasses []string
	// SecretStores are the ClusterSecretStores and ClusterGenerators that members may use, with all that those
	// reach. Omitted, they have only the stores of the namespace.
	SecretStores []string
	// Allow lifts further limits. A denial names the one to list. Omitted, all hold.
	Allow []Exception

	// Quota caps what the namespace may use. Required, unless NoQuota is set.
	Quota Quota
	// NoQuota lets the namespace use the whole cluster, and lifts a deployed quota. Omitted, Quota is required.
	NoQuota bool
	// DefaultRequests go to containers that state none, which the quota would reject. Omitted, they
	// are 100m of CPU and 128Mi of memory, or DefaultLimits where those are lower. With NoQuota and neither field, there are none.
	DefaultRequests Resources
	// DefaultLimits go to containers that state none. Omitted, such containers have no limit.
	DefaultLimits Resources
	// PodSecurity is Baseline if omitted.
	PodSecurity PodSecurity
	// NoReadinessGates leaves out the labels with which a new pod behind a load balancer is ready only
	// once that finds it healthy. Omitted, the namespace has them, since members cannot add them.
	NoReadinessGates bool

	// Labels and Annotations go on the namespace. Omitted, it has none of yours.
	Labels, Annotations map[string]string
	// Tags go on the access entries that the team makes. Omitted, they have none of yours.
	Tags pulumi.StringMap
}

// PodSecurity is the level of Kubernetes's Pod Security Standards that the namespace enforces.
type PodSecurity string

const (
	// Baseline refuses the pods that could take over their node: privileged ones, host paths, the host's network.
	Baseline PodSecurity = "baseline"
	// Restricted also demands a user other than root, a seccomp profile and no capabilities.
	Restricted PodSecurity = "restricted"
	// Privileged refuses nothing, so whoever may create a pod can reach beyond the namespace.
	Privileged PodSecurity = "privileged"
)

const enforceLabel, warnLabel = "pod-security.kubernetes.io/enforce", "pod-security.kubernetes.io/warn"

// plan is Args after defaults and checks.
type plan struct {
	Args
	cluster  components.ClusterInfo
	ledger   ledger.Book
	members  []member
	hard     map[string]string
	deployed check.Deployed

	// hasDefaults says that the namespace gets a LimitRange.
	hasDefaults bool

	controller ledger.Defaults
	// hasRoutes says that the cluster is known to have the Gateway API.
	hasRoutes bool
}

func (args Args) resolve(f *check.Faults, name string) plan {
	p := plan{Args: args, cluster: cluster.Of(f, "Cluster", args.Cluster)}
	p.ledger = ledger.Of(f, p.cluster)
	p.Disposable = p.Disposable || p.cluster.Disposable
	p.resolveNamespace(f, name)
	p.resolveMembers(f)
	p.resolveNames(f)
	p.resolveRoutes()
	p.resolveLimits(f)
	p.PodSecurity = check.OneOf(f, "PodSecurity", args.PodSecurity, Baseline, Baseline, Restricted, Privileged)
	if _, isSet := check.Labels(f, "Labels", args.Labels)[enforceLabel]; isSet {
		f.Add(check.Key("Labels", enforceLabel), "is set by PodSecurity; use that field")
	}
	for _, key := range slices.Sorted(maps.Keys(args.Annotations)) {
		check.Value(f, "Annotations", key, check.QualifiedName)
	}
	p.Tags = f.Tags("Tags", args.Tags)
	return p
}

func (p *plan) resolveNamespace(f *check.Faults, name string) {
	if p.Namespace != "" {
		p.Namespace = check.Value(f, "Namespace", p.Namespace, check.DNSLabel)
	} else if namespace, err := check.DNSLabel(name); err != nil {
		f.Add("Namespace", `is missing, and the team's name cannot be a namespace's; give 1 to 63 lower-case letters, digits and inner "-"`)
	} else {
		p.Namespace = namespace
	}
	if p.Namespace == "default" || strings.HasPrefix(p.Namespace, "kube-") {
		f.Add("Namespace", "is %q, which belongs to Kubernetes; choose another", p.Namespace)
	}
	if _, err := check.DNSLabel(p.Namespace); err == nil {
		cluster.CheckPods(f, "Namespace", p.cluster, p.Namespace, nil)
	}
	if owner, taken := p.ledger.Claim(ledger.Namespace(p.Namespace)); taken {
		f.Add("Namespace", "is %q, which the team %q has already; add the members there, or choose another", p.Namespace, owner)
	} else {
		p.ledger.Provide(nil, ledger.Namespace(p.Namespace))
	}
}
