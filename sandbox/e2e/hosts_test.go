package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/sandbox"
)

func TestLanguageHostsRunOneStackInTurn(t *testing.T) {
	onlyWithAll(t)
	w := newWorldWith(t, sandbox.Options{})
	ctx, rendered := t.Context(), t.TempDir()
	plugins := func(pattern string) []string {
		return must(filepath.Glob(filepath.Join(w.Dir(), "pulumi", "plugins", pattern)))
	}
	expectNoteIn := func(language string) {
		file := only(t, must(filepath.Glob(filepath.Join(rendered, "*", "*note.yaml"))))
		assert.Contains(t, string(must(os.ReadFile(file))), "language: "+language)
	}
	assert.Empty(t, plugins("language-yaml-*"))

	st := w.newStack("testdata/hosts/yaml", map[string]string{"folder": rendered})
	st.up()
	expectNoteIn("YAML")
	st.expectEmptyPreview()
	assert.Empty(t, plugins("language-nodejs-*"))

	typescript := succeeded(w.CopyProject(ctx, "testdata/hosts/typescript"))(t)
	require.NoError(t, st.SwitchProgram(ctx, typescript))
	assert.Equal(t, "a b", st.up().Outputs["title"], "the runtime's options reach Node.js")
	expectNoteIn("TypeScript")
	st.destroy()
	assert.Empty(t, plugins("resource-ekskit-*"), "neither program uses the plugin")

	require.NoError(t, w.CheckTypeScript(ctx, typescript))
	(&folder{t: t, dir: typescript}).write("index.ts", "export const name: string = null;\n")
	assert.ErrorContains(t, w.CheckTypeScript(ctx, typescript), "Type 'null' is not assignable to type 'string'")
}

func TestLanguageProjectsThatCannotRunSayWhy(t *testing.T) {
	onlyWithAll(t)
	w := newWorldWith(t, sandbox.Options{})
	project := &folder{t: t, dir: t.TempDir()}
	for runtime, want := range map[string]string{
		"python": `no language host for the runtime "python"`,
		"nodejs": "run `npm install` there, outside the sandbox",
	} {
		project.write("Pulumi.yaml", "name: shop\nruntime: "+runtime)
		_, err := w.NewStack(t.Context(), sandbox.StackOptions{Dir: project.dir})
		assert.ErrorContains(t, err, want)
	}

	project.write("package.json", `{"dependencies": {"@pulumi/aws": "^6"}}`)
	_, err := w.CopyProject(t.Context(), project.dir)
	assert.ErrorContains(t, err, "the project may depend only on the versions in")

	assert.ErrorContains(t, w.CompilePython(t.Context(), project.dir), "holds no Python file")
	project.write("__main__.py", "def main(:\n")
	assert.ErrorContains(t, w.CompilePython(t.Context(), project.dir), "SyntaxError")
}
