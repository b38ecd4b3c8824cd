package gateway

import (
	"example.com/ekskit/components/internal/confirm"
	"example.com/ekskit/components/internal/elb"
	"example.com/ekskit/components/traffic"
)

// These are package traffic's, so a value serves for an HttpsIngress too.
type (
	// Scheme says who can reach a load balancer.
	Scheme = traffic.Scheme
	// Service is a port of a Kubernetes Service. One that is given by Name needs that as a pulumi.String, and its Port as a number.
	Service = traffic.Service
	// Protocol is what a load balancer speaks to a pod.
	Protocol = traffic.Protocol
	// HealthCheck is how the load balancer tests a target.
	HealthCheck = traffic.HealthCheck
	// Stickiness keeps a client with one pod.
	Stickiness = traffic.Stickiness
	// Backend is a Service with its share of some requests.
	Backend = traffic.Backend
	// Match narrows a rule to some requests.
	Match = traffic.Match
	// Redirect sends a client to another address.
	Redirect = traffic.Redirect
	// Answer is a response that the load balancer gives by itself.
	Answer = traffic.Answer
	// Login has the load balancer sign users in.
	Login = traffic.Login
	// OIDC is a client of an OpenID Connect provider.
	OIDC = traffic.OIDC
	// Cognito is an app client of a user pool.
	Cognito = traffic.Cognito
	// Strangers says what becomes of a request without a session.
	Strangers = traffic.Strangers
	// ClientCertificates has the load balancer ask every client for a certificate.
	ClientCertificates = traffic.ClientCertificates
	// AccessLogs has the load balancer record each request in S3.
	AccessLogs = traffic.AccessLogs
)

// The values of [Scheme], [Protocol] and [Strangers].
const (
	Public   = traffic.Public
	Internal = traffic.Internal

	HTTP         = traffic.HTTP
	HTTPS        = traffic.HTTPS
	HTTP2        = traffic.HTTP2
	HTTP2OverTLS = traffic.HTTP2OverTLS
	GRPC         = traffic.GRPC
	GRPCOverTLS  = traffic.GRPCOverTLS

	SignIn = traffic.SignIn
	Deny   = traffic.Deny
	Allow  = traffic.Allow
)

const (
	// StrictTLSPolicy offers TLS 1.3, and 1.2 with GCM ciphers alone.
	StrictTLSPolicy = elb.StrictTLSPolicy
	// DefaultTimeout leaves room for a new load balancer, which AWS takes some minutes to provision.
	DefaultTimeout = confirm.DefaultTimeout
	// SkipCheckVariable is read from the environment. "true" acts as SkipCheck on every component with a load balancer.
	SkipCheckVariable = confirm.SkipVariable
)
