// Package clusterref lets ekskit's components work on a cluster that EksCluster does not make in this program:
// one that another stack publishes with [Export] and this one reads with [FromStack], or any EKS
// cluster, with [ByName]. [FromOutputs] takes one that other code of this program makes.
//
// It stays quick to build: of the AWS SDK it imports only IAM, and it imports no controller.
package clusterref

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
)

// token is the same for all sources, so that a program can change from one to another and keep
// its Kubernetes provider.
const token = "ekskit:index:ClusterRef"

type carrier = cluster.Carrier

// Cluster is a cluster that was made elsewhere. It is a [components.Cluster].
type Cluster struct {
	pulumi.ResourceState
	carrier

	// Name is the cluster's name in AWS.
	Name pulumi.StringOutput
	// Kubeconfig signs in through `aws eks get-token` and holds no credentials.
	Kubeconfig pulumi.StringOutput
	// Options is for the program's own Kubernetes objects. It carries Provider.
	Options pulumi.ResourceOption
	// Provider is the cluster's Kubernetes provider.
	Provider pulumi.ProviderResource

	info components.ClusterInfo
}

// ClusterInfo describes the cluster to other components.
func (c *Cluster) ClusterInfo() components.ClusterInfo {
	return c.info
}

// complete registers the Kubernetes provider and fills in the component.
func (c *Cluster) complete(ctx *pulumi.Context, name string, f *check.Faults, info components.ClusterInfo, signIn components.KubeconfigOptions, agent cluster.AgentState) error {
	var err error
	if c.info, err = cluster.Assemble(ctx, name, f, info, signIn, c); err != nil {
		return err
	}
	cluster.DeclareAgent(f, c.info, agent)
	c.Name, c.Kubeconfig, c.Provider = c.info.Name, c.info.Kubeconfig, c.info.Provider
	c.Options = cluster.Options(c.info, nil)
	return ctx.RegisterResourceOutputs(c, pulumi.Map{"name": c.Name})
}
