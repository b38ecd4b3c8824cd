package chart

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/output"
)

// null is a null that is meant for Helm, where a plain nil stands for no value. JSON and YAML spell both alike, and
// the SDK drops both from a resource's inputs, so the nulls travel beside the values.
type null *struct{}

// nullPaths waits for the Outputs among merged values.
func nullPaths(ctx context.Context, value any, path []string) (paths [][]string) {
	switch value := value.(type) {
	case null:
		return [][]string{path}
	case pulumi.Output:
		resolved, _ := output.Peek[any](ctx, value)
		return nullPaths(ctx, resolved, path)
	case Values:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			paths = append(paths, nullPaths(ctx, value[key], append(slices.Clip(path), key))...)
		}
	}
	return paths
}

// ofNulls is an input that is absent where there are none, even if the values are unknown or secret.
func ofNulls(ctx *pulumi.Context, values any, spell func(paths [][]string) any) pulumi.Output {
	return pulumi.String("").ToStringOutput().ApplyT(func(string) any {
		if paths := nullPaths(ctx.Context(), values, nil); paths != nil {
			return spell(paths)
		}
		return nil
	})
}

func withNulls(values Values, paths [][]string) Values {
	for _, path := range paths {
		values = With(values, path, nil)
	}
	return values
}

// nullsAsFiles is a release's valueYamlFiles. The provider folds those into the values, and stores only these.
func nullsAsFiles(ctx *pulumi.Context, values Values) pulumi.Output {
	return ofNulls(ctx, values, func(paths [][]string) any {
		text, _ := json.Marshal(withNulls(nil, paths)) // Maps of nil always encode.
		return []any{pulumi.NewStringAsset(string(text))}
	})
}

var setSyntax = strings.NewReplacer(`\`, `\\`, ".", `\.`, ",", `\,`, "=", `\=`, "[", `\[`)

// NullsAsParameters lists the nulls among handed-over values by the name and value that `helm --set` takes.
func NullsAsParameters(ctx *pulumi.Context, values pulumi.MapOutput) pulumi.Output {
	return ofNulls(ctx, values, func(paths [][]string) any {
		var parameters []any
		for _, path := range paths {
			keys := make([]string, len(path))
			for i, key := range path {
				keys[i] = setSyntax.Replace(key)
			}
			parameters = append(parameters, Values{"name": strings.Join(keys, "."), "value": "null"})
		}
		return parameters
	})
}
