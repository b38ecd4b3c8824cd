package externaldns

import (
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
)

// flags gives each flag an Input of its own, so that one unknown value hides no other from a preview.
func (s spec) flags() pulumi.StringArray {
	var flags pulumi.StringArray
	add := func(texts ...string) { flags = append(flags, pulumi.ToStringArray(texts)...) }
	addInput := func(flag string, value pulumi.StringInput) {
		if value != nil {
			flags = append(flags, pulumi.Sprintf("%s=%s", flag, value))
		}
	}

	for _, source := range s.Sources {
		add("--source=" + string(source))
	}
	if len(s.MatchLabels) > 0 {
		add("--label-filter=" + check.LabelSelector(s.MatchLabels))
	}
	add("--annotation-prefix=" + components.DNSAnnotationPrefix)
	if !s.IgnoreLegacyAnnotations {
		add("--enable-legacy-annotation-prefix")
	}

	add("--provider=aws", "--policy="+string(s.Policy))
	for _, zone := range s.zones {
		addInput("--zone-id-filter", zone.ID)
		if len(s.Domains) == 0 {
			addInput("--domain-filter", zone.Name)
		}
	}
	for _, domain := range s.Domains {
		add("--domain-filter=" + domain)
	}
	if len(s.Domains) > 0 {
		// A filter below a zone's name would otherwise hide the zone.
		add("--aws-zone-match-parent")
	}
	if s.OtherAccount != nil {
		addInput("--aws-assume-role", s.OtherAccount.RoleARN)
		addInput("--aws-assume-role-external-id", s.OtherAccount.ExternalID)
	}
	flags = append(flags, s.cluster.Partition.ApplyT(func(partition string) string {
		if s.prefersCNAME(partition) {
			return "--aws-prefer-cname"
		}
		return "--no-aws-prefer-cname"
	}).(pulumi.StringOutput))

	add("--registry=txt", "--txt-prefix="+s.txt.prefix, "--txt-wildcard-replacement="+s.txt.wildcard)
	if s.txt.suffix != "" {
		add("--txt-suffix=" + s.txt.suffix)
	}
	addInput("--txt-owner-id", s.OwnerID)
	addInput("--migrate-from-txt-owner", s.PreviousOwnerID)

	// The zones are fixed by ID, so their list can be kept. Records are read afresh in every pass.
	add("--events", "--min-event-sync-interval="+eventDelay.String(), "--interval="+s.Interval.String(), "--aws-zones-cache-duration=1h")
	add(s.ExtraArgs...)
	return flags
}

// prefersCNAME follows ExternalDNS's guide, which rules out alias records in GovCloud.
func (s spec) prefersCNAME(partition string) bool {
	return s.PreferCNAME || partition == "aws-us-gov"
}

// ownershipIsBelowRecord is false for a prefix such as "txt-", which makes a sibling of the name.
func (s spec) ownershipIsBelowRecord() bool {
	return strings.Contains(s.txt.prefix, recordType) && strings.HasSuffix(s.txt.prefix, ".")
}

func (s spec) managesApex() pulumi.BoolOutput {
	return s.cluster.Partition.ApplyT(func(partition string) bool {
		return s.ownershipIsBelowRecord() && !s.prefersCNAME(partition)
	}).(pulumi.BoolOutput)
}

const removeFlag = "remove it"

// reservedFlags maps to their remedies the flags that the component sets, or that would undo those.
var reservedFlags = map[string]string{
	"source":                          "use Sources",
	"label-filter":                    "use MatchLabels",
	"annotation-prefix":               removeFlag,
	"enable-legacy-annotation-prefix": "use IgnoreLegacyAnnotations",
	"provider":                        removeFlag,
	"policy":                          "use Policy",
	"zone-id-filter":                  "use Zones",
	"aws-zone-type":                   "use Zones",
	"aws-zone-tags":                   "use Zones",
	"domain-filter":                   "use Domains",
	"regex-domain-filter":             "use Domains",
	"regex-domain-exclusion":          "use Domains",
	"aws-zone-match-parent":           "use Domains",
	"aws-assume-role":                 "use OtherAccount",
	"aws-assume-role-external-id":     "use OtherAccount",
	"aws-profile":                     "use OtherAccount",
	"aws-prefer-cname":                "use PreferCNAME",
	"registry":                        removeFlag,
	"txt-prefix":                      "use TXTPrefix",
	"txt-suffix":                      "use TXTSuffix",
	"txt-wildcard-replacement":        "use TXTWildcard",
	"txt-owner-id":                    "use OwnerID",
	"migrate-from-txt-owner":          "use PreviousOwnerID",
	"events":                          removeFlag,
	"once":                            removeFlag,
	"webhook-server":                  removeFlag,
	"min-event-sync-interval":         removeFlag,
	"interval":                        "use Interval",
	"aws-zones-cache-duration":        removeFlag,
	"metrics-address":                 removeFlag,
}
