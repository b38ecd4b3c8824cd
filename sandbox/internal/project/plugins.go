package project

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// resolvePlugins makes the paths under plugins and packages absolute, since Pulumi reads them from the project's folder.
func resolvePlugins(root mapping, source string) {
	plugins, packages := root.child("plugins"), root.child("packages")
	for _, kind := range plugins.keys() {
		for _, plugin := range plugins.child(kind).items() {
			plugin.set("path", resolve(source, plugin.text("path")))
		}
	}
	for _, name := range packages.keys() {
		// An entry is either its source or a mapping that has one. Only a path starts with a dot.
		for _, spec := range []mapping{packages.child(name), packages.child(name).child("source")} {
			if strings.HasPrefix(spec.node.Value, ".") {
				spec.node.Value = resolve(source, spec.node.Value)
			}
		}
	}
}

// UseProviders makes the engine take each named provider from its folder, whatever version or source the project names.
func (c *Copy) UseProviders(folders map[string]string) error {
	path := filepath.Join(c.Dir, "Pulumi.yaml")
	root, err := read(path)
	if err != nil {
		return err
	}
	var providers []any
	for _, name := range slices.Sorted(maps.Keys(folders)) {
		providers = append(providers, map[string]string{"name": name, "path": folders[name]})
		root.child("packages").remove(name)
	}
	plugins := root.child("plugins")
	for _, provider := range plugins.child("providers").items() {
		if _, replaced := folders[provider.text("name")]; !replaced {
			providers = append(providers, provider.node)
		}
	}
	kinds := map[string]any{}
	for _, kind := range plugins.keys() {
		kinds[kind] = plugins.child(kind).node
	}
	kinds["providers"] = providers
	root.set("plugins", kinds)
	return root.write(path)
}
