package chart_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"unicode/utf16"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/asset"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/kube/chart"
)

func file(t *testing.T, content string) components.ValuesFile {
	path := filepath.Join(t.TempDir(), "values.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return components.ValuesFile{Path: path}
}

func secretFile(t *testing.T, content string) components.ValuesFile {
	return components.ValuesFile{Path: file(t, content).Path, Secret: true}
}

func nulls(t *testing.T, release ekskittest.Resource) string {
	files, _ := release.Inputs["valueYamlFiles"].([]any)
	require.Len(t, files, 1)
	return files[0].(*asset.Asset).Text
}

func TestFilesMergeInOrderBelowValues(t *testing.T) {
	first := file(t, "pod: {labels: {a: one, b: one}, port: 81}\nlist: [x]\ngone: {a: 1}\nback: null\nlate: {a: 1}\nundone: 1\nshape: {a: 1}")
	stack, err := deploy(pulumi.Map{
		"pod": pulumi.Map{"port": pulumi.Int(82)}, "late": pulumi.ToOutput(tree{"b": 2, "c": nil}), "undone": nil, "probe": nil, "shape": pulumi.Int(1),
	}, first, file(t, "pod: {labels: {b: two}}\nlist: [z]\ngone: ~\nback: 1\nquota:\n  max:\n"))
	require.NoError(t, err)
	release := stack.Get(t, "Release", "x")
	assert.Equal(t, tree{
		"name": "prod", "list": []any{"z"}, "back": 1.0, "shape": 1.0, "late": tree{"a": 1.0, "b": 2.0}, "quota": tree{},
		"pod": tree{"labels": tree{"ours": "1", "a": "one", "b": "two"}, "port": 82.0},
	}, release.Inputs["values"])
	assert.JSONEq(t, `{"gone": null, "late": {"c": null}, "probe": null, "quota": {"max": null}, "undone": null}`, nulls(t, release))
	assert.NotContains(t, encoded(t, release.Inputs), filepath.Dir(first.Path))
}

func TestAFileIsReadAsHelmReadsIt(t *testing.T) {
	const content = "base: &base {a: 1}\nv:\n  <<: *base\n  80: http\n  old: [yes, Off, 'no']\n  day: 2026-01-02\n  mode: 0644\n  text: |\n    é\n    two\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(content)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, saved := range []string{content, "\ufeff" + content, string(wide), "---\n" + content + "---\n# the end\n"} {
		stack, err := deploy(nil, file(t, saved), file(t, "# nothing yet\n"))
		require.NoError(t, err)
		assert.Equal(t, tree{"a": 1.0, "80": "http", "old": []any{true, false, "no"}, "day": "2026-01-02", "mode": 420.0, "text": "é\ntwo\n"},
			stack.Get(t, "Release", "x").Input("values.v"))
	}
}

func TestFilesThatCannotWorkAreRefused(t *testing.T) {
	for want, bad := range map[string]components.ValuesFile{
		`ValuesFiles[1] is "nowhere.yaml", which cannot be read`: {Path: "nowhere.yaml"},
		`ValuesFiles[1]["image"]["tag"] is reserved`:             secretFile(t, "image: {tag: v1}"),
		`ValuesFiles[1]["image"] must be a map`:                  file(t, "image: null"),
		`ValuesFiles[1]["pod.port"] is written as for`:           file(t, "pod.port: 1"),
		"is not valid YAML (yaml: line 2":                        file(t, "a:\n\tb: 1"),
		"is not valid YAML [line 2]; correct it":                 secretFile(t, "hunter2: 1\nhunter2: 2"),
		"line 1: a key is no text":                               file(t, "a: {{ .Values.b }}"),
		"line 1: Helm takes no such number":                      file(t, "a: .inf"),
		"has 2 YAML documents":                                   file(t, "a: 1\n---\nb: 2"),
		"is empty, as a failed decryption":                       secretFile(t, ""),
		"holds no map":                                           file(t, "a=1"),
		"is still encrypted":                                     file(t, "a: ENC[x]\nsops: {mac: x}"),
	} {
		stack, err := deploy(nil, file(t, "fine: true"), bad)
		assert.ErrorContains(t, err, want)
		assert.Empty(t, stack.OfType("Release"))
	}
}

func TestANullInAListIsWarnedOf(t *testing.T) {
	stack, err := deploy(nil, file(t, "a: null"), file(t, "list: [{a: null, b: 1}]"))
	require.NoError(t, err)
	require.Len(t, stack.Warnings, 1)
	assert.Contains(t, stack.Warnings[0], "ValuesFiles[1] has a null within a list")
	assert.Equal(t, []any{tree{"b": 1.0}}, stack.Get(t, "Release", "x").Input("values.list"))
}

func TestASecretFileStaysSecretUnderAnyValues(t *testing.T) {
	f := check.New(nil, "addon", "x")
	overrides := chart.Overrides{Field: "Values", Values: pulumi.Map{"db": pulumi.ToOutput(tree{"user": "app"})}}.
		WithFiles(f, "ValuesFiles", []components.ValuesFile{file(t, "open: 1"), secretFile(t, "db: {password: hunter2}\ntoken: abc")})
	merged := overrides.Merge(f, nil)
	assert.Equal(t, 1, merged["open"])
	for _, value := range []any{merged["db"], merged["token"], overrides.At("db"), overrides.At("token")} {
		result, err := internals.UnsafeAwaitOutput(context.Background(), value.(pulumi.Output))
		require.NoError(t, err)
		assert.True(t, result.Secret, result.Value)
	}
}
