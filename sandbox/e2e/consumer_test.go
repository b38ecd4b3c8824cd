package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/module"
	modzip "golang.org/x/mod/zip"
)

// notForImporters are the starts of module paths that only the sandbox, the doctor and the linters use.
var notForImporters = []string{
	"k8s.io/", "sigs.k8s.io/", "helm.sh/", "github.com/aws/", "github.com/golang-jwt/", "github.com/pulumi/pulumi/pkg",
	"github.com/pulumi/pulumi-terraform-bridge", "github.com/golangci/", "github.com/rhysd/actionlint", "honnef.co/",
}

// The consumer builds with the user's module cache, so that nothing is downloaded again.
// The library gets a version or a host that no other run has, and is removed from that cache afterwards.
func TestConsumerImportsTheLibrary(t *testing.T) {
	onlyWithAll(t)
	w := newWorld(t)
	repository := copyOfCheckout(t)
	library := repository.run("go", "list", "-m")
	unique := "run" + strings.ToLower(rand.Text())

	for source, importLibrary := range map[string]func(*folder){
		"module zip": func(consumer *folder) {
			release := module.Version{Path: library, Version: "v0.0.0-" + unique}
			consumer.env = []string{
				"GOPROXY=file://" + fileProxy(consumer.t, release, repository.dir) + "," + consumer.run("go", "env", "GOPROXY"),
				"GONOSUMDB=" + library + "," + consumer.run("go", "env", "GONOSUMDB"), "GONOPROXY=none",
			}
			consumer.t.Cleanup(func() { forgetRelease(consumer, release) })
			consumer.run("go", "mod", "edit", "-require", release.String())
		},
		"git URL": func(consumer *folder) {
			// git rewrites the HTTPS URL to the folder, and so opens no connection.
			host := unique + ".invalid"
			consumer.env = []string{
				"GOPRIVATE=" + host, "GONOPROXY=", "GONOSUMDB=", "GIT_ALLOW_PROTOCOL=file:https", "GIT_CONFIG_COUNT=1",
				"GIT_CONFIG_KEY_0=url.file://" + filepath.Dir(repository.dir) + "/.insteadOf", "GIT_CONFIG_VALUE_0=https://" + host + "/team/",
			}
			consumer.t.Cleanup(func() { forgetHost(consumer, host) })
			consumer.run("go", "mod", "edit", "-require", library+"@v0.0.0", "-replace", library+"="+host+"/team/ekskit.git@main")
		},
	} {
		t.Run(source, func(t *testing.T) {
			consumer := newConsumer(t, repository)
			importLibrary(consumer)
			consumer.run("go", "mod", "tidy")
			consumer.run("go", "build", "-ldflags=-s -w", "-o", "shop", ".")
			expectOnlyTheLibrary(consumer, library, unique)

			// As a binary, the sandbox does not link it again.
			consumer.write("Pulumi.yaml", fmt.Sprintf("name: shop\nruntime: {name: go, options: {binary: %q}}\n", filepath.Join(consumer.dir, "shop")))
			here := &world{Sandbox: w.Sandbox, t: t}
			preview := here.newStack(consumer.dir, w.config("domain", domain)).preview()
			for _, token := range []string{"aws:eks/cluster:Cluster", "kubernetes:helm.sh/v3:Release", "kubernetes:networking.k8s.io/v1:Ingress"} {
				assert.EqualValues(t, "create", only(t, preview.OfType(token)).Op, token)
			}
		})
	}

	cache := repository.run("go", "env", "GOMODCACHE")
	for _, parent := range []string{".", filepath.Dir(library), "cache/download", "cache/download/" + library + "/@v"} {
		left, err := filepath.Glob(filepath.Join(cache, parent, "*"+unique+"*"))
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}

func TestConsumerCanRenameTheModule(t *testing.T) {
	onlyWithAll(t)
	const renamed = "git.acme.test/platform/eks"
	clone := copyOfCheckout(t)
	old := clone.run("go", "list", "-m")
	for _, mistake := range []string{"", "https://" + renamed, "git@git.acme.test:platform/eks", "acme's eks"} {
		assert.Error(t, exec.Command("make", "-C", clone.dir, "rename", "MODULE="+mistake).Run(), mistake)
		require.Empty(t, clone.run("git", "status", "--porcelain"), mistake)
	}
	clone.run("make", "rename", "MODULE="+renamed)

	for _, goMod := range strings.Fields(clone.run("git", "ls-files", "go.mod", "*/go.mod")) {
		dir := filepath.Dir(goMod)
		assert.Equal(t, filepath.Join(renamed, dir), clone.run("go", "list", "-C", dir, "-m"))
		modules := clone.run("go", "list", "-C", dir, "-deps", "-test", "-f", "{{with .Module}}{{.Path}}{{end}}", "./...")
		assert.Contains(t, strings.Fields(modules), filepath.Join(renamed, dir), "every import resolves")
	}
	for _, file := range strings.Split(clone.run("git", "ls-files"), "\n") {
		assert.False(t, strings.Contains(clone.read(file), old), "%s still names %s", file, old)
	}
	assert.Empty(t, clone.run("gofmt", "-l", "."))

	consumer := newConsumer(t, clone)
	consumer.run("go", "mod", "edit", "-require", renamed+"@v0.0.0", "-replace", renamed+"="+clone.dir)
	consumer.run("go", "mod", "tidy")
	consumer.run("go", "build", "-ldflags=-s -w", "-o", "shop", ".")
}

// newConsumer makes a module of an example, which has yet to require the library.
func newConsumer(t *testing.T, repository *folder) *folder {
	consumer := &folder{t: t, dir: t.TempDir()}
	require.NoError(t, os.CopyFS(consumer.dir, os.DirFS(filepath.Join(repository.dir, "examples", "https-app"))))
	consumer.run("go", "mod", "init", "acme.test/shop")
	return consumer
}

func expectOnlyTheLibrary(consumer *folder, library, unique string) {
	t := consumer.t
	installed := consumer.run("go", "list", "-m", "-f", "{{.Dir}}", library)
	require.Contains(t, installed, unique, "the library comes from the module cache, not from the checkout")
	assert.NoDirExists(t, filepath.Join(installed, "sandbox"))
	assert.NoDirExists(t, filepath.Join(installed, "doctor"))

	var inherited []string
	for edge := range strings.Lines(consumer.run("go", "mod", "graph")) {
		from, to, _ := strings.Cut(strings.TrimSpace(edge), " ")
		if !strings.Contains(from, "@") || strings.HasPrefix(from, library+"@") {
			inherited = append(inherited, to)
		}
	}
	hasPrefix := func(prefix string) []string {
		return where(inherited, func(path string) bool { return strings.HasPrefix(path, prefix) })
	}
	require.NotEmpty(t, hasPrefix("github.com/pulumi/pulumi-eks/"), "the graph lists what only the library's go.mod requires")
	for _, prefix := range append([]string{library + "/"}, notForImporters...) {
		assert.Empty(t, hasPrefix(prefix))
	}
	assert.NotContains(t, consumer.read("go.mod"), "pulumi-eks", "only importers of pulumieks download it")
}

// folder runs commands outside the sandbox, with the user's settings.
type folder struct {
	t   *testing.T
	dir string
	env []string
}

func (f *folder) run(name string, args ...string) string {
	f.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Stderr = f.dir, &stderr
	cmd.Env = append(append(cmd.Environ(), "GOWORK=off"), f.env...)
	out, err := cmd.Output()
	require.NoError(f.t, err, "%s\n%s", cmd, &stderr)
	return strings.TrimSpace(string(out))
}

func (f *folder) read(name string) string {
	f.t.Helper()
	content, err := os.ReadFile(filepath.Join(f.dir, name))
	require.NoError(f.t, err)
	return string(content)
}

func (f *folder) write(name, content string) {
	f.t.Helper()
	path := filepath.Join(f.dir, name)
	require.NoError(f.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(f.t, os.WriteFile(path, []byte(content), 0o600))
}

// copyOfCheckout commits the checkout's files, as they are now, to the branch main of a new repository.
func copyOfCheckout(t *testing.T) *folder {
	checkout := &folder{t: t, dir: "../.."}
	clone := &folder{t: t, dir: filepath.Join(t.TempDir(), "ekskit.git"), env: []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}}
	for name := range strings.SplitSeq(strings.TrimSuffix(checkout.run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"), "\x00"), "\x00") {
		content, err := os.ReadFile(filepath.Join(checkout.dir, name))
		if !errors.Is(err, fs.ErrNotExist) {
			require.NoError(t, err)
			clone.write(name, string(content))
		}
	}
	clone.run("git", "init", "--initial-branch=main")
	clone.run("git", "add", ".")
	clone.run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message=Copy the checkout")
	return clone
}

// fileProxy returns a folder that serves one release by the GOPROXY protocol.
func fileProxy(t *testing.T, release module.Version, source string) string {
	proxy := &folder{t: t, dir: t.TempDir()}
	goMod, err := os.ReadFile(filepath.Join(source, "go.mod"))
	require.NoError(t, err)
	var archive strings.Builder
	require.NoError(t, modzip.CreateFromDir(&archive, release, source))
	base := filepath.Join(escapedPath(t, release), "@v", release.Version)
	proxy.write(base+".info", fmt.Sprintf(`{"Version":%q}`, release.Version))
	proxy.write(base+".mod", string(goMod))
	proxy.write(base+".zip", archive.String())
	return proxy.dir
}

func escapedPath(t *testing.T, release module.Version) string {
	path, err := module.EscapePath(release.Path)
	require.NoError(t, err)
	return path
}

func forgetRelease(f *folder, release module.Version) {
	cache, path := f.run("go", "env", "GOMODCACHE"), escapedPath(f.t, release)
	versions := filepath.Join(cache, "cache", "download", path, "@v")
	removeMatches(f.t, filepath.Join(cache, path+"@"+release.Version), filepath.Join(versions, release.Version+".*"))
	if list, err := os.ReadFile(filepath.Join(versions, "list")); err == nil {
		assert.NoError(f.t, os.WriteFile(filepath.Join(versions, "list"), []byte(strings.ReplaceAll(string(list), release.Version+"\n", "")), 0o600))
	}
}

func forgetHost(f *folder, host string) {
	cache := f.run("go", "env", "GOMODCACHE")
	removeMatches(f.t, filepath.Join(cache, host), filepath.Join(cache, "cache", "download", host))
	clones, err := filepath.Glob(filepath.Join(cache, "cache", "vcs", "*.info"))
	require.NoError(f.t, err)
	for _, info := range clones {
		if origin, err := os.ReadFile(info); err == nil && strings.Contains(string(origin), host) {
			removeMatches(f.t, strings.TrimSuffix(info, ".info")+"*")
		}
	}
}

// removeMatches removes files and folders, although go makes those of its module cache read-only.
func removeMatches(t *testing.T, patterns ...string) {
	for _, pattern := range patterns {
		paths, err := filepath.Glob(pattern)
		require.NoError(t, err)
		for _, path := range paths {
			assert.NoError(t, filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
				if err != nil || !entry.IsDir() {
					return err
				}
				return os.Chmod(path, 0o700)
			}))
			assert.NoError(t, os.RemoveAll(path))
		}
	}
}
