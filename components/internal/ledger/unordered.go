package ledger

import (
	"fmt"
	"slices"

	"example.com/ekskit/internal/remote"
)

// Share says that the caller's resources depend on which of a thing's users is called first. What names the thing.
// That order is plain to see in a Go program. One in another language is refused unless it states it.
func (b Book) Share(thing any, what string) {
	if remote.Of(b.caller.Context()) == nil {
		return
	}
	b.ledger.Lock()
	defer b.ledger.Unlock()
	p := b.party()
	p.shares = append(p.shares, shared{thing, what})
	b.noteUnordered(p)
}

type shared struct {
	thing any
	what  string
}

func (p *party) call() *remote.Call { return remote.Of(p.faults.Context()) }

// noteUnordered looks both ways, since either of two calls may be the first to arrive.
func (b Book) noteUnordered(p *party) {
	call := p.call()
	if call == nil {
		return
	}
	for _, other := range b.ledger.parties {
		if call.Follows(other.call()) || other.faults.Refused() {
			continue
		}
		for _, reason := range slices.Concat(p.reasonsToFollow(other), other.reasonsToFollow(p)) {
			call.Unordered(other.call(), reason)
		}
	}
}

func (p *party) reasonsToFollow(other *party) (reasons []string) {
	give := func(cause string) {
		reasons = append(reasons, fmt.Sprintf("%s %s, but its After lacks %s; add that component to it", p.faults.Component(), cause, other.faults.Component()))
	}
	// A controller may run in the namespace of a team that it serves, and then comes second.
	inMine := slices.ContainsFunc(p.provides, func(need Need) bool { return !isService(need) && slices.Contains(other.uses, need) })
	for _, need := range other.provides {
		if p.wants(need) && (!inMine || !isService(need)) {
			give("needs " + need.String())
		}
	}
	for _, s := range p.shares {
		if slices.Contains(other.shares, s) && p.faults.Component() >= other.faults.Component() {
			give("shares " + s.what + " with another")
		}
	}
	return reasons
}
