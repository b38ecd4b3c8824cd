package externaldns

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/running"
)

// newPrefixSince is the minor version from which the default prefix of annotations is [components.DNSAnnotationPrefix].
const newPrefixSince = 22

type container struct {
	Name, Image   string
	Command, Args []string
	Env           []struct {
		Name, Value string
		ValueFrom   any
	}
	EnvFrom []any
}

// settings are flags by their names. A switch has "true" or "false".
type settings map[string][]string

func settingsOf(args []string) settings {
	found := settings{}
	for i := 0; i < len(args); i++ {
		flag, isFlag := strings.CutPrefix(args[i], "--")
		name, value, valued := strings.Cut(flag, "=")
		switch {
		case !isFlag:
			continue
		case valued:
		case i+1 < len(args) && !strings.HasPrefix(args[i+1], "--"):
			i++
			value = args[i]
		default:
			value = strconv.FormatBool(!strings.HasPrefix(name, "no-"))
			name = strings.TrimPrefix(name, "no-")
		}
		found[name] = append(found[name], value)
	}
	return found
}

func (s settings) one(name string) string { return cmp.Or(s[name]...) }

func (s settings) on(name string) bool {
	on, _ := strconv.ParseBool(s.one(name))
	return on
}

// all leaves out the empty values, which filter nothing.
func (s settings) all(name string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(s[name]))), func(value string) bool { return value == "" })
}

// settings reads the variables too, each of which stands for a flag. One from a Secret or a ConfigMap stays "$(NAME)".
func (c container) settings() settings {
	var expansions []string
	for _, variable := range c.Env {
		if variable.ValueFrom == nil {
			expansions = append(expansions, "$("+variable.Name+")", variable.Value)
		}
	}
	args, expand := slices.Concat(c.Command, c.Args), strings.NewReplacer(expansions...).Replace
	for i := range args {
		args[i] = expand(args[i])
	}
	found := settingsOf(args)
	for _, variable := range c.Env {
		name, isFlag := strings.CutPrefix(variable.Name, "EXTERNAL_DNS_")
		if name = strings.ToLower(strings.ReplaceAll(name, "_", "-")); isFlag && found[name] == nil {
			found[name] = strings.Split(strings.TrimSpace(expand("$("+variable.Name+")")), "\n")
		}
	}
	return found
}

var (
	imageTag = regexp.MustCompile(`:v?(\d+\.\d+\.\d+)`)
	equality = regexp.MustCompile(`^\s*([\w./-]+)\s*==?\s*([\w.-]*)\s*$`)
	// Flags that decide no record, and those whose values no message may show.
	idleForRecords = []string{"log-level", "log-format", "kubeconfig", "server"}
	secretFlags    = []string{"txt-encrypt-aes-key", "aws-assume-role-external-id"}
)

func versionNumbers(version string) []int {
	numbers := make([]int, 3)
	_, _ = fmt.Sscanf(strings.TrimPrefix(version, "v"), "%d.%d.%d", &numbers[0], &numbers[1], &numbers[2]) // An unknown version counts as old.
	return numbers
}

// compare refuses every setting under which this instance would keep other records than the running one.
func (s spec) compare(f *check.Faults, d *running.Differences, component pulumi.Resource, old container) {
	flags, version := old.settings(), ""
	if tag := imageTag.FindStringSubmatch(old.Image); tag != nil {
		version = "v" + tag[1]
	}
	lacks := func(flag, first string) {
		d.Refuse("RunningDeployment", "has --%s=%s, which the component does not offer; first %s", flag, strings.Join(flags[flag], ","), first)
	}
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		if strings.Contains(flags.one(name), "$(") && !slices.Contains(secretFlags, name) && !slices.Contains(idleForRecords, name) {
			d.Refuse("RunningDeployment", "takes --%s from a Secret or a ConfigMap, so it cannot be compared; first write the value in its arguments", name)
		}
	}
	if len(old.EnvFrom) > 0 {
		d.Refuse("RunningDeployment", "has envFrom, which can set any flag, so it cannot be compared; first list its variables under env")
	}
	if flags.one("provider") != "aws" {
		d.Refuse("RunningDeployment", "has --provider=%s, but the component keeps records in Route 53; leave it running, and remove Adopt", flags.one("provider"))
	}
	if cmp.Or(flags.one("registry"), "txt") != "txt" {
		lacks("registry", "move it to the TXT registry")
	}
	if d.Err() != nil {
		return
	}
	for _, flag := range []string{"regex-domain-filter", "regex-domain-exclusion", "aws-profile"} {
		if flags.one(flag) != "" {
			lacks(flag, "change it to do without")
		}
	}
	switch order := slices.Compare(versionNumbers(version), versionNumbers(s.Version)); {
	case order > 0:
		d.Expect(false, "Version", "set it to %q", version)
	case order < 0:
		f.Warn(component, "moves the records from %s to %s, which may write further ownership records; read ExternalDNS's release notes", old.Image, s.Version)
	}
	s.compareOwner(f, d, flags)
	s.compareWrites(f, d, flags)
	s.compareObjects(d, flags, version, lacks)
	s.compareExtraArgs(d, flags)
	s.compareZones(f, d, component, flags)
}

func (s settings) owner() string { return cmp.Or(s.one("txt-owner-id"), "default") }

// differs passes an input that a preview does not know.
func differs(f *check.Faults, input pulumi.StringInput, value string) bool {
	stated := check.Peek(f.Context().Context(), input)
	return stated != value && (input == nil || stated != "")
}

func (s spec) compareOwner(f *check.Faults, d *running.Differences, flags settings) {
	owner, earlier := flags.owner(), flags.one("migrate-from-txt-owner")
	switch {
	case earlier != "":
		d.Expect(!differs(f, s.OwnerID, owner), "OwnerID", "set it to %q", owner)
		d.Expect(!differs(f, s.PreviousOwnerID, earlier), "PreviousOwnerID", "set it to %q", earlier)
	case !differs(f, s.PreviousOwnerID, owner):
	case owner == "default":
		d.Expect(false, "PreviousOwnerID", "set it to %q, which every unconfigured ExternalDNS shares, so that the records move to an owner of their own", owner)
	default:
		d.Expect(!differs(f, s.OwnerID, owner), "OwnerID", "set it to %q", owner)
		d.Expect(s.PreviousOwnerID == nil, "PreviousOwnerID", "remove it")
	}
	prefix, suffix := strings.ToLower(flags.one("txt-prefix")), strings.ToLower(flags.one("txt-suffix"))
	d.Expect(s.txt.prefix == prefix || suffix != "" && s.TXTPrefix == nil, "TXTPrefix", "set it to new(%q)", prefix)
	d.Expect(s.txt.suffix == suffix, "TXTSuffix", "set it to %q", suffix)
}

func (s spec) compareWrites(f *check.Faults, d *running.Differences, flags settings) {
	policy := cmp.Or(flags.one("policy"), string(Sync))
	d.Expect(string(s.Policy) == policy, "Policy", "set it to %q", policy)
	if interval, err := time.ParseDuration(cmp.Or(flags.one("interval"), "1m")); err == nil && interval >= eventDelay {
		d.Expect(s.Interval == interval, "Interval", "set it to %g * time.Second", interval.Seconds())
	}
	// GovCloud gets CNAMEs whatever the field says.
	cname := flags.on("aws-prefer-cname")
	d.Expect(s.PreferCNAME == cname || s.prefersCNAME(check.Peek(f.Context().Context(), s.cluster.Partition)) == cname, "PreferCNAME", "set it to %t", cname)

	account, role := check.OrZero(s.OtherAccount), flags.one("aws-assume-role")
	if role == "" {
		d.Expect(s.OtherAccount == nil, "OtherAccount", "remove it")
		return
	}
	d.Expect(!differs(f, account.RoleARN, role), "OtherAccount.RoleARN", "set it to %q", role)
	id := flags.one("aws-assume-role-external-id")
	d.Expect(sameSecret(id, account.ExternalID != nil, !differs(f, account.ExternalID, id)), "OtherAccount.ExternalID", "give what its --aws-assume-role-external-id has")
}

// sameSecret takes any stated value for one that the running instance has from a Secret.
func sameSecret(inUse string, stated, same bool) bool {
	return same || stated && strings.Contains(inUse, "$(")
}

// compareObjects is for the settings that choose the objects, and what is read of them.
func (s spec) compareObjects(d *running.Differences, flags settings, version string, lacks func(flag, first string)) {
	var sources []Source
	for _, source := range flags.all("source") {
		sources = append(sources, Source(source))
	}
	if i := slices.IndexFunc(sources, func(source Source) bool { return watchedBy[source] == nil }); i >= 0 {
		lacks("source", fmt.Sprintf("leave %s to an instance with another owner", sources[i]))
	} else {
		d.Expect(slices.Equal(s.Sources, sources), "Sources", "set it to %q", sources)
	}

	labels := map[string]string{}
	for term := range strings.SplitSeq(flags.one("label-filter"), ",") {
		if pair := equality.FindStringSubmatch(term); pair != nil {
			labels[pair[1]] = pair[2]
		} else if term != "" {
			lacks("label-filter", "make it a list of key=value")
			labels = s.MatchLabels
			break
		}
	}
	d.Expect(maps.Equal(s.MatchLabels, labels), "MatchLabels", "set it to %#v", labels)

	prefix := components.DNSAnnotationPrefix
	if slices.Compare(versionNumbers(version), []int{0, newPrefixSince, 0}) < 0 {
		prefix = components.LegacyDNSAnnotationPrefix
	}
	prefix = cmp.Or(flags.one("annotation-prefix"), prefix)
	legacy := prefix == components.LegacyDNSAnnotationPrefix || flags.on("enable-legacy-annotation-prefix")
	if prefix != components.DNSAnnotationPrefix && prefix != components.LegacyDNSAnnotationPrefix {
		lacks("annotation-prefix", "repeat its objects' annotations under "+components.DNSAnnotationPrefix+", and move it to that")
	} else {
		d.Expect(s.IgnoreLegacyAnnotations != legacy, "IgnoreLegacyAnnotations", "set it to %t", !legacy)
	}
}

func (s spec) compareExtraArgs(d *running.Differences, flags settings) {
	stated := settingsOf(s.ExtraArgs)
	for _, name := range slices.Sorted(maps.Keys(otherFlags)) {
		inUse, isSwitch := flags.all(name), otherFlags[name].accepts == nil
		same := slices.Equal(stated.all(name), inUse)
		if isSwitch && stated[name] != nil && inUse != nil {
			same = stated.on(name) == flags.on(name)
		}
		switch {
		case same || slices.Contains(idleForRecords, name):
		case slices.Contains(secretFlags, name):
			d.Expect(sameSecret(flags.one(name), stated[name] != nil, same), "ExtraArgs", "give it the same --%s", name)
		case len(inUse) == 0:
			d.Expect(false, "ExtraArgs", "remove --%s", name)
		case isSwitch && flags.on(name):
			d.Expect(false, "ExtraArgs", "give %q", "--"+name)
		case isSwitch:
			d.Expect(false, "ExtraArgs", "give %q", "--no-"+name)
		default:
			for i, value := range inUse {
				inUse[i] = "--" + name + "=" + value
			}
			d.Expect(false, "ExtraArgs", "give %q", inUse)
		}
	}
}
