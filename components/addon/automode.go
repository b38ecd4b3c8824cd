package addon

import (
	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
)

// builtIn plans the class for Auto Mode's own EBS driver.
func (a EBSCSIArgs) builtIn(f *check.Faults, cluster components.ClusterInfo) plan {
	if cluster.Provider != nil && !cluster.Compute.AutoMode {
		f.Add("BuiltIn", "is set, but the cluster is not in Auto Mode; remove it")
	}
	refuse := func(fields string, set bool) {
		if set {
			f.Add("BuiltIn", "makes only a StorageClass, so there is no use for %s; remove one or the other", fields)
		}
	}
	role := Args{Mechanism: a.Mechanism, Policies: a.Policies, ManagedPolicies: a.ManagedPolicies, InlinePolicies: a.InlinePolicies, Role: a.Role}
	refuse("Mechanism, Role, Tags or policies", role.describesRole() || len(a.Tags) > 0)
	refuse("Version or Configuration", a.Version != "" || len(a.Configuration) > 0)
	refuse("TakeOver", a.TakeOver)
	refuse("RolesOnly, ChartRepository or Values", a.RolesOnly || a.ChartRepository != "" || len(a.Values) > 0)
	refuse("ValuesFiles", len(a.ValuesFiles) > 0)
	refuse("NodeSelector, Tolerations or Resources", len(a.NodeSelector) > 0 || a.Tolerations != nil || a.Resources != components.Resources{})
	refuse("SkipStorageClass", a.SkipStorageClass)

	p := plan{cluster: cluster, builtIn: true, class: a.class(f, cluster, a.key(f, cluster))}
	if p.class != nil {
		p.class.Provisioner, p.class.AutoMode = "ebs.csi.eks.amazonaws.com", true
	}
	return p
}
