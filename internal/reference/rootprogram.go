package main

import (
	"fmt"
	"io/fs"
	"regexp"

	"gopkg.in/yaml.v3"
)

const (
	projectFile     = "Pulumi.yaml"
	rootProgramFile = "root-program.md"
)

var commentMark = regexp.MustCompile(`(?m)^#\s*`)

// rootProgramPage lists the project's configuration keys in the order of the file, below the comment on "config".
func rootProgramPage(repository fs.FS) (string, error) {
	source, err := fs.ReadFile(repository, projectFile)
	if err != nil {
		return "", err
	}
	var project yaml.Node
	if err := yaml.Unmarshal(source, &project); err != nil {
		return "", fmt.Errorf("%s: %w", projectFile, err)
	}
	if len(project.Content) == 0 {
		return "", fmt.Errorf("%s is empty; describe the ready-made program's keys under config", projectFile)
	}
	heading, config := find(project.Content[0], "config")
	var rows [][]string
	for i := 0; i+1 < len(config.Content); i += 2 {
		key := config.Content[i]
		_, description := find(config.Content[i+1], "description")
		_, fallback := find(config.Content[i+1], "default")
		if description.Value == "" {
			return "", fmt.Errorf("%s:%d: the key %s has no description; add one", projectFile, key.Line, key.Value)
		}
		rows = append(rows, []string{code(key.Value), code(fallback.Value), meaning(prose(description.Value))})
	}
	var page document
	page.add("# The ready-made program's settings", generatedFrom("the descriptions in", projectFile),
		"Set a key with `pulumi config set KEY VALUE`.", prose(commentMark.ReplaceAllString(heading.HeadComment, "")),
		table([]string{"Key", "Default", "Meaning"}, rows))
	return page.String(), nil
}

// find returns an entry of a mapping, or empty nodes.
func find(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return mapping.Content[i], mapping.Content[i+1]
		}
	}
	return &yaml.Node{}, &yaml.Node{}
}
