package externaldns

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/hosts"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/running"
)

// A reachedZone is one that the running instance's filters let through.
type reachedZone struct {
	id, name string
	private  bool
	// owned are the names of the ownership records there that are the instance's.
	owned []string
}

// compareZones goes by the records: an instance without filters reaches every zone of the account, and has records in few.
func (s spec) compareZones(f *check.Faults, d *running.Differences, component pulumi.Resource, flags settings) {
	run := f.Context().Context()
	reached, err := s.reachedZones(f, component, flags)
	if err != nil {
		f.Warn(component, "could not read the zones, so whether Zones has all that the running instance keeps records in went unchecked: %v", err)
	}
	var ids, inUse, wanted []string
	for i, zone := range s.zones {
		id, name := check.Peek(run, zone.ID), check.Peek(run, zone.Name)
		ids = append(ids, id)
		d.Expect(err != nil || slices.ContainsFunc(reached, func(z reachedZone) bool { return z.id == id }), check.Index("Zones", i), "its filters leave that zone out, so remove it")
		inUse, wanted = append(inUse, within(name, flags.domains())...), append(wanted, within(name, s.Domains)...)
	}
	inUse, wanted = outermost(inUse), outermost(wanted)
	d.Expect(len(inUse) == 0 || slices.Equal(inUse, wanted), "Domains", "set it to %q", inUse)

	wildcard := strings.ToLower(flags.one("txt-wildcard-replacement"))
	// Without a replacement, only a wildcard's own record shows that the setting matters.
	matters := wildcard != "" || err != nil || flags.on("txt-encrypt-enabled")
	for _, zone := range reached {
		matters = matters || slices.ContainsFunc(zone.owned, func(name string) bool { return strings.ContainsAny(name, `*\`) })
		if len(zone.owned) > 0 {
			d.Expect(slices.Contains(ids, zone.id), "Zones", "it owns %s there, so add {Name: %q, ID: pulumi.String(%q), Private: %t}", zone.owned[0], zone.name, zone.id, zone.private)
		}
	}
	d.Expect(!matters || s.txt.wildcard == wildcard, "TXTWildcard", "set it to new(%q)", wildcard)
}

func (s settings) domains() (domains []string) {
	for _, filter := range s.all("domain-filter") {
		domains = append(domains, strings.Trim(strings.ToLower(filter), ". "))
	}
	return domains
}

// within returns the parts of a zone that the domains let through. None lets all of it through.
func within(zone string, domains []string) []string {
	if len(domains) == 0 || check.WithinAnyDomain(zone, domains) {
		return []string{zone}
	}
	return slices.DeleteFunc(slices.Clone(domains), func(domain string) bool { return !check.WithinDomain(domain, zone) })
}

func outermost(domains []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(domains))), func(domain string) bool {
		return slices.ContainsFunc(domains, func(other string) bool { return other != domain && check.WithinDomain(domain, other) })
	})
}

func (s spec) reachedZones(f *check.Faults, component pulumi.Resource, flags settings) (reached []reachedZone, err error) {
	ctx := f.Context()
	var through pulumi.InvokeOption = pulumi.Parent(component)
	if provider := s.zoneProvider(); provider != nil {
		through = pulumi.Provider(provider)
	} else if s.OtherAccount != nil || flags.one("aws-assume-role") != "" {
		return nil, errors.New("they are reached through a role; set OtherAccount.Provider")
	}
	type zoneList struct {
		IDs []string `pulumi:"ids"`
	}
	all, err := output.LookUp[zoneList](ctx, "aws:route53/getZones:getZones", map[string]any{}, through)
	if err != nil || len(all.IDs) == 0 {
		return nil, cmp.Or(err, errors.New("the provider lists none"))
	}
	owner := regexp.MustCompile(`external-dns/owner=` + regexp.QuoteMeta(flags.owner()) + `([,"]|$)`)
	for _, id := range all.IDs {
		if filters := flags.all("zone-id-filter"); len(filters) > 0 && !slices.ContainsFunc(filters, func(filter string) bool { return strings.HasSuffix("/hostedzone/"+id, filter) }) {
			continue
		}
		found, err := output.LookUp[foundZone](ctx, getZone, map[string]any{"zoneId": id}, through)
		if err != nil {
			return nil, err
		}
		zone := reachedZone{id: id, name: strings.TrimSuffix(strings.ToLower(found.Name), "."), private: found.Private}
		if !flags.reaches(zone, found.Tags) {
			continue
		}
		records, err := hosts.ReadZone(ctx.Context(), ctx, id, "", through)
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			// An encrypted record does not show its owner, so any may be this one's.
			if r.Type == "TXT" && len(r.ResourceRecords) > 0 && (owner.MatchString(r.ResourceRecords[0].Value) || flags.on("txt-encrypt-enabled")) {
				zone.owned = append(zone.owned, strings.TrimSuffix(r.Name, "."))
			}
		}
		reached = append(reached, zone)
	}
	return reached, nil
}

// reaches follows ExternalDNS's filters by type, tags and name.
func (s settings) reaches(zone reachedZone, tags map[string]string) bool {
	for _, filter := range s.all("aws-zone-tags") {
		key, value, _ := strings.Cut(filter, "=")
		if has, tagged := tags[key]; !tagged || value != "" && has != value {
			return false
		}
	}
	parts := within(zone.name, s.domains())
	return cmp.Or(s.one("aws-zone-type"), visibility(zone.private)) == visibility(zone.private) &&
		(slices.Contains(parts, zone.name) || len(parts) > 0 && s.on("aws-zone-match-parent"))
}
