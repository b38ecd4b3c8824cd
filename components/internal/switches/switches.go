// Package switches finds the settings in a chart's Values or an add-on's Configuration that would be rejected or
// ignored, that need another setting or other software, or that replace a default which is needed.
package switches

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"example.com/ekskit/components/internal/check"
)

// Settings are a user's values for one piece of software. [check.Faults.FreeForm] must have seen them.
type Settings struct {
	// Name is the chart's, or if Managed is set the add-on's.
	Name    string
	Managed bool
	// Field is the argument that holds Given. Ours are the component's own values, which Given is laid over.
	Field       string
	Given, Ours any
	// Origin, if it is given, names the argument that holds the value at a path, in place of Field.
	Origin func(path []string) string
}

// rule describes a setting that is wrong.
type rule struct {
	// of and but match "chart NAME" or "add-on NAME". A rule without of is for any software.
	of, but *regexp.Regexp
	// at matches the keys that lead to the setting, joined by dots. Other paths and problem may refer to its groups.
	at    *regexp.Regexp
	wrong test
	// problem continues "is VALUE, " and ends with the remedy.
	problem string
	// doubtful says that it may be meant, so it gets a warning.
	doubtful bool
}

func named(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?:^| )(?:` + pattern + `)$`) }
func path(pattern string) *regexp.Regexp  { return regexp.MustCompile(`^(?:` + pattern + `)$`) }

func (s Settings) is(software *regexp.Regexp) bool {
	return software != nil && software.MatchString(map[bool]string{false: "chart ", true: "add-on "}[s.Managed]+s.Name)
}

// Check returns the faults of the settings, for [check.Guarded] on the resource that takes them.
// Of software that is not familiar nothing is sure, so it only warns.
func Check(f *check.Faults, s Settings) *check.Change {
	change := f.OfChange()
	switch {
	case f.Refused():
		// The values may contain themselves.
	case len(check.OutputsIn(s.Field, s.Given)) == 0:
		s.judge(f, s.read(atOnce), change.Add)
	default:
		change.Later(func() (faults error) {
			s.judge(f, s.read(awaiting(f)), func(field, format string, args ...any) {
				faults = errors.Join(faults, f.Errorf(field, format, args...))
			})
			return faults
		})
	}
	return change
}

// ruleFor returns the index of the first rule that the entry breaks, or -1.
func (s Settings) ruleFor(e entry, t tree) int {
	return slices.IndexFunc(rules, func(r rule) bool {
		return (r.of == nil || s.is(r.of)) && !s.is(r.but) && r.at.MatchString(e.path) && r.wrong(view{e, t, r.at})
	})
}

func (s Settings) judge(f *check.Faults, t tree, refuse func(field, format string, args ...any)) {
	for _, e := range t.given {
		i := s.ruleFor(e, t)
		if i < 0 {
			continue
		}
		problem := fmt.Sprintf("is %s, %s", show(e.value), view{e, t, rules[i].at}.expand(rules[i].problem))
		switch {
		case !s.is(familiar):
			f.Warn(nil, "if the chart or add-on reads it as most do, %s %s", e.field, problem)
		case rules[i].doubtful:
			f.Warn(nil, "%s %s", e.field, problem)
		default:
			refuse(e.field, "%s", problem)
		}
	}
}

func show(value any) string {
	const longest = 40
	switch value := value.(type) {
	case map[string]any:
		return "a map"
	case []any:
		return "a list"
	case string:
		if len(value) > longest {
			return "a text"
		}
		return fmt.Sprintf("%q", value)
	}
	return fmt.Sprint(value)
}
