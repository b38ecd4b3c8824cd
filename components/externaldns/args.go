package externaldns

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/controller"
	"example.com/ekskit/components/internal/kube/chart"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/policies"
)

// Args describes an instance of ExternalDNS.
type Args struct {
	// Cluster is where the instance runs. Required.
	Cluster components.Cluster
	// Zones are the hosted zones that it may change. At least one is required.
	Zones []Zone
	// Domains keeps it to parts of the zones, such as "dev.example.com", and with the default TXTPrefix
	// its IAM policy too. An empty list is refused. Omitted, it manages all of each; to widen a deployed
	// list to that, give the zones' own names.
	Domains []string
	// OtherAccount reaches zones that are in another AWS account. Omitted, they are in the cluster's.
	OtherAccount *OtherAccount

	// Policy says which changes it makes. Omitted, it is [Sync], which is refused if the last update had another.
	Policy Policy
	// Sources are the kinds of object that get records. Omitted, they are [Ingress] and [Service], and also
	// [HTTPRoute] and [GRPCRoute] if the cluster's AlbController has GatewayAPI.
	Sources []Source
	// MatchLabels keeps it to the objects that have all these labels, so that two instances can
	// divide a cluster. Omitted, it sees every object.
	MatchLabels map[string]string
	// PublishPrivateNames lets the names of a private zone go to a public zone that holds it, where either is this instance's.
	// Omitted, that is refused, since it shows internal names and addresses to everyone.
	PublishPrivateNames bool
	// IgnoreLegacyAnnotations stops it from reading [components.LegacyDNSAnnotationPrefix]. Under [Sync],
	// that deletes the records that came from such annotations. Omitted, it reads both prefixes.
	IgnoreLegacyAnnotations bool
	// PreferCNAME writes CNAME records, which a zone's apex cannot have. Omitted, it writes aliases, except in GovCloud.
	PreferCNAME bool

	// Adopt takes over the records of RunningDeployment: it is stopped, and then this instance starts. The preview
	// refuses whatever would change, delete or abandon a record. Omitted, no other instance is touched.
	Adopt bool
	// RunningDeployment is the ExternalDNS that Adopt takes over, as "namespace/name". It is required with Adopt,
	// and may be deleted afterwards. Omitted, there is none.
	RunningDeployment string

	// OwnerID marks its records; another instance that manages the same names must have another. Omitted,
	// it is derived from the cluster's account, region and name and from the component's first name.
	OwnerID pulumi.StringInput
	// PreviousOwnerID hands the records of that owner to this one. Remove it once they have moved. Omitted, none moves.
	PreviousOwnerID pulumi.StringInput
	// TXTPrefix starts the names of ownership records. Set it only to match an earlier installation,
	// where it may be empty: a change abandons every record. Omitted, it is [DefaultTXTPrefix].
	TXTPrefix *string
	// TXTSuffix ends the first label of those names instead, for an earlier installation that did so. Omitted, they have TXTPrefix.
	TXTSuffix string
	// TXTWildcard stands for a host's "*" in those names. Set it only to match an earlier installation, where it
	// may be empty. Omitted, it is [DefaultTXTWildcard].
	TXTWildcard *string

	// Interval is the time between passes when nothing changes in the cluster; a change starts one
	// within seconds. Omitted, it is 2 minutes.
	Interval time.Duration
	// ShutdownWait is how long the pod works on after it is told to stop, to delete the records of
	// objects that went just before. Raise it for zones of thousands of records. Omitted, it is
	// 20 seconds under [Sync]; the other policies delete nothing and do not wait.
	ShutdownWait time.Duration
	// ExtraArgs are further flags, one to an entry, such as "--log-level=debug". Those that other fields
	// decide are refused, and so is one with which [Version] would not start. Omitted, there are none.
	ExtraArgs []string
	// Metrics offers its metrics to Prometheus. Omitted, only the pod's own port 7979 serves them.
	Metrics *Metrics

	// ImageRepository is a mirror of the image, without a tag. Omitted, it is in the cluster's mirror, or else registry.k8s.io.
	ImageRepository pulumi.StringInput
	// Version is the image's, and must be [Version] or later. Omitted, it is [Version].
	Version string

	// NodeSelector keeps the pods to the nodes that have these labels. Omitted, any Linux node will do.
	NodeSelector map[string]string
	// Tolerations let them run on tainted nodes. Omitted, they tolerate none.
	Tolerations components.TolerationsInput
	// Resources are their requests and limits. Omitted, they request 10m of CPU and 64Mi, and have no limit.
	Resources components.Resources

	// Namespace is where it runs, and must exist. Omitted, it is kube-system.
	Namespace string
	// Identity is the service account and role to run as; the policy is added to that role. It excludes
	// Namespace, Role and policies. Omitted, the component makes its own.
	Identity components.Identity
	// Mechanism is how the pod gets its role. Omitted, it is the Identity's, or else IRSA.
	// PodIdentity needs the cluster's agent.
	Mechanism components.Mechanism
	// Policies are further rights for the role, by name. Omitted, there are none.
	Policies map[string]policies.Policy
	// ManagedPolicies are attached to the role: ARNs, or names of AWS managed policies. Omitted, there are none.
	ManagedPolicies pulumi.StringMap
	// InlinePolicies maps the names of further policies to JSON documents. Omitted, there are none.
	InlinePolicies pulumi.StringMap
	// Role sets the permissions boundary, the path and the session length. Omitted fields follow the cluster's.
	Role components.RoleOptions
	// Tags go on the role. Omitted, it has none of yours.
	Tags pulumi.StringMap

	// RolesOnly makes just the role, without reaching Kubernetes, and describes the project's chart in
	// [ExternalDns.HandoverInfo]. Omitted, the component runs ExternalDNS, with no chart.
	RolesOnly bool
	// ChartRepository is a mirror that holds the chart external-dns, for RolesOnly: an https:// or
	// oci:// address. Omitted, it is the cluster's mirror, or else the project's repository.
	ChartRepository string
	// Values are chart values, for RolesOnly. Maps merge with the component's, and nil removes a key. A list replaces,
	// so keep AWS_REGION in an env of your own. Those that other fields decide are refused. Omitted, you set none.
	Values pulumi.Map
}

// Zone is a Route 53 hosted zone, by its name, its ID or both.
type Zone struct {
	// Name is the zone's domain. Omitted, it is looked up by ID, which must then be a pulumi.String.
	Name string
	// ID is the zone's ID. Omitted, it is looked up by Name. Pass the output of a zone that the same
	// stack makes: it is then never looked up, and outlives the instance.
	ID pulumi.StringInput
	// Private says that the zone is private. Omitted, it must be public.
	Private bool
}

// OtherAccount is the way into the AWS account that holds the zones. Each zone then needs both ID and Name.
type OtherAccount struct {
	// RoleARN is a role there that may change the zones and trusts [ExternalDns.RoleARN], under
	// Pod Identity for sts:TagSession too. Required.
	RoleARN pulumi.StringInput
	// ExternalID is for a role whose trust policy asks for one. Omitted, none is sent.
	ExternalID pulumi.StringInput
	// Provider is an AWS provider for that account, with which Pulumi checks the zones and writes
	// certificate validation records. Omitted, an HttpsIngress must be given its certificate.
	Provider pulumi.ProviderResource
}

// Policy says which changes ExternalDNS makes to the records that it owns.
type Policy string

const (
	// Sync creates, updates and deletes records.
	Sync Policy = "sync"
	// UpsertOnly never deletes a record, so a destroy leaves them behind.
	UpsertOnly Policy = "upsert-only"
	// CreateOnly never updates or deletes a record.
	CreateOnly Policy = "create-only"
)

const (
	appName      = "external-dns"
	defaultImage = "registry.k8s.io/external-dns/external-dns"

	defaultInterval = 2 * time.Minute
	// eventDelay is the least time between passes, and the most that ExternalDNS lets a change wait.
	eventDelay = 5 * time.Second
	// The last pass starts within eventDelay and a one-second tick. The rest is for Route 53's
	// answers, with their retries when it throttles.
	defaultShutdownWait = 20 * time.Second
	minShutdownWait     = 10 * time.Second
	// The Kubernetes provider gives a deletion or a rollout ten minutes.
	maxShutdownWait = 5 * time.Minute
)

var (
	ownerPattern      = regexp.MustCompile(`^[\w.:/@+-]{1,128}$`)
	externalIDPattern = regexp.MustCompile(`^[\w+=,.@:/-]{2,}$`)
)

// spec is Args after defaults and checks.
type spec struct {
	Args
	cluster components.ClusterInfo
	app     *controller.Spec
	// objectName names the instance's Kubernetes objects.
	objectName string
	txt        txtNames
	// extra is ExtraArgs, taken apart.
	extra ledger.DNSFlags
	// zones are the Zones with their missing halves, once the component is registered.
	zones []components.ManagedZone
}

func (args Args) resolve(f *check.Faults, name string) spec {
	s := spec{Args: args, objectName: appName + "-" + naming.Label(name, 40)}
	s.cluster = cluster.Of(f, "Cluster", args.Cluster)
	if _, taken := ledger.Of(f, s.cluster).Claim(ledger.DNSInstance(naming.Label(name, 40))); taken {
		f.Add("the name", "is that of another instance on this cluster, now or before a rename; give each its own")
	}
	source := chart.Source{Repository: chartRepository, Name: appName, Version: chartVersion}.Mirrored(s.cluster).Chosen(f, args.ChartRepository, "")
	s.app = controller.Resolve(f, s.cluster, controller.Args{
		Cluster: args.Cluster, RolesOnly: args.RolesOnly, Namespace: args.Namespace, Identity: args.Identity, Mechanism: args.Mechanism, Role: args.Role, Tags: args.Tags,
		Policies: policy.Definitions(args.Policies), ManagedPolicies: args.ManagedPolicies, InlinePolicies: args.InlinePolicies,
		NodeSelector: args.NodeSelector, Tolerations: args.Tolerations, Resources: args.Resources, Values: args.Values,
	}, controller.Chart{
		Release: chart.Release{Source: source, Name: s.objectName}, Wiring: controller.UsualWiring(true), PolicyName: appName,
		DefaultNamespace: "kube-system", DefaultAccount: s.objectName, NamespaceMustExist: true,
		PodLabels: chart.Overrides{Values: args.Values}.PodLabels(appName, s.objectName),
	})
	s.Version = check.Value(f, "Version", cmp.Or(strings.TrimSpace(args.Version), Version), imageVersion)
	s.checkReach(f)

	s.OtherAccount = checkOtherAccount(f, args.OtherAccount)
	s.Zones = checkZones(f, args.Zones, args.OtherAccount != nil)
	s.Domains = checkDomains(f, args.Domains, s.Zones)
	s.Policy = check.OneOf(f, "Policy", args.Policy, Sync, Sync, UpsertOnly, CreateOnly)
	s.Sources = s.checkSources(f)
	s.MatchLabels = check.Labels(f, "MatchLabels", args.MatchLabels)
	for i, zone := range s.Zones {
		if zone.Name != "" {
			check.Value(f, check.Index("Zones", i), zone, func(zone Zone) (Zone, error) { return zone, s.keepPrivate(f, zone) })
		}
	}

	s.OwnerID = f.OptionalString("OwnerID", args.OwnerID, ownerID)
	if s.OwnerID == nil && s.cluster.Provider != nil {
		s.OwnerID = derivedOwnerID(s.cluster, name)
	}
	s.PreviousOwnerID = f.OptionalString("PreviousOwnerID", args.PreviousOwnerID, anyOwnerID)
	s.txt = args.checkTXTNames(f)
	s.checkAdoption(f)

	s.checkDurations(f)
	s.checkExtraArgs(f)
	ledger.Record(ledger.Of(f, s.cluster), ledger.DNSInstance(naming.Label(name, 40)), s.extra)
	s.ImageRepository = cmp.Or[pulumi.StringInput](s.app.SetImage("image.repository", "ImageRepository", args.ImageRepository, defaultImage), pulumi.String(defaultImage))
	s.setValues(f)
	s.checkMetrics(f)
	return s
}

// checkReach refuses an instance that would run and never write a record.
func (s spec) checkReach(f *check.Faults) {
	if err := cluster.Unreachable(s.cluster.Connectivity, "ExternalDNS", components.EndpointRoute53); err != nil {
		f.Add("Cluster", `%w (only the partition "aws" has it), or leave ExternalDNS out and point a record at HttpsIngress.LoadBalancerHostname`, err)
	}
	if s.OtherAccount != nil && s.app.Mechanism == components.PodIdentity {
		cluster.CheckEndpoints(f, s.cluster, "ExternalDNS, for OtherAccount,", components.EndpointSTS)
	}
}

// derivedOwnerID must never change: records under another owner are silently abandoned.
func derivedOwnerID(cluster components.ClusterInfo, name string) pulumi.StringOutput {
	return pulumi.StringArray{cluster.AccountID, cluster.Region, cluster.Name}.ToStringArrayOutput().ApplyT(func(facts []string) string {
		account, region, clusterName := facts[0], facts[1], facts[2]
		return naming.Unique(clusterName+"-"+name, 63, account, region, clusterName, name)
	}).(pulumi.StringOutput)
}

func (s *spec) checkDurations(f *check.Faults) {
	if s.Interval = cmp.Or(s.Interval, defaultInterval); s.Interval < eventDelay {
		f.Add("Interval", "is %s, which would get the whole account throttled by Route 53; give %s or more, such as time.Minute", s.Interval, eventDelay)
	}
	if s.Policy != Sync {
		if s.ShutdownWait != 0 {
			f.Add("ShutdownWait", "is %s, but under Policy %q there are no deletions to wait for; remove it", s.ShutdownWait, s.Policy)
		}
		return
	}
	if s.ShutdownWait = cmp.Or(s.ShutdownWait, defaultShutdownWait); s.ShutdownWait < minShutdownWait || s.ShutdownWait > maxShutdownWait {
		f.Add("ShutdownWait", "is %s; give %s to %s, such as 30*time.Second", s.ShutdownWait, minShutdownWait, maxShutdownWait)
	}
}

func checkOtherAccount(f *check.Faults, given *OtherAccount) *OtherAccount {
	if given == nil {
		return nil
	}
	f.OptionalProvider("OtherAccount.Provider", given.Provider)
	return &OtherAccount{
		RoleARN:    f.String("OtherAccount.RoleARN", given.RoleARN, check.ARNOf("iam", "role/")),
		ExternalID: f.OptionalString("OtherAccount.ExternalID", given.ExternalID, externalID),
		Provider:   given.Provider,
	}
}

func imageVersion(text string) (string, error) {
	minorOf := func(version string) (major, minor int) {
		_, _ = fmt.Sscanf(version, "v%d.%d", &major, &minor) // Both have three numbers.
		return major, minor
	}
	version, err := chart.Version("v" + strings.TrimPrefix(text, "v"))
	_, oldest := minorOf(Version)
	if major, minor := minorOf(version); err != nil || major == 0 && minor < oldest {
		return "", fmt.Errorf("is %q; give %s, for which the flags are written, or a later release", text, Version)
	}
	return version, nil
}

func anyOwnerID(text string) (string, error) {
	if text = strings.TrimSpace(text); !ownerPattern.MatchString(text) {
		return "", fmt.Errorf("is %q; use 1 to 128 letters, digits and _.:/@+-, or omit it", text)
	}
	return text, nil
}

func ownerID(text string) (string, error) {
	if strings.TrimSpace(text) == "default" {
		return "", fmt.Errorf("is %q, which every unconfigured ExternalDNS shares; to take over such records, pass it as PreviousOwnerID", text)
	}
	return anyOwnerID(text)
}

func externalID(text string) (string, error) {
	if text = strings.TrimSpace(text); len(text) > 1224 || !externalIDPattern.MatchString(text) {
		// The value may be a secret, so it is not repeated.
		return "", fmt.Errorf("has %d characters; use 2 to 1224 letters, digits and _+=,.@:/-", len(text))
	}
	return text, nil
}
