package ekskittest

import (
	"errors"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
)

type testCluster struct {
	pulumi.ResourceState
	info components.ClusterInfo
}

func (c *testCluster) ClusterInfo() components.ClusterInfo { return c.info }

type controlPlane struct {
	pulumi.CustomResourceState
	Name                 pulumi.StringOutput    `pulumi:"name"`
	ARN                  pulumi.StringOutput    `pulumi:"arn"`
	Endpoint             pulumi.StringOutput    `pulumi:"endpoint"`
	Version              pulumi.StringOutput    `pulumi:"version"`
	CertificateAuthority pulumi.StringMapOutput `pulumi:"certificateAuthority"`
	VpcConfig            pulumi.StringMapOutput `pulumi:"vpcConfig"`
	Identities           pulumi.ArrayOutput     `pulumi:"identities"`
}

// NewCluster returns a cluster for testing code that takes one, without compiling the EKS
// SDK. Its name in AWS is its first name, and its Ready list is one NodeGroup called "<name>-nodes".
func NewCluster(ctx *pulumi.Context, name string, opts ...pulumi.ResourceOption) (components.Cluster, error) {
	if !ctx.RunningWithMocks() {
		return nil, errors.New("ekskittest.NewCluster works only inside ekskittest.Run; use ekscluster.New in a real program")
	}
	c := &testCluster{}
	if err := ctx.RegisterComponentResource("ekskit:test:Cluster", name, c, opts...); err != nil {
		return nil, err
	}
	var plane controlPlane
	err := ctx.RegisterResource("aws:eks/cluster:Cluster", name,
		pulumi.Map{"name": pulumi.String(name), "version": pulumi.String("1.35")}, &plane, pulumi.Parent(c), pulumi.IgnoreChanges([]string{"name"}))
	if err != nil {
		return nil, err
	}
	var nodes pulumi.CustomResourceState
	err = ctx.RegisterResource("aws:eks/nodeGroup:NodeGroup", name+"-nodes", pulumi.Map{"clusterName": plane.Name}, &nodes, pulumi.Parent(c))
	if err != nil {
		return nil, err
	}
	var oidc struct {
		pulumi.CustomResourceState
		ARN pulumi.StringOutput `pulumi:"arn"`
	}
	issuer := plane.Identities.ApplyT(func(identities []any) string {
		return Resource{Inputs: map[string]any{"identities": identities}}.Text("identities[0].oidcs[0].issuer")
	})
	err = ctx.RegisterResource("aws:iam/openIdConnectProvider:OpenIdConnectProvider", name+"-oidc", pulumi.Map{"url": issuer}, &oidc, pulumi.Parent(c))
	if err != nil {
		return nil, err
	}

	c.info, err = cluster.Assemble(ctx, name, check.New(ctx, "ekskittest", name), components.ClusterInfo{
		Name:                 plane.Name,
		ARN:                  plane.ARN,
		Endpoint:             plane.Endpoint,
		CertificateAuthority: plane.CertificateAuthority.MapIndex(pulumi.String("data")),
		Version:              plane.Version,
		VpcID:                plane.VpcConfig.MapIndex(pulumi.String("vpcId")),
		NodeSecurityGroupID:  plane.VpcConfig.MapIndex(pulumi.String("clusterSecurityGroupId")),
		PrivateSubnetIDs:     pulumi.ToStringArray([]string{"subnet-0a", "subnet-0b"}).ToStringArrayOutput(),
		OIDCProviderARN:      oidc.ARN,
		Ready:                []pulumi.Resource{&nodes},
	}, components.KubeconfigOptions{}, c)
	return c, err
}

// Vary returns the same cluster with other facts, such as its IPFamily, Compute, Connectivity or Mirrors.
func Vary(original components.Cluster, edit func(*components.ClusterInfo)) components.Cluster {
	info := original.ClusterInfo()
	edit(&info)
	return varied(info)
}

// varied is no resource, since nothing has registered it.
type varied components.ClusterInfo

func (v varied) ClusterInfo() components.ClusterInfo { return components.ClusterInfo(v) }
