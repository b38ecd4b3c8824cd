package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
)

const exportRemedy = "write that output with clusterref.Export and run `pulumi up` there"

// Exported reads another stack's output, or an object inside it. A reader that meets a missing or
// unfit key records a fault that names it, and returns the zero value. Keys that nobody reads are ignored.
type Exported struct {
	faults *check.Faults
	// origin names the output and its stack, and path this object within it.
	origin, path string
	// fields is nil if the object itself has a fault, which its keys then do not repeat.
	fields map[string]any
	secret bool
}

// ReadExported starts on an output. Origin begins each fault: `the output "x" of the stack "y"`.
func ReadExported(f *check.Faults, origin string, value any, secret bool) Exported {
	o := Exported{faults: f, origin: origin, secret: secret}
	if fields, isObject := value.(map[string]any); !isObject {
		o.Fault("is not an object; %s", exportRemedy)
	} else if o.undecrypted(value) {
		o.Fault("is %s", unreadableSecret)
	} else {
		o.fields = fields
	}
	return o
}

const unreadableSecret = "a secret that this stack cannot decrypt; give both stacks the same passphrase or access to the same key, or keep secrets out of the cluster's arguments"

// undecrypted knows the empty object that Pulumi puts in place of a secret that it cannot read.
func (o Exported) undecrypted(value any) bool {
	fields, isObject := value.(map[string]any)
	return o.secret && isObject && len(fields) == 0
}

// Fault records a fault of the output as a whole.
func (o Exported) Fault(format string, args ...any) {
	o.faults.Add(o.origin, format, args...)
}

// Has reports whether a key has a value.
func (o Exported) Has(key string) bool {
	return o.fields[key] != nil
}

// Keys lists the keys, sorted.
func (o Exported) Keys() []string {
	return slices.Sorted(maps.Keys(o.fields))
}

// Choose returns the key that the caller's field Name gives, or if that is empty the only one. Kind, such as "gateway",
// says what the keys name. After a fault it returns "".
func (o Exported) Choose(name, kind string) string {
	switch name, names := strings.TrimSpace(name), o.Keys(); {
	case o.fields == nil:
	case name == "" && len(names) == 1:
		return names[0]
	case name == "":
		o.faults.Add("Name", "is missing, and the stack exports the %ss %q; name one", kind, names)
	case slices.Contains(names, name):
		return name
	default:
		o.faults.Add("Name", "is %q, and the stack has no such %s%s; name one that it passes to clusterref.Export", name, kind, check.Instead(name, names))
	}
	return ""
}

// Secret reports whether the output holds a secret. Pulumi does not say in which key.
func (o Exported) Secret() bool {
	return o.secret
}

func field[T any](o Exported, key, kind string) (T, bool) {
	value, ok := o.fields[key].(T)
	switch {
	case ok || o.fields == nil:
	case !o.Has(key):
		o.Fault("lacks the key %q%s; %s", o.path+key, check.Instead(key, slices.DeleteFunc(o.Keys(), func(k string) bool { return k == key })), exportRemedy)
	case o.undecrypted(o.fields[key]):
		o.Fault("has the key %q, which is %s", o.path+key, unreadableSecret)
	default:
		o.Fault("has the key %q, which is not %s; %s", o.path+key, kind, exportRemedy)
	}
	return value, ok
}

// Bool reads true or false.
func (o Exported) Bool(key string) bool {
	value, _ := field[bool](o, key, "true or false")
	return value
}

// Number reads a number.
func (o Exported) Number(key string) (float64, bool) {
	return field[float64](o, key, "a number")
}

// Text reads a string that meets a rule.
func (o Exported) Text(key string, rule check.Rule[string]) string {
	text, ok := field[string](o, key, "a string")
	if !ok {
		return ""
	}
	normal, err := rule(text)
	switch {
	case err == nil:
	case o.secret:
		// A rule's error quotes the value.
		o.Fault("has the key %q, whose secret value is not valid; %s", o.path+key, exportRemedy)
	default:
		o.Fault("has the key %q, which %w", o.path+key, err)
	}
	return normal
}

// Input is Text for a value that resources take. It is a pulumi.String unless the output is secret.
func (o Exported) Input(key string, rule check.Rule[string]) pulumi.StringInput {
	text := o.Text(key, rule)
	if o.secret {
		return pulumi.ToSecret(pulumi.String(text)).(pulumi.StringOutput)
	}
	return pulumi.String(text)
}

// Object reads an object.
func (o Exported) Object(key string) Exported {
	o.fields, _ = field[map[string]any](o, key, "an object")
	o.path += key + "."
	return o
}

// List reads a list as an object with the keys "[0]", "[1]" and so on, which it returns in order.
func (o Exported) List(key string) (Exported, []string) {
	entries, _ := field[[]any](o, key, "a list")
	o.fields, o.path = map[string]any{}, o.path+key
	keys := make([]string, len(entries))
	for i, entry := range entries {
		keys[i] = fmt.Sprintf("[%d]", i)
		o.fields[keys[i]] = entry
	}
	return o, keys
}
