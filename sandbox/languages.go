package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/ekskit/sandbox/internal/proc"
)

// CopyProject copies a project to a new folder, which is outside any checkout and goes at Close. If it has a package.json,
// `npm install` runs there without a network: it gives the project the sandbox's pinned versions of TypeScript, @types/node,
// @pulumi/pulumi and @pulumi/kubernetes, and @ekskit/pulumi from a package built from the checkout. No other package is there.
func (s *Sandbox) CopyProject(ctx context.Context, dir string) (string, error) {
	scratch, err := os.MkdirTemp(s.dir, "copy-")
	if err != nil {
		return "", err
	}
	target := filepath.Join(scratch, "project")
	if err := os.CopyFS(target, withoutPackages{os.DirFS(dir)}); err != nil {
		return "", fmt.Errorf("copy %s: %w", dir, err)
	}
	manifest, err := os.ReadFile(filepath.Join(target, "package.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return target, nil
	}
	if err != nil {
		return "", err
	}
	ctx = s.bound(ctx)
	typescript, err := s.tools.cache.TypeScript(ctx)
	if err != nil {
		return "", err
	}
	var packed []string
	if bytes.Contains(manifest, []byte(strconv.Quote(pluginSDK))) {
		source, err := findPluginSource()
		if err != nil {
			return "", err
		}
		file, err := s.tools.cache.PackedSDK(ctx, source.schema())
		if err != nil {
			return "", err
		}
		packed = append(packed, pluginSDK+"@file:"+file)
	}
	if err := typescript.Install(ctx, target, filepath.Join(scratch, "npm.log"), packed...); err != nil {
		return "", err
	}
	return target, hasOnePulumiSDK(target)
}

// withoutPackages hides what npm has installed.
type withoutPackages struct{ fs.FS }

func (w withoutPackages) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(w.FS, name)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == "node_modules" }), err
}

// hasOnePulumiSDK guards against a second copy, whose types and whose registry of resource classes would be its own.
func hasOnePulumiSDK(dir string) error {
	content, err := os.ReadFile(filepath.Join(dir, "package-lock.json"))
	if err != nil {
		return err
	}
	var lock struct{ Packages map[string]json.RawMessage }
	if err := json.Unmarshal(content, &lock); err != nil {
		return err
	}
	for path := range lock.Packages {
		if strings.HasSuffix(path, "/node_modules/"+pulumiSDK) {
			return fmt.Errorf("npm installed a second copy of %s, in %s; make the packages agree on one version", pulumiSDK, path)
		}
	}
	return nil
}

// CheckTypeScript runs `tsc --strict --noEmit` in a project whose packages are installed, as those of CopyProject are.
func (s *Sandbox) CheckTypeScript(ctx context.Context, dir string) error {
	ctx = s.bound(ctx)
	typescript, err := s.tools.cache.TypeScript(ctx)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(s.dir, "tsc-")
	if err != nil {
		return err
	}
	return typescript.Compile(ctx, dir, filepath.Join(scratch, "log"), "--strict", "--noEmit")
}

// importPythonSDK finds circular imports, which the generator writes for some schemas. Mocks take the place of Pulumi.
const importPythonSDK = `import sys, unittest.mock
for name in ("pulumi", "pulumi.runtime", "pulumi_ekskit._utilities"):
    sys.modules[name] = unittest.mock.MagicMock()
sys.path.insert(0, sys.argv[1])
import pulumi_ekskit`

// CompilePython generates the checkout's Python SDK, and byte-compiles it and the given folders, in which it writes nothing.
// It also checks that the SDK's modules can import each other. Nothing runs, since the sandbox has no Pulumi SDK for Python.
func (s *Sandbox) CompilePython(ctx context.Context, dirs ...string) error {
	for _, dir := range dirs {
		// compileall succeeds where it finds nothing.
		if files, _ := fs.Glob(os.DirFS(dir), "*.py"); len(files) == 0 {
			return fmt.Errorf("%s holds no Python file; name a program's folder", dir)
		}
	}
	source, err := findPluginSource()
	if err != nil {
		return err
	}
	sdks, err := s.tools.cache.SDKs(s.bound(ctx), source.schema())
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(s.dir, "python-")
	if err != nil {
		return err
	}
	python := func(args ...string) error {
		return s.run(ctx, proc.Spec{
			Path: s.tools.servers.Python, Args: append([]string{"-I", "-X", "pycache_prefix=" + scratch}, args...), LogFile: filepath.Join(scratch, "log"),
		})
	}
	sdk := filepath.Join(sdks, "python")
	if err := python(append([]string{"-m", "compileall", "-q", "--", sdk}, dirs...)...); err != nil {
		return err
	}
	return python("-c", importPythonSDK, sdk)
}
