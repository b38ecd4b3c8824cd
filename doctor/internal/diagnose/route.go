package diagnose

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"example.com/ekskit/doctor/internal/report"
)

const (
	routeLink      = "route"
	attachmentLink = "attachment"
	// mostWeight is a load balancer's limit, far below the Gateway API's.
	mostWeight = 999
)

// attachment is a route on the listeners that take it.
type attachment struct {
	route      *route
	parent     parentReference
	listeners  []listener
	references []serviceReference
}

// Route follows the HTTPRoute or the GRPCRoute of a name, or both, through its Gateways to its targets.
func (t *Target) Route(ctx context.Context, namespace, name string) report.Report {
	w := t.start(ctx)
	if w.servesGateways() {
		w.followRoutes(w.findRoutes(namespace, name))
	}
	return w.report("route", namespace+"/"+name)
}

func (w *walk) findRoutes(namespace, name string) (routes []*route) {
	before := len(w.links)
	for _, kind := range routeKinds {
		if r, err := getCustom[route](w, gatewayAPI, kind.resource(), namespace, name); !apierrors.IsNotFound(err) && !w.failed(routeLink, err) {
			r.kind, routes = kind, append(routes, r)
			w.fine(routeLink, "%s exists", r)
		}
	}
	if len(w.links) == before {
		w.broken(routeLink, "no-route", "neither an HTTPRoute nor a GRPCRoute is called %s/%s", namespace, name).
			fix("check the name; if creating it failed, an admission policy may have refused it").run("kubectl", "get", "httproutes,grpcroutes", "--all-namespaces")
	}
	return routes
}

func (w *walk) followRoutes(routes []*route) {
	followed := map[string]bool{}
	for _, r := range routes {
		if len(r.Spec.ParentRefs) == 0 {
			w.broken(gatewayLink, "no-gateway", "%s names no Gateway", r).fix("name one in spec.parentRefs")
		}
		for _, parent := range r.parents() {
			switch key := parent.Namespace + "/" + parent.Name; {
			case parent.Kind != "Gateway":
				w.unknown(gatewayLink, "%s is attached to the %s %s, and eksdoctor follows only Gateways", r, parent.Kind, key)
			case !followed[key]:
				followed[key] = true
				if found := w.findGateway(parent.Namespace, parent.Name); found != nil {
					w.followGateway(newALBGateway(found, false), routes)
				}
			}
		}
	}
}

// refusal says why no listener takes a route.
type refusal struct{ code, why, remedy string }

// attach finds the listeners that take a route with those hosts. The controller's condition gives only the reason of one listener,
// which may be another team's; this gives that of the ones that came closest.
func (w *walk) attach(g *gateway, r *route, parent parentReference, hostnames []string) ([]listener, *refusal, error) {
	names := func(listeners []listener) string {
		return some(each(listeners, func(l listener) string { return l.Name }))
	}
	named := parent.listenersOf(g)
	if len(named) == 0 {
		return nil, &refusal{"no-listener", "no listener has the sectionName and the port that it asks for", "name one of " + names(g.Spec.Listeners) + ", or neither a section nor a port"}, nil
	}
	ofKind := where(named, func(l listener) bool { return l.takes(r.kind) })
	if len(ofKind) == 0 {
		return nil, &refusal{"route-not-allowed", "no " + string(r.kind) + " is allowed on " + names(named), "add the kind to the listener's allowedRoutes; a GRPCRoute needs an HTTPS listener"}, nil
	}
	var open []listener
	for _, l := range ofKind {
		if admitted, err := w.admits(g, l, r.Namespace); err != nil {
			return nil, nil, err
		} else if admitted {
			open = append(open, l)
		}
	}
	serves := func(l listener) bool { return len(l.hostsOf(hostnames)) > 0 }
	if taking := where(open, serves); len(taking) > 0 {
		return taking, nil, nil
	}
	// A listener for any host is no place for a namespace that has its own: there it could take every team's hosts.
	meant := where(ofKind, func(l listener) bool { return l.Hostname != "" || len(open) == 0 })
	if serving := where(meant, serves); len(serving) > 0 {
		return nil, &refusal{"route-not-allowed", "the namespace " + r.Namespace + " is not allowed on " + names(serving),
			"use a host that the namespace has, or have the Gateway's owner admit it in the listener's allowedRoutes; with ekskit, in gateway.Args.Hosts or Teams"}, nil
	}
	offered := "the namespace is allowed on no listener either"
	if len(open) > 0 {
		offered = "the namespace may use " + some(distinct(hostsServed(open, nil)))
	}
	return nil, &refusal{"host-not-on-gateway", "no listener serves " + some(hostnames) + "; " + offered, hostRemedy}, nil
}

const hostRemedy = "correct the route's hostnames, or give the Gateway a listener for the host; with ekskit, list it in gateway.Args.Hosts or in a team's Hosts"

func (w *walk) checkAttachment(g *albGateway, r *route, parent parentReference) {
	listeners, refused, err := w.attach(g.gateway, r, parent, r.Spec.Hostnames)
	if w.failed(attachmentLink, err) {
		g.partial = true
		return
	}
	if refused != nil {
		w.broken(attachmentLink, refused.code, "%s does not take %s: %s", fullName(g), r, refused.why).fix("%s", refused.remedy)
		return
	}
	served := hostsServed(listeners, r.Spec.Hostnames)
	left := where(r.Spec.Hostnames, func(name string) bool { return !w.anyParentServes(g, r, name) })
	if len(left) > 0 {
		// The controller accepts the route all the same.
		w.broken(attachmentLink, "host-not-on-gateway", "%s is on %s, but no listener that takes it serves %s", r, fullName(g), some(left)).fix(hostRemedy).latent()
	} else {
		w.fine(attachmentLink, "%s is on %s, for %s", r, some(each(listeners, func(l listener) string { return l.Name })), cmp.Or(some(distinct(served)), "any host"))
	}
	g.attachments = append(g.attachments, attachment{r, parent, listeners, w.routeReferences(g, r)})
}

// anyParentServes is true where that cannot be told, as when the route is on another Gateway too.
func (w *walk) anyParentServes(g *albGateway, r *route, host string) bool {
	return slices.ContainsFunc(r.parents(), func(parent parentReference) bool {
		if !parent.names(g.gateway) {
			return true
		}
		_, refused, _ := w.attach(g.gateway, r, parent, []string{host})
		return refused == nil
	})
}

// routeReferences lists the Services that the route may use. Other kinds of backend are left to the controller's verdict.
func (w *walk) routeReferences(g *albGateway, r *route) (references []serviceReference) {
	for _, rule := range r.Spec.Rules {
		for _, b := range rule.BackendRefs {
			if b.Namespace = cmp.Or(b.Namespace, r.Namespace); b.Weight != nil && *b.Weight > mostWeight {
				w.broken(backendsLink, "weight-too-large", "%s gives %s a weight of %d, so the controller stops work on the whole Gateway, and says so only in its log", r, b.Name, *b.Weight).
					fix("scale the rule's weights down to at most %d", mostWeight)
			}
			if cmp.Or(b.Kind, "Service") != "Service" || !w.checkGrant(g, r, b) {
				continue
			}
			targetType, err := w.targetTypeOf(g, r, b)
			if w.failed(backendsLink, err) {
				g.partial = true
				continue
			}
			references = append(references, serviceReference{
				namespace: b.Namespace, name: b.Name, port: intstr.FromInt32(b.Port), idle: isZero(b.Weight), targetType: func(*corev1.Service) string { return targetType },
			})
		}
	}
	return references
}

func (w *walk) checkGrant(g *albGateway, r *route, b backendReference) (allowed bool) {
	if b.Namespace == r.Namespace {
		return true
	}
	// Every release of the CRDs serves this version.
	grants, err := listCustom[referenceGrant](w, gatewayGroup+"/v1beta1", "referencegrants", b.Namespace)
	if w.failed(backendsLink, err) {
		g.partial = true
		return false
	}
	if allowed = slices.ContainsFunc(grants, func(grant *referenceGrant) bool { return grant.allows(r, b.Name) }); !allowed {
		w.broken(backendsLink, "no-reference-grant", "%s forwards to %s/%s, but no ReferenceGrant in that namespace allows it", r, b.Namespace, b.Name).
			fix("have the owner of %s create one from the %ss of %s to that Service, or move the route there", b.Namespace, r.kind, r.Namespace)
	}
	return allowed
}

func (w *walk) checkRouteStatus(g *albGateway, a attachment) {
	const link = "route status"
	status := a.route.conditionsAt(a.parent)
	accepted, resolved := status.verdict("Accepted", a.route.Generation), status.verdict("ResolvedRefs", a.route.Generation)
	switch {
	case accepted == nil:
		f := w.unknown(link, "the controller has not judged %s as it is now", a.route).fix("wait a minute; a fault of the Gateway, or of another route on it, holds it up")
		if !g.whole {
			f.run("eksdoctor", "gateway", fullName(g))
		}
	case accepted.Status != meta.ConditionTrue:
		remedy := "mend what it names"
		if strings.Contains(accepted.Message, "ListenerRuleConfiguration") {
			remedy = "create that ListenerRuleConfiguration in the route's namespace; for a login, the controller must also be able to read its Secret"
		}
		w.broken(link, "route-not-accepted", "the controller refuses %s: %s", a.route, quote(accepted)).fix("%s", remedy)
	case resolved != nil && resolved.Status != meta.ConditionTrue:
		w.broken(link, "unresolved-refs", "the controller leaves a backend of %s out: %s", a.route, quote(resolved)).fix("mend the backend that it names")
	default:
		w.fine(link, "%s is accepted", a.route)
	}
}
