package session

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/internal/remote"
	"example.com/ekskit/provider/internal/shape"
	"example.com/ekskit/provider/internal/spelling"
)

// decoder makes one call's arguments, and gathers their faults. Its paths are spelt as in Go, like the library's.
type decoder struct {
	*Session
	ctx       *pulumi.Context
	call      *remote.Call
	component string
	faults    []error
	// unknowns counts the call's unknown values, by their type and origin.
	unknowns map[string]int
}

func (d *decoder) refuse(path, format string, args ...any) {
	if path == "" {
		path = "the component"
	}
	d.faults = append(d.faults, &components.Fault{Component: d.component, Field: path, Problem: fmt.Errorf(format, args...)})
}

// value returns a t, which is the zero value after a fault. Outer is that of the containers that hold it.
func (d *decoder) value(path string, given resource.PropertyValue, t reflect.Type, outer origin) reflect.Value {
	to, s := reflect.New(t).Elem(), shape.Of(t)
	given, from := d.unwrap(given, outer)
	switch {
	case s.Kind == shape.Late && from.isLate() && !from.unknown && given.IsNull():
		d.refuse(path, "is an output that has no value, which a preview could not tell from one that has; leave the property out instead")
	case s.Kind == shape.Late && from.isLate():
		to.Set(reflect.ValueOf(d.late(path, given, reflect.Zero(s.Elem).Interface().(pulumi.Input).ElementType(), from)))
	case s.Kind == shape.Free:
		if tree := d.free(path, given, from, t == reflect.TypeFor[pulumi.Input]()); tree != nil {
			to.Set(reflect.ValueOf(tree))
		}
	case from.unknown:
		d.refuse(path, "is not known yet, but it decides which resources there are; give a plain value")
	case given.IsNull():
	case from.secret && (s.Kind == shape.Text || s.Kind == shape.Flag || s.Kind == shape.Number):
		d.refuse(path, "is a secret, but it would be stored and shown as it is; give a value that is not secret")
	case s.Kind == shape.Handle:
		d.handle(path, given, to)
	case s.Kind == shape.Late:
		to.Set(d.value(path, given, s.Elem, from))
	case s.Kind == shape.Optional:
		to.Set(d.value(path, given, s.Elem, from).Addr())
	case s.Kind == shape.Adapted:
		d.adapt(path, given, s, from, to)
	default:
		d.plain(path, given, s, from, to)
	}
	return to
}

func (d *decoder) adapt(path string, given resource.PropertyValue, s shape.Shape, from origin, to reflect.Value) {
	before := len(d.faults)
	adapted := s.Make.Call([]reflect.Value{d.value(path, given, s.Elem, from)})
	if err, failed := adapted[1].Interface().(error); failed && len(d.faults) == before {
		d.refuse(path, "%w", err)
	}
	to.Set(adapted[0])
}

var remedies = map[shape.Kind]string{
	shape.Text: "give a text, in quotes", shape.Flag: "give true or false", shape.Number: "give a whole number", shape.List: "give a list",
	shape.Map: "give a map", shape.Object: "give an object", shape.Choice: "give an object with one property",
}

func (d *decoder) plain(path string, given resource.PropertyValue, s shape.Shape, from origin, to reflect.Value) {
	switch {
	case s.Kind == shape.Text && given.IsString():
		to.SetString(given.StringValue())
	case s.Kind == shape.Flag && given.IsBool():
		to.SetBool(given.BoolValue())
	case s.Kind == shape.Number && isWhole(given):
		to.SetInt(int64(given.NumberValue()))
	case s.Kind == shape.List && given.IsArray():
		// Even an empty list is not nil, since the library tells the two apart.
		to.Set(reflect.MakeSlice(to.Type(), 0, 0))
		for i, entry := range given.ArrayValue() {
			// A component that a program makes only in some stacks is null in the others.
			if entry.IsNull() && shape.Of(s.Elem).Kind == shape.Handle {
				continue
			}
			to.Set(reflect.Append(to, d.value(fmt.Sprintf("%s[%d]", path, i), entry, s.Elem, from)))
		}
	case s.Kind == shape.Map && given.IsObject():
		to.Set(reflect.MakeMap(to.Type()))
		for _, key := range given.ObjectValue().StableKeys() {
			to.SetMapIndex(reflect.ValueOf(key).Convert(to.Type().Key()), d.value(fmt.Sprintf("%s[%q]", path, key), given.ObjectValue()[key], s.Elem, from))
		}
	case s.Kind == shape.Object && given.IsObject():
		for _, p := range d.properties(path, given.ObjectValue(), s.Fields) {
			to.FieldByIndex(p.Index).Set(d.value(p.path, p.value, p.Type, from))
			// Go cannot tell 0 from an omitted number, but whoever writes maxGpus: 0 does not mean to have no limit.
			if number, _ := d.unwrap(p.value, from); p.Type.Kind() == reflect.Int && !p.Zero && isWhole(number) && number.NumberValue() == 0 {
				d.refuse(p.path, "is 0, which would stand for the default; give another number, or leave it out")
			}
		}
	case s.Kind == shape.Choice && given.IsObject():
		d.make(path, given.ObjectValue(), s, from, to)
	case from.secret:
		d.refuse(path, "is a secret of another type; %s", remedies[s.Kind])
	default:
		d.refuse(path, "is %s; %s", describe(given), remedies[s.Kind])
	}
}

func isWhole(given resource.PropertyValue) bool {
	const exact = 1 << 53
	return given.IsNumber() && given.NumberValue() == math.Trunc(given.NumberValue()) && math.Abs(given.NumberValue()) <= exact
}

// describe shows no text, which may be a password that was put in the wrong place.
func describe(given resource.PropertyValue) string {
	switch {
	case given.IsString():
		return "a text"
	case given.IsNumber():
		return fmt.Sprint("the number ", given.NumberValue())
	case given.IsBool():
		return fmt.Sprint(given.BoolValue())
	case given.IsArray():
		return "a list"
	case given.IsObject():
		return "an object"
	case given.IsResourceReference():
		return "a resource"
	}
	return "an asset or an archive"
}

type property struct {
	shape.Field
	path  string
	value resource.PropertyValue
}

// properties returns those that are given, and refuses a key that is none of the fields.
func (d *decoder) properties(path string, object resource.PropertyMap, fields []shape.Field) (given []property) {
	named := map[resource.PropertyKey]shape.Field{}
	for _, field := range fields {
		named[resource.PropertyKey(spelling.Camel(field.Name))] = field
	}
	for _, key := range object.StableKeys() {
		switch field, exists := named[key]; {
		case exists && !object[key].IsNull():
			given = append(given, property{field, strings.TrimPrefix(path+"."+field.Name, "."), object[key]})
		case !exists && !resource.IsInternalPropertyKey(key):
			d.refuse(path, "has no property %q; %s", key, d.instead(string(key), slices.Collect(maps.Values(named))))
		}
	}
	return given
}

// instead names the property that was probably meant, or else all of them.
func (d *decoder) instead(key string, fields []shape.Field) string {
	const likeness = 0.7
	names := d.names(fields)
	score := func(name string) float64 {
		return levenshtein.Similarity(strings.ToLower(key), strings.ToLower(name), nil)
	}
	if meant := slices.MaxFunc(names, func(a, b string) int { return cmp.Compare(score(a), score(b)) }); score(meant) > likeness {
		return "write " + meant
	}
	return "use " + strings.Join(names, ", ")
}

func (d *decoder) names(fields []shape.Field) (names []string) {
	for _, field := range fields {
		names = append(names, d.speller.Property(field.Name))
	}
	slices.Sort(names)
	return names
}

// choose returns the one field that is given, with its value. After a fault the value is not valid.
func (d *decoder) choose(path string, object resource.PropertyMap, fields []shape.Field, from origin) (shape.Field, reflect.Value) {
	before := len(d.faults)
	given := d.properties(path, object, fields)
	if len(given) == 1 {
		return given[0].Field, d.value(given[0].path, given[0].value, given[0].Type, from)
	}
	if len(d.faults) == before {
		d.refuse(path, "has %d of the properties %s; give exactly one", len(given), strings.Join(d.names(fields), ", "))
	}
	return shape.Field{}, reflect.Value{}
}

// make calls the function that a choice names.
func (d *decoder) make(path string, object resource.PropertyMap, s shape.Shape, from origin, to reflect.Value) {
	before := len(d.faults)
	chosen, argument := d.choose(path, object, s.Fields, from)
	switch function := reflect.ValueOf(chosen.Way.Make); {
	case len(d.faults) > before:
	case function.Type().IsVariadic():
		to.Set(function.CallSlice([]reflect.Value{argument})[0])
	case function.Type().NumIn() == 1:
		to.Set(function.Call([]reflect.Value{argument})[0])
	case argument.Bool():
		to.Set(function.Call(nil)[0])
	default:
		d.refuse(path, "has %s set to false; set it to true, or remove the whole entry", d.speller.Property(chosen.Name))
	}
}
