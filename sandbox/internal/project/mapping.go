package project

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"gopkg.in/yaml.v3"
)

// mapping edits a YAML mapping and leaves the other values as they were typed: an unquoted 1.30 must reach
// the program as it would outside the sandbox. Any other kind of node acts as an empty mapping.
type mapping struct{ node *yaml.Node }

func read(path string) (mapping, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return mapping{}, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(content, &document); err != nil {
		return mapping{}, fmt.Errorf("read %s: %w", path, err)
	}
	if len(document.Content) == 0 {
		return mapping{&yaml.Node{Kind: yaml.MappingNode}}, nil
	}
	return mapping{document.Content[0]}, nil
}

func (m mapping) write(path string) error {
	content, err := yaml.Marshal(m.node)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

func (m mapping) keys() []string {
	var keys []string
	for i := 0; m.node.Kind == yaml.MappingNode && i < len(m.node.Content); i += 2 {
		keys = append(keys, m.node.Content[i].Value)
	}
	return keys
}

func (m mapping) child(key string) mapping {
	if i := slices.Index(m.keys(), key); i >= 0 {
		return mapping{m.node.Content[2*i+1]}
	}
	return mapping{&yaml.Node{}}
}

func (m mapping) text(key string) string { return m.child(key).node.Value }

func (m mapping) texts() map[string]string {
	texts := map[string]string{}
	for _, key := range m.keys() {
		texts[key] = m.text(key)
	}
	return texts
}

// items returns those of a sequence.
func (m mapping) items() []mapping {
	var items []mapping
	for i := 0; m.node.Kind == yaml.SequenceNode && i < len(m.node.Content); i++ {
		items = append(items, mapping{m.node.Content[i]})
	}
	return items
}

func (m mapping) remove(keys ...string) {
	for _, key := range keys {
		if i := slices.Index(m.keys(), key); i >= 0 {
			m.node.Content = slices.Delete(m.node.Content, 2*i, 2*i+2)
		}
	}
}

// set takes strings and nodes, and maps and slices of them, which always encode.
func (m mapping) set(key string, value any) {
	m.remove(key)
	var node yaml.Node
	_ = node.Encode(value)
	m.node.Content = append(m.node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, &node)
}
