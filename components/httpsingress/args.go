package httpsingress

import (
	"cmp"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/confirm"
	"example.com/ekskit/components/internal/elb"
	"example.com/ekskit/components/internal/hosts"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/routing"
)

// Args describes host names, the Services behind them, and their load balancer.
type Args struct {
	// Controller makes the load balancer. Give it or Cluster.
	Controller components.Controller
	// Cluster is a cluster in Auto Mode, whose built-in load balancing takes the place of Controller.
	Cluster components.Cluster
	// DNS makes the hosts' records, and its zones validate the certificate. Omitted, CertificateARN
	// is required, and you point the names at [HttpsIngress.LoadBalancerHostname].
	DNS components.DNS
	// Scheme is [Public] or [Internal]. Required. A change replaces the load balancer.
	Scheme Scheme
	// DualStack gives the load balancer IPv6 addresses too, which its network must have. Omitted, it
	// has them only on an IPv6 cluster.
	DualStack bool

	// Host is a name such as "app.example.com", "example.com" or "*.example.com". Required.
	Host string
	// OtherHosts are further names. Omitted, Host is the only one.
	OtherHosts []string
	// ExternalHosts are further names outside the zones of DNS, which you point at [HttpsIngress.LoadBalancerHostname].
	// A given certificate must cover them. Omitted, there are none.
	ExternalHosts []string
	// DNSWeight, from 0 to 255, is this cluster's share of the hosts' DNS answers, for a move between clusters. While it is
	// above 0 the component cannot be deleted, and the `up` that makes it 0 waits until cached answers have expired.
	// Omitted, the records are plain, and no other cluster can serve the hosts.
	DNSWeight *int
	// Namespace holds the Services and the Ingress. Omitted, it is "default".
	Namespace pulumi.StringInput
	// Name is the Ingress's. Outside a Group, another name means another load balancer. Omitted, it is made from the
	// component's first name, which is refused if the last update had one.
	Name string
	// Adopt takes over the running Ingress of that Name, and so its load balancer and records. The preview refuses whatever
	// that would change. It needs Controller. Omitted, the Ingress is created.
	Adopt bool
	// Service gets the requests that no route takes. Omitted, those are answered with 404.
	Service Service
	// Backends take the place of Service, and share its requests by weight. Omitted, they are not shared.
	Backends []Backend
	// Routes treat some requests otherwise. The most specific host and path win, and among equal ones the first whose Match
	// fits, before one that has none. Omitted, Service gets all.
	Routes []Route
	// TargetType says how requests reach the pods. Omitted, it is [IP].
	TargetType TargetType
	// HealthCheck applies wherever a Service omits a part of its own. Omitted, "/" must answer 200 on the Service's port.
	HealthCheck HealthCheck
	// DrainTime, in whole seconds up to an hour, is how long a leaving target's requests may run on. Omitted, it is a minute.
	DrainTime time.Duration
	// IdleTimeout, in whole seconds up to 4,000, is how long a connection may be silent, and so how long an app may take
	// to answer. Omitted, a new load balancer allows a minute, and a running one keeps what it has.
	IdleTimeout time.Duration
	// ClientKeepAlive, in whole seconds from a minute to a week, is how long a client may reuse a connection. Omitted, a new
	// load balancer allows an hour, and a running one keeps what it has.
	ClientKeepAlive time.Duration
	// NoReadinessGates leaves the namespace's labels alone. Omitted, a new pod is ready only once the load balancer
	// finds it healthy. With the controller of another stack, those labels are left to the namespace's owner.
	NoReadinessGates bool

	// CertificateARN is the default certificate. With OtherCertificateARNs it must cover every host. Omitted, ACM issues
	// one for Host and OtherHosts.
	CertificateARN pulumi.StringInput
	// OtherCertificateARNs are served to the clients that ask for a name on them. Omitted, there are none.
	OtherCertificateARNs pulumi.StringArray
	// HTTPSOnly leaves port 80 closed. Omitted, it redirects to HTTPS.
	HTTPSOnly bool
	// TLSPolicy is the listener's security policy. Omitted, a new load balancer gets [StrictTLSPolicy] and a running
	// one keeps its own, but a Group has [DefaultTLSPolicy].
	TLSPolicy string
	// AllowedCIDRs may connect, IPv6 ranges only to a dual-stack load balancer. An empty list is refused. Omitted, all may,
	// which is refused if the last update had ranges or SecurityGroupIDs: to open it, give "0.0.0.0/0".
	AllowedCIDRs pulumi.StringArrayInput
	// SecurityGroupIDs are the load balancer's groups, which must admit its ports, and exclude
	// AllowedCIDRs. The controller still opens the way to the pods. Omitted, it makes a group.
	SecurityGroupIDs pulumi.StringArrayInput
	// WebACLARN is a regional WAFv2 web ACL to attach. Omitted, whatever is attached stays.
	WebACLARN pulumi.StringInput
	// DetachWebACL removes whatever web ACL is attached. It excludes WebACLARN. Omitted, none is removed.
	DetachWebACL bool
	// Shield protects the load balancer with Shield Advanced, to which the account must subscribe. Auto Mode lacks it.
	// Omitted, whatever protection it has stays.
	Shield bool
	// DetachShield removes the protection that Shield made. Omitted, none is removed.
	DetachShield bool
	// Login signs users in before every route that lacks NoLogin. Omitted, there is none, which is refused if the last
	// update had one: to open the site, set its Off.
	Login *Login
	// ClientCertificates asks every client for a certificate. Omitted, none is asked, which is refused if the last update
	// did: to stop, set its Off.
	ClientCertificates *ClientCertificates
	// AccessLogs records each request in S3. Omitted, none is recorded, which is refused if the last update did: to stop, set its Off.
	AccessLogs *AccessLogs

	// Group shares one load balancer among the Ingresses that name it, which must agree on its settings.
	// Omitted, the Ingress has its own. A change replaces the Ingress, the old one first.
	Group string
	// GroupOrder, from -1000 to 1000, puts this Ingress's rules before those of its Group with a higher one.
	// A route that an earlier member's would hide is refused. Omitted, it is 0.
	GroupOrder int `ekskit:"zero"`

	// Timeout bounds the wait for the load balancer, and then the wait until it is in force and
	// answers. Omitted, each is [DefaultTimeout].
	Timeout time.Duration
	// SkipCheck ends the deployment once the Ingress has an address, as [SkipCheckVariable] does for one
	// run. Omitted, it also confirms that the Ingress works.
	SkipCheck bool

	// Annotations go on the Ingress. Refused are those that other fields decide, and those that are meant for a controller
	// but would be ignored or rejected: see [KnownAnnotations]. Omitted, there are none of yours.
	Annotations pulumi.StringMap
	// UncheckedAnnotations go on the Ingress too, for a key or a value that is newer than this library. Those that
	// other fields decide are still refused. Omitted, there are none.
	UncheckedAnnotations pulumi.StringMap
	// Labels go on the Ingress, with the MatchLabels of DNS. Omitted, there are none of yours.
	Labels map[string]string
	// NoSecretAccess is for a deployer who may not create Roles. Omitted, a login with OIDC brings
	// a Role and a RoleBinding that let the controller read its Secret.
	NoSecretAccess bool
	// Tags go on the certificate, the load balancer, its target groups, and any bucket or trust store. Under Auto Mode the cluster's
	// role must allow them, as an EksCluster's does. Omitted, there are none of yours.
	Tags pulumi.StringMap
}

// Route says what becomes of some requests. Give one of Service, Backends, Redirect and Answer.
type Route struct {
	// Host is one of the component's hosts. Omitted, the route applies to each of them.
	Host string
	// Path matches itself and whatever is below it: "/api" takes "/api/v1" but not "/apiary".
	// Omitted, it is "/".
	Path string
	// Exact matches the path alone. Omitted, what is below it matches too.
	Exact bool
	// Match narrows the route further, and leaves other requests to the next. Omitted, the host and the path decide.
	Match Match

	// Service gets the requests. Omitted, one of the next three is required.
	Service Service
	// Backends are up to 5 Services that share the requests by weight. Omitted, they are not shared.
	Backends []Backend
	// Redirect sends the client elsewhere. Omitted, it is not sent on.
	Redirect *Redirect
	// Answer is given by the load balancer itself. Omitted, it gives none.
	Answer *Answer

	// NoLogin exempts the route from Args.Login. It needs a Service with a Resource, whose other routes keep the login.
	// Omitted, the route is behind the login, if there is one.
	NoLogin bool
}

// TargetType says what a load balancer sends requests to.
type TargetType string

const (
	// IP sends them straight to the pods.
	IP TargetType = "ip"
	// Instance sends them to the nodes, and needs Services of type NodePort. Fargate and IPv6 rule it out.
	Instance TargetType = "instance"
)

// spec is Args after defaults and checks.
type spec struct {
	Args
	name        string
	maker       elb.Maker
	cluster     components.ClusterInfo
	ledger      ledger.Book
	controller  components.ControllerInfo
	names       *hosts.Set
	access      elb.Access
	wait        confirm.Settings
	hosts       []host
	annotations pulumi.StringMap
	// onlyIfNew are the annotations that a deployed Ingress does not take.
	onlyIfNew []string
	// paths are the routes that some host has, in the order of the arguments.
	paths []*path
	// warnings wait for the component, since Validate cannot give them.
	warnings []string
	// baseAttributes are the target groups' attributes, less their stickiness.
	baseAttributes pulumi.StringInput
	// certificateKeys are the same for members that share a certificate.
	certificateKeys []any

	// These are set once the component is registered. fullName is the Ingress's namespace/name.
	component pulumi.Resource
	fullName  pulumi.StringOutput
	balancer  *balancer
	carriers  []carrier
	// servicesUnshared holds a resource back until [spec.claimServices] has passed.
	servicesUnshared pulumi.ResourceOption
}

func (args Args) resolve(f *check.Faults, name string) *spec {
	s := &spec{Args: args, name: name}
	s.certificateKeys = []any{cmp.Or[any](args.CertificateARN, s)}
	s.maker = elb.MakerOf(f, args.Controller, args.Cluster)
	s.cluster, s.controller = s.maker.Cluster, s.maker.Controller
	s.names = hosts.New(f, hosts.Request{
		DNS: args.DNS, Cluster: s.cluster, Kind: "Ingress", Source: components.IngressSource,
		Issue: args.CertificateARN == nil, Instead: "CertificateARN", Weight: args.DNSWeight,
	})

	s.Scheme = routing.Scheme(f, "httpsingress", args.Scheme)
	s.TargetType = check.OneOf(f, "TargetType", args.TargetType, IP, IP, Instance)
	s.Namespace = pulumi.String("default")
	if args.Namespace != nil {
		s.Namespace = f.String("Namespace", args.Namespace, check.DNSLabel)
	}
	s.Tags = f.Tags("Tags", args.Tags)
	s.Login = routing.Login(f, "Login", args.Login)
	s.checkCertificates(f)

	s.wait = confirm.NewSettings(f, args.Timeout, args.SkipCheck)
	s.checkObject(f)
	s.checkPlacement(f)
	s.checkHosts(f)
	s.checkRoutes(f)
	s.checkAnnotations(f)
	s.checkReach(f)
	s.checkSecretReader(f)
	s.ledger = ledger.Of(f, s.cluster)
	s.stakeClaims(f)
	if s.sharesLogins() {
		routing.ClaimCookie(f, s.ledger, "group "+s.Group, *args.Login)
	}
	s.keepOffTeams(f)
	return s
}
