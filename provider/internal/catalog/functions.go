package catalog

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/albcontroller"
	"example.com/ekskit/components/certificate"
	"example.com/ekskit/components/clusterref"
	"example.com/ekskit/components/externaldns"
	"example.com/ekskit/components/gateway"
	"example.com/ekskit/components/policies"
	"example.com/ekskit/components/traffic"
)

// register adds a component that has no children, unless the function that it stands for has failed.
func register[C pulumi.ComponentResource](ctx *pulumi.Context, kind, name string, component C, failure error, opts []pulumi.ResourceOption) (C, error) {
	if failure != nil {
		return component, failure
	}
	if err := ctx.RegisterComponentResource(TokenPrefix+kind, name, component, opts...); err != nil {
		return component, err
	}
	return component, ctx.RegisterResourceOutputs(component, pulumi.Map{})
}

// ClusterExportArgs says what to export.
type ClusterExportArgs struct {
	// Cluster is the one that other stacks are to use. Required.
	Cluster components.Cluster
	// Controllers are the controllers and gateways that they may use with it. Omitted, they get only the cluster.
	Controllers []components.Exportable
}

// ClusterExport describes a cluster, its controllers and its gateways to stacks in any language.
// List the cluster's add-ons in After.
type ClusterExport struct {
	pulumi.ResourceState

	// Value is to be exported as the stack's output "cluster", which is where a ClusterRef looks by default.
	Value pulumi.MapOutput
}

func newClusterExport(ctx *pulumi.Context, name string, args *ClusterExportArgs, opts ...pulumi.ResourceOption) (*ClusterExport, error) {
	export := &ClusterExport{}
	err := clusterref.Export(ctx, name, args.Cluster, args.Controllers...)
	if err == nil {
		export.Value = ctx.GetCurrentExportMap()[name].(pulumi.MapInput).ToMapOutput()
	}
	return register(ctx, "ClusterExport", name, export, err, opts)
}

// RefArgs names the exported cluster.
type RefArgs struct {
	// Cluster is a ClusterRef that was made with FromStack. Required.
	Cluster components.Cluster
}

// AlbControllerRef is the load balancer controller that another stack has exported with its cluster.
// Destroy this stack before that one.
type AlbControllerRef struct {
	pulumi.ResourceState

	Controller components.Controller
}

func newAlbControllerRef(ctx *pulumi.Context, name string, args *RefArgs, opts ...pulumi.ResourceOption) (*AlbControllerRef, error) {
	controller, err := albcontroller.FromStack(args.Cluster)
	return register(ctx, "AlbControllerRef", name, &AlbControllerRef{Controller: controller}, err, opts)
}

type externalDNSRefArgs struct {
	RefArgs
	externaldns.StackArgs
}

// ExternalDNSRef is an instance of ExternalDNS that another stack has exported with its cluster.
// Destroy this stack before that one.
type ExternalDNSRef struct {
	pulumi.ResourceState

	DNS components.DNS
}

func newExternalDNSRef(ctx *pulumi.Context, name string, args *externalDNSRefArgs, opts ...pulumi.ResourceOption) (*ExternalDNSRef, error) {
	dns, err := externaldns.FromStack(args.Cluster, &args.StackArgs)
	return register(ctx, "ExternalDnsRef", name, &ExternalDNSRef{DNS: dns}, err, opts)
}

type gatewayRefArgs struct {
	RefArgs
	gateway.StackArgs
}

// GatewayRef is a gateway that another stack has exported with its cluster. Destroy this stack before that one.
type GatewayRef struct {
	pulumi.ResourceState

	Gateway components.Gateway
}

func newGatewayRef(ctx *pulumi.Context, name string, args *gatewayRefArgs, opts ...pulumi.ResourceOption) (*GatewayRef, error) {
	shared, err := gateway.FromStack(args.Cluster, &args.StackArgs)
	return register(ctx, "GatewayRef", name, &GatewayRef{Gateway: shared}, err, opts)
}

// PolicyDocumentArgs names a policy and its cluster.
type PolicyDocumentArgs struct {
	// Cluster gives the policy its partition, region and account. Required.
	Cluster components.Cluster
	// Policy is a preset, or statements. Required.
	Policy policies.Policy
}

// PolicyDocument is a policy's document, for a role or a managed policy that you make yourself.
type PolicyDocument struct {
	pulumi.ResourceState

	// JSON is the document, which is held to the size of a managed policy.
	JSON pulumi.StringOutput
}

func newPolicyDocument(ctx *pulumi.Context, name string, args *PolicyDocumentArgs, opts ...pulumi.ResourceOption) (*PolicyDocument, error) {
	document, err := args.Policy.JSON(args.Cluster)
	return register(ctx, "PolicyDocument", name, &PolicyDocument{JSON: document}, err, opts)
}

// IngressAnnotationsArgs names a certificate and who may reach it.
type IngressAnnotationsArgs struct {
	// Certificate is the one to serve. Required.
	Certificate *certificate.Certificate
	// Scheme says who can reach the load balancer. Omitted, it is internal.
	Scheme traffic.Scheme
}

// IngressAnnotations are for an Ingress that a chart makes. With them, the load balancer controller serves the certificate
// on port 443 with TLS 1.2 or later, redirects port 80 there, and sends requests straight to the pods.
type IngressAnnotations struct {
	pulumi.ResourceState

	// Annotations go in the chart's values.
	Annotations pulumi.StringMapOutput
}

func newIngressAnnotations(ctx *pulumi.Context, name string, args *IngressAnnotationsArgs, opts ...pulumi.ResourceOption) (*IngressAnnotations, error) {
	if args.Certificate == nil {
		return nil, fault("IngressAnnotations", name, "Certificate", "is missing; pass the result of certificate.New")
	}
	annotations := args.Certificate.IngressAnnotations(args.Scheme).ToStringMapOutput()
	return register(ctx, "IngressAnnotations", name, &IngressAnnotations{Annotations: annotations}, nil, opts)
}
