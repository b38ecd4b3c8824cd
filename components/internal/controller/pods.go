package controller

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/kube/chart"
)

// Request gives requests to containers that the chart leaves without, so that they are not the first to starve or be evicted.
// Each path is a container's resources. One that the user's values size is left alone, as their limit may be below the request.
func (s *Spec) Request(cpu, memory string, paths ...string) {
	for _, path := range paths {
		if at := keys(path); !s.Adopt && !s.maySet(at) {
			s.values = chart.With(s.values, append(at, "requests"), chart.Values{"cpu": cpu, "memory": memory})
		}
	}
}

func (s *Spec) maySet(path []string) bool {
	for depth := range path {
		if _, late := s.Overrides.At(path[:depth+1]...).(pulumi.Output); late {
			return true
		}
	}
	return s.Overrides.Sets(path...)
}

// Confine drops every capability of the containers whose security contexts are at the paths, and filters their system calls.
func (s *Spec) Confine(paths ...string) {
	for _, path := range paths {
		s.Prefer(path, chart.Values{"capabilities": chart.Values{"drop": []any{"ALL"}}})
		if !s.Overrides.Sets("podSecurityContext", "seccompProfile") && !s.Overrides.Sets("securityContext", "seccompProfile") {
			// A container's profile would override the one that the user gives its pod.
			s.Prefer(path+".seccompProfile.type", "RuntimeDefault")
		}
	}
}
