package spelling

import (
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"example.com/ekskit/components"
	"example.com/ekskit/provider/internal/catalog"
	"example.com/ekskit/provider/internal/shape"
)

// Speller rewrites the library's messages and comments.
type Speller struct {
	// Property spells a field's name.
	Property func(string) string
	// Constants has the written value of each constant of an enum, by its Go name.
	Constants map[string]string
}

// fields has the Go name of each property, and whether the name is one wherever it stands, or only in a path.
var fields = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{"DependsOn": true}
	note := func(all []shape.Field) {
		for _, field := range all {
			// A preset or a constructor is named after the software that it serves.
			names[field.Name] = names[field.Name] || field.Owner != nil && !slices.Contains(nouns, field.Name)
		}
	}
	shape.Walk(func(_ reflect.Type, s shape.Shape) { note(s.Fields) })
	for _, c := range catalog.Components {
		note(slices.Concat(shape.Constructors(c).Fields, shape.Outputs(c)))
	}
	return names
})

// nouns are fields whose names messages also use for the things themselves.
var nouns = strings.Fields(`ARN CIDR CPU Certificate Cognito CoreDNS DNS Fargate GPU Gateway Helm ID IOPS IPv6 Ingress JSON Karpenter NAT OIDC OS
	Secret Secrets Service SHA256 Shield Team URL`)

// piece is what stays as it is, which is a product's name, a quotation, a path or an IAM action, or else a name with any dots.
var piece = regexp.MustCompile("Pod Identity|Cluster Autoscaler|Secrets Operator|CloudWatch Logs|Balancer Controller|" +
	"\"(?:[^\"\\\\\n]|\\\\.)*\"|`[^`\n]*`|[\\w$][\\w{}/:-]*[/:{-][\\w{}/:.-]*\\w|[A-Za-z_]\\w*(?:\\.[A-Za-z_]\\w*)*")

// Spell rewrites a text. What it quotes stays as it is.
func (s Speller) Spell(text string) string {
	for _, idiom := range idioms() {
		text = idiom.pattern.ReplaceAllString(text, idiom.instead)
	}
	var spelt strings.Builder
	done := 0
	for _, at := range piece.FindAllStringIndex(text, -1) {
		before, after := text[:at[0]], text[at[1]:]
		// A fault starts with its component's quoted name, and goes on with the path.
		inPath := strings.HasSuffix(before, `": `) || strings.HasSuffix(before, "].") || strings.HasPrefix(after, "[")
		spelt.WriteString(text[done:at[0]] + s.name(text[at[0]:at[1]], inPath))
		done = at[1]
	}
	return spelt.String() + text[done:]
}

func (s Speller) name(name string, inPath bool) string {
	parts := strings.Split(name, ".")
	last := parts[len(parts)-1]
	if !slices.ContainsFunc(parts, func(part string) bool { _, isField := fields()[part]; return !isField }) {
		if len(parts) == 1 && !inPath && !fields()[name] {
			return name
		}
		for i, part := range parts {
			parts[i] = s.Property(part)
		}
		return strings.Join(parts, ".")
	}
	if made, isFunction := s.function(name); isFunction {
		return made
	}
	// A constant of one word, such as Public, is an ordinary word too.
	if value, isConstant := s.Constant(last); isConstant && (len(parts) == 2 && isPackage(parts[0]) || len(parts) == 1 && compound.MatchString(name)) {
		return value
	}
	return name
}

var compound = regexp.MustCompile(`^[A-Z]+[a-z]+[A-Z][a-z]|^NVIDIAPlugin$`)

// Constant returns how a constant of the library is written.
func (s Speller) Constant(name string) (string, bool) {
	switch name {
	case "NoLimit":
		return strconv.Itoa(components.NoLimit), true
	case "Never":
		return strconv.Quote(catalog.Never), true
	}
	value, known := s.Constants[name]
	return strconv.Quote(value), known
}

func isPackage(name string) bool {
	return name == "components" || name == "traffic" || slices.ContainsFunc(catalog.Components, func(c catalog.Component) bool {
		return path.Base(c.Result().Elem().PkgPath()) == name
	})
}

// function returns what stands for a function such as "albcontroller.New".
func (s Speller) function(name string) (string, bool) {
	is := func(way catalog.Way) bool {
		importPath, function := catalog.NameOf(way.Function())
		return path.Base(importPath)+"."+function == name
	}
	if !strings.Contains(name, ".") {
		return "", false
	}
	for _, c := range catalog.Components {
		switch i := slices.IndexFunc(c.Ways, is); {
		case i >= 0 && len(c.Ways) == 1:
			return c.Name, true
		case i >= 0:
			return c.Name + " with " + s.Property(c.Ways[i].Name), true
		}
	}
	for _, ways := range catalog.Choices {
		if i := slices.IndexFunc(ways, is); i >= 0 {
			return s.Property(ways[i].Name), true
		}
	}
	return "", false
}
