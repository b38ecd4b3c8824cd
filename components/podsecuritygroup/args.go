package podsecuritygroup

import (
	"fmt"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/node"
	"example.com/ekskit/components/internal/output"
)

// Args describes which pods get which groups. A change reaches only the pods that start after it.
type Args struct {
	// Cluster needs PodNetwork.SecurityGroups, or the same settings from whoever made it. Required.
	Cluster components.Cluster
	// Namespace is that of the pods. Required.
	Namespace pulumi.StringInput
	// PodLabels must all be on a pod, and ServiceAccountLabels on its account. With both omitted, AllPods is required.
	PodLabels, ServiceAccountLabels map[string]string
	// AllPods chooses every pod of the namespace. Omitted, the labels choose.
	AllPods bool
	// SecurityGroupIDs are up to four groups of the cluster's VPC, or five with NoClusterGroup. Required.
	SecurityGroupIDs pulumi.StringArrayInput
	// NoClusterGroup leaves the pods only SecurityGroupIDs, so your rules must let them reach CoreDNS and be reached.
	// Omitted, they keep the nodes' group too, and with it DNS, probes, load balancers and the other pods.
	NoClusterGroup bool
}

// groupsOfInterface is AWS's default quota, and EKS's limit for a policy.
const groupsOfInterface = 5

// resolve returns the cluster's facts, and the arguments after their checks.
func (args Args) resolve(f *check.Faults) (components.ClusterInfo, Args) {
	info := cluster.Of(f, "Cluster", args.Cluster)
	args.Namespace = f.String("Namespace", args.Namespace, check.DNSLabel)
	args.PodLabels = check.Labels(f, "PodLabels", args.PodLabels)
	args.ServiceAccountLabels = check.Labels(f, "ServiceAccountLabels", args.ServiceAccountLabels)
	switch selects := len(args.PodLabels)+len(args.ServiceAccountLabels) > 0; {
	case selects && args.AllPods:
		f.Add("AllPods", "is set together with labels; keep one or the other")
	case !selects && !args.AllPods:
		f.Add("PodLabels", "is empty; give the pods' labels, or ServiceAccountLabels, or set AllPods for the whole namespace")
	}

	most := groupsOfInterface
	if !args.NoClusterGroup {
		most--
	}
	ids := f.Strings("SecurityGroupIDs", args.SecurityGroupIDs, check.ID("sg"))
	if ids == nil {
		f.Add("SecurityGroupIDs", "is empty; give 1 to %d groups", most)
	}
	args.SecurityGroupIDs = f.List("SecurityGroupIDs", ids, func(ids []string) ([]string, error) {
		if ids = distinct(ids); len(ids) == 0 || len(ids) > most {
			return nil, fmt.Errorf("has %d entries; give 1 to %d", len(ids), most)
		}
		return ids, nil
	})
	if info.Provider != nil {
		args.checkCompute(f, info)
	}
	return info, args
}

func distinct(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }

// checkCompute refuses a cluster on which the chosen pods would stay Pending. Only its maker knows the settings and the types.
func (args Args) checkCompute(f *check.Faults, info components.ClusterInfo) {
	facts := node.FactsOf(f, info)
	namespace, literal := output.Literal(args.Namespace)
	onFargate := cluster.MayUseFargate(info, namespace) || !literal && len(info.Compute.Fargate) > 0
	switch {
	case facts.NoPodGroups && !info.PodNetwork.SecurityGroups:
		f.Add("Cluster", "gives no pod security groups of its own; set its PodNetwork.SecurityGroups")
	case facts.NoTrunks && !onFargate && !ledger.Of(f, info).Provided(ledger.Nodes):
		f.Add("Cluster", "has no node group whose type can give pods security groups, as the t families and those older than Nitro cannot; "+
			"add a group of a type such as m6i.large, or call karpenter.New first")
	}
}
