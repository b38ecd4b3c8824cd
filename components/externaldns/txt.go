package externaldns

import (
	"fmt"
	"regexp"
	"strings"

	"example.com/ekskit/components/internal/check"
)

// DefaultTXTPrefix ends in a dot and holds the record type, which keeps the ownership record of a
// zone's apex inside the zone. Zones store it, so it never changes.
const DefaultTXTPrefix = "_external-dns-" + recordType + "."

// DefaultTXTWildcard has an underscore, so no host's name can be mistaken for it.
const DefaultTXTWildcard = "_wildcard"

const recordType = "%{record_type}"

var (
	txtPrefixPattern   = regexp.MustCompile(`^([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{0,50}$`)
	txtSuffixPattern   = regexp.MustCompile(`^[a-z0-9_-]{0,50}(\.[a-z0-9_-]{1,63})*$`)
	txtWildcardPattern = regexp.MustCompile(`^[a-z0-9_-]{0,50}$`)
)

// txtNames say what a record's ownership record is called.
type txtNames struct{ prefix, suffix, wildcard string }

func (args Args) checkTXTNames(f *check.Faults) txtNames {
	names := txtNames{prefix: DefaultTXTPrefix, wildcard: DefaultTXTWildcard}
	if args.TXTSuffix != "" {
		names.prefix, names.suffix = "", check.Value(f, "TXTSuffix", args.TXTSuffix, txtPart(txtSuffixPattern, "_.- and "+recordType, "-owner"))
	}
	if args.TXTPrefix != nil {
		names.prefix = check.Value(f, "TXTPrefix", *args.TXTPrefix, txtPart(txtPrefixPattern, "_.- and "+recordType, DefaultTXTPrefix))
	}
	if args.TXTWildcard != nil {
		names.wildcard = check.Value(f, "TXTWildcard", *args.TXTWildcard, txtPart(txtWildcardPattern, "_ and -", DefaultTXTWildcard))
	}
	if names.prefix != "" && names.suffix != "" {
		f.Add("TXTSuffix", "is set together with TXTPrefix, with which ExternalDNS would not start; keep one")
	}
	return names
}

func txtPart(pattern *regexp.Regexp, signs, example string) check.Rule[string] {
	return func(text string) (string, error) {
		part := strings.ToLower(strings.TrimSpace(text))
		if !pattern.MatchString(strings.Replace(part, recordType, "cname", 1)) {
			return "", fmt.Errorf("is %q; use letters, digits, %s, as in %q", text, signs, example)
		}
		return part, nil
	}
}
