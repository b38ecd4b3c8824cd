package externaldns

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
)

var zoneIDPattern = regexp.MustCompile(`^(?i:(?:arn:[a-z-]+:route53:::|/)?hostedzone/)?([A-Za-z0-9]{1,32})$`)

// zoneID refuses a blank, which as a filter would match every zone.
func zoneID(text string) (string, error) {
	match := zoneIDPattern.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return "", fmt.Errorf("is %q; give a hosted zone's ID such as Z0123456789ABCDEFGHIJ, or omit it and give Name", text)
	}
	return strings.ToUpper(match[1]), nil
}

func checkZones(f *check.Faults, given []Zone, otherAccount bool) []Zone {
	if len(given) == 0 {
		f.Add("Zones", `is empty; list the hosted zones to manage, such as {Name: "example.com"}`)
	}
	var zones []Zone
	for i, zone := range given {
		field := check.Index("Zones", i)
		if zone.Name != "" {
			zone.Name = check.Value(f, field+".Name", zone.Name, check.Domain)
		}
		zone.ID = f.OptionalString(field+".ID", zone.ID, zoneID)
		_, stated := output.Literal(zone.ID)
		switch {
		case otherAccount && (zone.Name == "" || zone.ID == nil):
			f.Add(field, "is in another account; give both its ID and its Name")
		case zone.Name == "" && zone.ID == nil:
			f.Add(field, "is empty; give its Name, its ID or both")
		case zone.Name == "" && !stated:
			f.Add(field, "has an Output for its ID, so its name cannot be looked up before the zone exists; give Name too")
		}
		if earlier := slices.IndexFunc(zones, zone.repeats); earlier >= 0 {
			f.Add(field, "repeats Zones[%d]; remove it, or tell two zones of one name apart by ID", earlier)
		}
		zones = append(zones, zone)
	}
	return zones
}

func (z Zone) repeats(other Zone) bool {
	if z.ID == nil || other.ID == nil {
		return z.Name != "" && z.Name == other.Name && z.Private == other.Private
	}
	id, _ := output.Literal(z.ID)
	otherID, _ := output.Literal(other.ID)
	return id != "" && id == otherID
}

func checkDomains(f *check.Faults, given []string, zones []Zone) []string {
	if len(given) == 0 {
		if given != nil {
			f.Add("Domains", "is an empty list; name some, or leave it nil for all of each zone")
		}
		return nil
	}
	var domains, names []string
	for i, zone := range zones {
		if zone.Name == "" {
			f.Add(check.Index("Zones", i), "has no Name to compare Domains with; give Name too")
		}
		names = append(names, zone.Name)
	}
	for i, text := range given {
		field := check.Index("Domains", i)
		domain, err := check.Domain(text)
		switch {
		case err != nil:
			f.Add(field, "%w", err)
		case !slices.Contains(names, "") && !check.WithinAnyDomain(domain, names):
			f.Add(field, "is %q, which is in none of the zones %q; remove it, or add its zone", domain, names)
		}
		domains = append(domains, domain)
	}
	for i, name := range names {
		if name != "" && !slices.ContainsFunc(domains, func(domain string) bool { return overlap(domain, name) }) {
			f.Add(check.Index("Zones", i), "is %q, which Domains leaves out altogether; add it to Domains, or remove the zone", name)
		}
	}
	slices.Sort(domains)
	return slices.Compact(domains)
}

func (s spec) zoneProvider() pulumi.ProviderResource {
	if s.OtherAccount == nil {
		return nil
	}
	return s.OtherAccount.Provider
}

// completeZones looks up the half of each zone that is missing, and checks a stated ID against
// the rest. An ID that is an Output is trusted: its zone may not exist yet.
func (s spec) completeZones(ctx *pulumi.Context, f *check.Faults, parent pulumi.Resource) []components.ManagedZone {
	opts := []pulumi.InvokeOption{pulumi.Parent(parent)}
	if provider := s.zoneProvider(); provider != nil {
		opts = append(opts, pulumi.Provider(provider))
	}
	readable := s.OtherAccount == nil || s.zoneProvider() != nil

	zones := make([]components.ManagedZone, len(s.Zones))
	for i, zone := range s.Zones {
		zones[i] = components.ManagedZone{Name: pulumi.String(zone.Name), ID: zone.ID, Private: zone.Private}
		id, stated := output.Literal(zone.ID)
		if !readable || zone.ID != nil && !stated {
			continue
		}
		// The Output form of the invoke would do, but its error cannot be given a remedy.
		found := pulumi.String(id).ToStringOutput().ApplyT(func(id string) (map[string]string, error) {
			result, err := lookUp(ctx, zone, id, opts)
			if err == nil && zone.Name == "" && result.Name != "" {
				err = s.keepPrivate(f, Zone{Name: result.Name, Private: zone.Private})
			}
			if err != nil {
				return nil, f.Errorf(check.Index("Zones", i), "%w", err)
			}
			return map[string]string{"id": result.ID, "name": result.Name}, nil
		}).(pulumi.StringMapOutput)
		zones[i].ID = output.UnknownIfEmpty(ctx, found.MapIndex(pulumi.String("id")))
		if zone.Name == "" {
			zones[i].Name = output.UnknownIfEmpty(ctx, found.MapIndex(pulumi.String("name")))
		}
	}
	return zones
}

const getZone = "aws:route53/getZone:getZone"

// A foundZone is the answer of getZone.
type foundZone struct {
	ID      string            `pulumi:"zoneId"`
	Name    string            `pulumi:"name"`
	Private bool              `pulumi:"privateZone"`
	Tags    map[string]string `pulumi:"tags"`
}

func lookUp(ctx *pulumi.Context, zone Zone, id string, opts []pulumi.InvokeOption) (*foundZone, error) {
	query, remedy := map[string]any{"zoneId": id}, "check the ID and the AWS account"
	if id == "" {
		query = map[string]any{"name": zone.Name, "privateZone": zone.Private}
		remedy = "check Name, Private and the AWS account, or give ID if this stack makes the zone or several have that name"
	}
	found, err := output.LookUp[foundZone](ctx, getZone, query, opts...)
	if err != nil {
		return nil, fmt.Errorf("is the %s zone %q, which could not be read; %s: %w", visibility(zone.Private), cmp.Or(id, zone.Name), remedy, err)
	}
	if found.ID == "" && ctx.DryRun() {
		// The provider's configuration is unknown, so it has read nothing.
		return &foundZone{ID: id}, nil
	}
	found.Name = strings.TrimSuffix(strings.ToLower(found.Name), ".")
	if zone.Name != "" && found.Name != zone.Name {
		return nil, fmt.Errorf("has the Name %q, but the zone %s is %q; correct Name or ID", zone.Name, found.ID, found.Name)
	}
	if found.Private != zone.Private {
		return nil, fmt.Errorf("is given as %s, but the zone %s is %s; set Private to %t, or correct ID", visibility(zone.Private), found.ID, visibility(found.Private), found.Private)
	}
	found.ID, err = zoneID(found.ID)
	return &found, err
}

func visibility(private bool) string {
	if private {
		return "private"
	}
	return "public"
}
