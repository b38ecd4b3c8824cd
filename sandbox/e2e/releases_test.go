package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/ekskit/components"
	"example.com/ekskit/sandbox"
	"example.com/ekskit/sandbox/internal/toolchain"
)

// releaseFiles is the folder of programs/releases.
type releaseFiles struct {
	t   *testing.T
	dir string
}

func (r releaseFiles) path(name string) string { return filepath.Join(r.dir, name) }

func (r releaseFiles) write(name, content string) {
	require.NoError(r.t, os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	require.NoError(r.t, os.WriteFile(r.path(name), []byte(content), 0o600))
}

const laterController = "charts/charts.example.com/stable/controller"

// newReleaseFiles has a chart that shows its values, and the controller's real chart under a number that the library does not know.
func newReleaseFiles(t *testing.T) releaseFiles {
	r, source := releaseFiles{t, t.TempDir()}, must(sandbox.ControllerSource(t.Context(), "3.7.1"))
	require.NoError(t, os.CopyFS(r.path(laterController), os.DirFS(filepath.Join(source, "helm/aws-load-balancer-controller"))))
	for name, content := range map[string]string{
		laterController + "/Chart.yaml": "apiVersion: v2\nname: aws-load-balancer-controller\nversion: 3.99.0\n",
		"iam_policy.json":               string(must(os.ReadFile(filepath.Join(source, "docs/install/iam_policy.json")))),
		"echo/Chart.yaml":               "apiVersion: v2\nname: echo\nversion: 0.1.0\n",
		"echo/values.yaml":              "user: {cmd: start, image: base}\nprobe: {path: /}\nsize: 1\n",
		"echo/templates/values.yaml":    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\ndata: {values: {{ toJson .Values | quote }}}\n",
		"hub.yaml":                      "user:\r\n  cmd: null\r\n  sudo: yes\r\n",
		"secret.yaml":                   "user: {word: correct-horse}",
		"alb.yaml":                      "", "argo.yaml": "", "web.yaml": "",
	} {
		r.write(name, content)
	}
	return r
}

func TestValuesFilesAndAdoptedReleases(t *testing.T) {
	onlyWithAll(t)
	ctx, files := t.Context(), newReleaseFiles(t)
	w := newWorldWith(t, sandbox.Options{BuildControllers: true, Charts: files.path("charts")})
	s := w.newStack("programs/releases", w.config("folder", files.dir))
	s.up()
	running := only(t, w.inventory().Clusters)
	core := w.admin(running.Name).CoreV1()
	expectValues := func(namespace, release, want string) {
		t.Helper()
		assert.JSONEq(t, want, must(core.ConfigMaps(namespace).Get(ctx, release, meta.GetOptions{})).Data["values"])
	}
	expectValues("hub", "hub", `{"user": {"image": "base", "sudo": true, "word": "correct-horse"}, "size": 1}`)
	state := must(s.Pulumi(ctx, "stack", "export"))
	assert.NotContains(t, state, "correct-horse")
	assert.NotContains(t, state, "hub.yaml")

	files.write("kubeconfig", must(s.Outputs(ctx))["kubeconfig"].(string))
	program := must(must(toolchain.Open(t.Output())).Helm(ctx))
	helm := func(args ...string) []byte {
		t.Helper()
		cmd := w.Command(ctx, program, append(args, "--kubeconfig", files.path("kubeconfig"))...)
		cmd.Stderr = t.Output()
		return must(cmd.Output())
	}
	revisions := func() string {
		var releases []struct{ Name, Revision string }
		require.NoError(t, json.Unmarshal(helm("list", "--all-namespaces", "--deployed", "--output", "json"), &releases))
		return fmt.Sprint(releases)
	}
	helm("install", "site", files.path("echo"), "--namespace", "shop", "--create-namespace", "--set", "size=3,user.cmd=null")
	helm("install", "cd", "argo-cd", "--repo", "https://argoproj.github.io/argo-helm", "--version", "10.1.1", "--namespace", "argocd", "--create-namespace",
		"--set", "global.domain=cd.example.com,dex.enabled=false")
	helm("install", "lb", files.path(laterController), "--namespace", "kube-system", "--wait", "--set",
		"replicaCount=1,ingressClass=edge,serviceAccount.name=aws-load-balancer-controller,clusterName="+running.Name+",region="+w.Region()+",vpcId="+only(t, w.inventory().VPCs).ID)
	account := must(core.ServiceAccounts("kube-system").Get(ctx, "aws-load-balancer-controller", meta.GetOptions{}))

	// Each is refused with what to set, even by an update without a preview, and stays untouched.
	refused := func(err error, wants ...string) {
		t.Helper()
		for _, want := range wants {
			assert.Regexp(t, want, fmt.Sprint(err))
		}
	}
	setTo := func(field, value string) string {
		return regexp.QuoteMeta(field) + ` differs from the running release[^\n]* set it to ` + regexp.QuoteMeta(value)
	}
	adopt := func(pairs ...string) {
		t.Helper()
		require.NoError(t, s.SetConfig(ctx, w.config(pairs...)))
	}
	adopt("web", "site")
	_, err := s.Preview(ctx)
	refused(err, setTo(`Values["size"]`, "3"), setTo(`Values["user"]["cmd"]`, "null"))
	files.write("web.yaml", "size: 3\nuser: {cmd: null}")
	adopt("argo", "cd")
	_, err = s.Preview(ctx)
	refused(err, setTo("Host", `"cd.example.com"`), setTo(`Values["dex"]["enabled"]`, "false"))
	files.write("argo.yaml", "dex: {enabled: false}")
	adopt("host", "cd.example.com", "alb", "lb")
	_, err = s.Up(ctx)
	refused(err, setTo("IngressClass", `"edge"`), setTo("ServiceWebhook", "true"), setTo(`Values["replicaCount"]`, "1"))
	assert.Equal(t, "[{cd 1} {hub 1} {lb 1} {site 1}]", revisions())
	assert.Equal(t, account, must(core.ServiceAccounts("kube-system").Get(ctx, account.Name, meta.GetOptions{})))

	files.write("alb.yaml", "replicaCount: 1")
	adopt("class", "edge", "serviceWebhook", "true")
	s.preview()
	s.up()
	role := must(s.Outputs(ctx))["role"].(string)
	assert.Equal(t, "[{cd 2} {hub 1} {lb 2} {site 2}]", revisions())
	expectValues("shop", "site", `{"user": {"image": "base"}, "probe": {"path": "/"}, "size": 3}`)
	taken := must(core.ServiceAccounts("kube-system").Get(ctx, account.Name, meta.GetOptions{}))
	assert.Equal(t, []any{account.UID, role}, []any{taken.UID, taken.Annotations[components.RoleARNAnnotation]})
	s.expectEmptyPreview("--refresh")

	// From now on a file may change: here one null comes and another goes.
	files.write("web.yaml", "size: 4\nuser: {image: null}")
	assert.Equal(t, "web-release", only(t, s.up().Changes()).Name)
	expectValues("shop", "site", `{"user": {"cmd": "start"}, "probe": {"path": "/"}, "size": 4}`)

	// No slip uninstalls one, although the cluster is disposable.
	adopt("slip", "true")
	_, err = s.Up(ctx)
	refused(err, "Adopt is omitted, but the release was adopted")
	adopt("slip", "false", "web", "sight")
	_, err = s.Up(ctx)
	refused(err, `ReleaseName is "sight", but was "site" when the release was adopted`)
	adopt("web", "", "argo", "", "alb", "")
	s.up()
	assert.Equal(t, "[{cd 2} {hub 1} {lb 2} {site 3}]", revisions())
}
