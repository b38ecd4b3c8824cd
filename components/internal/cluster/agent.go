package cluster

import (
	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/ledger"
)

// AgentState is what a program knows of a cluster's Pod Identity agent.
type AgentState string

const (
	// AgentUnknown is the state of a cluster whose source says nothing. Pod Identity is taken on trust.
	AgentUnknown AgentState = ""
	// AgentAbsent says that there is no agent unless this program adds one.
	AgentAbsent AgentState = "absent"
	// AgentPresent says that the cluster has its agent.
	AgentPresent AgentState = "present"
)

// DeclareAgent records what a source knows, or that a component adds the agent. Present outweighs absent.
func DeclareAgent(f *check.Faults, info components.ClusterInfo, state AgentState) {
	ledger.Record(ledger.Of(f, info), state, true)
}

// AgentOf returns what is known so far.
func AgentOf(f *check.Faults, info components.ClusterInfo) AgentState {
	for _, state := range []AgentState{AgentPresent, AgentAbsent} {
		if _, declared := ledger.Find[bool](ledger.Of(f, info), state); declared {
			return state
		}
	}
	return AgentUnknown
}

// CheckAssociation records a fault if this program already gives the service account a Pod Identity association,
// whose role would win. Under Pod Identity it claims the association.
func CheckAssociation(f *check.Faults, field string, info components.ClusterInfo, mechanism components.Mechanism, account ledger.ServiceAccount) {
	book := ledger.Of(f, info)
	book.Share(ledger.Association(account), "a service account")
	ask := book.Owner
	if mechanism == components.PodIdentity {
		ask = book.Claim
	}
	if owner, taken := ask(ledger.Association(account)); taken {
		f.Add(field, "is %s/%s, which %q already associates with a role; EKS allows one, so add the policies there", account.Namespace, account.Name, owner)
	}
}
