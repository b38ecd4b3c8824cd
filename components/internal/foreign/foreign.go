// Package foreign checks what a user states of a cluster that other code of the same program makes.
package foreign

import (
	"errors"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/role"
)

// Stated holds the arguments of these names. Components choose their resources by them, before any Output resolves.
type Stated struct {
	IPFamily     components.IPFamily
	Compute      components.Compute
	Connectivity components.Connectivity
	PodNetwork   components.PodNetwork
	Mirrors      components.Mirrors
	Disposable   bool
	Kubeconfig   components.KubeconfigOptions
	Roles        components.RoleOptions
}

// Resolve checks the arguments, and fills in their defaults.
func (s Stated) Resolve(f *check.Faults) Stated {
	s.IPFamily = check.OneOf(f, "IPFamily", s.IPFamily, components.IPv4, components.IPv4, components.IPv6)
	s.Compute.Fargate = check.Selectors(f, "Compute.Fargate", s.Compute.Fargate)
	if s.Compute.FargateOnly() && len(s.Compute.Fargate) == 0 {
		f.Add("Compute.NoNodeGroups", "%s", cluster.NothingRunsPods)
	}
	s.Connectivity = check.Connectivity(f, "Connectivity", s.Connectivity)
	s.Mirrors = check.Mirrors(f, "Mirrors", s.Mirrors)
	s.Kubeconfig = check.SignIn(f, "Kubeconfig", s.Kubeconfig)
	s.Roles = role.CheckOptions(f, "Roles", s.Roles, components.RoleOptions{})
	return s
}

// Into adds them to a cluster's Outputs.
func (s Stated) Into(info components.ClusterInfo) components.ClusterInfo {
	info.IPFamily, info.Compute, info.Connectivity, info.PodNetwork = s.IPFamily, s.Compute, s.Connectivity, s.PodNetwork
	info.Mirrors, info.Disposable, info.Roles = s.Mirrors, s.Disposable, s.Roles
	return info
}

// Match fails if they misdescribe a cluster. An empty family is not known.
func (s Stated) Match(f *check.Faults, family string, autoMode bool) (faults error) {
	if family != "" && family != string(s.IPFamily) {
		faults = f.Errorf("IPFamily", "is %q but the cluster's is %q; set it to the cluster's", s.IPFamily, family)
	}
	if autoMode != s.Compute.AutoMode {
		faults = errors.Join(faults, f.Errorf("Compute.AutoMode", "is %t but the cluster's is %t; set it to the cluster's", s.Compute.AutoMode, autoMode))
	}
	return faults
}
