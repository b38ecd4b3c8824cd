package project

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// sourceExtensions are those of the programs that are not compiled first.
var sourceExtensions = map[string][]string{"nodejs": {".ts", ".mts", ".cts", ".js", ".mjs", ".cjs"}, "yaml": extensions}

// HasComponent reports whether the program may make the component with this token. A Go program must be compiled.
func (c *Copy) HasComponent(token string) (bool, error) {
	if c.GoBinary == "" {
		return c.Mentions(token[strings.LastIndex(token, ":")+1:])
	}
	// The linker keeps a component's token only if its constructor can be reached.
	compiled, err := os.ReadFile(c.GoBinary)
	return bytes.Contains(compiled, []byte(token)), err
}

// Mentions reports whether text occurs in the sources of a Node.js or YAML program, apart from its dependencies.
func (c *Copy) Mentions(text string) (found bool, err error) {
	sources := os.DirFS(c.Program)
	err = fs.WalkDir(sources, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "node_modules", "sdks"}, entry.Name()):
			return fs.SkipDir
		case entry.IsDir() || !slices.Contains(sourceExtensions[c.Runtime], filepath.Ext(path)):
			return nil
		}
		content, err := fs.ReadFile(sources, path)
		if found = bytes.Contains(content, []byte(text)); found {
			return fs.SkipAll
		}
		return err
	})
	return found, err
}

// Resolves reports whether Node.js finds a package from the program's folder.
func (c *Copy) Resolves(name string) bool {
	_, found := Above(c.Program, func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, "node_modules", name))
		return err == nil
	})
	return found
}
