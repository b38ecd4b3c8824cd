package chart

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"gopkg.in/yaml.v3"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
)

// WithFiles returns the overrides laid over the files, of which a later one wins.
func (o Overrides) WithFiles(f *check.Faults, field string, files []components.ValuesFile) Overrides {
	if len(files) == 0 {
		return o
	}
	var all any = Values{}
	for i, file := range files {
		read := layer{field: check.Index(field, i)}
		values, err := readValues(file)
		if err != nil {
			f.Add(read.field, "is %q, which %w", file.Path, err)
		}
		if holdsListedNull(values, false) && f.Context() != nil {
			f.Warn(nil, "%s has a null within a list, which Pulumi cannot pass on, so that key is left out; remove it, or give another value", read.field)
		}
		read.values = marked(values, file.Secret)
		o.files, all = append(o.files, read), overlay(all, read.values)
	}
	o.given, o.Values = o.Values, asInput(overlay(all, o.Values)).(pulumi.Map)
	return o
}

var lineNumber = regexp.MustCompile(`line \d+`)

// readValues returns an error that continues "which".
func readValues(file components.ValuesFile) (Values, error) {
	content, err := os.ReadFile(strings.TrimSpace(file.Path))
	if err != nil {
		return nil, fmt.Errorf("cannot be read (%w); give a file's path, relative to the program's folder", err)
	}
	documents, err := decodeAsHelm(content)
	switch {
	case err != nil && file.Secret:
		// The parser may quote the file.
		return nil, fmt.Errorf("is not valid YAML %s; correct it", lineNumber.FindAllString(err.Error(), 1))
	case err != nil:
		return nil, fmt.Errorf("is not valid YAML (%s); correct it", strings.Join(strings.Fields(err.Error()), " "))
	case len(documents) == 0 && file.Secret:
		return nil, errors.New(`is empty, as a failed decryption leaves it; decrypt it again, or write "{}" for no values`)
	case len(documents) == 0:
		return nil, nil
	case len(documents) > 1:
		return nil, fmt.Errorf("has %d YAML documents, of which Helm 3 would read only one; give each as a file of its own", len(documents))
	}
	values, isMap := documents[0].(Values)
	if !isMap {
		return nil, errors.New(`holds no map; write the values as "key: value"`)
	}
	if sops, _ := values["sops"].(Values); sops["mac"] != nil {
		return nil, errors.New("is still encrypted with sops; give a decrypted copy, and set its Secret")
	}
	return values, nil
}

// decodeAsHelm returns the documents that are not empty.
func decodeAsHelm(content []byte) (documents []any, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if err := retag(&node); err != nil {
			return nil, err
		}
		var document any
		if err := node.Decode(&document); err != nil {
			return nil, err
		}
		if document != nil {
			documents = append(documents, document)
		}
	}
}

var (
	oldTrue  = strings.Fields("y Y yes Yes YES on On ON")
	oldFalse = strings.Fields("n N no No NO off Off OFF")
)

// retag makes up for where Helm's parser, which turns YAML 1.1 into JSON, differs from ours: it has more
// words for the booleans, no dates, and only texts for keys.
func retag(node *yaml.Node) error {
	isTrue, plain := slices.Contains(oldTrue, node.Value), node.Kind == yaml.ScalarNode && node.Style == 0
	switch {
	case plain && (isTrue || slices.Contains(oldFalse, node.Value)):
		node.Tag, node.Value = "!!bool", strconv.FormatBool(isTrue)
	case node.Tag == "!!timestamp":
		node.Tag = "!!str"
	case node.Tag == "!!float":
		if number := 0.0; node.Decode(&number) == nil && (math.IsInf(number, 0) || math.IsNaN(number)) {
			return fmt.Errorf("line %d: Helm takes no such number; put it in quotes", node.Line)
		}
	}
	for i, child := range node.Content {
		if err := retag(child); err != nil {
			return err
		}
		if node.Kind != yaml.MappingNode || i%2 == 1 || child.Tag == "!!merge" {
			continue
		}
		var key any
		if child.Kind == yaml.MappingNode || child.Kind == yaml.SequenceNode || child.Decode(&key) != nil || key == nil {
			return fmt.Errorf("line %d: a key is no text, as in a template that has not been filled in", child.Line)
		}
		node.Content[i] = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: fmt.Sprint(key), Line: child.Line}
	}
	return nil
}

// holdsListedNull finds the nulls that must not reach the provider, which crashes when a list that has one is edited.
func holdsListedNull(value any, listed bool) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return holdsListedNull(item, true) })
	case Values:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), func(entry any) bool { return listed && entry == nil || holdsListedNull(entry, listed) })
	}
	return false
}

// marked keeps the keys of a secret file in the open, so that they merge and are checked like any others.
func marked(values Values, secret bool) Values {
	result := Values{}
	for key, value := range values {
		switch below, isMap := value.(Values); {
		case isMap:
			result[key] = marked(below, secret)
		case value == nil:
			result[key] = null(nil)
		case secret:
			result[key] = pulumi.ToSecret(value)
		default:
			result[key] = value
		}
	}
	return result
}

// overlay merges as Helm merges files, and changes neither side.
func overlay(below, above any) any {
	base, isMap := asMap(below)
	if !isMap {
		return above
	}
	if late, isOutput := above.(pulumi.Output); isOutput && !check.IsUnset(late) {
		return pulumi.All(base, late).ApplyT(func(both []any) any { return overlay(both[0], both[1]) })
	}
	entries, isMap := asMap(above)
	if !isMap {
		return above
	}
	for key, entry := range entries {
		base[key] = overlay(base[key], entry)
	}
	return base
}

// asInput spells a file's value as a user would in Go.
func asInput(value any) pulumi.Input {
	switch value := value.(type) {
	case pulumi.Input:
		return value
	case Values:
		entries := pulumi.Map{}
		for key, entry := range value {
			entries[key] = asInput(entry)
		}
		return entries
	case []any:
		items := pulumi.Array{}
		for _, item := range value {
			items = append(items, asInput(item))
		}
		return items
	case string:
		return pulumi.String(value)
	case bool:
		return pulumi.Bool(value)
	case int:
		return pulumi.Int(value)
	case uint64:
		return pulumi.Float64(value)
	case float64:
		return pulumi.Float64(value)
	}
	return nil
}
