// Package traffic holds the values that describe requests and their way to a Service. The components that serve
// traffic have aliases of the names that they use, so a program needs this package only to share a value among them.
package traffic

import (
	"time"

	corev1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/core/v1"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// Scheme says who can reach a load balancer.
type Scheme string

const (
	// Public faces the internet. The spelling "public" is accepted too.
	Public Scheme = "internet-facing"
	// Internal has only addresses of the VPC.
	Internal Scheme = "internal"
)

// Service is a port of a Kubernetes Service. Give Resource, or Name with Port or PortName.
type Service struct {
	// Resource is a Service of this program. Its namespace, type and ports are checked. Omitted, Name is required.
	Resource *corev1.Service
	// Name is the name of a Service that another party creates, such as a chart. Omitted, Resource is required.
	Name pulumi.StringInput
	// Port or PortName chooses the port. In an HttpsIngress, the PortName "use-annotation" hands the requests to the
	// annotation actions.<Name> instead. Both may be omitted for a Resource that has only one port.
	Port     int
	PortName string

	// Protocol is what the load balancer speaks to the pods. A change makes a new target group. Omitted, it is [HTTP].
	Protocol Protocol
	// HealthCheck is this Service's own. What it omits comes from the component's, if that has one.
	HealthCheck HealthCheck
	// Stickiness keeps a client with one pod. Omitted, each request may go to another.
	Stickiness *Stickiness
}

// Protocol is what a load balancer speaks to a pod. Over TLS it accepts any certificate.
type Protocol string

// The protocols of a [Service].
const (
	HTTP         Protocol = "HTTP"
	HTTPS        Protocol = "HTTPS"
	HTTP2        Protocol = "HTTP2"
	HTTP2OverTLS Protocol = "HTTP2OverTLS"
	GRPC         Protocol = "GRPC"
	GRPCOverTLS  Protocol = "GRPCOverTLS"
)

// HealthCheck is how the load balancer tests a target.
type HealthCheck struct {
	// Path is requested with GET or, for gRPC, is a method such as "/grpc.health.v1.Health/Check". Omitted, it is "/",
	// or for gRPC a method that no server has.
	Path string
	// Port is the target's port. Omitted, it is the one that gets the traffic.
	Port int
	// SuccessCodes are the healthy answers, such as "200,204" or "200-399". Omitted, only 200 is. For gRPC it is
	// then 0 if Path is given, and otherwise 12, "unimplemented".
	SuccessCodes string
	// Interval lies between two checks, in whole seconds from 5 to 300. Omitted, it is 15 seconds.
	Interval time.Duration
	// Timeout bounds one check, in whole seconds from 2 to 120 and below Interval. Omitted, it is 5 seconds.
	Timeout time.Duration
	// HealthyAfter and UnhealthyAfter are how many checks in a row, from 2 to 10, change a target's state. Omitted, each is 2.
	HealthyAfter, UnhealthyAfter int
}

// Stickiness keeps a client with one pod by a cookie and, among weighted backends, with one Service.
type Stickiness struct {
	// Duration is in whole seconds, up to a week. Omitted, it is a day.
	Duration time.Duration
	// Cookie names a cookie of the app's, whose session the load balancer follows. Omitted, the load balancer starts its own.
	Cookie string
	// Off ends a deployed stickiness, and excludes the other fields. Omitted, it is on.
	Off bool
}

// Backend is a Service with its share of some requests.
type Backend struct {
	// Service gets the share. Required.
	Service Service
	// Weight, from 0 to 999, counts against the sum of all. Omitted, the Service gets no request, but its targets stay ready.
	Weight int `ekskit:"zero"`
}
