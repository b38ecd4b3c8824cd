package toolchain

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"

	"example.com/ekskit/sandbox/internal/patch"
	"example.com/ekskit/sandbox/internal/proc"
)

// recipes holds each build's go.mod and go.sum, as NAME.mod and NAME.sum, and the few Go files that builds add.
//
//go:embed recipes/*
var recipes embed.FS

// goBuild compiles one program in a scratch module.
type goBuild struct {
	// binary is the program's file name; module names its pair of files in recipes.
	binary, title, module string
	// pkg is the package to build. Without it, the Go files in sourceDir of source are.
	pkg       string
	source    fs.FS
	sourceDir string
	// upstream is a file that is compiled together with source, or embedded by it.
	upstream moduleFile
	// define is a string variable for the linker to set, as importpath.name=value.
	define string
	// flags are further arguments for go build.
	flags   []string
	patches []patch.Patch
}

// moduleFile is a file in a module that a recipe requires.
type moduleFile struct{ module, folder, name string }

// files returns the scratch module's content.
func (b goBuild) files() (map[string]string, error) {
	files := map[string]string{}
	var errs []error
	add := func(name string, from fs.FS, path string) {
		content, err := fs.ReadFile(from, path)
		files[name], errs = string(content), append(errs, err)
	}
	add("go.mod", recipes, "recipes/"+b.module+".mod")
	add("go.sum", recipes, "recipes/"+b.module+".sum")
	if b.source != nil {
		entries, err := fs.ReadDir(b.source, b.sourceDir)
		errs = append(errs, err)
		for _, entry := range entries {
			add(entry.Name(), b.source, path.Join(b.sourceDir, entry.Name()))
		}
	}
	return files, errors.Join(errs...)
}

// inModule calls use with a scratch module that is removed afterwards.
func (b goBuild) inModule(use func(dir string) error) error {
	files, err := b.files()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "ekskit-build-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	return use(dir)
}

// build returns the path of b's program.
func (c *Cache) build(ctx context.Context, b goBuild) (string, error) {
	files, err := b.files()
	if err != nil {
		return "", err
	}
	flags := []string{stripped}
	if b.define != "" {
		flags[0] += " -X " + b.define
	}
	flags = slices.Concat(flags, []string{trimmed}, quickFlags(), b.flags)
	recipe := slices.Concat([]string{fmt.Sprintf("%q %#v", files, b.patches), b.pkg, path.Join(b.upstream.module, b.upstream.folder)}, flags)
	dir, err := c.ensure(ctx, tool{
		name: b.binary, title: b.title, recipe: recipe,
		install: func(ctx context.Context, dir, log string) error {
			goPath, err := FindGo()
			if err != nil {
				return err
			}
			return b.inBuildableModule(ctx, func(module string) error {
				args := append([]string{"build", "-o", filepath.Join(dir, b.binary)}, flags...)
				if b.pkg != "" {
					args = append(args, b.pkg)
				}
				return proc.Run(ctx, proc.Spec{Path: goPath, Args: args, Dir: module, Env: recipeEnv(), LogFile: log})
			})
		},
	})
	return filepath.Join(dir, b.binary), err
}

// inBuildableModule is inModule with what the build takes from upstream: a file, or changed copies.
func (b goBuild) inBuildableModule(ctx context.Context, use func(dir string) error) error {
	return b.inModule(func(module string) error {
		if err := b.upstream.copyTo(ctx, module); err != nil {
			return err
		}
		if err := replaceWithPatched(ctx, b.patches, module); err != nil {
			return err
		}
		return use(module)
	})
}

func (f moduleFile) copyTo(ctx context.Context, module string) error {
	if f.module == "" {
		return nil
	}
	upstream, err := download(ctx, module, f.module)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(filepath.Join(upstream, f.folder, f.name))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(module, f.name), content, 0o600)
}

// download returns the folder, in Go's module cache, of a module that the one in dir requires.
func download(ctx context.Context, dir, module string) (string, error) {
	goPath, err := FindGo()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, goPath, "mod", "download", "-json", module)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = dir, recipeEnv(), &stderr
	out, runErr := cmd.Output()
	var result struct{ Dir, Error string }
	if err := errors.Join(runErr, json.Unmarshal(out, &result)); err != nil {
		return "", fmt.Errorf("download %s: %s%s: %w", module, result.Error, &stderr, err)
	}
	return result.Dir, nil
}

// recipeEnv keeps the user's proxy and caches, and overrides what would change or break a pinned build.
func recipeEnv() []string {
	return append(nativeEnv(), "GOFLAGS=-mod=readonly -buildvcs=false", "GOWORK=off", "GOTOOLCHAIN=auto")
}

// nativeEnv builds for this machine, and lets the compiler trade memory for time unless the user has said otherwise.
func nativeEnv() []string {
	return slices.Concat([]string{"GOGC=400", "GOMEMLIMIT=6GiB"}, os.Environ(), []string{"GOOS=", "GOARCH="})
}

// FindGo returns the path of the go command.
func FindGo() (string, error) {
	path, err := exec.LookPath("go")
	if err != nil {
		return "", errors.New("go is not on PATH; install it from https://go.dev/dl")
	}
	return path, nil
}
