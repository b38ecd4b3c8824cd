package ledger

import (
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/internal/remote"
)

// party is one constructor's part in the order.
type party struct {
	faults         *check.Faults
	uses, provides []Need
	// prefers picks the needs that it follows, and shares is what it has given to [Book.Share].
	prefers []func(Need) bool
	shares  []shared
	// after lists the parties that it must be created after.
	after []*party
	// late says that it has been refused for its place.
	late bool
	// component and ready are set once it has registered its resources.
	component pulumi.Resource
	ready     []pulumi.Resource
}

// Use returns the resources of all that provide the needs, to be depended on. A later provider is refused.
func (b Book) Use(needs ...Need) []pulumi.Resource {
	b.ledger.Lock()
	defer b.ledger.Unlock()
	p := b.party()
	providers, ready := b.providers(among(needs))
	p.uses, p.after = append(p.uses, needs...), append(p.after, providers...)
	b.noteUnordered(p)
	return ready
}

// Follow is [Book.Use] for an order that helps but is not needed. So later providers are welcome,
// and it is no reason to come after a user that those providers wait for.
func (b Book) Follow(needs ...Need) []pulumi.Resource { return b.FollowAll(among(needs)) }

// FollowAll is [Book.Follow] for all the needs that it picks.
func (b Book) FollowAll(picks func(Need) bool) []pulumi.Resource {
	b.ledger.Lock()
	defer b.ledger.Unlock()
	p := b.party()
	p.prefers = append(p.prefers, picks)
	b.noteUnordered(p)
	_, ready := b.providers(picks)
	return ready
}

// Provided reports whether an earlier call provides a need, with resources that can be waited for.
func (b Book) Provided(need Need) bool {
	b.ledger.Lock()
	defer b.ledger.Unlock()
	providers, _ := b.providers(among([]Need{need}))
	return slices.ContainsFunc(providers, func(other *party) bool {
		return len(other.ready) > 0 && remote.Of(b.caller.Context()).Follows(other.call())
	})
}

func among(needs []Need) func(Need) bool {
	return func(need Need) bool { return slices.Contains(needs, need) }
}

func (p *party) wants(need Need) bool {
	return slices.Contains(p.uses, need) || slices.ContainsFunc(p.prefers, func(picks func(Need) bool) bool { return picks(need) })
}

func isService(need Need) bool {
	_, is := need.(Service)
	return is
}

func (b Book) providers(picks func(Need) bool) (providers []*party, ready []pulumi.Resource) {
	for _, other := range b.ledger.parties {
		if other.component != nil && other.faults != b.caller && slices.ContainsFunc(other.provides, picks) {
			providers, ready = append(providers, other), append(ready, other.ready...)
		}
	}
	return providers, slices.Clip(ready)
}

// Provide announces what the component will provide, and records a fault if a user has been called already.
// Call it after the component's own uses, with its options. [Book.Ready] completes it.
func (b Book) Provide(opts []pulumi.ResourceOption, needs ...Need) {
	b.ledger.Lock()
	defer b.ledger.Unlock()
	p := b.party()
	p.provides = append(p.provides, needs...)
	// Options that cannot be read are for the SDK to report.
	given, _ := pulumi.NewResourceOptions(opts...)
	for _, other := range b.ledger.parties {
		if other.isAmong(check.OrZero(given).DependsOn) {
			p.after = append(p.after, other)
		}
	}
	b.noteUnordered(p)
	b.refuseLate(p)
}

// Ready records the registered component, and the resources that its users must depend on. It fails if
// a concurrent constructor has become a user in the meantime.
func (b Book) Ready(component pulumi.Resource, ready ...pulumi.Resource) error {
	b.ledger.Lock()
	defer b.ledger.Unlock()
	p := b.party()
	p.component, p.ready = component, slices.Clone(ready)
	b.refuseLate(p)
	return b.caller.Err()
}

// refuseLate spares the users of a service that its provider comes after, such as the Team whose namespace it runs in.
func (b Book) refuseLate(p *party) {
	if p.late {
		return
	}
	for _, user := range b.ledger.parties {
		if user == p || user.faults.Refused() || !p.call().Follows(user.call()) {
			continue
		}
		for _, need := range p.provides {
			if !slices.Contains(user.uses, need) || isService(need) && p.follows(user, map[*party]bool{}) {
				continue
			}
			otherwise := ""
			if isService(need) {
				otherwise = ", or pass it that one's Options if it must wait for it"
			}
			b.caller.Add("the call", "comes too late for %s, which needs %s; move this call above that one%s", user.faults.Component(), need, otherwise)
			p.late = true
			return
		}
	}
}

// isAmong reports whether the resources hold the party's component or all that it is ready with. Some of those
// may be another party's, such as a Team's namespace.
func (p *party) isAmong(resources []pulumi.Resource) bool {
	missing := func(r pulumi.Resource) bool { return !slices.Contains(resources, r) }
	return p.component != nil && (!missing(p.component) || len(p.ready) > 0 && !slices.ContainsFunc(p.ready, missing))
}

func (p *party) follows(other *party, seen map[*party]bool) bool {
	seen[p] = true
	return slices.ContainsFunc(p.after, func(next *party) bool { return next == other || !seen[next] && next.follows(other, seen) })
}

func (b Book) party() *party {
	for _, p := range slices.Backward(b.ledger.parties) {
		if p.faults == b.caller {
			return p
		}
	}
	p := &party{faults: b.caller}
	if b.caller.Context() != nil {
		b.ledger.parties = append(b.ledger.parties, p)
	}
	return p
}
