// Package podsecuritygroup gives chosen pods EC2 security groups, so that a database or another resource can admit them and no others.
package podsecuritygroup

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/kube"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/rename"
)

const (
	token      = "ekskit:index:PodSecurityGroup"
	apiVersion = "vpcresources.k8s.aws/v1beta1"
	kind       = "SecurityGroupPolicy"
)

// PodSecurityGroup is a SecurityGroupPolicy, which EKS applies to each pod as it is created.
type PodSecurityGroup struct {
	pulumi.ResourceState

	// Name is the policy's name in Kubernetes. What uses it is created after the policy.
	Name pulumi.StringOutput
	// Options is for the pods' workload. A pod that starts before the policy never gets the groups.
	Options pulumi.ResourceOption
}

// New creates the policy.
func New(ctx *pulumi.Context, name string, args *Args, opts ...pulumi.ResourceOption) (*PodSecurityGroup, error) {
	f := check.New(ctx, "podsecuritygroup", name)
	info, checked := check.OrZero(args).resolve(f)
	if err := f.Err(); err != nil {
		return nil, err
	}
	component := &PodSecurityGroup{}
	if err := ctx.RegisterComponentResource(token, name, component, opts...); err != nil {
		return nil, err
	}

	objectName := rename.Label(f, component)
	namespace, _ := output.Literal(checked.Namespace)
	var policy pulumi.CustomResourceState
	err := kube.Register(ctx, "kubernetes:"+apiVersion+":"+kind, name+"-policy", pulumi.Map{
		"apiVersion": pulumi.String(apiVersion),
		"kind":       pulumi.String(kind),
		"metadata":   pulumi.Map{"namespace": checked.Namespace, "name": objectName},
		"spec":       spec(checked, info),
	}, &policy, pulumi.Parent(component), cluster.Options(info, ledger.Of(f, info).Use(ledger.Namespace(namespace))))
	if err != nil {
		return nil, err
	}

	made := []pulumi.Resource{&policy}
	component.Name, component.Options = output.After(ctx, objectName, made), cluster.Options(info, made)
	return component, ctx.RegisterResourceOutputs(component, pulumi.Map{"name": component.Name})
}

func spec(args Args, info components.ClusterInfo) pulumi.Map {
	groups := args.SecurityGroupIDs
	if !args.NoClusterGroup {
		groups = pulumi.All(groups, info.NodeSecurityGroupID).ApplyT(func(ids []any) []string { return distinct(output.Texts(ids)) }).(pulumi.StringArrayOutput)
	}
	spec := pulumi.Map{"securityGroups": pulumi.Map{"groupIds": groups}}
	if args.AllPods {
		// An empty selector matches every pod, and a missing one none.
		spec["podSelector"] = pulumi.Map{}
	}
	for selector, labels := range map[string]map[string]string{"podSelector": args.PodLabels, "serviceAccountSelector": args.ServiceAccountLabels} {
		if len(labels) > 0 {
			spec[selector] = pulumi.Map{"matchLabels": pulumi.ToStringMap(labels)}
		}
	}
	return spec
}
