package edge

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"
)

// maxHops ends a loop of aliases or CNAMEs.
const maxHops = 16

// balancerTTL is that of a load balancer's addresses, and so of every alias to it.
const balancerTTL = time.Minute

var balancerName = regexp.MustCompile(`\.elb\.([a-z0-9-]+\.)?amazonaws\.com(\.cn)?$`)

func plainName(host string) string { return strings.ToLower(strings.TrimSuffix(host, ".")) }

func (z *zone) holds(name string) bool { return name == z.Name || strings.HasSuffix(name, "."+z.Name) }

// owns reports whether a name is the sandbox's to answer, whether or not it resolves.
func (t *topology) owns(host string) bool {
	name := plainName(host)
	return balancerName.MatchString(name) || slices.ContainsFunc(t.Zones, func(z *zone) bool { return z.holds(name) })
}

// answer is what Route 53 says of a name: the next name, which may be a load balancer's, and how long that may be kept.
type answer struct {
	name string
	ttl  time.Duration
}

// resolve follows a name to a load balancer. serving is asked for aliases that evaluate their target's health.
func (t *topology) resolve(host string, from endpoint, cache *DNSCache, serving func(*balancer) bool) (*balancer, error) {
	name := plainName(host)
	for range maxHops {
		if balancerName.MatchString(name) {
			return t.balancerFor(name, from)
		}
		next, err := cache.recall(name, func() (answer, error) { return t.ask(name, from, serving) })
		if err != nil {
			return nil, err
		}
		name = next
	}
	return nil, refuse(LinkRecord, "the records for %s form a loop", host)
}

// ask is one question to Route 53, which follows aliases itself and leaves a CNAME to the client.
func (t *topology) ask(name string, from endpoint, serving func(*balancer) bool) (answer, error) {
	var within *zone
	for range maxHops {
		if within == nil || !within.holds(name) {
			if within = t.zoneFor(name, from.vpc); within == nil {
				return answer{}, refuse(LinkRecord, "no hosted zone that is visible from there holds %s", name)
			}
		}
		records := within.addressRecords(name, from)
		if len(records) == 0 {
			return answer{}, refuse(LinkRecord, "%s has no %s record for %s", within, from.recordType(), name)
		}
		switch r := t.choose(records, serving); {
		case balancerName.MatchString(r.Alias):
			_, err := t.balancerFor(r.Alias, from)
			return answer{r.Alias, balancerTTL}, err
		case r.Alias != "":
			name = r.Alias
		case r.Type == "CNAME" && len(r.Values) > 0:
			return answer{plainName(r.Values[0]), time.Duration(r.TTL) * time.Second}, nil
		default:
			return answer{}, refuse(LinkRecord, "%s leads to %s, which is no load balancer", name, strings.Join(r.Values, " and "))
		}
	}
	return answer{}, refuse(LinkRecord, "the aliases of %s form a loop", name)
}

func (t *topology) balancerFor(name string, from endpoint) (*balancer, error) {
	b := t.balancerNamed(name)
	if b == nil {
		return nil, refuse(LinkRecord, "no load balancer has the name %s", name)
	}
	if from.address.Is6() && !b.DualStack {
		return nil, refuse(LinkRecord, "%s has no IPv6 address", name)
	}
	return b, nil
}

func (t *topology) balancerNamed(name string) *balancer {
	return find(t.Balancers, func(b *balancer) bool { return b.DNSName == strings.TrimPrefix(name, "dualstack.") })
}

// zoneFor picks the most specific zone. In a VPC, a private zone hides every public one.
func (t *topology) zoneFor(name string, v *vpc) *zone {
	var best *zone
	for _, z := range t.Zones {
		if !z.holds(name) || z.Private && (v == nil || !slices.Contains(z.VPCs, v.ID)) {
			continue
		}
		if best == nil || z.Private && !best.Private || z.Private == best.Private && len(z.Name) > len(best.Name) {
			best = z
		}
	}
	return best
}

func (z *zone) String() string {
	if z.Private {
		return "the private zone " + z.Name
	}
	return "the public zone " + z.Name
}

func (e endpoint) recordType() string {
	if e.address.Is6() {
		return "AAAA"
	}
	return "A"
}

// addressRecords are those that answer a client's question for a name's address.
func (z *zone) addressRecords(name string, from endpoint) []record {
	return slices.DeleteFunc(z.lookUp(name), func(r record) bool { return r.Type != from.recordType() && r.Type != "CNAME" })
}

// lookUp returns a name's records of every type or, if it has none, those of the nearest wildcard.
func (z *zone) lookUp(name string) []record {
	for candidate, rest := name, name; ; candidate = "*." + rest {
		found := slices.DeleteFunc(slices.Clone(z.Records), func(r record) bool { return r.Name != candidate })
		if len(found) > 0 || rest == z.Name {
			return found
		}
		_, rest, _ = strings.Cut(rest, ".")
	}
}

// choose applies the routing policy. As in Route 53, health counts only while some record is healthy.
func (t *topology) choose(records []record, serving func(*balancer) bool) record {
	healthy := slices.DeleteFunc(slices.Clone(records), func(r record) bool {
		b := t.balancerNamed(r.Alias)
		return r.EvaluateTargetHealth && balancerName.MatchString(r.Alias) && (b == nil || !serving(b))
	})
	if len(healthy) > 0 {
		records = healthy
	}
	if primary := slices.IndexFunc(records, func(r record) bool { return r.Failover == "PRIMARY" }); primary >= 0 {
		return records[primary]
	}
	if r, ok := byWeight(records, func(r record) int { return r.Weight }); ok {
		return r
	}
	return records[rand.N(len(records))]
}

// byWeight draws an item, unless every weight is zero.
func byWeight[T any](items []T, weight func(T) int) (drawn T, ok bool) {
	total := 0
	for _, item := range items {
		if w := weight(item); w > 0 {
			if total += w; rand.N(total) < w {
				drawn = item
			}
		}
	}
	return drawn, total > 0
}
