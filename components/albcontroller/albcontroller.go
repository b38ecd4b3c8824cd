// Package albcontroller installs the AWS Load Balancer Controller. Its IAM policy, CRDs, chart and
// image are one version, and what it serves is deleted while it can still clean up.
package albcontroller

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/policies"
)

const token = "ekskit:index:AlbController"

// LoadBalancerClass is the spec.loadBalancerClass that hands a LoadBalancer Service to the controller.
const LoadBalancerClass = "service.k8s.aws/nlb"

// Controller is the contract that an [AlbController] fulfils.
type Controller = components.Controller

// AlbController is a load balancer controller that this program installs or, with [Args.RolesOnly],
// prepares. It is a [Controller] and a [components.Handover].
type AlbController struct {
	pulumi.ResourceState

	// RoleARN and RoleName identify the controller's role.
	RoleARN, RoleName pulumi.StringOutput
	// Options is for a Kubernetes object that the controller serves. It carries the cluster's provider, and has the
	// object created once the webhooks answer and deleted while the controller runs. With RolesOnly use ArgoCd's instead.
	Options pulumi.ResourceOption

	info     components.ControllerInfo
	handover components.HandoverInfo
}

// ControllerInfo describes the controller to the objects that it serves.
func (c *AlbController) ControllerInfo() components.ControllerInfo {
	return c.info
}

// New creates the role and its policy, the load balancers' shared security group, the ServiceAccount,
// the CRDs, the Helm release and any GatewayClass. With [Args.RolesOnly] it creates only what is in AWS.
func New(ctx *pulumi.Context, name string, args *Args, opts ...pulumi.ResourceOption) (*AlbController, error) {
	f := check.New(ctx, "albcontroller", name)
	s, c := check.OrZero(args).resolve(f), &AlbController{}
	if err := s.Register(token, c, opts); err != nil {
		return nil, err
	}
	s.warnOfValues(f, c)
	if s.Policy == nil {
		rights := policies.LoadBalancerController(policies.LoadBalancerControllerArgs{Version: s.Release.Source.Version, ClusterName: s.clusterName})
		if s.bindingOnly {
			// Bindings are declared after the controller, and in other stacks too.
			rights = policies.TargetGroupBinding(policies.TargetGroupBindingArgs{AnyTargetGroup: true})
		}
		s.Policy = policy.Bind(f, "", s.Info, rights)
	}
	if err := s.addBackendGroup(f, c); err != nil {
		return nil, err
	}
	r, err := s.Create(func(ready []pulumi.Resource) ([]pulumi.Resource, error) { return s.addGatewayClass(f, c, ready) })
	if err != nil {
		return nil, err
	}
	if c.handover = r.Handover; s.RolesOnly {
		c.handover.Generated, c.handover.Certificate = s.generated(), s.certificate()
	}
	c.RoleARN, c.RoleName, c.Options = r.RoleARN, r.RoleName, r.Options
	c.info = components.ControllerInfo{
		Cluster: s.Cluster, IngressClass: s.ingressClass, Namespace: s.Namespace, ServiceAccount: s.ServiceAccount, BindingOnly: s.bindingOnly,
		GatewayClass: s.gatewayClass, Ready: r.Ready, Options: r.Options,
	}
	return c, ctx.RegisterResourceOutputs(c, pulumi.Map{"roleArn": r.RoleARN})
}
