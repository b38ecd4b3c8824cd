package httpsingress

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/confirm"
	"example.com/ekskit/components/internal/routing"
)

// path is a Route after defaults and checks.
type path struct {
	routing.Requests
	field, host string
	redirect    *Redirect
	answer      *Answer
	targets     []*target
	// action names the annotations of a route that an Ingress's own fields cannot describe. It is empty for the others.
	action string
	// entry is its backend in the Ingress, which is set with its action.
	entry pulumi.MapOutput
}

func (p *path) pathType() string {
	if p.Exact {
		return "Exact"
	}
	return "Prefix"
}

// onlyTarget is nil unless the route leads to one Service.
func (p *path) onlyTarget() *target {
	if len(p.targets) != 1 {
		return nil
	}
	return p.targets[0]
}

func (s *spec) checkRoutes(f *check.Faults) {
	var paths []*path
	if !routing.Omitted(s.Service) || s.Backends != nil || len(s.Routes) == 0 {
		rest := &path{field: "Service", Requests: routing.Requests{Path: "/"}}
		if s.Backends != nil {
			rest.field = "Backends"
		}
		s.act(f, rest, "", "rest", Route{Service: s.Service, Backends: s.Backends})
		paths = append(paths, rest)
	}
	for i, route := range s.Routes {
		p := s.checkRoute(f, i, route)
		for _, earlier := range paths {
			switch {
			case earlier.host != p.host || !earlier.hides(p):
			case p.Covers(earlier.Requests):
				f.Add(p.field, "takes the same requests as %s; give it another Host or Path, or a Match", earlier.field)
			default:
				f.Add(p.field, "is never reached, since %s comes first and takes all its requests; put the narrower route first", earlier.field)
			}
		}
		paths = append(paths, p)
	}

	for i := range s.hosts {
		s.hosts[i].take(f, paths)
	}
	for _, p := range paths {
		if slices.ContainsFunc(s.hosts, func(h host) bool { return slices.Contains(h.paths, p) }) {
			s.paths = append(s.paths, p)
		} else if p.Narrowed() && !f.Refused() {
			f.Add(p.field, "is never reached, since each host has a route of its own that takes all its requests; remove it, or give it a Host and put it first")
		}
	}
	if !f.Refused() {
		s.checkDestinations(f)
	}
}

// hides reports whether p, if it is listed first, leaves the other nothing. A route with a Match comes before one without.
func (p *path) hides(other *path) bool {
	return p.SamePath(other.Requests) && p.Narrowed() == other.Narrowed() && p.Covers(other.Requests)
}

// take lists a host's routes. The controller orders them by their paths, and keeps this order among those that have the same.
func (h *host) take(f *check.Faults, paths []*path) {
	for _, narrowed := range []bool{true, false} {
		// A host's own route comes first, and so hides the same one for every host.
		for _, scope := range []string{h.Name, ""} {
			for _, p := range paths {
				if p.host == scope && p.Narrowed() == narrowed && !slices.ContainsFunc(h.paths, func(first *path) bool { return first.hides(p) }) {
					h.paths = append(h.paths, p)
				}
			}
		}
	}
	if len(h.paths) == 0 {
		f.Add(h.Field, "is %q, which no route serves; give Service, or add a route for it", h.Name)
	}
}

func (s *spec) checkRoute(f *check.Faults, i int, route Route) *path {
	field := check.Index("Routes", i)
	p := &path{field: field, Requests: routing.Select(f, field, route.Path, route.Exact, route.Match)}
	if route.Host != "" {
		p.host = check.Value(f, field+".Host", route.Host, func(text string) (string, error) {
			name, err := check.Host(text)
			if err == nil && !s.names.Has(name) {
				err = fmt.Errorf("is %q, which is neither Host nor in OtherHosts; add it to OtherHosts", name)
			}
			return name, err
		})
	}
	// Each host has a rule of its own, and a wildcard's is the largest.
	widest := p.host
	if widest == "" && slices.ContainsFunc(s.hosts, func(h host) bool { return check.IsWildcardHost(h.Name) }) {
		widest = "*"
	}
	p.Fits(f, field, widest)
	s.act(f, p, field, strconv.Itoa(i), route)
	return p
}

// act checks what becomes of a route's requests. Key tells its annotations from those of the others.
func (s *spec) act(f *check.Faults, p *path, field, key string, route Route) {
	action := routing.Act(f, field, routing.Choice{Service: route.Service, Backends: route.Backends, Redirect: route.Redirect, Answer: route.Answer},
		routing.Place{Kind: "Ingress", Namespace: s.Namespace, ByNodePort: s.TargetType == Instance})
	p.redirect, p.answer = action.Redirect, action.Answer
	if p.Narrowed() || action.Weighted || len(action.Targets) == 0 {
		p.action = confirm.ActionPrefix + key
	}
	for _, checked := range action.Targets {
		t := &target{Target: checked, open: route.NoLogin && routing.SignsIn(s.Login)}
		if t.byAnnotation() && (p.action != "" || t.hasOwnSettings()) {
			f.Add(t.Field, "has the PortName %q, which leaves all to annotations; give a Service's port, Backends, a Redirect or an Answer instead", useAnnotation)
		}
		p.targets = append(p.targets, t)
	}
	if route.NoLogin {
		s.checkExemption(f, p)
	}
}

// rules puts the most specific hosts first, since a load balancer takes the first rule that
// matches. The controller orders each host's paths itself.
func (s *spec) rules() pulumi.Array {
	hosts := slices.SortedFunc(slices.Values(s.hosts), func(a, b host) int {
		return cmp.Or(cmp.Compare(len(check.HostBase(b.Name)), len(check.HostBase(a.Name))), strings.Compare(a.Name, b.Name))
	})
	var rules pulumi.Array
	for _, h := range hosts {
		var paths pulumi.Array
		for _, p := range h.paths {
			paths = append(paths, pulumi.Map{"path": pulumi.String(p.Path), "pathType": pulumi.String(p.pathType()), "backend": pulumi.Map{"service": p.entry}})
		}
		rules = append(rules, pulumi.Map{"host": h.Checked.ToStringOutput(), "http": pulumi.Map{"paths": paths}})
	}
	return rules
}
