package e2e

import (
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/sandbox"
)

const networkInYAML = `name: shop
runtime: yaml
resources:
  main:
    type: ekskit:index:Network
    properties:
      zones: [us-west-2a, us-west-2b]
`

// user runs the bare CLI in a YAML project, in a sandbox that has not installed ekskit's plugin.
type user struct {
	*folder
	w *world
}

func newUser(t *testing.T) user {
	onlyWithAll(t)
	w := newWorldWith(t, sandbox.Options{})
	u := user{&folder{t: t, dir: t.TempDir()}, w}
	u.write("Pulumi.yaml", "name: empty\nruntime: yaml")
	w.newStack(u.dir, nil) // installs the YAML host
	u.write("Pulumi.yaml", networkInYAML)
	u.pulumi("stack", "init", "dev")
	u.pulumi("config", "set", "aws:region", w.Region())
	return u
}

func (u user) try(args ...string) (string, error) {
	cmd := u.w.Command(u.t.Context(), "pulumi", append([]string{"--non-interactive"}, args...)...)
	cmd.Dir, cmd.Env = u.dir, append(cmd.Env, u.env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (u user) pulumi(args ...string) string {
	u.t.Helper()
	out, err := u.try(args...)
	require.NoError(u.t, err, "pulumi %s\n%s", args, out)
	return out
}

func (u user) expectPreview() {
	u.t.Helper()
	assert.Contains(u.t, u.pulumi("preview"), "aws:ec2:Vpc")
}

func buildPlugin(t *testing.T, binary string) {
	(&folder{t: t, dir: "../../provider"}).run("go", "build", "-ldflags=-s -w", "-o", binary)
}

func TestLanguagePluginInstallsFromAClone(t *testing.T) {
	u := newUser(t)
	out, err := u.try("preview")
	require.Error(t, err)
	require.Contains(t, out, "ekskit", "the plugin is missing")

	binary := filepath.Join(t.TempDir(), "pulumi-resource-ekskit")
	buildPlugin(t, binary)
	for _, setting := range []string{
		"packages: {ekskit: " + filepath.Dir(binary) + "}",
		"plugins: {providers: [{name: ekskit, path: " + filepath.Dir(binary) + "}]}",
	} {
		u.write("Pulumi.yaml", networkInYAML+setting)
		u.expectPreview()
	}

	u.write("Pulumi.yaml", networkInYAML)
	u.pulumi("plugin", "install", "resource", "ekskit", "0.1.0", "--file", binary)
	u.expectPreview()

	u.pulumi("package", "add", binary)
	assert.Contains(t, u.read("sdks/ekskit/ekskit-0.1.0.yaml"), "name: ekskit")
	u.expectPreview()
}

func TestLanguagePluginInstallsFromAGitURL(t *testing.T) {
	u := newUser(t)
	repository := copyOfCheckout(t)
	repository.run("git", "tag", "v0.1.0")
	// Pulumi tidies the module, and inside the sandbox that finds only what has been downloaded before.
	repository.run("go", "-C", "provider", "mod", "tidy")
	assert.Empty(t, repository.run("git", "status", "--porcelain"), "run `go mod tidy` in provider, or Pulumi changes a user's clone")
	u.env = serveGit(t, filepath.Dir(repository.dir))

	const source = "git.example.com/team/ekskit/provider@v0.1.0"
	u.pulumi("plugin", "install", "resource", source)
	installed := only(t, must(filepath.Glob(filepath.Join(u.w.Dir(), "pulumi", "plugins", "resource-*ekskit*", "provider"))))
	sources := (&folder{t: t, dir: installed}).run("go", "list", "-deps", "-f", "{{.Dir}}")
	assert.Contains(t, sources, filepath.Join(filepath.Dir(installed), "components", "network"), "the library arrives with the plugin")

	// The released Go host compiles a plugin that has no binary. The sandbox's is too old for that.
	buildPlugin(t, filepath.Join(installed, "pulumi-resource-git.example.com_team_ekskit.git_provider"))
	u.write("sdks/ekskit/ekskit-0.1.0.yaml", "packageDeclarationVersion: 1\nname: ekskit\nversion: 0.1.0\ndownloadUrl: git://git.example.com/team/ekskit/provider\n")
	u.write("Pulumi.yaml", networkInYAML+"packages: {ekskit: "+source+"}")
	u.expectPreview()
}

// serveGit serves the repositories in dir as https://git.example.com/team/…, to commands with the returned environment.
// Pulumi takes only HTTPS, and cannot find a plugin again whose URL has a port, so a proxy leads that name to the server.
func serveGit(t *testing.T, dir string) (env []string) {
	server := httptest.NewTLSServer(&cgi.Handler{
		Path: must(exec.LookPath("git")), Args: []string{"http-backend"}, Root: "/team", Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"},
	})
	t.Cleanup(server.Close)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !assert.True(t, strings.HasPrefix(r.Host, "git.example.com:"), "a request for %s", r.Host) {
			http.Error(w, "not served", http.StatusForbidden)
			return
		}
		upstream := must(net.Dial("tcp", server.Listener.Addr().String()))
		defer upstream.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if !assert.NoError(t, err) {
			return
		}
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, upstream) }()
		_, _ = io.Copy(upstream, client)
	}))
	t.Cleanup(proxy.Close)
	trust := &folder{t: t, dir: t.TempDir()}
	trust.write("server.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	return []string{"HTTPS_PROXY=" + proxy.URL, "https_proxy=" + proxy.URL, "SSL_CERT_FILE=" + filepath.Join(trust.dir, "server.pem")}
}
