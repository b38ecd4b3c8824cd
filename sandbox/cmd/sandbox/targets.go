package main

import (
	"fmt"
	"net"
	"strconv"

	"example.com/ekskit/sandbox"
	"example.com/ekskit/sandbox/internal/edge"
)

// targetLines counts each group's healthy targets, and names the others with the reason.
func targetLines(groups []sandbox.TargetGroup, pods map[podAddress]string) []string {
	var lines []string
	for _, group := range groups {
		var healthy, registered int
		var others []string
		for _, target := range group.Targets {
			if target.State != edge.Draining {
				registered++
			}
			if target.State == edge.Healthy {
				healthy++
				continue
			}
			name := net.JoinHostPort(target.ID, strconv.Itoa(target.Port))
			if pod := pods[podAddress{group.VPC, target.ID}]; pod != "" {
				name += " (pod " + pod + ")"
			}
			others = append(others, fmt.Sprintf("  %s is %s: %s, %s", name, target.State, target.Reason, target.Description))
			if target.Cause != "" {
				others = append(others, "    "+target.Cause)
			}
		}
		lines = append(append(lines, fmt.Sprintf("%s: %d of %d healthy", group.Name, healthy, registered)), others...)
	}
	return lines
}
