package httpsingress

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/routing"
)

// restrictions notes what a lost line must not undo, or could not. It keeps no value, which may be secret.
func (s *spec) restrictions() *check.Deployed {
	var d check.Deployed
	given := func(name string) bool { return s.annotations[albPrefix+name] != nil }
	literal := func(name string) string {
		text, _ := output.Literal(s.annotations[albPrefix+name])
		return text
	}
	if s.Name != "" {
		d.State("Name", strconv.Quote(s.Name))
	} else {
		d.Omit("Name", "is omitted but was %s in the last update, so the Ingress and its load balancer would be replaced; put it back, or give the new name")
	}
	s.access.Keep(&d, given("security-group-prefix-lists"))
	// A field and the annotation for the same thing may take each other's place.
	switch field := check.Key("Annotations", albPrefix+authType); {
	case s.Login != nil:
	case !given(authType):
		d.Omit(field, `is omitted, but the last update asked for %s; put it back, give Login, or give "none" if that is meant`)
	case literal(authType) != "none":
		d.State(field, "a sign-in")
	}
	if s.Login != nil || !given(authType) {
		routing.KeepLogin(&d, "Login", s.Login)
	}
	if !given(mutualTLS) {
		routing.KeepClientCertificates(&d, s.ClientCertificates)
	}
	s.keepSources(&d)
	routing.KeepLogs(&d, s.AccessLogs)
	if s.anyTarget(func(t *target) bool { return t.Given.Stickiness != nil && !t.Given.Stickiness.Off }) {
		d.State("Stickiness", "a sticky Service")
	} else if !s.statesStickiness() {
		d.Omit("Stickiness", "is omitted on every Service, but the last update had %s, which the controller would leave so; deploy a Service's Stickiness with Off once")
	}
	return &d
}

// keepSources refuses a route that has lost its SourceCIDRs, as it does if a list comes out nil. It knows a route by where
// it leads and not by its place, so that routes can be reordered, and one can be removed as a whole.
func (s *spec) keepSources(d *check.Deployed) {
	stated := map[string]bool{}
	for _, p := range s.paths {
		if len(p.targets) == 0 {
			continue
		}
		var services []string
		for _, t := range p.targets {
			services = append(services, t.label())
		}
		slices.Sort(services)
		field := "Match.SourceCIDRs of the route " + p.host + p.Path + " to " + strings.Join(services, " and ")
		if p.targets[0].open {
			field += " with NoLogin"
		}
		stated[field] = stated[field] || len(p.SourceCIDRs) > 0
		if p.bySource() {
			d.State(field, "ranges")
		}
	}
	for _, field := range slices.Sorted(maps.Keys(stated)) {
		if !stated[field] {
			d.Omit(field, `is omitted, so everyone would pass, but the last update had %s; put them back, or deploy "0.0.0.0/0" once if that is meant`)
		}
	}
}
