package toolchain

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// TypeScript is the compiler, with Pulumi's SDK and its SDK for Kubernetes.
type TypeScript struct{ npmPackages }

// TypeScript installs those packages and Node.js.
func (c *Cache) TypeScript(ctx context.Context) (TypeScript, error) {
	packages, err := c.npmPackages(ctx, "typescript", "TypeScript and Pulumi's packages from npm")
	return TypeScript{packages}, err
}

// Install runs `npm install` in a project without a network, which gives it the pinned versions and the given packed
// packages. It replaces the project's lock file.
func (t TypeScript) Install(ctx context.Context, project, log string, packed ...string) error {
	lock, err := os.ReadFile(filepath.Join(t.dir, npmLock))
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(project, npmLock), lock, 0o644); err != nil {
		return err
	}
	if err := t.npm(ctx, project, log, append([]string{"install", "--offline"}, packed...)...); err != nil {
		return fmt.Errorf("the project may depend only on the versions in %s: %w", filepath.Join(t.dir, npmManifest), err)
	}
	return nil
}

// Compile runs tsc in a project.
func (t TypeScript) Compile(ctx context.Context, project, log string, args ...string) error {
	return t.run(ctx, project, log, filepath.Join(t.dir, "node_modules", ".bin", "tsc"), args...)
}
