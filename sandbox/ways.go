package sandbox

import (
	"context"

	"example.com/ekskit/sandbox/internal/edge"
)

// Hop is one thing on the way of a request: a client, a record, a load balancer, a listener, a rule, a target group or a target.
type Hop = edge.Hop

// Ways lists what requests from the origin pass, and where they would stop. It sends none.
// With an empty origin they come from the internet, and those for an internal load balancer from its VPC.
func (s *Sandbox) Ways(ctx context.Context, origin Origin) ([]*Hop, error) {
	return s.edge.Ways(ctx, origin)
}
