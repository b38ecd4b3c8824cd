package e2e

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/sandbox"
)

const typescriptExample = "../../examples/typescript"

// It is a core scenario, since nothing else checks the types of these two examples.
func TestLanguageExamplesCompile(t *testing.T) {
	w := newWorldWith(t, sandbox.Options{})
	project := w.copyProject(typescriptExample)
	_, inREADME, _ := strings.Cut(string(must(os.ReadFile("../../README.md"))), "```ts\n")
	inREADME, _, _ = strings.Cut(inREADME, "```")
	require.Contains(t, inREADME, "new ekskit.EksCluster")
	project.write("readme.ts", inREADME)
	require.NoError(t, w.CheckTypeScript(t.Context(), project.dir))
	assert.LessOrEqual(t, strings.Count(project.read("index.ts"), "\n"), 30)

	project.write("index.ts", project.read("index.ts")+`new ekskit.AlbController("a", { cluster: network, mechanism: "Kiam" });`)
	err := w.CheckTypeScript(t.Context(), project.dir)
	assert.ErrorContains(t, err, "Type 'Network' is not assignable")
	assert.ErrorContains(t, err, `Type '"Kiam"' is not assignable`)

	assert.NoError(t, w.CompilePython(t.Context(), "../../examples/python"))
}

func TestLanguageTypeScript(t *testing.T) {
	onlyWithAll(t)
	w := newWorld(t)
	ctx, project := t.Context(), w.copyProject(typescriptExample)
	example := project.read("index.ts")
	st := w.newStack(project.dir, w.config("domain", domain))

	preview := st.preview()
	up := st.up()
	w.expectCurl(appHost, "default")
	assert.Equal(t, "https://"+appHost, up.Outputs["url"])
	assert.Empty(t, slices.Concat(preview.Messages("warning"), up.Messages("warning")))
	assert.Equal(t, describe(up.Changes()), describe(preview.Changes()), "the first preview, with its unknown values, lists what up creates")
	st.expectEmptyPreview()

	t.Log("mistakes")
	for mistake, cause := range map[string]string{
		`new ekskit.AlbController("second", { cluster, after: [controller] });`:                                                               `albcontroller "second": cluster already has aws-load-balancer-controller, from "alb"; a cluster can have only one`,
		`new ekskit.HttpsIngress("other", { controller, dns, scheme: "internal", host: "app.example.org", service: { resource: service } });`: `httpsingress "other": host is "app.example.org", but externaldns "dns" manages only ["example.com"]`,
		`new ekskit.AlbController("typed", { cluster: network as any });`:                                                                     `AlbController "typed": cluster is the ekskit:index:Network "web"; pass this program's ekskit:index:EksCluster`,
	} {
		project.write("index.ts", example+mistake)
		refused, err := st.Preview(ctx)
		assert.ErrorContains(t, err, cause)
		assert.NotRegexp(t, `goroutine |\.go:\d+|@ekskit/pulumi/`, refused.Log)
		t.Log(err)
	}

	t.Log("a refusal that needs the running cluster, and a rename")
	project.write("index.ts", strings.Replace(example, `"1.35"`, `"1.34"`, 1))
	_, err := st.Preview(ctx)
	assert.ErrorContains(t, err, `has a problem: ekscluster "web": version is`)
	project.write("index.ts", strings.Replace(example, `("dns", { cluster, zones: [{ name: domain }] })`, `("names", { cluster, zones: [{ name: domain }] }, { aliases: [{ name: "dns" }] })`, 1))
	renamed := st.preview()
	assert.Equal(t, "names", only(t, renamed.OfType("ekskit:index:ExternalDns")).Name)
	assert.Empty(t, where(describe(renamed.Changes()), func(step string) bool { return !strings.HasPrefix(step, "update pulumi:index:Stash") }))
	project.write("index.ts", example)

	t.Log("to Go, and back")
	inTypeScript := st.children()
	require.NoError(t, st.SwitchProgram(ctx, "../../examples/https-app"))
	assert.Equal(t, []string{"delete ekskit:index:OnCluster web"}, describe(st.up().Changes()))
	assert.Equal(t, inTypeScript, st.children())
	project.write("index.ts", example+`const shared = new ekskit.ClusterExport("cluster", { cluster, controllers: [controller, dns] }).value;
export { shared as cluster };`)
	require.NoError(t, st.SwitchProgram(ctx, project.dir))
	assert.Equal(t, []string{"create ekskit:index:ClusterExport cluster", "create ekskit:index:OnCluster web"}, describe(st.up().Changes()))

	t.Log("an app in Go on this platform")
	app := w.newStack("../../examples/two-stacks/app", w.appConfig("https-app", st))
	app.up()
	w.expectCurl("shop."+domain, "shop")
	app.destroy()
	w.eventually(func(t *assert.CollectT) { assert.NotContains(t, strings.Join(w.records(t, w.Region()), " "), "shop") })

	st.destroy()
	w.expectNothingLeft()
}

func TestLanguageYAML(t *testing.T) {
	onlyWithAll(t)
	w := newWorld(t)
	platform := w.newStack("../../examples/two-stacks/platform", w.config("domain", domain))
	cluster := platform.up().Outputs["clusterName"].(string)
	withoutApp := w.inventory()

	app := w.newStack(w.copyProject("../../examples/yaml").dir, w.appConfig("platform", platform))
	assert.Empty(t, app.preview().Messages("warning"))
	up := app.up()
	w.expectCurl("shop."+domain, "shop")
	assert.Empty(t, up.Messages("warning"))
	w.expectAccountAssumes(cluster, "shop", "web", up.Outputs["roleArn"].(string))
	app.expectEmptyPreview()

	app.destroy()
	assert.ElementsMatch(t, withoutApp.Roles, w.inventory().Roles)
	w.eventually(func(t *assert.CollectT) { assert.Empty(t, w.records(t, w.Region())) })
	platform.destroy()
	w.expectNothingLeft()
}

func TestLanguageTwentyRunsGiveOneGraph(t *testing.T) {
	onlyWithAll(t)
	w := newWorldWith(t, sandbox.Options{})
	project := w.copyProject("testdata/ordered")
	st := w.newStack(project.dir, w.config())
	first := st.graph()
	assert.Greater(t, len(first), 90)
	assert.Contains(t, first["ConfigMap settings"].Provider, "::cluster-kubernetes::")
	for run := 2; run <= 20; run++ {
		require.Equal(t, first, st.graph(), "run %d", run)
	}

	project.write("Pulumi.yaml", strings.Replace(project.read("Pulumi.yaml"), `, "${alb}"] }`, "] }", 1))
	_, err := w.newStack(project.dir, w.config()).Preview(t.Context())
	assert.ErrorContains(t, err, `team "shop" needs the load balancer controller, but its after lacks albcontroller "alb"; add that component to it`)
}

func (w *world) copyProject(dir string) *folder {
	w.t.Helper()
	return &folder{t: w.t, dir: succeeded(w.CopyProject(w.t.Context(), dir))(w.t)}
}

func (w *world) appConfig(project string, platform stack) map[string]string {
	return map[string]string{"aws:region": w.Region(), "platformStack": "organization/" + project + "/" + platform.Name(), "host": "shop." + domain, "namespace": "shop"}
}

// expectCurl asks once, since a green up means that the host answers.
func (w *world) expectCurl(host, namespace string) {
	w.t.Helper()
	page, err := w.Command(w.t.Context(), "curl", "--silent", "--show-error", "--location", "http://"+host).CombinedOutput()
	assert.NoError(w.t, err)
	assert.Regexp(w.t, "^pod "+namespace+"/", string(page), "the first request after up")
}

// node is a resource with its edges.
type node struct {
	Provider     string
	Dependencies []resource.URN
	Inputs       map[string]any
}

func nodeOf(r apitype.ResourceV3) node {
	return node{r.Provider, slices.Sorted(slices.Values(r.Dependencies)), r.Inputs}
}

// children are the deployed resources that the library's components have made.
func (s stack) children() map[resource.URN]node {
	all := map[resource.URN]node{}
	for _, r := range succeeded(s.Export(s.w.t.Context()))(s.w.t) {
		if r.Custom && strings.Contains(string(r.URN), "::ekskit:") {
			all[r.URN] = nodeOf(r)
		}
	}
	require.Greater(s.w.t, len(all), 70)
	return all
}

// graph has the edges of a preview, by each resource's kind and name.
func (s stack) graph() map[string]node {
	var preview struct {
		Steps []struct{ NewState apitype.ResourceV3 }
	}
	require.NoError(s.w.t, json.Unmarshal([]byte(succeeded(s.Pulumi(s.w.t.Context(), "preview", "--json"))(s.w.t)), &preview))
	all := map[string]node{}
	for _, step := range preview.Steps {
		r := step.NewState
		// A preview gives what Pulumi names itself a new name each time.
		r.Inputs = map[string]any{"urn": r.URN}
		all[string(r.Type.Name())+" "+r.URN.Name()] = nodeOf(r)
	}
	return all
}
