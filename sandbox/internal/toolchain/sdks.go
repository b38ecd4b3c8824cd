package toolchain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"example.com/ekskit/sandbox/internal/proc"
)

// SDKs generates the sources of a schema's SDKs, and returns the folder that holds them as nodejs and python.
func (c *Cache) SDKs(ctx context.Context, schemaFile string) (string, error) {
	schema, err := os.ReadFile(schemaFile)
	if err != nil {
		return "", err
	}
	generator, err := c.build(ctx, goBuild{binary: "gensdk", title: "Pulumi's SDK generators", module: "cli", source: recipes, sourceDir: "recipes/_gensdk"})
	if err != nil {
		return "", err
	}
	return c.ensure(ctx, tool{
		name: "sdks", title: "the sources of ekskit's SDKs", recipe: []string{generator, string(schema)},
		install: func(ctx context.Context, dir, log string) error {
			return proc.Run(ctx, proc.Spec{Path: generator, Args: []string{schemaFile, dir}, LogFile: log})
		},
	})
}

// PackedSDK compiles a schema's TypeScript SDK, and returns the file that `npm pack` makes of it.
func (c *Cache) PackedSDK(ctx context.Context, schemaFile string) (string, error) {
	sources, err := c.SDKs(ctx, schemaFile)
	if err != nil {
		return "", err
	}
	typescript, err := c.TypeScript(ctx)
	if err != nil {
		return "", err
	}
	dir, err := c.ensure(ctx, tool{
		name: "packed-sdk", title: "ekskit's package for npm", recipe: []string{sources, typescript.dir},
		install: func(ctx context.Context, dir, log string) error {
			build := filepath.Join(dir, "build")
			if err := errors.Join(os.CopyFS(build, os.DirFS(filepath.Join(sources, "nodejs"))),
				os.Symlink(filepath.Join(typescript.dir, "node_modules"), filepath.Join(build, "node_modules"))); err != nil {
				return err
			}
			if err := typescript.Compile(ctx, build, log); err != nil {
				return err
			}
			// The compiled code reads its version from the package.json beside it.
			compiled := filepath.Join(build, "bin")
			if err := os.Rename(filepath.Join(build, npmManifest), filepath.Join(compiled, npmManifest)); err != nil {
				return err
			}
			if err := typescript.npm(ctx, compiled, log, "pack", "--offline", "--pack-destination="+dir); err != nil {
				return err
			}
			return os.RemoveAll(build)
		},
	})
	if err != nil {
		return "", err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".tgz" {
			return filepath.Join(dir, entry.Name()), nil
		}
	}
	return "", errors.Join(fmt.Errorf("%s holds no package; delete the folder", dir), err)
}
