package switches

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
)

// unread stands for what is not judged: an unknown or secret Output, or a struct.
type unread struct{}

// IsUnread reports whether a decoded value stands for one that could not be read.
func IsUnread(value any) bool { return value == unread{} }

// Decode reads free-form values as decoded JSON, with what resolve makes of each Output. They must not contain themselves.
func Decode(values any, resolve func(pulumi.Output) any) any { return plain(resolve, values) }

// Literals is [Decode] for values that have not been checked yet, and leaves their Outputs unread.
func Literals(values any) any {
	if !new(check.Faults).FreeForm("", values) {
		return nil
	}
	return plain(atOnce, values)
}

// entry is a map, a list or a single value, as decoded JSON.
type entry struct {
	path, field string
	keys        []string
	value       any
}

type tree struct {
	given []entry
	// merged has the component's values too, by their paths.
	merged map[string]any
}

// A resolver returns what an Output holds.
type resolver func(pulumi.Output) any

func atOnce(pulumi.Output) any { return unread{} }

func awaiting(f *check.Faults) resolver {
	return func(late pulumi.Output) any {
		// A failed Output fails the resource by itself.
		if result, _ := output.Await[any](f.Context().Context(), late); result.Known && !result.Secret {
			return result.Value
		}
		return unread{}
	}
}

func (s Settings) read(resolve resolver) tree {
	t := tree{merged: map[string]any{}}
	walk(entry{value: plain(atOnce, s.Ours)}, func(e entry) { t.merged[e.path] = e.value })
	walk(entry{value: plain(resolve, s.Given)}, func(e entry) {
		if s.Origin != nil {
			e.field = s.Origin(e.keys) + e.field
		} else {
			e.field = s.Field + e.field
		}
		if t.merged[e.path] = e.value; e.value != nil && e.value != (unread{}) {
			t.given = append(t.given, e)
		}
	})
	return t
}

// at returns the value at a path, or nil.
func (t tree) at(path string) any {
	for above := path; above != ""; above = above[:max(strings.LastIndex(above, "."), 0)] {
		if t.merged[above] == (unread{}) {
			return unread{}
		}
	}
	return t.merged[path]
}

func walk(above entry, visit func(entry)) {
	below := func(key, field string, value any) {
		e := entry{strings.TrimPrefix(above.path+"."+key, "."), field, append(slices.Clip(above.keys), key), value}
		visit(e)
		walk(e, visit)
	}
	switch value := above.value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			below(key, check.Key(above.field, key), value[key])
		}
	case []any:
		for i, item := range value {
			below(strconv.Itoa(i), check.Index(above.field, i), item)
		}
	}
}

func plain(resolve resolver, value any) any {
	if late, isOutput := value.(pulumi.Output); isOutput {
		return plain(resolve, resolve(late))
	}
	switch v := reflect.Indirect(reflect.ValueOf(value)); {
	case !v.IsValid():
		return nil
	case v.Kind() == reflect.Map:
		entries := map[string]any{}
		for key, item := range v.Seq2() {
			entries[key.String()] = plain(resolve, item.Interface())
		}
		return entries
	case v.Kind() == reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = plain(resolve, v.Index(i).Interface())
		}
		return items
	case v.Kind() == reflect.String:
		return v.String()
	case v.Kind() == reflect.Bool:
		return v.Bool()
	case v.CanInt(), v.CanUint(), v.CanFloat():
		return v.Convert(reflect.TypeFor[float64]()).Float()
	}
	return unread{}
}
