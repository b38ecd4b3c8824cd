package confirm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

const (
	// byAnnotation is the port with which an annotation takes the place of a Service.
	byAnnotation = "use-annotation"
	// DescribeTags takes this many resources.
	tagsAtOnce = 20
)

type rule struct {
	// Priority is a number, or "default".
	Priority   string
	Conditions []condition
	Actions    []action
}

// A backend is a target group, with the first route that leads to it.
type backend struct {
	Route
	targetGroup string
}

// takes reports whether the rule has the conditions that the controller makes of a route. Annotations can add others.
func (r rule) takes(route Route) bool {
	pattern := route.Path
	if !route.Exact {
		pattern = strings.TrimSuffix(pattern, "/") + "/*"
	}
	var hosts, paths []string
	for _, condition := range r.Conditions {
		hosts = append(hosts, condition.HostHeaderConfig.Values...)
		paths = append(paths, condition.PathPatternConfig.Values...)
	}
	return slices.Contains(hosts, route.Host) && slices.Contains(paths, pattern)
}

// action returns the rule's action of one of the types, or a zero one.
func (r rule) action(types ...string) action {
	if i := slices.IndexFunc(r.Actions, func(a action) bool { return slices.Contains(types, a.Type) }); i >= 0 {
		return r.Actions[i]
	}
	return action{}
}

// readRules returns the listener's rules for our routes, and what their target groups were made for.
func (c *checker) readRules(ctx context.Context) (rules []rule, madeFor map[string]string, err error) {
	var live struct{ Rules []rule }
	if err := c.world.AWS(ctx, &live, "elbv2", "describe-rules", "--listener-arn", c.listenerARN); err != nil {
		return nil, nil, err
	}
	rules = slices.DeleteFunc(live.Rules, func(r rule) bool { return !slices.ContainsFunc(c.Routes, r.takes) })
	madeFor, err = c.targetGroupPurposes(ctx, rules)
	return rules, madeFor, err
}

func (c *checker) rulesMatch(ctx context.Context) *finding {
	if c.listenerARN == "" {
		return nil
	}
	rules, madeFor, err := c.readRules(ctx)
	if err != nil {
		return unread("the listener's rules and targets", err)
	}

	var backends []backend
	for _, route := range c.Routes {
		wanted := c.planOf(route)
		own, reached, found := c.ruleFor(route, wanted, rules, madeFor)
		if found == nil {
			found = c.guarded(ctx, route, wanted, own)
		}
		if found != nil {
			return found
		}
		for _, next := range reached {
			if !slices.ContainsFunc(backends, func(b backend) bool { return b.targetGroup == next.targetGroup }) {
				backends = append(backends, next)
			}
		}
	}
	c.backends = backends
	// A new protocol makes a new target group, so the rules must be read again with each look at these.
	return c.targetGroupsMatch(ctx)
}

// ruleFor finds the rule that does what a route asks, and the target groups to which it sends requests.
func (c *checker) ruleFor(route Route, wanted plan, rules []rule, madeFor map[string]string) (rule, []backend, *finding) {
	candidates := slices.DeleteFunc(slices.Clone(rules), func(r rule) bool {
		// A prefix's rule has the bare path too.
		forPrefix := route.Exact && !strings.HasSuffix(route.Path, "/") && r.takes(Route{Host: route.Host, Path: route.Path})
		return !r.takes(route) || wanted.narrowing != nil && (forPrefix || narrowing(r.Conditions) != *wanted.narrowing)
	})
	name := route.String()
	if wanted.narrowing != nil && wanted.narrowed() {
		name += " with " + *wanted.narrowing
	}
	if len(candidates) == 0 {
		return rule{}, nil, c.wrong("the listener has no rule for %s; %s", name, c.describe())
	}
	for _, r := range candidates {
		switch live := r.action(wanted.action.Type); wanted.action.Type {
		case "":
			return r, nil, nil
		case "forward":
			if reached, all := c.reached(route, wanted, live.shares(), madeFor); all {
				return r, reached, nil
			}
		default:
			if live.answer() == wanted.action.answer() && live.FixedResponseConfig == wanted.action.FixedResponseConfig {
				return r, nil, nil
			}
		}
	}
	shares := wanted.action.shares()
	if len(shares) == 0 {
		return rule{}, nil, c.wrong("the rule for %s does not %s; %s", name, wanted.action.answer(), c.describe())
	}
	var services []string
	for _, s := range shares {
		text := fmt.Sprintf("port %v of the Service %s/%s", s.ServicePort, c.Namespace, s.ServiceName)
		if len(shares) > 1 {
			text += fmt.Sprintf(" with the weight %d", s.Weight)
		}
		services = append(services, text)
	}
	return rule{}, nil, c.wrong("the rule for %s does not lead to %s; check that the Service has that port, and %s", name, strings.Join(services, " and "), c.describe())
}

// reached pairs a route's Services with a rule's target groups, and leaves out those that get no request.
func (c *checker) reached(route Route, wanted plan, live []share, madeFor map[string]string) (backends []backend, all bool) {
	shares := wanted.action.shares()
	if len(live) != len(shares) {
		return nil, false
	}
	route.indirect = len(shares) > 1 || wanted.narrowed() || c.stopsStrangers(wanted) || slices.ContainsFunc(c.Routes, func(other Route) bool {
		return other.Host == route.Host && other.Path == route.Path && other.Service != route.Service && (other.Exact || c.planOf(other).narrowed())
	})
	live = slices.Clone(live)
	for _, s := range shares {
		route.Service, route.Port = s.ServiceName, fmt.Sprint(s.ServicePort)
		purpose := c.Namespace + "/" + c.Name + "-" + route.Service + ":" + route.Port
		i := slices.IndexFunc(live, func(group share) bool {
			return cmp.Or(madeFor[group.TargetGroupArn], purpose) == purpose && (len(shares) == 1 || group.Weight == s.Weight)
		})
		if i < 0 {
			return nil, false
		}
		if s.Weight > 0 {
			backends = append(backends, backend{route, live[i].TargetGroupArn})
		}
		live = slices.Delete(live, i, i+1)
	}
	return backends, true
}

// targetGroupPurposes maps the rules' target groups to the Ingress, Service and port for which the controller made them.
func (c *checker) targetGroupPurposes(ctx context.Context, rules []rule) (map[string]string, error) {
	var groups []string
	for _, r := range rules {
		for _, group := range r.action("forward").shares() {
			if !slices.Contains(groups, group.TargetGroupArn) {
				groups = append(groups, group.TargetGroupArn)
			}
		}
	}
	purposes := map[string]string{}
	for some := range slices.Chunk(groups, tagsAtOnce) {
		var found struct {
			TagDescriptions []struct {
				ResourceArn string
				Tags        []struct{ Key, Value string }
			}
		}
		if err := c.world.AWS(ctx, &found, append([]string{"elbv2", "describe-tags", "--resource-arns"}, some...)...); err != nil {
			return nil, err
		}
		for _, group := range found.TagDescriptions {
			for _, tag := range group.Tags {
				// Auto Mode documents no such tag, so there any target group will do.
				if tag.Key == "ingress.k8s.aws/resource" || tag.Key == "gateway.k8s.aws.alb/resource" {
					purposes[group.ResourceArn] = tag.Value
				}
			}
		}
	}
	return purposes, nil
}
