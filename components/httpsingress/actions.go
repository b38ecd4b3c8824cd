package httpsingress

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/routing"
)

// object is a part of an annotation's JSON. Its values may be Inputs.
type object = map[string]any

// annotateConditions writes each route's Match.
func (s *spec) annotateConditions(f *check.Faults) {
	for _, p := range s.paths {
		if p.action != "" {
			s.decides(f, p.field, actionOf+p.action, conditionsOf+p.action)
		}
		if !s.DualStack && slices.ContainsFunc(p.SourceCIDRs, func(cidr string) bool { return strings.Contains(cidr, ":") }) {
			f.Add(p.field+".Match.SourceCIDRs", "has an IPv6 range, but the load balancer has only IPv4 addresses; set DualStack, or remove it")
		}
		if p.Narrowed() {
			s.annotations[albPrefix+conditionsOf+p.action] = pulumi.JSONMarshal(conditionsFor(p.Match))
		}
	}
}

// conditionsFor gives each header and parameter a condition, since one condition is met by any of its values.
func conditionsFor(match Match) (list []any) {
	for _, name := range slices.Sorted(maps.Keys(match.Headers)) {
		list = append(list, object{"field": "http-header", "httpHeaderConfig": object{"httpHeaderName": name, "values": []string{match.Headers[name]}}})
	}
	for _, name := range slices.Sorted(maps.Keys(match.Query)) {
		list = append(list, object{"field": "query-string", "queryStringConfig": object{"values": []any{object{"key": name, "value": match.Query[name]}}}})
	}
	if len(match.Methods) > 0 {
		list = append(list, object{"field": "http-request-method", "httpRequestMethodConfig": object{"values": match.Methods}})
	}
	if len(match.SourceCIDRs) > 0 {
		list = append(list, object{"field": "source-ip", "sourceIpConfig": object{"values": match.SourceCIDRs}})
	}
	return list
}

// annotateActions comes once the Services' twins are registered.
func (s *spec) annotateActions() {
	for _, p := range s.paths {
		if p.action == "" {
			p.entry = p.targets[0].backend()
			continue
		}
		s.annotations[albPrefix+actionOf+p.action] = pulumi.JSONMarshal(p.actionObject(s.statesStickiness()))
		p.entry = backendTo(pulumi.String(p.action), pulumi.Map{"name": pulumi.String(useAnnotation)})
	}
}

func (p *path) actionObject(statesStickiness bool) object {
	switch {
	case p.redirect != nil:
		to := p.redirect
		config := object{"statusCode": "HTTP_" + strconv.Itoa(routing.RedirectStatus(to)), "host": to.Host, "path": to.Path, "query": to.Query}
		if to.Port != 0 {
			config["port"] = strconv.Itoa(to.Port)
		}
		return object{"type": "redirect", "redirectConfig": withoutEmpty(config)}
	case p.answer != nil:
		config := object{"statusCode": strconv.Itoa(p.answer.Status), "contentType": p.answer.ContentType, "messageBody": p.answer.Body}
		return object{"type": "fixed-response", "fixedResponseConfig": withoutEmpty(config)}
	}
	var groups []any
	var checked []routing.Target
	for _, t := range p.targets {
		group := object{"serviceName": t.serviceName(), "servicePort": t.Given.PortName, "weight": t.Weight}
		if t.Port != nil {
			group["servicePort"] = t.Port
		}
		groups, checked = append(groups, group), append(checked, t.Target)
	}
	config := object{"targetGroups": groups}
	if seconds := routing.StickySeconds(checked); seconds > 0 {
		config["targetGroupStickinessConfig"] = object{"enabled": true, "durationSeconds": seconds}
	} else if statesStickiness && len(groups) > 1 {
		// The controller leaves a rule's stickiness as it is unless it is given.
		config["targetGroupStickinessConfig"] = object{"enabled": false}
	}
	return object{"type": "forward", "forwardConfig": config}
}

func withoutEmpty(config object) object {
	maps.DeleteFunc(config, func(_ string, value any) bool { return value == "" })
	return config
}
