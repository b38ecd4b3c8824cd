package toolchain

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/ekskit/sandbox/internal/programs"
)

func buildOf(p *programs.Program, version string) (goBuild, error) {
	if !slices.Contains(p.Versions, version) {
		return goBuild{}, fmt.Errorf("the sandbox has no version %q of %s; use %s", version, p.Title, strings.Join(p.Versions, " or "))
	}
	r := p.Recipe(version)
	b := goBuild{binary: path.Base(p.Image), title: p.Title + " " + version, module: r.Name, pkg: r.Package, define: r.Define, flags: r.Flags, patches: r.Patches}
	if r.Package == "" {
		b.upstream, b.source, b.sourceDir = moduleFile{p.Module, r.MainFolder, "main.go"}, recipes, "recipes/"+r.Additions
	}
	return b, nil
}

// Source returns the read-only folder that one version of a program is built from.
func Source(ctx context.Context, p *programs.Program, version string) (source string, err error) {
	b, err := buildOf(p, version)
	if err != nil {
		return "", err
	}
	err = b.inModule(func(dir string) error {
		source, err = download(ctx, dir, p.Module)
		return err
	})
	return source, err
}

// Image builds the program in a container image, from whatever registry. It reports false for an image that
// has no local program.
func (c *Cache) Image(ctx context.Context, image string) (binary string, ok bool, err error) {
	p, version := programs.For(image)
	if p == nil {
		return "", false, nil
	}
	b, err := buildOf(p, version)
	if err != nil {
		return "", false, err
	}
	binary, err = c.build(ctx, b)
	return binary, err == nil, err
}
