package node

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/vpc"
)

// Facts are what only the maker of a cluster knows of its compute. The zero value is for another's cluster.
type Facts struct {
	// Zones are those of the private subnets.
	Zones, PublicSubnetIDs pulumi.StringArrayOutput
	// Prefixes says that nodes get their addresses in blocks, and SingleAddresses that each pod takes one of the node's.
	Prefixes, SingleAddresses bool
	// FixedSizes says that no node group leaves its size to an autoscaler.
	FixedSizes bool
	// NoPodGroups says that the CNI gives no pod security groups, and NoTrunks that no node group's type could.
	NoPodGroups, NoTrunks bool
}

// Declare lets the components on a cluster find its facts.
func Declare(f *check.Faults, info components.ClusterInfo, facts Facts) {
	ledger.Record(ledger.Of(f, info), struct{}{}, facts)
}

// FactsOf returns what has been declared of a cluster, and what follows from its description.
func FactsOf(f *check.Faults, info components.ClusterInfo) Facts {
	facts, _ := ledger.Find[Facts](ledger.Of(f, info), struct{}{})
	facts.Value.Prefixes = facts.Value.Prefixes || info.IPFamily == components.IPv6
	return facts.Value
}

// Site is where a cluster's compute runs. Its methods wait for Outputs and look-ups, so they are for [check.Change.Later].
// What a preview does not know, or a look-up does not tell, is not checked.
type Site struct {
	Faults  *check.Faults
	Cluster components.ClusterInfo
	// Parent gives the look-ups their provider.
	Parent pulumi.Resource
}

// Peek waits for an input, and returns the zero value if it is unset, unknown or has failed.
func Peek[T any](s Site, input pulumi.Input) T {
	return check.PeekAs[T](s.Faults.Context().Context(), input)
}

func (s Site) reader() vpc.Reader { return vpc.Reader{Faults: s.Faults, Component: s.Parent} }

// Problem words an error that continues the name of a field. Nil stays nil.
func (s Site) Problem(field string, err error) error {
	if err == nil {
		return nil
	}
	return s.Faults.Errorf(field, "%w", err)
}
