package httpsingress

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/core/v1"
	metav1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/meta/v1"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/routing"
)

// The annotations that go on with the name of a route's Service, and the port that hands a route to the first of them.
const (
	actionOf, conditionsOf, transformsOf, controlPortOf = "actions.", "conditions.", "transforms.", "target-control-port."

	useAnnotation = "use-annotation"
)

// checkBackends matches the routes with the annotations that name their Services. The controller skips one that matches none.
func (s *spec) checkBackends(run context.Context, f *check.Faults, alb stated, report reporter) {
	read, unknown := map[string]bool{}, false
	// renamed has the Services whose name in Pulumi is not their name in Kubernetes.
	renamed, seen := map[string]bool{}, map[Service]bool{}
	for _, p := range s.paths {
		for _, t := range p.targets {
			backend, known := peekPart[serviceBackend](run, t.backend())
			if !known {
				unknown = true
				continue
			}
			name := backend.Name
			read[controlPortOf+name+"."+backend.port()] = true
			if p.action == "" {
				read[conditionsOf+name], read[transformsOf+name] = true, true
				checkRuleSize(s.hosts, p, conditionsOf+name, alb, report)
			} else {
				read[transformsOf+p.action] = true
			}
			// The controller finds these by the name in the Ingress's rule, which is not the Service's here.
			for _, family := range []string{conditionsOf, transformsOf} {
				own, inRule := albPrefix+family+check.Peek(run, t.Name), albPrefix+family+cmp.Or(p.action, name)
				if (p.action != "" || t.needsTwin) && s.givenAs(own) != "" && s.givenAs(inRule) == "" {
					report(s.givenAs(own), "would not apply to %s, which leads to that Service under another name; use a Match in place of conditions, and repeat transforms as %s", p.field, albPrefix+transformsOf+cmp.Or(p.action, name))
				}
			}
			if t.byAnnotation() {
				read[actionOf+name] = true
				if _, given := alb[actionOf+name]; !given {
					report(t.Field, "has the PortName %q but no action, so it would answer 503; add %s to Annotations", useAnnotation, albPrefix+actionOf+name)
				}
				for _, target := range forwardTargets(alb[actionOf+name].Value) {
					read[fmt.Sprint(controlPortOf, target.ServiceName, ".", target.ServicePort)] = true
				}
			}
			if resource := t.Given.Resource; resource != nil && !seen[t.Given] {
				seen[t.Given], renamed[resource.PulumiResourceName()] = true, resource.PulumiResourceName() != check.Peek(run, t.Name)
				s.checkService(run, f, t, backend.Port.Number, report)
			}
		}
	}

	const nameIt = "Pulumi gives the Service %q another name in Kubernetes; set its Metadata.Name, and use that"
	for _, name := range slices.Sorted(maps.Keys(alb)) {
		family, service, _ := strings.Cut(name, ".")
		switch family += "."; {
		case s.Annotations[albPrefix+name] == nil, !slices.Contains([]string{actionOf, conditionsOf, transformsOf, controlPortOf}, family):
		case read[name] || unknown:
			for _, target := range forwardTargets(alb[name].Value) {
				if renamed[target.ServiceName] && !read[conditionsOf+target.ServiceName] {
					report(albField(name), "would find no Service, since "+nameIt, target.ServiceName)
				}
			}
		case family == actionOf:
			report(albField(name), "would be ignored; give a route the Service {Name: %q, PortName: %q}", service, useAnnotation)
		case renamed[service]:
			report(albField(name), "would be ignored, since "+nameIt, service)
		default:
			usable := slices.DeleteFunc(slices.Sorted(maps.Keys(read)), func(key string) bool { return !strings.HasPrefix(key, family) })
			report(albField(name), "would be ignored, since no route leads to that Service; use one of %q", usable)
		}
	}
}

// forwardTargets leaves an action's faults to its rule.
func forwardTargets(value string) []forwardTarget {
	decoded, _ := decode[action](value)
	return decoded.ForwardConfig.TargetGroups
}

// checkRuleSize counts a route's own host and path with the values that its conditions add.
func checkRuleSize(hosts []host, p *path, name string, alb stated, report reporter) {
	added, _ := decode[conditions](alb[name].Value)
	values := append([]string{""}, p.Patterns()...)
	if slices.ContainsFunc(hosts, func(h host) bool { return check.IsWildcardHost(h.Name) && slices.Contains(h.paths, p) }) {
		values[0] = "*"
	}
	own, expressions := len(values), 0
	for _, c := range added {
		values, expressions = append(values, c.patterns().Values...), expressions+len(c.patterns().RegexValues)
	}
	joined := strings.Join(values, "")
	if count := len(values) + expressions; count > routing.MaxRuleValues {
		report(albField(name), "has %d values, and the host and path of %s add %d, but a rule takes %d; give fewer, or use AllowedCIDRs or a web ACL", count-own, p.field, own, routing.MaxRuleValues)
	} else if count := strings.Count(joined, "*") + strings.Count(joined, "?"); count > routing.MaxRuleWildcards {
		report(albField(name), "makes %d wildcards with the host and path of %s, but a rule takes %d; use fewer", count, p.field, routing.MaxRuleWildcards)
	}
}

// checkService refuses a Service of the program that can have no targets, or whose own annotations would be ignored.
func (s *spec) checkService(run context.Context, f *check.Faults, t *target, port int, report reporter) {
	field := t.Field
	metadata, _ := output.Peek[metav1.ObjectMeta](run, t.Given.Resource.Metadata)
	actual, _ := output.Peek[corev1.ServiceSpec](run, t.Given.Resource.Spec)
	switch {
	case check.OrZero(actual.Type) == "ExternalName":
		report(field, "is of type ExternalName, which has no pods to be targets; give a Service with a Selector, or give the route a Redirect")
	case !slices.ContainsFunc(actual.Ports, func(own corev1.ServicePort) bool {
		return own.Port == port && cmp.Or(check.OrZero(own.Protocol), "TCP") == "TCP"
	}):
		report(field, "does not serve TCP on port %d, which is all that the load balancer speaks; choose another port", port)
	case len(actual.Selector) == 0 && s.TargetType == IP:
		f.Warn(s.component, "%s has no Selector, so it has no targets unless something else lists its pods; add one or, if that is meant, give the Service by Name", field)
	}

	for _, key := range slices.Sorted(maps.Keys(metadata.Annotations)) {
		name, ours := strings.CutPrefix(key, albPrefix)
		var err error
		switch entry, found := albAnnotations.find(name); {
		case !ours:
		case !found:
			err = fmt.Errorf("the controller does not read; %s", insteadOf(albAnnotations, albPrefix, name))
		case !entry.onService:
			err = fmt.Errorf("is read only on an Ingress; move it to %s", cmp.Or(entry.field, "Annotations"))
		case entry.value != nil:
			err = entry.value(metadata.Annotations[key])
		}
		if err != nil {
			report(field, "%w", about("the annotation "+key, err))
		}
	}
}
