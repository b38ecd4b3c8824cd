// Package schema derives the package's Pulumi schema from the library's Go types and their comments.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/provider/internal/catalog"
	"example.com/ekskit/provider/internal/shape"
	"example.com/ekskit/provider/internal/spelling"
)

// version is that of the plugin and its SDKs.
const version = "0.1.0"

const anything = "pulumi.json#/Any"

type object = map[string]any

type generator struct {
	*source
	speller spelling.Speller
	// served has the declarations that the schema stands for.
	served map[types.Object]bool
	faults []error
	// current is the component that is being described, or empty for a type.
	current string
}

// Generate returns schema.json for the repository in that folder. It fails if anything public is neither served nor excused.
func Generate(repository string) ([]byte, error) {
	g := &generator{
		source:  &source{repository: repository, positions: token.NewFileSet(), packages: map[string]*types.Package{}, comments: map[token.Pos]string{}},
		speller: spelling.Speller{Property: func(name string) string { return "`" + spelling.Camel(name) + "`" }, Constants: map[string]string{}},
		served:  map[types.Object]bool{},
	}
	resources, named := object{}, object{}
	for _, c := range catalog.Components {
		resources[catalog.TokenPrefix+c.Name] = g.component(c)
	}
	shape.Walk(func(t reflect.Type, s shape.Shape) {
		spec := g.named(t, s)
		if spec == nil {
			return
		}
		if named[tokenOf(t)] != nil {
			g.faults = append(g.faults, fmt.Errorf("%s would be called %s, as another type is; rename it", t, tokenOf(t)))
		}
		named[tokenOf(t)] = spec
	})
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	err := encoder.Encode(object{
		"name": "ekskit", "version": version, "description": "Components for Amazon EKS that wire each other.",
		"resources": resources, "types": reachable(named, resources),
		"language": object{
			"nodejs": object{"packageName": "@ekskit/pulumi", "respectSchemaVersion": true},
			"python": object{"packageName": "pulumi_ekskit", "respectSchemaVersion": true, "pyproject": object{"enabled": true}},
		},
	})
	return encoded.Bytes(), errors.Join(slices.Concat(g.faults, g.unserved(), []error{g.err, err})...)
}

// reachable drops the arguments of the components, whose properties stand in the components themselves.
func reachable(named, resources object) object {
	all, _ := json.Marshal([]object{named, resources})
	for token := range named {
		if !bytes.Contains(all, []byte(`"#/types/`+token+`"`)) {
			delete(named, token)
		}
	}
	return named
}

const afterComment = "Lists the components that a Go program would call before this one. It need not repeat those that this one takes as " +
	"arguments or has in its dependsOn. The preview names each one that is missing."

func (g *generator) component(c catalog.Component) object {
	g.current = c.Name
	defer func() { g.current = "" }()
	constructors := shape.Constructors(c)
	description := g.describe(g.serveType(c.Result().Elem()))
	fields := constructors.Fields
	if len(c.Ways) == 1 {
		constructor := g.serveFunction(c.Ways[0])
		// Components that share a Go type differ in their constructors.
		if first := slices.IndexFunc(catalog.Components, func(o catalog.Component) bool { return o.Result() == c.Result() }); catalog.Components[first].Name != c.Name {
			description = strings.Replace(g.describe(constructor), constructor.Name(), c.Name, 1)
		}
		args := fields[0].Type.Elem()
		g.serveType(args)
		fields = shape.Of(args).Fields
	} else {
		description += " Give exactly one of its properties, apart from `after`."
	}
	inputs, required := g.properties(fields, true)
	if after := spelling.Camel(shape.After.Name); inputs[after] == nil {
		spec := g.reference(shape.After.Type, true)
		spec["description"], inputs[after] = afterComment, spec
	}
	outputs, _ := g.properties(shape.Outputs(c), false)
	return withLists(object{"isComponent": true, "description": description, "inputProperties": inputs, "properties": outputs},
		map[string][]string{"requiredInputs": required, "required": keys(outputs)})
}

// named returns the declaration of a type that has a name in the schema, or nil.
func (g *generator) named(t reflect.Type, s shape.Shape) object {
	switch {
	case s.Kind == shape.Text && shape.Own(t):
		var values []object
		for _, c := range g.constants(t) {
			values = append(values, object{"name": c.Name(), "value": textOf(c), "description": g.describe(c)})
		}
		return object{"type": "string", "description": g.describe(g.serveType(t)), "enum": values}
	case s.Kind == shape.Choice:
		properties, _ := g.properties(s.Fields, true)
		return object{"type": "object", "description": g.describe(g.serveType(t)) + " Give exactly one of its properties.", "properties": properties}
	case s.Kind == shape.Object:
		isOutput := slices.ContainsFunc(s.Fields, func(f shape.Field) bool { return f.Type.Implements(reflect.TypeFor[pulumi.Output]()) })
		properties, required := g.properties(s.Fields, !isOutput)
		if isOutput {
			required = keys(properties)
		}
		// Where one component takes another's arguments, as ArgoCd does for its Ingress, it fills in some of them.
		if slices.ContainsFunc(catalog.Components, func(c catalog.Component) bool {
			return len(c.Ways) == 1 && shape.Constructors(c).Fields[0].Type.Elem() == t
		}) {
			required = nil
		}
		return withLists(object{"type": "object", "description": g.describe(g.serveType(t)), "properties": properties}, map[string][]string{"required": required})
	}
	return nil
}

var isRequired = regexp.MustCompile(`(^|\.\s)Required\.`)

func (g *generator) properties(fields []shape.Field, asInputs bool) (properties object, required []string) {
	properties = object{}
	for _, field := range fields {
		var declared types.Object
		if field.Owner != nil {
			declared = g.serve(field.Owner.PkgPath(), field.Owner.Name()+"."+field.Owner.Field(field.Index[len(field.Index)-1]).Name)
		} else {
			declared = g.serveFunction(field.Way)
		}
		name, spec := spelling.Camel(field.Name), g.reference(field.Type, asInputs)
		if spec == nil {
			g.faults = append(g.faults, fmt.Errorf("%s.%s has the type %s, which other languages cannot write; add an adapter to the catalog", field.Owner, field.Name, field.Type))
			continue
		}
		spec["description"] = g.describe(declared)
		if field.Owner == nil {
			spec["description"] = strings.Replace(g.describe(declared), declared.Name(), "`"+name+"`", 1)
		}
		if shape.Of(field.Type).Kind == shape.Adapted && spec["type"] == "string" {
			spec["description"] = fmt.Sprint(spec["description"], ` It is written as "90s" or "1h30m".`)
		}
		if field.Secret {
			spec["secret"] = true
		}
		if properties[name] = spec; field.Owner != nil && isRequired.MatchString(g.comment(declared)) {
			required = append(required, name)
		}
	}
	return properties, required
}

var simple = map[shape.Kind]string{shape.Text: "string", shape.Flag: "boolean", shape.Number: "integer"}

// reference returns how a property states its type, or nil. A plain one takes no output.
func (g *generator) reference(t reflect.Type, plain bool) (spec object) {
	switch s := shape.Of(t); {
	case s.Kind == shape.None:
		return nil
	case s.Kind == shape.Free:
		return object{"$ref": anything}
	case s.Kind == shape.Late:
		return g.reference(s.Elem, false)
	case s.Kind == shape.Optional, s.Kind == shape.Adapted:
		return g.reference(s.Elem, plain)
	case s.Kind == shape.List, s.Kind == shape.Map:
		entry := g.reference(s.Elem, plain)
		if entry == nil {
			return nil
		}
		if spec = (object{"type": "array", "items": entry}); s.Kind == shape.Map {
			spec = object{"type": "object", "additionalProperties": entry}
		}
	case s.Kind == shape.Handle:
		spec = g.handle(t)
	case slices.Contains(openEnums, t):
		spec = object{"oneOf": []object{{"type": "string", "plain": true}, {"$ref": "#/types/" + tokenOf(t), "plain": true}}}
	case shape.Own(t):
		spec = object{"$ref": "#/types/" + tokenOf(t)}
	default:
		spec = object{"type": simple[s.Kind]}
	}
	if plain {
		spec["plain"] = true
	}
	return spec
}

// handle names the components that can be passed, where it may. A type that named one, or a component that named itself,
// would make the SDKs' modules import each other, and another package's resource would tie them to one version of it.
func (g *generator) handle(t reflect.Type) object {
	var components []object
	for _, name := range shape.Serving(t) {
		if g.current != "" && name != g.current && t != reflect.TypeFor[pulumi.Resource]() {
			components = append(components, object{"$ref": "#/resources/" + catalog.TokenPrefix + name, "plain": true})
		}
	}
	switch len(components) {
	case 0:
		return object{"$ref": anything}
	case 1:
		return components[0]
	}
	return object{"oneOf": components}
}

// tokenOf names a type after its package's component, if that has one: ekscluster.NodeGroup is EksClusterNodeGroup.
func tokenOf(t reflect.Type) string {
	name, prefix := spelling.Pascal(strings.TrimSuffix(t.Name(), "Args")), ""
	if name == "" {
		name = "Settings"
	}
	switch pkg := path.Base(t.PkgPath()); {
	case pkg == "policies" && name != "Policy", pkg == "catalog":
		prefix = "Policy"
	default:
		if i := slices.IndexFunc(catalog.Components, func(c catalog.Component) bool { return c.Result().Elem().PkgPath() == t.PkgPath() }); i >= 0 {
			prefix = catalog.Components[i].Name
		}
	}
	return catalog.TokenPrefix + prefix + name
}

func keys(properties object) []string { return slices.Sorted(maps.Keys(properties)) }

func withLists(spec object, lists map[string][]string) object {
	for key, list := range lists {
		if len(list) > 0 {
			spec[key] = list
		}
	}
	return spec
}
