package chart

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/switches"
)

// unknown stands for a value that a preview does not know. It is taken to be the running one until `up` tells.
const unknown = "\x00unknown"

// Settled are merged values as Helm will get them.
type Settled struct {
	values Values
	// HasSecret says that some of them are secret.
	HasSecret bool
}

// Settle waits for the Outputs among merged values.
func Settle(ctx context.Context, merged Values) (s Settled) {
	plain, _ := switches.Decode(merged, func(late pulumi.Output) any {
		// A failed Output fails the release by itself.
		result, _ := output.Await[[]any](ctx, pulumi.Array{late}) // In a list, or nil would pass for unknown.
		if s.HasSecret = s.HasSecret || result.Secret; !result.Known {
			return unknown
		}
		return result.Value[0]
	}).(Values)
	dropNils(plain)
	s.values = withNulls(plain, nullPaths(ctx, merged, nil))
	return s
}

func dropNils(values Values) {
	for key, value := range values {
		if below, isMap := value.(Values); isMap {
			dropNils(below)
		} else if value == nil {
			delete(values, key)
		}
	}
}

// Difference is a value that an upgrade would change.
type Difference struct {
	Path []string
	// Running and Wanted are what is in force before and after, the chart's default included.
	Running, Wanted any
	// WasGiven says that Running is no default.
	WasGiven bool
}

// Differences compares the running values with the wanted ones. Implied are the software's own defaults, for where the chart has none.
func (r *Running) Differences(wanted Settled, implied Values) []Difference {
	return compare(nil, r.Config, wanted.values, overlay(r.Chart.Values, implied).(Values))
}

func compare(path []string, running, wanted, defaults Values) (found []Difference) {
	keys := Values{}
	maps.Copy(keys, running)
	maps.Copy(keys, wanted)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		at := append(slices.Clip(path), key)
		before, wasGiven := running[key]
		after, isGiven := wanted[key]
		usual, hasDefault := defaults[key]
		mapBefore, wasMap := before.(Values)
		mapAfter, isMap := after.(Values)
		if (wasMap || !wasGiven) && (isMap || !isGiven) {
			below, _ := usual.(Values)
			found = append(found, compare(at, mapBefore, mapAfter, below)...)
			continue
		}
		if !wasGiven {
			before = usual
		}
		if !isGiven {
			after = usual
		}
		// A subchart may have a default that we cannot see, which even an empty value removes.
		if alike := same(before, after) || isEmpty(before) && isEmpty(after) && wasMap == isMap; !alike || wasGiven != isGiven && !hasDefault {
			found = append(found, Difference{at, before, after, wasGiven})
		}
	}
	return found
}

func same(running, wanted any) bool {
	switch wanted := wanted.(type) {
	case []any:
		items, isList := running.([]any)
		return isList && slices.EqualFunc(items, wanted, same)
	case Values:
		entries, isMap := running.(Values)
		return isMap && maps.EqualFunc(entries, wanted, same)
	}
	return wanted == unknown || running == wanted
}

func isEmpty(value any) bool {
	v := reflect.ValueOf(value)
	return value == nil || value == "" || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
}
