package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/deployer"
	"example.com/ekskit/components/internal/kube/chart"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/switches"
)

const differs = "differs from the running release, and adopting it must change no setting; %s, and change it in a later update"

type findings struct {
	refusals error
	warnings []string
}

// comparison finds what adopting a release would change.
type comparison struct {
	*Spec
	findings
	run context.Context
	api chart.API
}

func (c *comparison) refuse(field, format string, args ...any) {
	c.refusals = errors.Join(c.refusals, c.faults.Errorf(field, format, args...))
}

func (c *comparison) warn(format string, args ...any) {
	c.warnings = append(c.warnings, fmt.Sprintf(format, args...))
}

// compare fails only if the cluster cannot be read. RoleARN is empty while it is not known.
func (c *comparison) compare(roleARN string) error {
	running, err := c.find(c.Release)
	if running == nil {
		return err
	}
	if c.Release.Source.Path != "" {
		edited, err := running.Edited(c.Release.Source)
		if err != nil {
			return err
		}
		if len(edited) > 0 {
			c.refuse("Path", differs, fmt.Sprintf("give the chart as it was installed, with other contents in %q", edited))
		}
	}
	c.compareValues(running)
	if crds := c.CRDs.Release; crds != nil {
		if err := c.compareCRDRelease(*crds); err != nil {
			return err
		}
	}
	return c.compareAccount(running, roleARN)
}

// find returns the release if it is deployed from the same chart.
func (c *comparison) find(wanted chart.Release) (*chart.Running, error) {
	id := wanted.Namespace + "/" + wanted.Name
	running, err := chart.ReadRunning(c.run, c.api, wanted.Namespace, wanted.Name)
	switch {
	case err != nil:
		return nil, err
	case running == nil:
		c.refuse("Adopt", "is set, but Helm has no deployed release %s; %s", id, c.otherReleases(wanted))
		return nil, nil
	case running.Info.Status != "deployed":
		c.refuse("Adopt", "is set, but the release %s is %s, so what runs is not certain; first bring it to deployed with `helm upgrade` or `helm rollback`", id, running.Info.Status)
		return nil, nil
	case running.Chart.Metadata.Name != wanted.Source.Name:
		c.refuse("the chart", "is %q, but the release %s is of the chart %q; name that one, or another release", wanted.Source.Name, id, running.Chart.Metadata.Name)
		return nil, nil
	}
	if version := running.Chart.Metadata.Version; strings.TrimPrefix(version, "v") != strings.TrimPrefix(wanted.Source.Version, "v") {
		c.refuse("Version", differs, fmt.Sprintf("set it to %q, as in %s", version, id))
	}
	return running, nil
}

func (c *comparison) otherReleases(wanted chart.Release) string {
	if wanted.Name != c.Release.Name {
		return fmt.Sprintf("first install the chart %s under that name, since the component keeps the CRDs with it", wanted.Source.Name)
	}
	// Only a hint, for which the deployer may lack the right.
	others, _ := chart.ReleasesOf(c.run, c.api, wanted.Source.Name)
	var choices []string
	for _, other := range others {
		choices = append(choices, fmt.Sprintf("set ReleaseName to %q and Namespace to %q", other.Name, other.Namespace))
	}
	return cmp.Or(strings.Join(choices, ", or "), "give the ReleaseName and Namespace that `helm list --all-namespaces` shows, or remove Adopt to install the chart")
}

func (c *comparison) compareCRDRelease(wanted chart.Release) error {
	running, err := c.find(wanted)
	if running == nil {
		return err
	}
	for _, d := range running.Differences(chart.Settle(c.run, wanted.Values), nil) {
		if d.WasGiven {
			c.refuse("the value "+strings.Join(d.Path, "."), "of the release %s would be lost, and has no argument; first remove it with `helm upgrade`", wanted.Name)
		}
	}
	return nil
}

func under(path []string, prefixes ...[]string) bool {
	return slices.ContainsFunc(prefixes, func(prefix []string) bool {
		return prefix != nil && len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
	})
}

func underAny(path, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return under(path, keys(prefix)) })
}

// wires reports whether a value is one that gives the pods their role. [comparison.compareAccount] judges those.
func (c *comparison) wires(path []string) bool {
	w := c.Wiring
	return c.HasRole() && (under(path, keys(w.AccountName), keys(w.PodAnnotations, RoleAnnotation), keys(w.PodAnnotations, MechanismAnnotation),
		keys(w.Account, "create"), keys(w.Account, "name"), keys(w.Account, "annotations", components.RoleARNAnnotation)) || w.Strict && under(path, keys(w.Account)))
}

func (c *comparison) compareValues(running *chart.Running) {
	wanted, implied := chart.Settle(c.run, c.Release.Values), chart.Values{}
	for path, value := range c.Adoption.Implied {
		implied = chart.With(implied, keys(path), value)
	}
	for path, former := range c.Adoption.Formerly {
		if running.At(keys(former)...) == true {
			running.Config = chart.With(chart.With(running.Config, keys(former), false), keys(path), true)
			implied = chart.With(implied, keys(former), false)
		}
	}
	if wanted.HasSecret {
		c.warn("Pulumi imports the running values as plain text, so the secret ones are in this update's diff and history, and in the state until it has succeeded")
	}
	for _, d := range running.Differences(wanted, implied) {
		field, dotted := c.Overrides.FieldAt(d.Path), strings.Join(d.Path, ".")
		argument := c.Adoption.Arguments[dotted]
		reserved := slices.IndexFunc(c.Overrides.Reserved, func(r chart.Reserved) bool { return under(d.Path, r.Path) })
		switch {
		case c.wires(d.Path), underAny(d.Path, c.Adoption.Free), !d.WasGiven && underAny(d.Path, c.Adoption.Filled):
		case d.Running == nil && d.Wanted != nil && d.Wanted == c.Adoption.Implied[dotted]: // A null leaves it to the software too.
		case switches.IsUnread(d.Wanted):
			c.refuse(field, "is a struct, which cannot be compared with the running release; give it as a pulumi.Map")
		case argument != "" && d.Running == nil:
			if d.Wanted != false {
				c.refuse(argument, differs, "omit it")
			}
		case argument != "":
			c.refuse(argument, differs, "set it to "+c.show(d.Path, d.Running))
		case reserved >= 0:
			c.refuse("the value "+dotted, "is %s in the running release, and would become %s. It is reserved (%s), so unless an argument keeps it, first change it with `helm upgrade`",
				c.show(d.Path, d.Running), c.show(d.Path, d.Wanted), c.Overrides.Reserved[reserved].Remedy)
		case d.WasGiven:
			c.refuse(field, differs, "set it to "+c.show(d.Path, d.Running))
		case c.Overrides.Sets(d.Path...) || d.Wanted == nil:
			c.refuse(field, differs, "leave it out")
		default:
			c.refuse(field, differs, "omit the argument that gives it, or set it to nil")
		}
	}
}

// confidential matches the keys and texts that may be, or hold, a credential. Nothing marks one in a running release.
var confidential = regexp.MustCompile(`(?i)pass|pwd|secret|token|key|credential|auth|private|cookie|salt|dsn|license|webhook|://[^/\s]*@|[\w+/=]{32}`)

// show spells a value as JSON, which a values file takes too.
func (c *comparison) show(path []string, value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It has been decoded from JSON.
	number, isNumber := value.(float64)
	harmless := value == nil || value == true || value == false || isNumber && number <= math.MaxUint16
	// In a list, such as one of tolerations, "key" names a field.
	withheld := !harmless && confidential.MatchString(strings.Join(path, ".")+" "+strings.ReplaceAll(text.String(), `"key":`, ""))
	for depth := range path {
		if late, isOutput := c.Overrides.At(path[:depth+1]...).(pulumi.Output); isOutput && output.Poll(late).Secret {
			withheld = true
		}
	}
	if withheld {
		return fmt.Sprintf("what `helm get values %s --namespace %s` shows, which may be secret", c.Release.Name, c.Namespace)
	}
	return strings.TrimSpace(text.String())
}

// compareAccount refuses another role for the pods, unless the user has chosen their account.
func (c *comparison) compareAccount(running *chart.Running, roleARN string) error {
	if !c.HasRole() {
		return nil
	}
	text := func(path []string) string {
		value, _ := running.At(path...).(string)
		return value
	}
	// The name is empty if the chart derives it.
	was := cmp.Or(text(keys(c.Wiring.Account, "name")), text(keys(c.Wiring.AccountName)))
	const keep = "pass as Identity an IrsaRole that adopts that role and account, or one with a new account"
	has, err := c.roleOf(c.ServiceAccount)
	if err != nil || c.given != nil && c.given.OwnsServiceAccount {
		return err
	}
	if has != "" && has != roleARN && (roleARN != "" || c.own != nil) {
		c.refuse("the service account", "is %s/%s, which has the role %s and would get another; %s", c.Namespace, c.ServiceAccount, has, keep)
		return nil
	}
	if has != "" || c.given != nil {
		return nil
	}
	if was == c.ServiceAccount {
		c.warn("the pods get a new role in place of any rights of their nodes, and ignore it while their account has a Pod Identity association; to keep that, pass Identity")
		return nil
	}
	if c.accountChosen {
		return nil
	}
	had, err := c.roleOf(was)
	if had = cmp.Or(had, text(keys(c.Wiring.Account, "annotations", components.RoleARNAnnotation))); had != "" {
		c.refuse("Identity", "is missing, so the pods would lose the role %s; %s", had, keep)
	} else {
		c.warn("the pods move to the service account %s and a new role; to keep a Pod Identity association of their present account, pass Identity", c.ServiceAccount)
	}
	return err
}

func (c *comparison) roleOf(account string) (string, error) {
	if account == "" {
		return "", nil
	}
	var object struct {
		Metadata struct{ Annotations map[string]string }
	}
	err := c.api.Kubernetes(c.run, &object, "/api/v1/namespaces/"+c.Namespace+"/serviceaccounts/"+account)
	if errors.Is(err, deployer.ErrNotFound) {
		return "", nil
	}
	return object.Metadata.Annotations[components.RoleARNAnnotation], err
}
