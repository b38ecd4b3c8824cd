package httpsingress

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/output"
)

// A balancer is a load balancer with the program's Ingresses that share it, in the order of their calls.
type balancer struct {
	mutex   sync.Mutex
	members []*spec
	warned  sync.Map
}

type balancerKey struct {
	group   string
	builtIn bool
}

// join comes once the Ingress can no longer be refused at once. Other members then read its spec, so that is complete.
func (s *spec) join() {
	s.balancer = &balancer{}
	if s.Group != "" {
		first, _ := ledger.Record(s.ledger, balancerKey{s.Group, s.builtIn()}, s.balancer)
		s.balancer = first.Value
	}
	s.balancer.mutex.Lock()
	defer s.balancer.mutex.Unlock()
	s.balancer.members = append(s.balancer.members, s)
}

func (b *balancer) list() []*spec {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return slices.Clone(b.members)
}

// checkOrder refuses a member's route that another's hides. A load balancer takes the first rule that matches, and the
// controller orders members by GroupOrder, namespace and name, whatever their routes.
func (s *spec) checkOrder(run context.Context, report reporter) {
	get := func(input pulumi.Output) (any, bool) { return output.Peek[any](run, input) }
	for _, other := range s.balancer.list() {
		if other == s {
			// A later member may be waiting for this one. What is not known of it yet, its own check finds.
			get = func(input pulumi.Output) (any, bool) {
				now := output.Poll(input)
				return now.Value, now.Known
			}
			continue
		}
		for _, pair := range [][2]*spec{{s, other}, {other, s}} {
			first, second := pair[0], pair[1]
			if broad, narrow := first.hides(second, get); broad != "" && first.precedes(second, get) {
				report("GroupOrder", "is %d, so in the group %q the route %s of httpsingress %q comes before %s of httpsingress %q, which is never reached; "+
					"give %[6]q a lower GroupOrder than %[4]q", s.GroupOrder, s.Group, broad, first.name, narrow, second.name)
			}
		}
	}
}

type getter func(pulumi.Output) (value any, known bool)

// hides returns a route that takes all the requests of one of the other's, and that one.
func (s *spec) hides(other *spec, get getter) (broad, narrow string) {
	for _, h := range s.hosts {
		for _, theirs := range other.hosts {
			if !h.serves(theirs.Name) {
				continue
			}
			for _, p := range h.paths {
				if i := slices.IndexFunc(theirs.paths, func(narrow *path) bool { return p.Covers(narrow.Requests) }); i >= 0 && !s.narrows(p, get) {
					return h.Name + p.Path, theirs.Name + theirs.paths[i].Path
				}
			}
		}
	}
	return "", ""
}

// narrows reports whether the user's conditions may leave some of a route's requests to later rules.
func (s *spec) narrows(p *path, get getter) bool {
	if p.action != "" || !s.hasConditions() {
		return false
	}
	value, known := get(p.entry)
	backend, fits := partOf[serviceBackend](value)
	return !known || !fits || s.annotations[albPrefix+conditionsOf+backend.Name] != nil
}

// precedes is false if that is not known.
func (s *spec) precedes(other *spec, get getter) bool {
	if order := cmp.Compare(s.GroupOrder, other.GroupOrder); order != 0 {
		return order < 0
	}
	ours, oursKnown := get(s.fullName)
	theirs, theirsKnown := get(other.fullName)
	return oursKnown && theirsKnown && fmt.Sprint(ours) < fmt.Sprint(theirs)
}
