package hosts

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
)

// AliasLifetime is that of a load balancer's own records, which an alias takes over.
const AliasLifetime = time.Minute

// Record is a record set, as both the CLI and Pulumi's getRecords give it.
type Record struct {
	Name          string `pulumi:"name"`
	Type          string `pulumi:"type"`
	SetIdentifier string `pulumi:"setIdentifier"`
	Weight        int    `pulumi:"weight"`
	TTL           int    `pulumi:"ttl"`
	AliasTarget   struct {
		DNSName string `pulumi:"dnsName"`
	} `pulumi:"aliasTarget"`
	ResourceRecords []struct {
		Value string `pulumi:"value"`
	} `pulumi:"resourceRecords"`
}

// Target is the name or the address that the record leads to.
func (r Record) Target() string {
	target := r.AliasTarget.DNSName
	if len(r.ResourceRecords) > 0 {
		target = r.ResourceRecords[0].Value
	}
	return strings.TrimPrefix(plainName(target), "dualstack.")
}

// IsAddressOf reports whether the record says where a host is.
func (r Record) IsAddressOf(host string) bool {
	return plainName(r.Name) == host && slices.Contains([]string{"A", "AAAA", "CNAME"}, r.Type)
}

// Answers reports whether the record is plain or has a weight above 0.
func (r Record) Answers() bool { return r.SetIdentifier == "" || r.Weight > 0 }

// Lifetime is how long a client may keep the record's answer.
func (r Record) Lifetime() time.Duration {
	if r.AliasTarget.DNSName != "" {
		return AliasLifetime
	}
	return time.Duration(r.TTL) * time.Second
}

func plainName(name string) string {
	return strings.ToLower(strings.TrimSuffix(strings.Replace(name, `\052`, "*", 1), "."))
}

// ReadZone lists a zone's records whose names end as the host does, or all of them if that is empty.
func ReadZone(run context.Context, ctx *pulumi.Context, zoneID, host string, through pulumi.InvokeOption) ([]Record, error) {
	type listing struct {
		Records []Record `pulumi:"resourceRecordSets"`
	}
	query := map[string]any{"zoneId": zoneID}
	if host != "" {
		query["nameRegex"] = regexp.QuoteMeta(strings.TrimPrefix(host, "*")) + `\.?$`
	}
	found, err := output.Invoke[listing](run, ctx, "aws:route53/getRecords:getRecords", query, through)
	return found.Records, err
}

// A zone is all its records, as they were before the program changed any: every object that has records waits for the one reading.
type zone []Record

// readings holds a program's zones by their IDs.
type readings struct{ sync.Map }

// readOnce reports false for a zone that could not be read.
func readOnce(f *check.Faults, component pulumi.Resource, id string, through pulumi.InvokeOption) (zone, bool) {
	read, _ := check.OfProgram(f, &readings{}).LoadOrStore(id, sync.OnceValue(func() zone {
		ctx := f.Context()
		records, err := ReadZone(ctx.Context(), ctx, id, "", through)
		if err != nil {
			note := fmt.Sprintf("the records of the zone %s could not be read, so whether other clusters serve its hosts went unchecked; allow the caller route53:ListResourceRecordSets: %v", id, err)
			_ = ctx.Log.Info(f.Hide(note), &pulumi.LogArgs{Resource: component}) // A lost note stops nothing.
		}
		return records
	}))
	// Every zone has records of its own, and a provider whose configuration is unknown answers with none.
	records := read.(func() zone)()
	return records, len(records) > 0
}

// An address is a record of a host, with the owners that ExternalDNS's TXT records give it.
type address struct {
	Record
	owners []string
}

var (
	// ownershipPrefix is what ExternalDNS puts before a host: the record's type, in or after a prefix, or in its old format nothing.
	// A prefix with further dots is not known for one, since the name could be that of another host's record.
	ownershipPrefix = regexp.MustCompile(`^(([^.]*[-_])?(a|aaaa|cname)[-.])?$`)
	ownership       = regexp.MustCompile(`heritage=external-dns,(?:.*,)?external-dns/owner=([^,"]+)`)
)

func (z zone) addresses(host string) []address {
	var addresses []address
	owners := map[string][]string{}
	for _, r := range z {
		if r.IsAddressOf(host) {
			addresses = append(addresses, address{Record: r})
		}
		prefix, ends := strings.CutSuffix(plainName(r.Name), strings.Replace(host, "*", "_wildcard", 1))
		if !ends || r.Type != "TXT" || !ownershipPrefix.MatchString(prefix) {
			continue
		}
		for _, text := range r.ResourceRecords {
			if owner := ownership.FindStringSubmatch(text.Value); owner != nil {
				owners[r.SetIdentifier] = append(owners[r.SetIdentifier], owner[1])
			}
		}
	}
	for i, a := range addresses {
		addresses[i].owners = owners[a.SetIdentifier]
	}
	return addresses
}
