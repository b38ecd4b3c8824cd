package policy

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Uncovered returns the statements of a document that allow or deny something that the other does not, as a document,
// or nothing. It may miss that two ways to say a thing agree, but never takes different ones for the same.
func Uncovered(document, by string) string {
	return documentOf(uncovered(document, by))
}

// Same reports whether two documents differ at most in their spelling.
func Same(a, b string) bool { return len(uncovered(a, b))+len(uncovered(b, a)) == 0 }

// Union returns the statements of extra, after those of own that it does not cover.
func Union(own, extra string) string {
	return documentOf(append(uncovered(own, extra), statementsOf(extra)...))
}

func uncovered(document, by string) []any {
	var wide []clause
	for _, statement := range statementsOf(by) {
		wide = append(wide, clauseOf(statement))
	}
	return slices.DeleteFunc(statementsOf(document), func(statement any) bool {
		return !slices.ContainsFunc(clauseOf(statement).cases(), func(narrow clause) bool {
			return !slices.ContainsFunc(wide, func(c clause) bool { return c.covers(narrow) })
		})
	})
}

func statementsOf(document string) []any {
	var parsed map[string]any
	_ = json.Unmarshal([]byte(document), &parsed) // What is not JSON has none.
	return oneOrMore(parsed["Statement"])
}

func documentOf(statements []any) string {
	if len(statements) == 0 {
		return ""
	}
	// They have been decoded from JSON.
	text, _ := json.Marshal(struct {
		Version   string
		Statement []any
	}{"2012-10-17", statements})
	return string(text)
}

// A clause is a statement as the sorted values of its parts.
type clause map[part][]string

// A part is an element such as Action, or with an operator, a condition's key.
type part struct{ operator, name string }

func clauseOf(statement any) clause {
	c := clause{}
	add := func(p part, prefix string, values any) {
		for _, value := range oneOrMore(values) {
			text := prefix + fmt.Sprint(value)
			if p.operator == "" && strings.HasSuffix(p.name, "Action") {
				text = strings.ToLower(text)
			}
			c[p] = append(c[p], text)
		}
		c[p] = slices.Compact(slices.Sorted(slices.Values(c[p])))
	}
	elements, _ := statement.(map[string]any)
	for name, value := range elements {
		entries, isMap := value.(map[string]any)
		if !isMap && name != "Sid" {
			add(part{name: name}, "", value)
		}
		for kind, values := range entries {
			keys, isCondition := values.(map[string]any)
			if !isCondition {
				add(part{name: name}, kind+" ", values)
			}
			for key, values := range keys {
				add(part{kind, strings.ToLower(key)}, "", values)
			}
		}
	}
	return c
}

// listsChoices reports whether any one of the part's values is enough.
func (p part) listsChoices() bool {
	if p.operator == "" {
		return !strings.HasPrefix(p.name, "Not")
	}
	return slices.Contains([]string{"StringEquals", "StringLike"}, strings.TrimPrefix(p.operator, "ForAnyValue:"))
}

func (p part) takesPatterns() bool { return p.operator == "" || strings.HasSuffix(p.operator, "Like") }

// cases splits a clause by its choices, since several statements may cover it between them.
func (c clause) cases() []clause {
	const most = 1 << 12
	cases := []clause{c}
	for p, values := range c {
		if !p.listsChoices() || len(values) < 2 || len(cases)*len(values) > most {
			continue
		}
		var split []clause
		for _, whole := range cases {
			for _, value := range values {
				one := maps.Clone(whole)
				one[p] = []string{value}
				split = append(split, one)
			}
		}
		cases = split
	}
	return cases
}

// covers reports whether the clause has the same effect wherever the narrow one has any.
func (c clause) covers(narrow clause) bool {
	for p, values := range c {
		implied := false
		for q, theirs := range narrow {
			implied = implied || p == q && slices.Equal(values, theirs) ||
				p.name == q.name && p.listsChoices() && q.listsChoices() && !slices.ContainsFunc(theirs, func(value string) bool { return !p.admits(values, q, value) })
		}
		if !implied {
			return false
		}
	}
	return true
}

func (p part) admits(values []string, from part, value string) bool {
	if !p.takesPatterns() {
		return slices.Contains(values, value) && (!from.takesPatterns() || !HasWildcard(value))
	}
	return slices.Contains(values, value) || slices.ContainsFunc(values, func(pattern string) bool {
		expression := strings.NewReplacer(`\*`, `.*`, `\?`, `[^*]`).Replace(regexp.QuoteMeta(pattern))
		return HasWildcard(pattern) && regexp.MustCompile("^"+expression+"$").MatchString(value)
	})
}
