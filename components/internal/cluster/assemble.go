// Package cluster turns the facts about a cluster, from any source, into the contract that components take,
// and refuses a workload that could not run there.
package cluster

import (
	"cmp"
	"slices"

	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/guard"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/policy"
)

// Sources says, in a remedy, where a cluster comes from.
const Sources = "the result of ekscluster.New, clusterref.FromStack, clusterref.ByName, clusterref.FromOutputs or pulumieks.New"

// Assemble completes what a source knows of a cluster with the issuer, the kubeconfig, a ledger and the
// Kubernetes provider, which it registers under parent. Region, Partition and AccountID are taken
// from the ARN unless the source knows them earlier.
func Assemble(ctx *pulumi.Context, name string, f *check.Faults, info components.ClusterInfo, signIn components.KubeconfigOptions, parent pulumi.Resource, providerOptions ...pulumi.ResourceOption) (components.ClusterInfo, error) {
	f.Watch(info.ARN)
	fromARN := func(known pulumi.StringOutput, part func(check.ARN) string) pulumi.StringOutput {
		if !check.IsUnset(known) {
			return known
		}
		return info.ARN.ApplyT(func(text string) (string, error) {
			arn, ok := check.ParseARN(text)
			if !ok {
				return "", f.Errorf("the cluster's ARN", "is %q; pass an EKS cluster", text)
			}
			if _, err := check.Partition(arn.Partition); err != nil {
				return "", f.Errorf("the cluster", "%w", err)
			}
			return part(arn), nil
		}).(pulumi.StringOutput)
	}
	info.Region = fromARN(info.Region, func(arn check.ARN) string { return arn.Region })
	info.Partition = fromARN(info.Partition, func(arn check.ARN) string { return arn.Partition })
	info.AccountID = fromARN(info.AccountID, func(arn check.ARN) string { return arn.Account })
	info.IPFamily = cmp.Or(info.IPFamily, components.IPv4)
	info.Connectivity.DualStack = info.Connectivity.DualStack || info.IPFamily == components.IPv6
	info.OIDCIssuer = info.OIDCProviderARN.ApplyT(policy.Issuer).(pulumi.StringOutput)
	info.Kubeconfig = Kubeconfig(info, signIn)
	if info.Ledger == nil {
		info.Ledger = ledger.New()
	}
	guard.Settle(f, info, parent, nil)

	providerOptions = append(slices.Clone(providerOptions), f.Within("Kubeconfig.RoleARN", signIn.RoleARN, check.Place{Partition: info.Partition}))
	provider, err := kubernetes.NewProvider(ctx, name+"-kubernetes", &kubernetes.ProviderArgs{
		Kubeconfig: info.Kubeconfig,
		// Only a new cluster has a new endpoint. Any other edit of the kubeconfig must not replace its objects.
		ClusterIdentifier: soleEndpoint(ctx, f, info),
	}, pulumi.Parent(parent), pulumi.DependsOn(info.Ready), pulumi.Composite(providerOptions...))
	info.Provider = provider
	return info, err
}

// Of reads a component's cluster argument. After a fault it returns the zero value.
func Of(f *check.Faults, field string, cluster components.Cluster) components.ClusterInfo {
	if !f.Present(field, cluster, Sources) {
		return components.ClusterInfo{}
	}
	info := cluster.ClusterInfo()
	for _, fact := range []any{
		info.Provider, info.Name, info.ARN, info.Version, info.Region, info.Partition, info.AccountID,
		info.VpcID, info.NodeSecurityGroupID, info.OIDCProviderARN,
	} {
		if check.IsUnset(fact) {
			f.Add(field, "lacks its Kubernetes provider or some of its outputs; pass %s", Sources)
			return components.ClusterInfo{}
		}
	}
	if !f.Usable(field, info, Sources) {
		return components.ClusterInfo{}
	}
	// A concurrent Karpenter counts only once it can be waited for.
	if _, added := ledger.Find[bool](ledger.Of(f, info), addedNodes{}); added && ledger.Of(f, info).Provided(ledger.Nodes) {
		info.Compute.NoNodeGroups = false
	}
	return info
}

// ControllerOf reads a load balancer controller's facts and its cluster's. After a fault it returns zero values.
func ControllerOf(f *check.Faults, field string, controller components.Controller) (components.ControllerInfo, components.ClusterInfo) {
	const what = "the result of albcontroller.New"
	if !f.Present(field, controller, what) {
		return components.ControllerInfo{}, components.ClusterInfo{}
	}
	info := controller.ControllerInfo()
	if check.IsNil(info.Cluster) || info.Options == nil {
		f.Add(field, "lacks its cluster or its options; pass %s", what)
		return components.ControllerInfo{}, components.ClusterInfo{}
	}
	f.Usable(field, info, what)
	return info, Of(f, field+"'s cluster", info.Cluster)
}

// Options is what every component offers for a Kubernetes object that must come after it.
func Options(info components.ClusterInfo, ready []pulumi.Resource) pulumi.ResourceOption {
	return pulumi.Composite(pulumi.Provider(info.Provider), pulumi.DependsOn(slices.Clone(ready)))
}

// Same reports whether two values describe one cluster.
func Same(a, b components.ClusterInfo) bool {
	return a.Provider == b.Provider || a.Ledger != nil && a.Ledger == b.Ledger
}

// clusterName is claimed, in the program, with the cluster's ledger as its value.
type clusterName struct{ account, region, name string }

// soleEndpoint is the cluster's endpoint, which fails if the program has the cluster under another ledger too.
func soleEndpoint(ctx *pulumi.Context, f *check.Faults, info components.ClusterInfo) pulumi.StringOutput {
	return output.Gate(func() (pulumi.StringOutput, error) {
		if parts, known := output.Peek[[]string](ctx.Context(), pulumi.StringArray{info.AccountID, info.Region, info.Name}); known {
			if first, _ := ledger.Record(ledger.OfProgram(f), clusterName{parts[0], parts[1], parts[2]}, info.Ledger); first.Value != info.Ledger {
				return info.Endpoint, f.Errorf("the cluster", "is the one that this program has as %q too, so their components would not know of each other; "+
					"pass that one on instead, or give each cluster its own name", first.Owner)
			}
		}
		return info.Endpoint, nil
	})
}
