// Package shape says how a Go type of the library is written in other languages. The schema, the decoding of arguments
// and the encoding of outputs all go by it.
package shape

import (
	"reflect"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/provider/internal/catalog"
)

// Kind is a way of writing a value.
type Kind int

// The kinds. Those from Late to Adapted have an Elem, and Object and Choice have Fields.
const (
	// None is that of a type which other languages cannot write.
	None Kind = iota
	Text
	Flag
	Number
	// Free is any tree of maps, lists and plain values, with outputs anywhere in it.
	Free
	// Handle is a component or another resource.
	Handle
	// Late is an Input or an Output. Its Elem is the type of an Input's literal, or of an Output's value.
	Late
	Optional
	List
	Map
	// Adapted is written as its Elem, which Make turns into the value.
	Adapted
	Object
	// Choice has exactly one of its Fields, whose Make gives the value.
	Choice
)

// Shape is one level of a type.
type Shape struct {
	Kind   Kind
	Elem   reflect.Type
	Make   reflect.Value
	Fields []Field
}

// Field is a property.
type Field struct {
	// Name is spelt as in Go.
	Name string
	Type reflect.Type
	// Owner and Index are those of an Object's field. The Owner declares it, and may be embedded.
	Owner reflect.Type
	Index []int
	// Secret is set by the tag `ekskit:"secret"`. Zero is set by `ekskit:"zero"`, on a number whose 0 stands for no default.
	Secret, Zero bool
	// Way is that of a Choice's field.
	Way catalog.Way
}

var literals = map[reflect.Type]reflect.Type{
	reflect.TypeFor[pulumi.StringInput]():      reflect.TypeFor[pulumi.String](),
	reflect.TypeFor[pulumi.IntInput]():         reflect.TypeFor[pulumi.Int](),
	reflect.TypeFor[pulumi.StringArrayInput](): reflect.TypeFor[pulumi.StringArray](),
}

var simple = map[reflect.Kind]Kind{reflect.String: Text, reflect.Bool: Flag, reflect.Int: Number}

var containers = map[reflect.Kind]Kind{reflect.Pointer: Optional, reflect.Slice: List, reflect.Map: Map}

// Module is the library's import path.
var Module = strings.TrimSuffix(reflect.TypeFor[components.Fault]().PkgPath(), "/components")

// Own reports whether the library or the plugin declares the type.
func Own(t reflect.Type) bool { return strings.HasPrefix(t.PkgPath(), Module+"/") }

// Of returns a type's shape.
func Of(t reflect.Type) Shape {
	switch adapter := reflect.ValueOf(catalog.Adapters[t]); {
	case adapter.IsValid():
		return Shape{Kind: Adapted, Elem: adapter.Type().In(0), Make: adapter}
	case catalog.Choices[t] != nil:
		return choice(catalog.Choices[t], 0)
	case literals[t] != nil:
		return Shape{Kind: Late, Elem: literals[t]}
	case t == reflect.TypeFor[any](), t == reflect.TypeFor[pulumi.Input]():
		return Shape{Kind: Free}
	case t.Kind() == reflect.Struct && t.Implements(reflect.TypeFor[pulumi.Output]()):
		return Shape{Kind: Late, Elem: reflect.Zero(t).Interface().(pulumi.Output).ElementType()}
	case t.Implements(reflect.TypeFor[pulumi.Resource]()), t.Kind() == reflect.Interface && Own(t):
		return Shape{Kind: Handle}
	case t.Kind() == reflect.Map && t.Key().Kind() != reflect.String:
	case containers[t.Kind()] != None:
		return Shape{Kind: containers[t.Kind()], Elem: t.Elem()}
	case t.Kind() == reflect.Struct && Own(t):
		return Shape{Kind: Object, Fields: fields(t)}
	}
	return Shape{Kind: simple[t.Kind()]}
}

func fields(t reflect.Type) (all []Field) {
	for _, field := range reflect.VisibleFields(t) {
		owner := t
		if last := len(field.Index) - 1; last > 0 {
			owner = t.FieldByIndex(field.Index[:last]).Type
		}
		if field.IsExported() && !field.Anonymous && Own(owner) {
			tag := field.Tag.Get("ekskit")
			all = append(all, Field{Name: field.Name, Type: field.Type, Owner: owner, Index: field.Index, Secret: tag == "secret", Zero: tag == "zero"})
		}
	}
	return all
}

// choice takes each field's type from its function's parameter at that position.
func choice(ways []catalog.Way, position int) Shape {
	s := Shape{Kind: Choice}
	for _, way := range ways {
		field := Field{Name: way.Name, Type: reflect.TypeFor[bool](), Way: way}
		if function := reflect.TypeOf(way.Make); function.NumIn() > position {
			field.Type = function.In(position)
		}
		s.Fields = append(s.Fields, field)
	}
	return s
}

// Constructors has a field for each way of making the component, with a pointer to its arguments as the type.
func Constructors(c catalog.Component) Shape { return choice(c.Ways, 2) }

// After is the property that every component has, in which a program states the order that Go takes from its calls.
var After = Field{Name: "After", Type: reflect.TypeFor[[]pulumi.Resource]()}

// Outputs lists the fields of a component that are values. Its others carry order and providers.
func Outputs(c catalog.Component) (outputs []Field) {
	for _, field := range fields(c.Result().Elem()) {
		s := Of(field.Type)
		for s.Kind == List || s.Kind == Map {
			s = Of(s.Elem)
		}
		if field.Name == "ID" {
			// The Node.js SDK drops an output of that name.
			field.Name = c.Name + field.Name
		}
		if s.Kind != None && s.Kind != Handle {
			outputs = append(outputs, field)
		}
	}
	return outputs
}

// ServesAs reports whether a resource of that type can be passed for a [Handle]. If it is one of its fields
// that serves, as ArgoCd's Controller does, it returns that field's index.
func ServesAs(resource, handle reflect.Type) (field []int, serves bool) {
	if resource.AssignableTo(handle) {
		return nil, true
	}
	for _, field := range fields(resource.Elem()) {
		if field.Type == handle && Own(handle) {
			return field.Index, true
		}
	}
	return nil, false
}

// Serving lists the components that can be passed for a [Handle].
func Serving(handle reflect.Type) (names []string) {
	for _, c := range catalog.Components {
		if _, serves := ServesAs(c.Result(), handle); serves {
			names = append(names, c.Name)
		}
	}
	return names
}

// Walk visits each type that the components' arguments and outputs reach, once.
func Walk(visit func(reflect.Type, Shape)) {
	seen := map[reflect.Type]bool{nil: true}
	var enter func(reflect.Type)
	enter = func(t reflect.Type) {
		if seen[t] {
			return
		}
		seen[t] = true
		s := Of(t)
		visit(t, s)
		enter(s.Elem)
		for _, field := range s.Fields {
			enter(field.Type)
		}
	}
	for _, c := range catalog.Components {
		for _, field := range append(Constructors(c).Fields, Outputs(c)...) {
			enter(field.Type)
		}
	}
}
