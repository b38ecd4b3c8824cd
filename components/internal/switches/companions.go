package switches

import (
	"regexp"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/ledger"
)

// companion is software that some switches need in the cluster.
type companion struct {
	what string
	// providers match the charts and add-ons that bring it. InAutoMode says that Auto Mode does too.
	providers  *regexp.Regexp
	inAutoMode bool
	// switches match paths as a rule's do, in any software. Always matches the software that needs it without a switch.
	switches, always *regexp.Regexp
}

var companions = []companion{
	{
		what: "the Prometheus operator's CRDs", providers: named(`kube-prometheus(-stack)?|prometheus-operator(-crds)?`),
		switches: path(anywhere + `(?i:(service|pod)Monitor|prometheusRules?|metrics\.rules)\.(enabled|forceEnable)`),
	},
	{
		what: "cert-manager", providers: named(`cert-manager`), always: named(`add-on adot`),
		switches: path(anywhere + `(certManager\.enabled|enableCertManager)|(server|applicationSet)\.certificate\.enabled|tls\.type`),
	},
	{
		what: "an ingress controller", providers: named(`aws-load-balancer-controller|.*ingress.*|traefik|kong|contour|cilium|istiod`), inAutoMode: true,
		switches: path(anywhere + `ingress(Grpc)?\.enabled`),
	},
	{
		what: "a storage driver", providers: named(`.*-csi-driver|longhorn|openebs|rook-ceph|.*-provisioner`), inAutoMode: true,
		switches: path(anywhere + `(persistence|persistentVolume)\.enabled`),
	},
	{
		what: "the Gateway API's CRDs", providers: named(`.*gateway.*|traefik`),
		switches: path(anywhere + `(?i:httproute|grpcroute|backendTLSPolicy|listenerset)\.enabled|config\.(enableGatewayAPI|gatewayAPI\.enabled)`),
	},
	{what: "metrics-server", providers: named(`metrics-server|prometheus-adapter`), switches: path(anywhere + `(autoscaling|hpa)\.enabled`)},
	{what: "the Vertical Pod Autoscaler", providers: named(`vpa|vertical-pod-autoscaler`), switches: path(anywhere + `vpa\.enabled`)},
	{what: "the snapshot controller", providers: named(`snapshot-controller`), switches: path(`sidecars\.snapshotter\.forceEnable`)},
}

// turnsOn also knows the one switch that is a choice among texts.
func turnsOn(e entry) bool { return e.value == true || e.value == "cert-manager" }

// Companions returns the earlier charts that the settings need, to be depended on, and warns of what the program lacks.
// It cannot know that on a cluster that was looked up, or if the component's options name something to wait for.
func Companions(f *check.Faults, s Settings, cluster components.ClusterInfo, opts []pulumi.ResourceOption) (after []pulumi.Resource) {
	if f.Refused() {
		return nil
	}
	book, given := ledger.Of(f, cluster), s.read(atOnce).given
	// Options that cannot be read are for the SDK to report.
	options, _ := pulumi.NewResourceOptions(opts...)
	for _, c := range companions {
		user := s.Name
		if i := slices.IndexFunc(given, func(e entry) bool { return turnsOn(e) && c.switches.MatchString(e.path) }); i >= 0 {
			user = given[i].field
		} else if !s.is(c.always) {
			continue
		}
		provided := s.is(c.providers) || c.inAutoMode && cluster.Compute.AutoMode ||
			slices.ContainsFunc(ledger.Claimed[ledger.Addon](book), func(name ledger.Addon) bool { return c.providers.MatchString(string(name)) }) ||
			slices.ContainsFunc(ledger.Claimed[ledger.Chart](book), func(name ledger.Chart) bool { return c.providers.MatchString(string(name)) })
		after = append(after, book.FollowAll(func(need ledger.Need) bool {
			name, isChart := need.(ledger.Running)
			return isChart && c.providers.MatchString(string(name))
		})...)
		if !provided && !book.LookedUp() && len(check.OrZero(options).DependsOn) == 0 {
			f.Warn(nil, "%s needs %s, which no earlier call installs, so it may fail or do nothing; "+
				"install that first, or pass this call the Options or a DependsOn of whatever does", user, c.what)
		}
	}
	return after
}
