// Package rollout makes Deployments that drop no request behind a load balancer while their pods or nodes are replaced.
package rollout

import (
	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes"
	appsv1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/apps/v1"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/kube"
)

// NewDeployment is appsv1.NewDeployment with the defaults of [Spec], and with a disruption budget that lets a
// node's drain take one pod at a time. The Deployment has the same URN, so a deployed one is updated in place.
func NewDeployment(ctx *pulumi.Context, name string, args *appsv1.DeploymentArgs, opts ...pulumi.ResourceOption) (*appsv1.Deployment, error) {
	f := check.New(ctx, "rollout", name)
	given := check.OrZero(args)
	spec, ok := plain[appsv1.DeploymentSpecArgs](f, "Spec", given.Spec)
	if ok {
		given.Spec = withDefaults(f, spec)
		f.Present("Spec.Selector", spec.Selector, "the labels of the pods")
	}
	if err := f.Err(); err != nil {
		return nil, err
	}
	deployment, err := appsv1.NewDeployment(ctx, name, &given, opts...)
	if err != nil {
		return nil, err
	}
	err = kube.Register(ctx, "kubernetes:policy/v1:PodDisruptionBudget", name+"-budget", kubernetes.UntypedArgs{
		"apiVersion": "policy/v1",
		"kind":       "PodDisruptionBudget",
		"metadata":   map[string]any{"namespace": deployment.Metadata.Namespace(), "name": deployment.Metadata.Name()},
		// Neither a single replica nor a broken one may block a node's drain for good.
		"spec": map[string]any{"selector": spec.Selector, "maxUnavailable": 1, "unhealthyPodEvictionPolicy": "AlwaysAllow"},
	}, &pulumi.CustomResourceState{}, pulumi.Parent(deployment))
	return deployment, err
}

// NamespaceLabels turn on readiness gates, with which a new pod is ready only once the load balancer finds it healthy.
// A Team's namespace has them already, and so has that of an HttpsIngress, an Nlb or a route in the stack that installs the controller.
func NamespaceLabels() pulumi.StringMap {
	return pulumi.ToStringMap(kube.GateLabels())
}
