package project_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"example.com/ekskit/sandbox/internal/project"
)

func copyOf(t *testing.T, files map[string]string) (source string, c *project.Copy) {
	t.Helper()
	source = filepath.Join(t.TempDir(), "shop")
	tree := fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	require.NoError(t, os.CopyFS(source, tree))
	c, err := project.New(source, t.TempDir(), func(string) string { return "/built" })
	require.NoError(t, err)
	return source, c
}

func read(t *testing.T, c *project.Copy, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(c.Dir, name))
	require.NoError(t, err)
	return string(content)
}

func TestCopyIsCutOffFromRealStateAndSecrets(t *testing.T) {
	source, c := copyOf(t, map[string]string{
		"Pulumi.yml": "name: shop\nruntime: go\nmain: infra\nstackConfigDir: stacks\nbackend:\n  url: s3://real\n",
		"stacks/Pulumi.prod.yaml": `secretsprovider: awskms://alias/real
encryptedkey: abc
environment: [real]
config:
  aws:profile: prod
  shop:version: 1.30
  shop:database:
    users:
      - password: {secure: AAAB}
`,
	})
	require.Equal(t, filepath.Join(source, "infra"), c.GoProgram)
	require.YAMLEq(t, "{name: shop, main: "+c.GoProgram+", runtime: {name: go, options: {binary: /built}}}", read(t, c, "Pulumi.yaml"))
	require.Equal(t, "config:\n    aws:profile: prod\n    shop:version: 1.30\n", read(t, c, "Pulumi.prod.yaml"))
	require.Equal(t, []string{"prod"}, c.Profiles)
	require.Equal(t, []string{"Pulumi.prod.yaml: shop:database"}, c.Secrets)
}

func TestOnlyGoSourceIsCompiled(t *testing.T) {
	for _, runtime := range []string{"nodejs", "{name: go, options: {binary: bin/shop}}"} {
		source, c := copyOf(t, map[string]string{"Pulumi.yaml": "name: shop\nruntime: " + runtime})
		require.Empty(t, c.GoProgram)
		require.YAMLEq(t, "{name: shop, main: "+source+", runtime: "+runtime+"}", read(t, c, "Pulumi.yaml"))
	}
}

func TestBareProgramIsNamedAfterItsFolder(t *testing.T) {
	source, c := copyOf(t, map[string]string{"main.go": ""})
	require.Equal(t, source, c.GoProgram)
	require.Contains(t, read(t, c, "Pulumi.yaml"), "name: shop\n")
}

func TestFindLooksUpwards(t *testing.T) {
	source, _ := copyOf(t, map[string]string{"Pulumi.yaml": "name: shop", "a/b/file": ""})
	root, err := project.Find(filepath.Join(source, "a", "b"))
	require.NoError(t, err)
	require.Equal(t, source, root)
	_, err = project.Find(filepath.Dir(source))
	require.ErrorIs(t, err, project.ErrNotFound)
}

func TestPluginPathsSurviveTheCopyUnlessReplaced(t *testing.T) {
	source, c := copyOf(t, map[string]string{"Pulumi.yaml": `name: shop
runtime: yaml
packages:
  ekskit: example.com/acme/ekskit/provider@v0.1.0
  near: ./near
  far: {source: ../far, parameters: [a]}
  random: random@4.8.2
plugins:
  analyzers: [{name: rules, path: rules}]
  providers: [{name: kubernetes, path: bin}, {name: own, path: /opt/own, version: 1.0.0}]
`})
	for range 2 {
		require.NoError(t, c.UseProviders(map[string]string{"ekskit": "/built/ekskit", "kubernetes": "/built/kubernetes"}))
	}
	require.YAMLEq(t, fmt.Sprintf(`{name: shop, runtime: yaml, main: %[1]s,
packages: {near: %[1]s/near, far: {source: %[2]s/far, parameters: [a]}, random: random@4.8.2},
plugins: {analyzers: [{name: rules, path: %[1]s/rules}], providers: [
  {name: ekskit, path: /built/ekskit}, {name: kubernetes, path: /built/kubernetes}, {name: own, path: /opt/own, version: 1.0.0}]}}`,
		source, filepath.Dir(source)), read(t, c, "Pulumi.yaml"))
}

func TestANodeProgramUsesWhatItsOwnSourcesName(t *testing.T) {
	source, c := copyOf(t, map[string]string{
		"Pulumi.yaml":                          "name: shop\nmain: infra/index.ts\nruntime: {name: nodejs, options: {typescript: false}}",
		"infra/index.ts":                       "",
		"infra/nodes/pools.ts":                 "new ekskit.Karpenter()",
		"infra/README.md":                      "ArgoCd",
		"infra/node_modules/other/index.js":    "ArgoCd",
		"node_modules/@ekskit/pulumi/index.js": "",
	})
	require.Equal(t, filepath.Join(source, "infra"), c.Program)
	require.Equal(t, map[string]string{"typescript": "false"}, c.Options)
	require.True(t, c.Resolves("@ekskit/pulumi"))
	require.False(t, c.Resolves("@ekskit/other"))
	for token, want := range map[string]bool{"ekskit:index:Karpenter": true, "ekskit:index:ArgoCd": false} {
		has, err := c.HasComponent(token)
		require.NoError(t, err)
		require.Equal(t, want, has, token)
	}
}
