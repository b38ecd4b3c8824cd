package toolchain

import (
	"context"
	"embed"
	"errors"
	"os"
	"path/filepath"

	"example.com/ekskit/sandbox/internal/proc"
)

// npmRecipes has a folder for each set of packages from npm.
//
//go:embed simulator/package*.json typescript/package*.json
var npmRecipes embed.FS

const (
	npmManifest = "package.json"
	npmLock     = "package-lock.json"
)

// nodeJS is an installation of Node.js.
type nodeJS struct{ bin string }

func (c *Cache) node(ctx context.Context) (nodeJS, error) {
	prefix, err := c.conda(ctx, "node", "Node.js from conda-forge", "nodejs=22.12.0")
	return nodeJS{filepath.Join(prefix, "bin")}, err
}

// run runs a script for Node.js in dir, with the user's settings.
func (n nodeJS) run(ctx context.Context, dir, log, script string, args ...string) error {
	return proc.Run(ctx, proc.Spec{
		Path: script, Args: args, Dir: dir, LogFile: log,
		Env: append(os.Environ(), "PATH="+n.bin+string(os.PathListSeparator)+os.Getenv("PATH")),
	})
}

// npmPackages are the packages of one recipe, installed in dir.
type npmPackages struct {
	nodeJS
	dir string
}

// npm runs no package's scripts, since those of Pulumi's SDKs download plugins. Its cache is in p.dir, so that
// the same packages can be installed again offline.
func (p npmPackages) npm(ctx context.Context, dir, log string, args ...string) error {
	return p.run(ctx, dir, log, filepath.Join(p.bin, "npm"), append(args,
		"--cache="+filepath.Join(p.dir, "cache"), "--logs-max=0", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier")...)
}

func (c *Cache) npmPackages(ctx context.Context, name, title string) (npmPackages, error) {
	node, err := c.node(ctx)
	if err != nil {
		return npmPackages{}, err
	}
	manifest, manifestErr := npmRecipes.ReadFile(name + "/" + npmManifest)
	lock, lockErr := npmRecipes.ReadFile(name + "/" + npmLock)
	if err := errors.Join(manifestErr, lockErr); err != nil {
		return npmPackages{}, err
	}
	dir, err := c.ensure(ctx, tool{
		name: name, title: title, recipe: []string{string(manifest), string(lock)},
		install: func(ctx context.Context, dir, log string) error {
			if err := errors.Join(os.MkdirAll(dir, 0o755),
				os.WriteFile(filepath.Join(dir, npmManifest), manifest, 0o644),
				os.WriteFile(filepath.Join(dir, npmLock), lock, 0o644)); err != nil {
				return err
			}
			return npmPackages{node, dir}.npm(ctx, dir, log, "ci")
		},
	})
	return npmPackages{node, dir}, err
}
