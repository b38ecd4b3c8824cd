package edge

import (
	"cmp"
	"slices"
	"strings"
)

// lastAction is the one that answers. Any before it are logins.
func (r rule) lastAction() action {
	if len(r.Actions) == 0 {
		return action{}
	}
	return slices.MaxFunc(r.Actions, func(a, b action) int { return a.Order - b.Order })
}

// hosts are those of the rule's conditions that a record could have as its name.
func (r rule) hosts() []string {
	var hosts []string
	for _, c := range r.Conditions {
		if c.Field != "host-header" {
			continue
		}
		for _, host := range slices.Concat(c.Values, c.HostHeaderConfig.Values) {
			if !strings.ContainsAny(strings.TrimPrefix(host, "*."), "*?") {
				hosts = append(hosts, plainName(host))
			}
		}
	}
	return hosts
}

// serves reports whether some request for the host gets more than the default rule's error, or a redirect to the same host.
func (l *listener) serves(host string) bool {
	return slices.ContainsFunc(l.Rules, func(r rule) bool {
		switch last := r.lastAction(); {
		case slices.ContainsFunc(r.Conditions, func(c condition) bool { return c.Field == "host-header" && !c.matchesHost(host) }):
			return false
		case last.Type == "redirect":
			return !slices.Contains([]string{"", "#{host}", host}, last.RedirectConfig.Host)
		case last.Type == "fixed-response":
			return len(r.Conditions) > 0 || last.FixedResponseConfig.StatusCode < "400"
		}
		return true
	})
}

func (l *listener) hasCertificateFor(host string) bool {
	_, parent, _ := strings.Cut(host, ".")
	names := l.certificateFor(host)
	return slices.Contains(names, host) || slices.Contains(names, "*."+parent)
}

// describe gives a line for the rule, for each condition, and for each action but forwarding.
func (r rule) describe() []string {
	lines := []string{"default rule"}
	if len(r.Conditions) > 0 {
		lines = []string{"rule"}
	}
	for _, c := range r.Conditions {
		lines = append(lines, c.describe())
	}
	for _, a := range r.Actions {
		switch a.Type {
		case "forward":
		case "redirect":
			lines = append(lines, "redirects to "+a.RedirectConfig.describe())
		case "fixed-response":
			lines = append(lines, "answers "+a.FixedResponseConfig.StatusCode)
		case "authenticate-oidc", "authenticate-cognito":
			lines = append(lines, "asks for a login")
		default:
			lines = append(lines, a.Type)
		}
	}
	return lines
}

var fieldNames = map[string]string{
	"host-header": "host", "path-pattern": "path", "http-header": "header", "http-request-method": "method", "query-string": "query", "source-ip": "source",
}

func (c condition) describe() string {
	var values []string
	for _, p := range []patterns{c.patterns, c.HostHeaderConfig, c.PathPatternConfig, c.HTTPRequestMethodConfig, c.SourceIPConfig, c.HTTPHeaderConfig.patterns} {
		for _, value := range slices.Concat(p.Values, p.RegexValues) {
			if !slices.Contains(values, value) { // the API gives a host or a path in both spellings
				values = append(values, value)
			}
		}
	}
	for _, pair := range c.QueryStringConfig.Values {
		values = append(values, pair.Key+"="+pair.Value)
	}
	return strings.TrimSpace(cmp.Or(fieldNames[c.Field], c.Field)+" "+c.HTTPHeaderConfig.HTTPHeaderName) + " is " + strings.Join(values, " or ")
}

// describe names the parts of the URL that the redirect changes.
func (to redirect) describe() string {
	var parts []string
	for _, part := range [][2]string{{"protocol", to.Protocol}, {"host", to.Host}, {"port", to.Port}, {"path", to.Path}, {"query", to.Query}} {
		if name, value := part[0], part[1]; value != "" && strings.TrimPrefix(value, "/") != "#{"+name+"}" {
			parts = append(parts, name+" "+value)
		}
	}
	return strings.Join(parts, ", ")
}
