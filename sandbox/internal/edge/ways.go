package edge

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Hop is one thing on the way of a request.
type Hop struct {
	// Lines say what it is.
	Lines []string
	// VPC holds it, if any does.
	VPC string
	// Target is the address or the instance's ID, if it is a target.
	Target string
	// Fault is why a request stops here, or empty.
	Fault string
	Next  []Step
}

// Step leads to a further hop. Its label is a weight, or whatever else chooses between steps.
type Step struct {
	To    *Hop
	Label string
}

func (h *Hop) leadTo(next *Hop, label string) {
	if step := (Step{next, label}); !slices.Contains(h.Next, step) {
		h.Next = append(h.Next, step)
	}
}

// survey collects hops. It judges the links with the functions that carry a real request.
type survey struct {
	top    *topology
	health []GroupHealth
	hops   []*Hop
	known  map[string]*Hop
}

// client is a place that requests come from.
type client struct {
	endpoint
	origin Origin
	hop    *Hop
}

// Ways returns every hop between the origin and the targets. With an empty origin, requests come from the internet,
// and those for what is private to a VPC from there.
func (e *Edge) Ways(ctx context.Context, origin Origin) ([]*Hop, error) {
	top, err := e.topology(ctx)
	if err != nil {
		return nil, err
	}
	s := &survey{top: top, known: map[string]*Hop{}}
	if s.health, err = e.TargetGroups(ctx); err != nil {
		return nil, err
	}
	for _, b := range top.Balancers {
		usual := Internet
		if b.Scheme == "internal" {
			usual = Origin(b.VPC)
		}
		from, err := s.client(cmp.Or(origin, usual))
		if err != nil {
			return nil, err
		}
		s.balancer(from, b)
	}
	for _, z := range top.Zones {
		usual := Internet
		if z.Private && len(z.VPCs) > 0 {
			usual = Origin(z.VPCs[0])
		}
		s.staleRecords(cmp.Or(origin, usual), z)
	}
	return s.hops, nil
}

// hop returns the hop with this key, and makes it on first use.
func (s *survey) hop(key, vpc string, lines ...string) *Hop {
	if s.known[key] == nil {
		s.known[key] = &Hop{Lines: lines, VPC: vpc}
		s.hops = append(s.hops, s.known[key])
	}
	return s.known[key]
}

func (s *survey) client(origin Origin) (client, error) {
	from, err := s.top.locate(origin)
	if err != nil {
		return client{}, err
	}
	where, vpc := "on the internet", ""
	if from.vpc != nil {
		where, vpc = "in the VPC", from.vpc.ID
	}
	return client{from, origin, s.hop("client "+string(origin), vpc, "client "+where, "at "+from.address.String())}, nil
}

func (s *survey) balancerHop(b *balancer) *Hop {
	return s.hop(b.ARN, b.VPC, "load balancer "+b.Name, b.Type+", "+b.Scheme)
}

func (s *survey) balancer(from client, b *balancer) {
	var arriving []string
	for _, host := range s.top.hostsOf(b, from.endpoint) {
		s.record(from, host)
		if s.top.leadsTo(host, from.endpoint, b) {
			arriving = append(arriving, host)
		}
	}
	hop := s.balancerHop(b)
	if len(arriving) == 0 {
		from.hop.leadTo(hop, "by its own name")
	}
	if len(b.Listeners) == 0 {
		hop.Fault = "it has no listener"
		return
	}
	// A wildcard record stands for hosts that are not known.
	arriving = slices.DeleteFunc(arriving, func(host string) bool { return strings.HasPrefix(host, "*") })
	for _, l := range slices.SortedFunc(slices.Values(b.Listeners), func(a, b *listener) int { return a.Port - b.Port }) {
		hop.leadTo(s.listener(from, b, l, arriving), "")
	}
	for _, host := range arriving {
		if !slices.ContainsFunc(b.Listeners, func(l *listener) bool { return l.serves(host) }) {
			missing := s.hop(b.ARN+" rule for "+host, b.VPC, "rule for "+host)
			missing.Fault = "no listener has a rule that serves this host"
			hop.leadTo(missing, "")
		}
	}
}

func (s *survey) listener(from client, b *balancer, l *listener, hosts []string) *Hop {
	key := fmt.Sprintf("%s %s:%d", b.ARN, l.Protocol, l.Port)
	hop := s.hop(key, b.VPC, fmt.Sprintf("listener %s:%d", l.Protocol, l.Port))
	c, err := s.top.admit(from.endpoint, b, portFor(l.Protocol, l.Port))
	if err != nil {
		hop.Fault = err.Error()
	}
	for _, host := range hosts {
		if (l.Protocol == "HTTPS" || l.Protocol == "TLS") && l.serves(host) && !l.hasCertificateFor(host) {
			hop.Fault = cmp.Or(hop.Fault, "no certificate covers "+host)
		}
	}
	for i, r := range l.Rules {
		next := s.hop(fmt.Sprint(key, " rule ", i), b.VPC, r.describe()...)
		hop.leadTo(next, "")
		if last := r.lastAction(); last.Type == "forward" {
			s.forward(next, last.ForwardConfig.TargetGroups, c)
		} else if fixed := last.FixedResponseConfig; strings.HasPrefix(fixed.StatusCode, "5") { // as for a Service that does not exist
			next.Fault = cmp.Or(fixed.MessageBody, "every request gets an error")
		}
	}
	return hop
}

func portFor(protocol string, number int) port {
	if protocol == "UDP" {
		return udp(number)
	}
	return tcp(number)
}

func (s *survey) forward(from *Hop, groups []weightedGroup, c connection) {
	if !slices.ContainsFunc(groups, func(g weightedGroup) bool { return g.Weight > 0 }) {
		from.Fault = "each of its target groups has the weight 0"
	}
	for _, weighted := range groups {
		g, err := s.top.targetGroup(weighted.TargetGroupARN)
		if err != nil {
			from.Fault = err.Error()
			continue
		}
		hop, fault := s.targetGroup(g, c)
		if weighted.Weight > 0 { // a group that gets no requests may well be empty
			hop.Fault = fault
		}
		label := ""
		if len(groups) > 1 {
			label = fmt.Sprint("weight ", weighted.Weight)
		}
		from.leadTo(hop, label)
	}
}

func (s *survey) targetGroup(g *targetGroup, c connection) (hop *Hop, fault string) {
	var preserved netip.Addr
	if c.balancer != nil && c.balancer.Type != "application" && g.preservesClient() {
		preserved = c.client.Addr()
	}
	hop, fault = s.hop(g.ARN, g.VPC, "target group "+g.Name), "it has no target in service"
	for _, t := range find(s.health, func(h GroupHealth) bool { return h.ARN == g.ARN }).Targets {
		name := target{ID: t.ID, Port: t.Port}.String()
		next := s.hop(g.ARN+" "+name, g.VPC, fmt.Sprintf("target %s, %s", name, t.State))
		next.Target = t.ID
		hop.leadTo(next, "")
		if t.State == Healthy || t.State == Unhealthy { // with no healthy target, the unhealthy ones serve
			fault = ""
		}
		switch t.State {
		case Initial, Draining:
		case Healthy:
			// Health checks notice a closed security group only after some failures, and never on another port than theirs.
			if _, err := s.top.reach(g, t.ID, portFor(g.Protocol, t.Port), preserved); err != nil {
				next.Fault = err.Error()
			}
		default:
			next.Fault = cmp.Or(t.Cause, t.Description)
		}
	}
	return hop, fault
}
