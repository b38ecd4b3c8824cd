package chart

import (
	"errors"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
)

// fileName matches the keys that some charts name after a file that they write, such as "grafana.ini".
var fileName = regexp.MustCompile(`\.(cfg|conf|hcl|ini|json|properties|rules|toml|xml|ya?ml)$`)

// Values is a tree of chart values. Its leaves are plain values or Inputs.
type Values = map[string]any

// Reserved is a value that users must not set, with everything below it.
type Reserved struct {
	Path []string
	// Remedy says why, and what to do instead.
	Remedy string
}

// Overrides are a user's values. Maps merge with the library's key by key; lists and scalars replace.
// Nil removes a value that only the library sets, so the chart's default applies. Anywhere else it is
// Helm's null, which removes the default, as a file's null always is.
type Overrides struct {
	// Field is the argument that holds them.
	Field string
	// Values include those of any files.
	Values   pulumi.Map
	Reserved []Reserved

	// files and given are what [Overrides.WithFiles] has made Values of.
	files []layer
	given pulumi.Map
}

// layer is the values of one argument or file.
type layer struct {
	field  string
	values any
}

// has reports whether the layer decides the value at a path.
func (l layer) has(path []string) bool {
	value := l.values
	for _, key := range path {
		entries, isMap := asMap(value)
		if !isMap {
			return true
		}
		var present bool
		if value, present = entries[key]; !present {
			return false
		}
	}
	return true
}

// top is the layer above the files.
func (o Overrides) top() layer {
	if o.files == nil {
		return layer{o.Field, o.Values}
	}
	return layer{o.Field, o.given}
}

func (o Overrides) layers() []layer { return append(slices.Clip(o.files), o.top()) }

// Check records the faults that do not wait for an Output. Only the keys of ours matter.
func (o Overrides) Check(f *check.Faults, ours Values) {
	for _, key := range slices.Sorted(maps.Keys(o.Values)) {
		if strings.Contains(key, ".") && !fileName.MatchString(key) {
			f.Add(o.FieldAt([]string{key}), "is written as for `helm --set`, which the chart would ignore; nest one pulumi.Map for each part")
		}
	}
	if f.FreeForm(o.Field, o.top().values) {
		for _, l := range o.layers() {
			merger{Overrides: o, own: ours, field: l.field, report: f.Add}.merge(nil, ours, l.values)
		}
	}
}

// Merge lays checked overrides over ours and changes neither. What an Output holds is checked when
// it resolves. Only its own branch is unknown or secret, so a preview shows the rest.
func (o Overrides) Merge(f *check.Faults, ours Values) Values {
	merged := ours
	for _, l := range o.layers() {
		merged, _ = merger{Overrides: o, own: ours, field: l.field, report: f.Add, late: f}.merge(nil, merged, l.values).(Values)
	}
	return merged
}

// Sets reports whether the overrides give a value at a path, as far as that is known without waiting.
func (o Overrides) Sets(path ...string) bool {
	return o.At(path...) != nil
}

// At returns what the overrides give at a path that leads through no Output, or nil.
func (o Overrides) At(path ...string) any { return valueAt(o.Values, path) }

func valueAt(value any, path []string) any {
	for _, key := range path {
		entries, _ := asMap(value)
		value = entries[key]
	}
	return value
}

// FieldAt names the value at a path in an error.
func (o Overrides) FieldAt(path []string) string { return fieldBelow(o.Origin(path), path) }

// Origin names the argument or the file that gives the value at a path. If none does, it is Field.
func (o Overrides) Origin(path []string) string {
	for _, l := range slices.Backward(o.layers()) {
		if l.has(path) {
			return l.field
		}
	}
	return o.Field
}

func fieldBelow(field string, path []string) string {
	for _, key := range path {
		field = check.Key(field, key)
	}
	return field
}

// With returns a copy of values that has value at path, which may be nil for nowhere. A map is
// merged into the map that is there.
func With(values Values, path []string, value any) Values {
	result := Values{}
	maps.Copy(result, values)
	if len(path) == 0 {
		return result
	}
	below, _ := result[path[0]].(Values)
	if len(path) > 1 {
		value = With(below, path[1:], value)
	} else if entries, isMap := value.(Values); isMap {
		merged := With(below, nil, nil)
		maps.Copy(merged, entries)
		value = merged
	}
	result[path[0]] = value
	return result
}

// merger lays the layer called field over the library's own values and the layers before it.
type merger struct {
	Overrides
	own    Values
	field  string
	report func(field, format string, args ...any)
	// late words the faults found in Outputs. If it is nil, Outputs are left alone.
	late *check.Faults
}

// merge returns the value at path, or nil for none.
func (m merger) merge(path []string, ours, theirs any) any {
	field := fieldBelow(m.field, path)
	holdsReserved := false
	for _, reserved := range m.Reserved {
		if slices.Equal(reserved.Path, path) {
			m.report(field, "is reserved: %s", reserved.Remedy)
			return ours
		}
		holdsReserved = holdsReserved || len(reserved.Path) > len(path) && slices.Equal(reserved.Path[:len(path)], path)
	}
	base, _ := asMap(ours)
	if entries, ok := asMap(theirs); ok {
		merged := Values{}
		maps.Copy(merged, base)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if merged[key] = m.merge(append(slices.Clone(path), key), base[key], entries[key]); merged[key] == nil {
				delete(merged, key)
			}
		}
		return merged
	}

	if _, isInput := theirs.(pulumi.Input); isInput && check.IsUnset(theirs) {
		return ours // FreeForm has reported it
	}
	isNil := check.IsNil(theirs)
	output, isOutput := theirs.(pulumi.Output)
	_, oursIsMap := asMap(valueAt(m.own, path))
	switch {
	case isOutput:
		return m.mergeLater(path, ours, output)
	case holdsReserved || oursIsMap && !isNil:
		m.report(field, "must be a map; give a pulumi.Map of just the keys to change")
	case !isNil:
		return theirs
	case ours != nil && !slices.ContainsFunc(m.files, func(l layer) bool { return l.has(path) }):
		return nil
	default:
		return null(nil)
	}
	return ours
}

func (m merger) mergeLater(path []string, ours any, theirs pulumi.Output) any {
	if m.late == nil {
		return theirs
	}
	// Naming AnyOutput here would add seconds to this package's build.
	return theirs.ApplyT(func(resolved any) (any, error) {
		var faults []error
		inner := m
		inner.report = func(field, format string, args ...any) {
			faults = append(faults, m.late.Errorf(field, format, args...))
		}
		merged := inner.merge(path, ours, resolved)
		return pulumi.ToOutput(merged), errors.Join(faults...)
	})
}

// asMap reads any map with text keys: pulumi.Map, pulumi.StringMap, or what an Output resolved to.
func asMap(value any) (Values, bool) {
	v := reflect.ValueOf(value)
	if v.Kind() != reflect.Map || v.Type().Key().Kind() != reflect.String {
		return nil, false
	}
	entries := make(Values, v.Len())
	for key, entry := range v.Seq2() {
		entries[key.String()] = entry.Interface()
	}
	return entries, true
}
