package externaldns

import (
	"slices"
	"strconv"
	"strings"

	"example.com/ekskit/components/internal/check"
)

// limits notes what keeps the instance from deleting or publishing records, so that a lost line lifts none of it.
func (args Args) limits(s spec) *check.Deployed {
	var d check.Deployed
	if strings.TrimSpace(string(args.Policy)) == "" {
		d.Omit("Policy", `is omitted but was %s in the last update, so the records of objects that are gone would be deleted; put it back, or set it to "sync"`)
	} else if s.Policy != Sync {
		d.State("Policy", string(s.Policy))
	}
	if len(s.Domains) == 0 {
		d.Omit("Domains", "is omitted but had %s in the last update, so every name in the zones would be published; put it back, or list the zones' own names")
	} else if slices.ContainsFunc(s.Zones, func(zone Zone) bool { return !slices.Contains(s.Domains, zone.Name) }) {
		d.State("Domains", strings.Join(slices.Sorted(slices.Values(s.Domains)), ", "))
	}
	// An update changes the pod before any guard can find that gateways are left.
	if len(args.Sources) == 0 && slices.Contains(s.Sources, HTTPRoute) {
		d.State("Sources", "HTTP and gRPC routes")
	} else if len(args.Sources) == 0 {
		d.Omit("Sources", "is omitted and had %s in the last update, whose records would be deleted now that the cluster has no GatewayAPI; "+
			"put that back or, once the routes are gone, deploy Sources with externaldns.Ingress and externaldns.Service")
	}
	args.keepOwnership(&d, s)
	return &d
}

// keepOwnership notes how an adopted instance finds its records, which it would abandon under the defaults.
func (args Args) keepOwnership(d *check.Deployed, s spec) {
	const abandoned = "is omitted but was %s in the last update, so every record would be abandoned; put it back, or "
	switch {
	case args.OwnerID == nil && args.PreviousOwnerID == nil:
		d.Omit("OwnerID", abandoned+"pass it as PreviousOwnerID")
	case args.OwnerID != nil && args.Adopt:
		d.State("OwnerID", "the adopted one")
	case args.OwnerID != nil:
		d.Keep("OwnerID")
	}
	switch {
	case args.TXTPrefix == nil && args.TXTSuffix == "":
		d.Omit("TXTPrefix or TXTSuffix", abandoned+"if that is meant, set TXTPrefix to externaldns.DefaultTXTPrefix")
	case (args.Adopt || s.txt.suffix != "") && s.txt.prefix != DefaultTXTPrefix:
		d.State("TXTPrefix or TXTSuffix", strconv.Quote(s.txt.prefix+s.txt.suffix))
	case s.txt.prefix != DefaultTXTPrefix:
		d.Keep("TXTPrefix or TXTSuffix")
	}
	switch {
	case args.TXTWildcard == nil:
		d.Omit("TXTWildcard", "is omitted but was %s in the last update, so wildcards' records would be abandoned; put it back, or set it to externaldns.DefaultTXTWildcard")
	case s.txt.wildcard != DefaultTXTWildcard:
		d.State("TXTWildcard", strconv.Quote(s.txt.wildcard))
	}
}
