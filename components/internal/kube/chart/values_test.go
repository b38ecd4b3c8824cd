package chart_test

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/kube/chart"
)

type tree = map[string]any

func ours() chart.Values {
	return chart.Values{
		"name":  pulumi.String("prod").ToStringOutput(),
		"list":  []any{"a"},
		"pod":   chart.Values{"labels": pulumi.StringMap{"ours": pulumi.String("1")}, "port": 80},
		"quota": chart.Values{"max": 1},
	}
}

func deploy(values pulumi.Map, files ...components.ValuesFile) (*ekskittest.Stack, error) {
	return ekskittest.Try(ekskittest.Options{Preview: true}, func(ctx *pulumi.Context) error {
		f := check.New(ctx, "addon", "x")
		overrides := chart.Overrides{Field: "Values", Values: values, Reserved: []chart.Reserved{
			{Path: []string{"name"}, Remedy: "remove it"}, {Path: []string{"image", "tag"}, Remedy: "set Version"},
		}}.WithFiles(f, "ValuesFiles", files)
		overrides.Check(f, ours())
		if err := f.Err(); err != nil {
			return err
		}
		_, err := chart.Install(ctx, "x", chart.Release{Values: overrides.Merge(f, ours())})
		return err
	})
}

func TestMapsMergeAndTheRestReplacesHoweverValuesAreWritten(t *testing.T) {
	plain := tree{"list": []any{}, "pod": tree{"labels": tree{"a.b/c": "x: y"}, "port": 0}, "quota": tree{"max": nil, "min": 2}, "on": false}
	for name, values := range map[string]pulumi.Map{
		"literals": {
			"list":  pulumi.Array{},
			"pod":   pulumi.Map{"labels": pulumi.StringMap{"a.b/c": pulumi.String("x: y")}, "port": pulumi.Int(0)},
			"quota": pulumi.Map{"max": nil, "min": pulumi.Int(2)},
			"on":    pulumi.Bool(false),
		},
		"outputs": pulumi.ToMap(plain),
	} {
		t.Run(name, func(t *testing.T) {
			stack, err := deploy(values)
			require.NoError(t, err)
			got := stack.Get(t, "Release", "x").Inputs["values"].(tree)
			assert.Contains(t, got, "list")
			assert.Empty(t, got["list"])
			delete(got, "list")
			assert.Equal(t, tree{
				"name": "prod", "on": false, "quota": tree{"min": 2.0},
				"pod": tree{"labels": tree{"ours": "1", "a.b/c": "x: y"}, "port": 0.0},
			}, got)
		})
	}
}

func TestNilRemovesAWholeBranchOfOurs(t *testing.T) {
	for _, values := range []pulumi.Map{{"quota": nil}, pulumi.ToMap(tree{"quota": nil})} {
		stack, err := deploy(values)
		require.NoError(t, err)
		release := stack.Get(t, "Release", "x")
		assert.Nil(t, release.Input("values.quota"))
		assert.NotContains(t, release.Inputs, "valueYamlFiles", "the chart's default applies")
		assert.Equal(t, "prod", release.Text("values.name"))
	}
}

func TestCallersMapIsLeftAlone(t *testing.T) {
	values := pulumi.Map{"pod": pulumi.Map{"port": nil}}
	_, err := deploy(values)
	require.NoError(t, err)
	assert.Equal(t, pulumi.Map{"pod": pulumi.Map{"port": nil}}, values)
}

func TestAnUnknownValueHidesOnlyItsOwnBranch(t *testing.T) {
	stack, err := deploy(pulumi.Map{"pod": pulumi.Map{"labels": pulumi.UnsafeUnknownOutput(nil)}})
	require.NoError(t, err)
	release := stack.Get(t, "Release", "x")
	assert.Equal(t, 80.0, release.Input("values.pod.port"))
	assert.Empty(t, release.Text("values.pod.labels.ours"))
}

func TestValuesThatCannotWorkAreRefused(t *testing.T) {
	for want, values := range map[string]pulumi.Map{
		`Values["name"] is reserved: remove it`:           {"name": pulumi.String("x")},
		`Values["image"]["tag"] is reserved: set Version`: {"image": pulumi.StringMap{"tag": pulumi.String("v1")}},
		`Values["image"]["tag"] is reserved`:              {"image": pulumi.ToSecret(tree{"tag": "v1"})},
		`Values["image"] must be a map`:                   {"image": pulumi.String("x:v1")},
		`Values["pod"] must be a map`:                     pulumi.ToMap(tree{"pod": "x"}),
		`Values["image"] must be a map; give`:             {"image": nil},
		`Values["pod.port"] is written as for`:            {"pod.port": pulumi.Int(1)},
		`Values["x"] is an Output that was never`:         {"x": pulumi.StringOutput{}},
		`Values["x"][0]["y"] is an Output that was never`: {"x": pulumi.Array{pulumi.Map{"y": pulumi.StringOutput{}}}},
	} {
		t.Run(want, func(t *testing.T) {
			stack, err := deploy(values)
			assert.ErrorContains(t, err, `addon "x": `+want)
			assert.Empty(t, stack.OfType("Release"))
		})
	}
}
