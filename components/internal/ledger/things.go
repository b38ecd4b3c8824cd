package ledger

import "fmt"

type (
	// ServiceAccount is claimed by whoever creates it.
	ServiceAccount struct{ Namespace, Name string }
	// Association is a service account's Pod Identity association, of which EKS allows one.
	Association ServiceAccount
	// Addon is an EKS add-on by its name. Whoever installs it, or hands over its chart, claims it.
	Addon string
	// Release is a Helm release, or the objects of one that are made without Helm.
	Release struct{ Namespace, Name string }
	// Chart is claimed by the first release of that chart.
	Chart string
	// DNSInstance is the name of an instance of ExternalDNS, as a label.
	DNSInstance string
	// Pool is a Karpenter node pool.
	Pool string
	// AllTainted is recorded for a cluster whose own nodes take no pod without tolerations.
	AllTainted struct{}
)

// LoadBalancerController is claimed by whoever runs that controller, in this stack or another.
const LoadBalancerController Chart = "aws-load-balancer-controller"

// GatewayAPI is claimed by whoever provides [Routes], in this stack or another.
const GatewayAPI Chart = "gateway-api"

// A Need is a thing that some components provide and others use. Its text says what a user needs it for.
type Need interface{ fmt.Stringer }

// Namespace is provided by its Team, and used by whatever puts an object there.
type Namespace string

func (n Namespace) String() string { return fmt.Sprintf("the namespace %q", string(n)) }

// Running is a chart that has been installed. Its installer provides it, and pools use Karpenter's.
type Running Chart

// SecretsOperator is External Secrets, whose objects have finalizers.
const SecretsOperator Running = "external-secrets"

func (r Running) String() string { return "the installer of " + string(r) }

// Part is a part of the cluster that comes before its users without exception.
type Part string

const (
	// Agent is used by whatever runs on Pod Identity.
	Agent Part = "the Pod Identity agent"
	// Routes is used by whatever could not start without their definitions.
	Routes Part = "the Gateway API's CRDs"
	// Exported is provided by whatever changes the exported object, and used by clusterref.Export.
	Exported Part = "to know all that is to be exported"
)

func (p Part) String() string { return string(p) }

// Service is what a controller does for objects that Pulumi may not know of, such as a member's Ingress.
// Those must be deleted while it still runs.
type Service string

// The services of controllers.
const (
	LoadBalancers Service = "the load balancer controller"
	DNS           Service = "ExternalDNS"
	Volumes       Service = "the storage drivers"
	Nodes         Service = "Karpenter's nodes"
	// Unplaced stands in for the service of a controller that cannot run on the cluster's own nodes.
	Unplaced Service = "the controllers"
)

func (s Service) String() string { return string(s) }

// Services is what a namespace or a chart uses when anything may be put in it, followed by more.
func Services(more ...Need) []Need {
	return append([]Need{LoadBalancers, DNS, Volumes, Nodes}, more...)
}
