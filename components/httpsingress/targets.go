package httpsingress

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/routing"
)

// The controller reads a target group's settings from the Ingress, and above those from the Service. So settings that
// all Services share go on the Ingress, and the rest go on each Service. Where one Service would need two sets,
// the route leads to a twin: a Service of the component's own, with the same pods.

// A target is a route's Service.
type target struct {
	routing.Target
	// open says that the route is exempt from a login.
	open bool
	// settings are all that the fields decide for its target group, and own those that the Ingress does not have.
	settings, own targetSettings
	needsTwin     bool
	// twin is the name of the twin, once that is registered.
	twin pulumi.StringInput
}

// targetSettings are annotations without their prefix. The attributes among them are added to the Ingress's.
type targetSettings map[string]string

const attributesName = "target-group-attributes"

// settingFields names the field of a Service that decides each setting.
var settingFields = map[string]string{
	"backend-protocol": "Protocol", "backend-protocol-version": "Protocol", attributesName: "Stickiness",
	"healthcheck-path": "HealthCheck.Path", "healthcheck-port": "HealthCheck.Port", "success-codes": "HealthCheck.SuccessCodes",
	"healthcheck-interval-seconds": "HealthCheck.Interval", "healthcheck-timeout-seconds": "HealthCheck.Timeout",
	"healthy-threshold-count": "HealthCheck.HealthyAfter", "unhealthy-threshold-count": "HealthCheck.UnhealthyAfter",
}

func (t *target) byAnnotation() bool { return t.Given.PortName == useAnnotation }

func (t *target) hasOwnSettings() bool {
	return t.Given.Protocol != "" || t.Given.HealthCheck != HealthCheck{} || t.Given.Stickiness != nil
}

// serviceName is that of the Service that the route leads to.
func (t *target) serviceName() pulumi.StringInput {
	if t.twin != nil {
		return t.twin
	}
	return t.Name
}

func (t *target) backend() pulumi.MapOutput {
	if t.Port != nil {
		return backendTo(t.serviceName(), pulumi.Map{"number": t.Port.ToIntOutput()})
	}
	return backendTo(t.serviceName(), pulumi.Map{"name": pulumi.String(t.Given.PortName)})
}

func (s *spec) targets() (all []*target) {
	for _, p := range s.paths {
		all = append(all, p.targets...)
	}
	return all
}

func (s *spec) anyTarget(is func(*target) bool) bool { return slices.ContainsFunc(s.targets(), is) }

func (s *spec) statesStickiness() bool {
	return s.anyTarget(func(t *target) bool { return t.Given.Stickiness != nil })
}

func healthSettings(health HealthCheck) targetSettings {
	settings := targetSettings{"healthcheck-path": health.Path, "success-codes": health.SuccessCodes}
	for name, number := range map[string]int{
		"healthcheck-port": health.Port, "healthy-threshold-count": health.HealthyAfter, "unhealthy-threshold-count": health.UnhealthyAfter,
		"healthcheck-interval-seconds": int(health.Interval / time.Second), "healthcheck-timeout-seconds": int(health.Timeout / time.Second),
	} {
		if number != 0 {
			settings[name] = strconv.Itoa(number)
		}
	}
	maps.DeleteFunc(settings, func(_, value string) bool { return value == "" })
	return settings
}

// annotateTargets decides each target's settings, and puts the shared ones on the Ingress.
func (s *spec) annotateTargets(f *check.Faults) {
	usual := routing.HealthCheck(f, "HealthCheck", s.HealthCheck)
	routing.CheckTiming(f, "HealthCheck", usual)
	shared := healthSettings(usual)
	for _, name := range slices.Sorted(maps.Keys(shared)) {
		s.decides(f, settingFields[name], name)
	}
	if s.statesStickiness() {
		// The controller leaves an attribute that it is no longer given.
		shared[attributesName] = attributeList(routing.StickyAttributes(&Stickiness{Off: true}))
		s.decidesAttributes(f, targetGroupAttributes, map[string]string{"stickiness.": "a Service's Stickiness"})
	}
	targets := s.targets()
	for _, t := range targets {
		t.settings = maps.Clone(shared)
		if t.hasOwnSettings() {
			own := s.ownSettings(f, t, usual)
			for _, name := range slices.Sorted(maps.Keys(own)) {
				if name != attributesName && shared[name] == "" {
					s.decides(f, t.Field+"."+settingFields[name], name)
				}
			}
			maps.Copy(t.settings, own)
		}
	}
	if len(targets) > 0 && !s.anyTarget(func(t *target) bool { return !maps.Equal(t.settings, targets[0].settings) }) {
		shared = targets[0].settings
	}
	for i, t := range targets {
		t.own = maps.Clone(t.settings)
		maps.DeleteFunc(t.own, func(name, value string) bool { return shared[name] == value })
		t.place(f, targets[:i])
	}
	s.baseAttributes = s.annotations[targetGroupAttributes]
	maps.Copy(s.annotations, s.asAnnotations(shared))
}

func (s *spec) ownSettings(f *check.Faults, t *target, usual HealthCheck) targetSettings {
	// Beside an HTTP Service, the Ingress's path and codes are that one's.
	setAside := routing.IsGRPC(t.Given.Protocol) && s.anyTarget(func(other *target) bool { return !routing.IsGRPC(other.Given.Protocol) })
	inherited := usual
	if setAside {
		inherited.Path, inherited.SuccessCodes = "", ""
	}
	health := routing.Health(f, t.Target, inherited)
	if setAside && (usual.Path != "" || usual.SuccessCodes != "") {
		health.Path, health.SuccessCodes = cmp.Or(health.Path, routing.GRPCPath), cmp.Or(health.SuccessCodes, routing.GRPCCode)
	}
	settings := healthSettings(health)
	if t.Given.Protocol != "" {
		settings["backend-protocol"], settings["backend-protocol-version"] = routing.Wire(t.Given.Protocol)
	}
	if t.Given.Stickiness != nil {
		settings[attributesName] = attributeList(routing.StickyAttributes(t.Given.Stickiness))
	}
	return settings
}

// place decides whether a target's settings can go on its Service. The first route that leads there decides what that has.
func (t *target) place(f *check.Faults, earlier []*target) {
	t.needsTwin = t.open
	if i := slices.IndexFunc(earlier, func(other *target) bool { return t.SamePort(other.Target) && !maps.Equal(t.settings, other.settings) }); i >= 0 {
		f.Add(t.Field, "is the same port as %s, with another Protocol, HealthCheck or Stickiness; give both the same Service value", earlier[i].Field)
		return
	}
	i := slices.IndexFunc(earlier, func(other *target) bool { return !other.open && other.Identity() == t.Identity() })
	if i < 0 || t.open || maps.Equal(t.settings, earlier[i].settings) {
		return
	}
	if t.needsTwin = true; t.Given.Resource == nil {
		f.Add(t.Field, "is another port of the Service of %s, with another Protocol, HealthCheck or Stickiness, and the controller reads one set for a Service; "+
			"give both as a Resource, or give this port a Service of its own", earlier[i].Field)
	}
}

// asAnnotations joins the settings' attributes with the Ingress's, since a Service's list takes the place of the whole.
func (s *spec) asAnnotations(settings targetSettings) pulumi.StringMap {
	annotations := pulumi.StringMap{}
	for name, value := range settings {
		annotations[albPrefix+name] = pulumi.String(value)
		if name == attributesName {
			annotations[targetGroupAttributes] = joined(s.baseAttributes, pulumi.String(value))
		}
	}
	return annotations
}

func attributeList(attributes map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		pairs = append(pairs, key+"="+attributes[key])
	}
	return strings.Join(pairs, ",")
}
