// Package pulumieks lets ekskit's components work on a cluster made by pulumi-eks v3.
// It is the only package that imports pulumi-eks. For v4, use clusterref.FromOutputs.
package pulumieks

import (
	"errors"
	"strings"

	awseks "github.com/pulumi/pulumi-aws/sdk/v6/go/aws/eks"
	"github.com/pulumi/pulumi-eks/sdk/v3/go/eks"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/foreign"
	"example.com/ekskit/components/internal/output"
)

const token = "ekskit:index:PulumiEksCluster"

// Args names a pulumi-eks cluster and its nodes.
type Args struct {
	// Cluster must have CreateOidcProvider set. Required.
	Cluster *eks.Cluster
	// NodeGroups are the cluster's *eks.ManagedNodeGroup, *eks.NodeGroupV2 or other compute, which
	// controllers must follow and be removed before. Omitted, only its default node group counts.
	NodeGroups []pulumi.Resource
	// NodeSecurityGroupID is the group that the nodes use. Omitted, it is the one that EKS made if
	// the node groups are all managed ones, and the cluster's NodeSecurityGroupId otherwise.
	NodeSecurityGroupID pulumi.StringInput
	// IPFamily repeats the cluster's IpFamily, which components need before it resolves. Omitted, it is IPv4.
	// One that differs from the cluster's is refused.
	IPFamily components.IPFamily
	// Compute repeats the cluster's Auto Mode, which is checked likewise, and its Fargate selectors.
	// Omitted, the cluster is taken to have only node groups.
	Compute components.Compute
	// Connectivity states what the cluster's VPC can reach. Omitted, it is taken to reach the internet.
	Connectivity components.Connectivity
	// PodNetwork states how the VPC CNI connects pods. Omitted, they are taken to use their nodes' subnets and groups.
	PodNetwork components.PodNetwork
	// Mirrors is the default for every component installed on this cluster. Omitted, they use the public sources.
	Mirrors components.Mirrors
	// Disposable says that the cluster is meant to go, so that nothing on it is protected from deletion or left behind by a
	// destroy. The cluster itself stays its maker's. Omitted, the cluster lasts.
	Disposable bool
	// Kubeconfig chooses the identity that signs in to Kubernetes. Omitted, it is whoever runs the command.
	// pulumi-eks's own kubeconfig is not used, because it stores the AWS_PROFILE of whoever deployed last.
	Kubeconfig components.KubeconfigOptions
	// Roles is the default for every role that components make for this cluster. Omitted, no boundary or path is set.
	Roles components.RoleOptions
}

// Cluster is a pulumi-eks cluster as a [components.Cluster].
type Cluster struct {
	pulumi.ResourceState

	// Kubeconfig signs in through `aws eks get-token` and holds no credentials.
	Kubeconfig pulumi.StringOutput
	// Options is for the program's own Kubernetes objects, which it orders after the nodes. It carries Provider.
	Options pulumi.ResourceOption
	// Provider is the cluster's Kubernetes provider.
	Provider pulumi.ProviderResource

	info components.ClusterInfo
}

// ClusterInfo describes the cluster to other components.
func (c *Cluster) ClusterInfo() components.ClusterInfo {
	return c.info
}

// New adapts the cluster. It creates nothing but a Kubernetes provider.
func New(ctx *pulumi.Context, name string, args *Args, opts ...pulumi.ResourceOption) (*Cluster, error) {
	f := check.New(ctx, "pulumieks", name)
	given, stated := check.OrZero(args).resolve(f)
	if err := f.Err(); err != nil {
		return nil, err
	}
	c := &Cluster{}
	if err := ctx.RegisterComponentResource(token, name, c, opts...); err != nil {
		return nil, err
	}

	fact := func(read func(*awseks.Cluster) pulumi.StringOutput) pulumi.StringOutput {
		return given.Cluster.EksCluster.ApplyT(func(plane *awseks.Cluster) (pulumi.StringOutput, error) {
			if plane == nil {
				return pulumi.StringOutput{}, f.Errorf("Cluster", "has no eksCluster output; use pulumi-eks v3")
			}
			return read(plane), nil
		}).(pulumi.StringOutput)
	}
	info := stated.Into(components.ClusterInfo{
		Name:                 fact(func(c *awseks.Cluster) pulumi.StringOutput { return c.Name }),
		ARN:                  fact(func(c *awseks.Cluster) pulumi.StringOutput { return c.Arn }),
		Endpoint:             fact(func(c *awseks.Cluster) pulumi.StringOutput { return endpointIfAsStated(f, stated, c) }),
		Version:              fact(func(c *awseks.Cluster) pulumi.StringOutput { return c.Version }),
		CertificateAuthority: fact(func(c *awseks.Cluster) pulumi.StringOutput { return c.CertificateAuthority.Data().Elem() }),
		VpcID:                fact(func(c *awseks.Cluster) pulumi.StringOutput { return c.VpcConfig.VpcId().Elem() }),
		NodeSecurityGroupID:  given.Cluster.NodeSecurityGroupId,
		OIDCProviderARN:      f.String("Cluster", given.Cluster.OidcProviderArn, hasOIDCProvider).ToStringOutput(),
		AuthenticationMode:   fact(func(c *awseks.Cluster) pulumi.StringOutput { return c.AccessConfig.AuthenticationMode().Elem() }),
		PrivateSubnetIDs:     given.Cluster.Core.PrivateSubnetIds(),
		// These are components, but remote ones, whose registration ends only after their children's.
		Ready: append([]pulumi.Resource{given.Cluster}, given.NodeGroups...),
	})
	switch {
	case given.NodeSecurityGroupID != nil:
		info.NodeSecurityGroupID = given.NodeSecurityGroupID.ToStringOutput()
	case allManaged(given.NodeGroups), given.Compute.NoNodeGroups:
		info.NodeSecurityGroupID = fact(func(c *awseks.Cluster) pulumi.StringOutput { return c.VpcConfig.ClusterSecurityGroupId().Elem() })
	}

	var err error
	if c.info, err = cluster.Assemble(ctx, name, f, info, stated.Kubeconfig, c); err != nil {
		return nil, err
	}
	c.Kubeconfig, c.Provider = c.info.Kubeconfig, c.info.Provider
	c.Options = cluster.Options(c.info, nil)
	return c, ctx.RegisterResourceOutputs(c, pulumi.Map{"name": c.info.Name})
}

func (args Args) resolve(f *check.Faults) (Args, foreign.Stated) {
	if args.Cluster == nil || check.IsUnset(args.Cluster.EksCluster) {
		f.Add("Cluster", "is missing; pass the result of eks.NewCluster")
	}
	for i, group := range args.NodeGroups {
		if check.IsNil(group) || check.IsUnset(group.URN()) {
			f.Add(check.Index("NodeGroups", i), "is missing; pass the result of eks.NewManagedNodeGroup or eks.NewNodeGroupV2")
		}
	}
	args.NodeSecurityGroupID = f.OptionalString("NodeSecurityGroupID", args.NodeSecurityGroupID, check.ID("sg"))
	return args, foreign.Stated{
		IPFamily: args.IPFamily, Compute: args.Compute, Connectivity: args.Connectivity, PodNetwork: args.PodNetwork,
		Mirrors: args.Mirrors, Disposable: args.Disposable, Kubeconfig: args.Kubeconfig, Roles: args.Roles,
	}.Resolve(f)
}

// endpointIfAsStated stops the Kubernetes provider, and so every object, if the arguments misdescribe the cluster.
func endpointIfAsStated(f *check.Faults, stated foreign.Stated, c *awseks.Cluster) pulumi.StringOutput {
	return c.Endpoint.ApplyT(func(endpoint string) (string, error) {
		run := f.Context().Context()
		auto, known := output.Peek[bool](run, c.ComputeConfig.Enabled().Elem())
		if !known {
			auto = stated.Compute.AutoMode
		}
		return endpoint, stated.Match(f, check.Peek(run, c.KubernetesNetworkConfig.IpFamily().Elem()), auto)
	}).(pulumi.StringOutput)
}

func hasOIDCProvider(arn string) (string, error) {
	if strings.TrimSpace(arn) == "" {
		return "", errors.New("has no OIDC provider, which IRSA needs; set CreateOidcProvider in its eks.ClusterArgs")
	}
	return arn, nil
}

func allManaged(groups []pulumi.Resource) bool {
	for _, group := range groups {
		if _, managed := group.(*eks.ManagedNodeGroup); !managed {
			return false
		}
	}
	return len(groups) > 0
}
