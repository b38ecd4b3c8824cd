package session

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// origin is what an output says of its value.
type origin struct {
	unknown, secret bool
	// sources leaves out the library's components, whose outputs name the very children that they come from.
	sources []resource.URN
}

// isLate is false for a literal, which the library checks at once and may name a resource after.
func (o origin) isLate() bool { return o.unknown || o.secret || len(o.sources) > 0 }

func (d *decoder) unwrap(given resource.PropertyValue, from origin) (resource.PropertyValue, origin) {
	switch {
	case given.IsSecret():
		from.secret = true
		return d.unwrap(given.SecretValue().Element, from)
	case given.IsComputed():
		from.unknown = true
		return resource.NewNullProperty(), from
	case given.IsOutput():
		output := given.OutputValue()
		from.secret, from.unknown = from.secret || output.Secret, from.unknown || !output.Known
		for _, urn := range output.Dependencies {
			if _, isComponent := d.resource(urn); !isComponent {
				from.sources = append(slices.Clip(from.sources), urn)
			}
		}
		return d.unwrap(output.Element, from)
	}
	return given, from
}

// late returns an Output of a text, a number or a list of texts.
func (d *decoder) late(path string, given resource.PropertyValue, t reflect.Type, from origin) pulumi.Output {
	if given.IsArray() {
		entries := slices.Clone(given.ArrayValue())
		for i := range entries {
			entries[i], from = d.unwrap(entries[i], from)
		}
		given = resource.NewProperty(entries)
	}
	before := len(d.faults)
	value := d.value(path, given, t, origin{})
	if from.secret && len(d.faults) > before {
		d.faults = d.faults[:before]
		d.refuse(path, "is a secret of another type; give a %s", t)
	}
	return d.output(value, from)
}

// output makes the Output of a value. Equal values of one origin give the same Output, as one variable does in Go.
// So does each call's first unknown value of an origin, and its second: a preview should refuse what the update would.
func (d *decoder) output(value reflect.Value, from origin) pulumi.Output {
	key := fmt.Sprintf("%#v %v %q", value, from.secret, slices.Sorted(slices.Values(from.sources)))
	if from.unknown {
		d.unknowns[key]++
		key += fmt.Sprint(" unknown ", d.unknowns[key])
	}
	if d.outputs[key] != nil {
		return d.outputs[key]
	}
	start, resolve, _ := d.ctx.NewOutput()
	resolve(true)
	if from.unknown {
		start = pulumi.UnsafeUnknownOutput(nil)
	}
	typed := reflect.FuncOf([]reflect.Type{reflect.TypeFor[any]()}, []reflect.Type{value.Type()}, false)
	output := start.ApplyT(reflect.MakeFunc(typed, func([]reflect.Value) []reflect.Value { return []reflect.Value{value} }).Interface())
	var sources []pulumi.Resource
	for _, urn := range from.sources {
		source, _ := d.resource(urn)
		sources = append(sources, source)
	}
	if output = pulumi.OutputWithDependencies(d.ctx.Context(), output, sources...); from.secret {
		output = pulumi.ToSecret(output)
	}
	if len(sources) > 0 || !from.unknown {
		d.outputs[key] = output
	}
	return output
}

// free returns a tree as Go writes it in a map[string]any, or as Inputs. An output becomes one at each of its leaves,
// so that the library's checks see the keys, unless it is secret.
func (d *decoder) free(path string, given resource.PropertyValue, outer origin, asInputs bool) any {
	given, from := d.unwrap(given, outer)
	var leaf any
	var literal pulumi.Input
	switch {
	case from.unknown:
		return d.output(reflect.Zero(reflect.TypeFor[any]()), from)
	case given.IsNull():
		return nil
	case from.secret && (given.IsObject() || given.IsArray()):
		// Its keys are secret too.
		return pulumi.ToSecret(d.free(path, given, origin{sources: from.sources}, false))
	case given.IsObject() && asInputs:
		return d.value(path, given, reflect.TypeFor[pulumi.Map](), from).Interface()
	case given.IsObject():
		return d.value(path, given, reflect.TypeFor[map[string]any](), from).Interface()
	case given.IsArray() && asInputs:
		return d.value(path, given, reflect.TypeFor[pulumi.Array](), from).Interface()
	case given.IsArray():
		return d.value(path, given, reflect.TypeFor[[]any](), from).Interface()
	case given.IsString():
		leaf, literal = given.StringValue(), pulumi.String(given.StringValue())
	case given.IsBool():
		leaf, literal = given.BoolValue(), pulumi.Bool(given.BoolValue())
	case isWhole(given):
		leaf, literal = int(given.NumberValue()), pulumi.Int(given.NumberValue())
	case given.IsNumber():
		leaf, literal = given.NumberValue(), pulumi.Float64(given.NumberValue())
	default:
		d.refuse(path, "is %s, which JSON cannot hold; give maps, lists, plain values and outputs", describe(given))
		return nil
	}
	if from.isLate() {
		return d.output(reflect.ValueOf(leaf), from)
	}
	if asInputs {
		return literal
	}
	return leaf
}
