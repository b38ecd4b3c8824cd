package check

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/output"
)

const (
	// MaxTags is what every service allows on one resource.
	MaxTags = 50
	// maxGivenTags leaves room for what the controllers add, which no resource of the program shows.
	maxGivenTags = 45
	maxTagKey    = 128
	maxTagValue  = 256
	tagAlphabet  = "letters, digits, spaces and _.:/=+-@"
)

var (
	notInTag = regexp.MustCompile(`[^\p{L}\p{Z}\p{N}_.:/=+\-@]`)
	// ownTag has the keys from which the library reads what it has deployed.
	ownTag = regexp.MustCompile(`^ekskit:(added|adopted|created-by|default-group|encrypted|fargate|given-role|kept-by|lasting|network-policy-chosen|` +
		`own-addresses|own-key|owner|pod-security-groups|pod-subnets|preview|stack|subnets)$`)
)

// Tags checks tags that go on several kinds of resource, and copies them. The alphabet is the one that IAM, CloudWatch
// Logs, ACM and load balancers share. What depends on the resource is left to [Faults.TagsFit] and [Change.RoleTags].
func (f *Faults) Tags(field string, tags pulumi.StringMap) pulumi.StringMap {
	if len(tags) == 0 {
		return nil
	}
	if len(tags) > maxGivenTags {
		f.Add(field, "has %d entries; keep to %d, since AWS allows %d and some are added", len(tags), maxGivenTags, MaxTags)
	}
	checked := pulumi.StringMap{}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		entry := Key(field, key)
		switch {
		case key == "" || !fitsTag(key, maxTagKey):
			f.Add(entry, "is not a valid tag key; use 1 to %d of %s", maxTagKey, tagAlphabet)
		case strings.HasPrefix(strings.ToLower(key), "aws:"):
			f.Add(entry, `starts with "aws:", which AWS reserves; choose another key`)
		case strings.HasPrefix(key, "kubernetes.io/cluster/"):
			f.Add(entry, "would mislead the load balancer controller, which needs that tag on exactly one security group; remove it")
		case ownTag.MatchString(key):
			f.Add(entry, "records what ekskit has deployed, and ekskit sets it; remove it")
		}
		checked[key] = f.String(entry, tags[key], tagValue)
	}
	return checked
}

func fitsTag(text string, limit int) bool {
	return utf8.RuneCountInString(text) <= limit && !notInTag.MatchString(text)
}

func tagValue(text string) (string, error) {
	if !fitsTag(text, maxTagValue) {
		return "", fmt.Errorf("is %q; use at most %d of %s", text, maxTagValue, tagAlphabet)
	}
	return text, nil
}

// AsTag replaces the characters that only EC2 takes in a tag.
func AsTag(text string) string { return notInTag.ReplaceAllString(text, "_") }

// TagsFit stops a child of the component that would have too many tags: all that it is given, and its provider's.
func (f *Faults) TagsFit(component pulumi.Resource, tags pulumi.StringMap) pulumi.ResourceOption {
	if fit := f.withDefaultTags(component, tags, f.countTags); fit != nil {
		return output.Hold(fit)
	}
	return pulumi.Composite()
}

// RoleTags is [Faults.TagsFit] for an IAM role, the one resource whose keys ignore case. IAM refuses two spellings of a key
// in one request, but takes them one after the other, so a deployed role may have both.
func (c *Change) RoleTags(component pulumi.Resource, tags pulumi.StringMap) {
	fit := c.withDefaultTags(component, tags, func(keys []string, defaults map[string]any) error {
		faults, spelt := c.countTags(keys, defaults), map[string]string{}
		for _, key := range keys {
			entry := Key("Tags", key)
			if _, given := tags[key]; !given {
				entry = Key("the AWS provider's defaultTags", key)
				if text, _ := defaults[key].(string); !fitsTag(key, maxTagKey) || !fitsTag(text, maxTagValue) {
					faults = errors.Join(faults, c.Errorf(entry, "cannot go on an IAM role; use only %s, at most %d in the key and %d in the value", tagAlphabet, maxTagKey, maxTagValue))
				}
			}
			if other, taken := spelt[strings.ToLower(key)]; taken {
				faults = errors.Join(faults, c.Errorf(entry, "is the same key to IAM as %s, since a role's tags ignore case; spell them alike, or remove one", other))
			}
			spelt[strings.ToLower(key)] = entry
		}
		return faults
	})
	if fit != nil {
		c.Later(fit)
	}
}

func (f *Faults) countTags(keys []string, defaults map[string]any) error {
	if len(keys) <= MaxTags {
		return nil
	}
	own := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !ownTag.MatchString(key) })
	return f.Errorf("Tags", "come to %d with those that ekskit adds (%s) and the %d of the AWS provider's defaultTags, but AWS allows %d; remove %d",
		len(keys), strings.Join(append(own, "Name, where it applies"), ", "), len(defaults), MaxTags, len(keys)-MaxTags)
}

// providerTags holds each explicit provider's default tags, which are read once.
type providerTags struct{ sync.Map }

// withDefaultTags returns nil if the rule is known to pass. Otherwise the check may wait for the component's provider.
func (f *Faults) withDefaultTags(component pulumi.Resource, tags pulumi.StringMap, rule func(keys []string, defaults map[string]any) error) func() error {
	given := slices.Collect(maps.Keys(tags))
	judge := func(setting string) error {
		// A malformed setting is the provider's to report.
		var defaults struct{ Tags map[string]any }
		_ = json.Unmarshal([]byte(setting), &defaults)
		keys := slices.AppendSeq(slices.Clone(given), maps.Keys(defaults.Tags))
		slices.Sort(keys)
		return rule(slices.Compact(keys), defaults.Tags)
	}
	provider := AWSProvider(component)
	if provider == nil {
		setting, _ := f.ctx.GetConfig("aws:defaultTags")
		if err := judge(setting); err != nil {
			return func() error { return err }
		}
		return nil
	}
	read, _ := OfProgram(f, &providerTags{}).LoadOrStore(provider, sync.OnceValue(func() string {
		urn, known := output.Peek[pulumi.URN](f.ctx.Context(), provider.URN())
		if !known {
			return ""
		}
		settings, _ := ProviderSettings(f.ctx, string(urn))
		return settings("defaultTags")
	}))
	return func() error { return judge(read.(func() string)()) }
}
