// Package project copies a Pulumi project's settings, so that a rehearsal can change them and the user's stay as they are.
package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

var extensions = []string{".yaml", ".yml", ".json"}

// ErrNotFound means that a folder belongs to no Pulumi project.
var ErrNotFound = errors.New("no Pulumi.yaml")

// Copy is a project folder that holds only settings, and points at the user's program.
type Copy struct {
	Dir string
	// Runtime is the program's language as Pulumi names it, such as "nodejs", and Options are that runtime's.
	Runtime string
	Options map[string]string
	// Program is the program's folder.
	Program string
	// GoProgram is the folder of the Go program to compile. It is empty for other runtimes and prebuilt programs.
	GoProgram string
	// GoBinary is the compiled program of a Go project.
	GoBinary string
	// Profiles are the values of aws:profile in the stacks' settings.
	Profiles []string
	// Secrets are the settings that were left out, as they cannot be decrypted here: "Pulumi.dev.yaml: app:password".
	Secrets []string
}

// Find returns the nearest folder, from dir upwards, that holds a project.
func Find(dir string) (string, error) {
	root, found := Above(dir, func(dir string) bool { return projectFile(dir) != "" })
	if !found {
		return "", fmt.Errorf("%w in %s or above it", ErrNotFound, dir)
	}
	return root, nil
}

// Above returns the nearest folder, from dir upwards, that fits.
func Above(dir string, fits func(dir string) bool) (string, bool) {
	for ; !fits(dir); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return "", false
		}
	}
	return dir, true
}

func projectFile(dir string) string {
	for _, extension := range extensions {
		path := filepath.Join(dir, "Pulumi"+extension)
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

// New copies the project in source to dir. A Go program is run from binaryOf(its folder).
// A folder without Pulumi.yaml is taken for a Go program, named after the folder.
func New(source, dir string, binaryOf func(program string) string) (*Copy, error) {
	if _, err := os.Stat(source); err != nil {
		return nil, err
	}
	root := mapping{&yaml.Node{Kind: yaml.MappingNode}}
	if path := projectFile(source); path == "" {
		root.set("name", filepath.Base(source))
		root.set("runtime", "go")
	} else {
		var err error
		if root, err = read(path); err != nil {
			return nil, err
		}
	}
	main, stackDir := resolve(source, root.text("main")), resolve(source, root.text("stackConfigDir"))
	runtime := root.child("runtime")
	c := &Copy{Dir: dir, Runtime: cmp.Or(runtime.text("name"), root.text("runtime")), Options: runtime.child("options").texts(), Program: main}
	if info, err := os.Stat(main); err == nil && !info.IsDir() {
		c.Program = filepath.Dir(main)
	}
	root.remove("backend", "stackConfigDir")
	root.set("main", main)
	resolvePlugins(root, source)
	if c.Runtime == "go" {
		c.GoBinary = c.Options["binary"]
		if c.GoBinary == "" {
			c.GoProgram, c.GoBinary = main, binaryOf(main)
		}
		root.set("runtime", map[string]any{"name": "go", "options": map[string]string{"binary": c.GoBinary}})
	}
	if err := root.write(filepath.Join(dir, "Pulumi.yaml")); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(stackDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		extension := filepath.Ext(entry.Name())
		base := strings.TrimSuffix(entry.Name(), extension)
		if strings.HasPrefix(base, "Pulumi.") && slices.Contains(extensions, extension) {
			if err := c.CopyStack(filepath.Join(stackDir, entry.Name()), filepath.Join(dir, base+".yaml")); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

// CheckOut makes dir a project that runs the same compiled Go program, and has no stacks.
func (c *Copy) CheckOut(dir string) error {
	if c.GoBinary == "" {
		return errors.New("only a Go program can be run from another folder")
	}
	root, err := read(filepath.Join(c.Dir, "Pulumi.yaml"))
	if err != nil {
		return err
	}
	root.remove("main")
	return root.write(filepath.Join(dir, "Pulumi.yaml"))
}

// CopyStack copies a stack's settings without what ties them to real secrets and environments.
func (c *Copy) CopyStack(from, to string) error {
	settings, err := read(from)
	if errors.Is(err, fs.ErrNotExist) {
		return os.MkdirAll(filepath.Dir(to), 0o700) // pulumi will create it
	}
	if err != nil {
		return err
	}
	settings.remove("secretsprovider", "encryptedkey", "encryptionsalt", "environment")
	config := settings.child("config")
	for _, key := range config.keys() {
		if holdsSecret(config.child(key)) {
			config.remove(key)
			c.Secrets = append(c.Secrets, filepath.Base(from)+": "+key)
		}
	}
	if profile := config.text("aws:profile"); profile != "" {
		c.Profiles = append(c.Profiles, profile)
	}
	return settings.write(to)
}

func holdsSecret(value mapping) bool {
	return value.text("secure") != "" ||
		slices.ContainsFunc(value.node.Content, func(child *yaml.Node) bool { return holdsSecret(mapping{child}) })
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
