package edge

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

type condition struct {
	Field string
	// patterns is the older spelling of a host or path condition.
	patterns
	HostHeaderConfig, PathPatternConfig     patterns
	HTTPRequestMethodConfig, SourceIPConfig patterns
	HTTPHeaderConfig                        struct {
		HTTPHeaderName string
		patterns
	}
	QueryStringConfig struct{ Values []queryPair }
}

type patterns struct{ Values, RegexValues []string }

type queryPair struct{ Key, Value string }

// The flags of a regular expression.
const (
	exactCase = ""
	anyCase   = "(?i)"
)

func (c condition) holds(x *exchange) bool {
	switch c.Field {
	case "host-header":
		return c.matchesHost(x.host())
	case "path-pattern":
		return c.match(exactCase, x.r.URL.Path) || c.PathPatternConfig.match(exactCase, x.r.URL.Path)
	case "http-header":
		values := x.r.Header.Values(c.HTTPHeaderConfig.HTTPHeaderName)
		return slices.ContainsFunc(values, func(value string) bool { return c.HTTPHeaderConfig.match(anyCase, value) })
	case "http-request-method":
		return slices.Contains(c.HTTPRequestMethodConfig.Values, x.r.Method)
	case "query-string":
		return slices.ContainsFunc(c.QueryStringConfig.Values, func(pair queryPair) bool { return pair.isIn(x.r.URL.Query()) })
	case "source-ip":
		return slices.ContainsFunc(c.SourceIPConfig.Values, func(value string) bool {
			prefix, err := netip.ParsePrefix(value)
			return err == nil && prefix.Contains(x.client.Addr())
		})
	}
	return false
}

func (c condition) matchesHost(host string) bool {
	return c.match(anyCase, host) || c.HostHeaderConfig.match(anyCase, host)
}

func (p patterns) match(flags, text string) bool {
	return slices.ContainsFunc(p.Values, func(value string) bool { return matches(flags+fromWildcards(value), text) }) ||
		slices.ContainsFunc(p.RegexValues, func(value string) bool { return matches(flags+value, text) })
}

func (p queryPair) isIn(query map[string][]string) bool {
	for key, values := range query {
		if (p.Key == "" || matches(anyCase+fromWildcards(p.Key), key)) &&
			slices.ContainsFunc(values, func(value string) bool { return matches(anyCase+fromWildcards(p.Value), value) }) {
			return true
		}
	}
	return false
}

// wildcards works on quoted text, in which a backslash keeps * and ? literal.
var wildcards = strings.NewReplacer(`\\\*`, `\*`, `\\\?`, `\?`, `\*`, `.*`, `\?`, `.`)

func fromWildcards(value string) string {
	return "(?s)^" + wildcards.Replace(regexp.QuoteMeta(value)) + "$"
}

func matches(expression, text string) bool {
	matched, err := regexp.MatchString(expression, text)
	return err == nil && matched
}
