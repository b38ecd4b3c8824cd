package live

// NetworkPolicyTag marks a cluster that was made, or has been updated, with a choice about NetworkPolicies.
const NetworkPolicyTag = "ekskit:network-policy-chosen"

// policyIsChosen keeps the default from waking policies that a running cluster has ignored.
func policyIsChosen(d *decision, w Wanted, c *Cluster) {
	adopting := w.Adopted && c.Owner == ""
	if w.PolicyByDefault && (adopting || w.owns(c) && !c.PolicyChosen) {
		d.refuse("PodNetwork", "does not say whether the running cluster is to enforce NetworkPolicies, which could cut its traffic; "+
			"review `kubectl get networkpolicy -A`, then set NetworkPolicy to enforce them, or NoNetworkPolicy to ignore them "+
			"(in the ready-made program, networkPolicy true or false)")
	}
}
