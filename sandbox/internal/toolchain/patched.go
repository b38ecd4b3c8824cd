package toolchain

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"example.com/ekskit/sandbox/internal/patch"
)

// replaceWithPatched points the module in dir at a changed copy for each patch. Under -trimpath, Go knows a package by its
// module's path and version, so what a patch does not reach is still shared with other builds.
func replaceWithPatched(ctx context.Context, patches []patch.Patch, dir string) error {
	path := filepath.Join(dir, "go.mod")
	goMod, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for _, p := range patches {
		upstream, err := download(ctx, dir, p.Module)
		if err != nil {
			return err
		}
		changed := filepath.Join(dir, "_patched", p.Module)
		if err := os.CopyFS(changed, os.DirFS(upstream)); err != nil {
			return err
		}
		if err := p.Apply(changed); err != nil {
			return err
		}
		goMod = fmt.Appendf(goMod, "\nreplace %s => ./_patched/%[1]s\n", p.Module)
	}
	return os.WriteFile(path, goMod, 0o600)
}
