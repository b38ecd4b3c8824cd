package confirm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// GatewayRoute is an HTTPRoute or a GRPCRoute that Pulumi deployed. Its Hostname is the gateway's.
type GatewayRoute struct {
	Object
	Kind string
	Spec RouteSpec
	// Settings are its rules' configurations by name, and Targets its Services'.
	Settings map[string]RuleSettings
	Targets  map[string]TargetSettings
	// Internal and Restricted are the gateway's.
	Internal, Restricted bool
}

type routeChecker struct {
	*checker
	route   GatewayRoute
	gateway parentRef
	wanted  []wantedRule
	// rulesRead says that the listener has been seen to have the wanted rules.
	rulesRead bool
}

func (r GatewayRoute) describe() (Object, kind) {
	own := &routeChecker{route: r, wanted: r.wantedRules()}
	if len(r.Spec.ParentRefs) > 0 {
		own.gateway = r.Spec.ParentRefs[0]
	}
	object := r.Object
	for _, w := range own.wanted {
		object.Routes = append(object.Routes, w.Route)
	}
	return object, kind{
		name: r.Kind, api: gatewayAPI, resource: strings.ToLower(r.Kind) + "s",
		balancerType: "application", scheme: map[bool]string{true: "internal", false: "internet-facing"}[r.Internal], restricted: r.Restricted,
		confirm: func(ctx context.Context, c *checker) error {
			own.checker = c
			if err := c.inOrder(ctx, own.accepted, []step{own.rulesInForce, own.groupsMatch}, c.hostsAnswer); err != nil {
				return err
			}
			return c.await(ctx, own.strangersStayOut, own.gatewayStands)
		},
	}
}

// accepted is only the first step: the controller writes a route's status before it changes the load balancer.
func (c *routeChecker) accepted(ctx context.Context) *finding {
	live, found := c.readOwn(ctx)
	if found != nil {
		return found
	}
	c.readGateway(ctx)
	// A stale address is for the gateway to report.
	c.Hostname = c.hostnames[0]
	var said verdicts
	for _, parent := range live.Status.Parents {
		if parent.ParentRef == c.gateway {
			said = parent.Conditions
		}
	}
	for _, needed := range []string{"Accepted", "ResolvedRefs"} {
		switch one := said.on(needed, live.Metadata.Generation); one.Status {
		case "":
			return c.wrong("the controller has said nothing of the %s since its last change; check that the Gateway %s/%s exists, and %s", c.kind.name, c.gateway.Namespace, c.gateway.Name, c.describe())
		case "True":
		default:
			return c.wrong("the %s is not %s (%s); mend that, or undo the change", c.kind.name, needed, one)
		}
	}
	return nil
}

// readGateway notes its address and the controller's complaint about it, where they can be read.
func (c *routeChecker) readGateway(ctx context.Context) {
	var live judged
	if c.world.Kubernetes(ctx, &live, gatewayAPI+"/namespaces/"+c.gateway.Namespace+"/gateways/"+c.gateway.Name) == nil {
		c.hostnames, c.refusal = []string{cmp.Or(live.Status.Address(), c.hostnames[0])}, c.complaintAbout(ctx, c.gateway.Namespace, live)
	}
}

// gatewayStands is a fault only if the rules could not be read. Otherwise the cause is another's, and this route is in force.
func (c *routeChecker) gatewayStands(ctx context.Context) *finding {
	if c.readGateway(ctx); c.refusal == "" {
		return nil
	}
	text := fmt.Sprintf("the controller cannot apply the Gateway %s/%s, so no change to its routes comes into force. It says: %s", c.gateway.Namespace, c.gateway.Name, c.refusal)
	if c.rulesRead {
		return doubt("%s", text)
	}
	return c.wrong("%s. The cause may be any route that is attached", text)
}

func (c *routeChecker) rulesInForce(ctx context.Context) *finding {
	if c.balancerARN == "" {
		return nil
	}
	if c.listenerARN == "" {
		if _, found := c.listenersByPort(ctx); found != nil {
			return found
		}
	}
	rules, madeFor, err := c.readRules(ctx)
	if err != nil {
		return unread("the listener's rules and targets", err)
	}
	slices.SortStableFunc(rules, func(a, b rule) int {
		return cmp.Or(len(a.Priority)-len(b.Priority), strings.Compare(a.Priority, b.Priority))
	})
	c.backends = nil
	hidden := ""
	for _, wanted := range c.wanted {
		lack, behind := c.lack(wanted, rules, madeFor)
		if lack != "" {
			c.readGateway(ctx)
			return c.wrong("%s; see `kubectl describe gateway -n %s %s`, and whether an older route takes the same requests", lack, c.gateway.Namespace, c.gateway.Name)
		}
		if behind {
			hidden = wanted.String()
		}
	}
	if c.rulesRead = true; hidden == "" {
		return nil
	}
	if other := c.leaving(ctx, func(o liveObject) bool { return o.Metadata.Annotations[StackAnnotation] == c.Stack }); other != "" {
		return doubt("an older route takes %s first. If that is %s and this update deletes it, run `pulumi up` again to confirm the rest", hidden, other)
	}
	return c.wrong("an older route takes %s first, so this one's rule, with any login, gets no request; find it with `kubectl get httproutes,grpcroutes -A`, and delete it or narrow one of the two", hidden)
}

// lack says how the listener differs from a wanted rule, and otherwise notes the rule's target groups.
// Behind says that another's rule for the same requests comes first.
func (c *routeChecker) lack(wanted wantedRule, rules []rule, madeFor map[string]string) (problem string, behind bool) {
	what := strings.TrimSuffix(fmt.Sprintf("%s with %s", wanted.Route, wanted.narrowing), " with ")
	problem = "the listener has no rule for " + what
	for _, live := range rules {
		if !live.takes(wanted.Route) || narrowing(live.Conditions) != wanted.narrowing {
			continue
		}
		login, answer := live.action("authenticate-oidc", "authenticate-cognito"), live.action("forward", "redirect", "fixed-response")
		backends, leadsThere := c.backendsOf(wanted, answer.shares(), madeFor)
		switch signsIn := cmp.Or(login.AuthenticateOidcConfig, login.AuthenticateCognitoConfig); {
		case wanted.loginType != "" && login.Type == "":
			problem = fmt.Sprintf("the rule for %s has no login, so it is open without one", what)
		case login.Type != wanted.loginType || signsIn != wanted.login && signsIn != (signIn{}):
			problem = fmt.Sprintf("the rule for %s has another login than the route asks for", what)
		case answer.Type != wanted.action.Type || answer.answer() != wanted.action.answer() || answer.FixedResponseConfig.MessageBody != wanted.action.FixedResponseConfig.MessageBody:
			problem = fmt.Sprintf("the rule for %s does not %s", what, cmp.Or(wanted.action.answer(), "lead to a Service"))
		case !leadsThere:
			problem = fmt.Sprintf("the rule for %s does not lead to the route's Services with their weights", what)
		default:
			for _, b := range backends {
				if !slices.ContainsFunc(c.backends, func(known backend) bool { return known.targetGroup == b.targetGroup }) {
					c.backends = append(c.backends, b)
				}
			}
			return "", behind
		}
		behind = true
	}
	return problem, false
}

// backendsOf pairs the wanted Services with a rule's target groups, whose tags name the route and the Service.
// One with no weight needs no healthy target.
func (c *routeChecker) backendsOf(wanted wantedRule, live []share, madeFor map[string]string) (backends []backend, ok bool) {
	services := wanted.action.shares()
	live = slices.Clone(live)
	for _, service := range services {
		purpose := fmt.Sprintf("%s/%s:%s-%s:%s-%[3]s-%[6]s:", c.gateway.Namespace, c.gateway.Name, c.Namespace, c.Name, c.kind.name, service.ServiceName)
		i := slices.IndexFunc(live, func(group share) bool {
			return strings.HasPrefix(cmp.Or(madeFor[group.TargetGroupArn], purpose), purpose) && (len(services) == 1 || group.Weight == service.Weight)
		})
		if i < 0 {
			return nil, false
		}
		if route := wanted.Route; service.Weight > 0 {
			route.Service, route.Port = service.ServiceName, fmt.Sprint(service.ServicePort)
			backends = append(backends, backend{route, live[i].TargetGroupArn})
		}
		live = slices.Delete(live, i, i+1)
	}
	return backends, len(live) == 0
}

// groupsMatch reads the Services' settings back, since an edit of those leaves the route as it is.
func (c *routeChecker) groupsMatch(ctx context.Context) *finding {
	for some := range slices.Chunk(c.backends, tagsAtOnce) {
		command := []string{"elbv2", "describe-target-groups", "--target-group-arns"}
		for _, b := range some {
			command = append(command, b.targetGroup)
		}
		var live struct{ TargetGroups []targetGroup }
		err := c.world.AWS(ctx, &live, command...)
		if err != nil && strings.Contains(err.Error(), "TargetGroupNotFound") {
			return c.movedOn(ctx, c.wrong("a target group of the route is gone; %s", c.describe()))
		} else if err != nil {
			return unread("the Services' protocols and health checks", err)
		}
		for _, group := range live.TargetGroups {
			i := slices.IndexFunc(some, func(b backend) bool { return b.targetGroup == group.TargetGroupArn })
			if i < 0 {
				continue
			}
			actual, wanted := group.settings(), c.route.Targets[some[i].Service].asGroup().settings()
			for _, name := range slices.Sorted(maps.Keys(wanted)) {
				if actual[name] != "" && actual[name] != wanted[name] {
					return c.movedOn(ctx, c.wrong("the Service %s/%s is served with the %s %s, not %s; see whether it has another configuration in `kubectl get targetgroupconfigurations -n %[1]s`",
						c.Namespace, some[i].Service, name, actual[name], wanted[name]))
				}
			}
		}
	}
	return nil
}

// movedOn reads the rules again before the next look, since a new protocol makes a new target group.
func (c *routeChecker) movedOn(ctx context.Context, found *finding) *finding {
	known := c.backends
	if c.rulesInForce(ctx) != nil {
		c.backends = known
	}
	return found
}

// strangersStayOut waits for a login to reach the load balancer's nodes, by one request for each host. Where the rules
// could not be read, it is the only evidence.
func (c *routeChecker) strangersStayOut(ctx context.Context) *finding {
	for _, host := range c.hosts() {
		i := slices.IndexFunc(c.wanted, func(w wantedRule) bool { return w.Host == host && w.stopsStrangers() && w.narrowing == "" })
		// An exempt rule with a Match may be meant for this very machine.
		if i < 0 || slices.ContainsFunc(c.wanted, func(w wantedRule) bool { return !w.stopsStrangers() && w.narrowing != "" }) {
			continue
		}
		probe := Route{Host: host, Path: c.wanted[i].Path}
		if !c.wanted[i].Exact {
			probe.Path = strings.TrimSuffix(probe.Path, "/") + "/ekskit-check"
		}
		// A web ACL comes first, and answers 403.
		status := c.status(ctx, probe)
		if slices.Contains([]int{0, http.StatusFound, http.StatusUnauthorized, http.StatusForbidden}, status) {
			continue
		}
		if c.rulesRead {
			return c.unsettled("%s answers a stranger with %d, although its rule has the login; see whether another route takes it first", probe, status)
		}
		return c.wrong("%s answers a stranger with %d, so the login is not in force; see whether another route takes it first, and %s", probe, status, c.describe())
	}
	return nil
}
