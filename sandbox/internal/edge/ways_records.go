package edge

import (
	"fmt"
	"slices"
	"strings"
)

// ending is the name of a load balancer that a record leads to, with what makes Route 53 choose that record.
type ending struct{ name, label string }

// endings follows every record of a name, where resolve picks one.
func (t *topology) endings(name string, from endpoint, passed ...string) []ending {
	if balancerName.MatchString(name) {
		return []ending{{name: name}}
	}
	z := t.zoneFor(name, from.vpc)
	if z == nil || slices.Contains(passed, name) {
		return nil
	}
	records := z.addressRecords(name, from)
	var endings []ending
	for _, r := range records {
		next := r.Alias
		if r.Type == "CNAME" && len(r.Values) > 0 {
			next = plainName(r.Values[0])
		}
		for _, end := range t.endings(next, from, append(passed, name)...) {
			if r.Failover != "" {
				end.label = strings.ToLower(r.Failover)
			} else if slices.ContainsFunc(records, func(r record) bool { return r.Weight > 0 }) {
				end.label = fmt.Sprint("weight ", r.Weight)
			}
			endings = append(endings, end)
		}
	}
	return endings
}

// leadsTo with a nil load balancer asks for one that does not exist.
func (t *topology) leadsTo(host string, from endpoint, b *balancer) bool {
	return slices.ContainsFunc(t.endings(host, from), func(end ending) bool { return t.balancerNamed(end.name) == b })
}

// hostsOf lists the names that lead to a load balancer, and those that should, since its rules have them.
func (t *topology) hostsOf(b *balancer, from endpoint) []string {
	var hosts []string
	for _, z := range t.Zones {
		for _, r := range z.Records {
			if t.leadsTo(r.Name, from, b) {
				hosts = append(hosts, r.Name)
			}
		}
	}
	for _, l := range b.Listeners {
		for _, r := range l.Rules {
			hosts = append(hosts, r.hosts()...)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

func (s *survey) record(from client, host string) {
	hop := s.hop(fmt.Sprint("record ", from.origin, " ", host), "", "record "+host)
	from.hop.leadTo(hop, "")
	endings := s.top.endings(host, from.endpoint)
	if len(endings) == 0 {
		if _, err := s.top.resolve(host, from.endpoint, nil, func(*balancer) bool { return true }); err != nil {
			hop.Fault = err.Error()
		}
	}
	for _, end := range endings {
		if b, err := s.top.balancerFor(end.name, from.endpoint); err == nil {
			hop.leadTo(s.balancerHop(b), end.label)
		} else {
			missing := s.hop("missing "+end.name, "", "load balancer")
			missing.Fault = err.Error()
			hop.leadTo(missing, end.label)
		}
	}
}

// staleRecords adds the records of a zone that lead to a load balancer that has gone.
func (s *survey) staleRecords(origin Origin, z *zone) {
	place, err := s.top.locate(origin)
	if err != nil {
		return // a private zone may outlast its VPC
	}
	for _, r := range z.Records {
		if !s.top.leadsTo(r.Name, place, nil) {
			continue
		}
		if from, err := s.client(origin); err == nil {
			s.record(from, r.Name)
		}
	}
}
