package chart_test

import (
	"context"
	"encoding/json"
	"flag"
	"math/rand/v2"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/kube/chart"
)

var seed = flag.Uint64("seed", 1, "the seed of the generated values")

// randomTree has few keys, so that two trees meet often.
func randomTree(random *rand.Rand, depth int, leaves []any) tree {
	values := tree{}
	for _, key := range []string{"a", "b", "c/d"} {
		switch choice := random.IntN(5); {
		case choice < 2 && depth > 0:
			values[key] = randomTree(random, depth-1, leaves)
		case choice < 3:
			values[key] = leaves[random.IntN(len(leaves))]
		}
	}
	return values
}

// spelled writes a value as a user might: each branch is a literal or an Output.
func spelled(random *rand.Rand, value any) pulumi.Input {
	entries, isMap := value.(tree)
	switch {
	case value == nil:
		return nil
	case !isMap || random.IntN(4) == 0:
		if text, ok := value.(string); ok && random.IntN(2) == 0 {
			return pulumi.String(text)
		}
		return pulumi.Any(value)
	}
	return spelledMap(random, entries)
}

func spelledMap(random *rand.Rand, values tree) pulumi.Map {
	inputs := pulumi.Map{}
	for _, key := range []string{"a", "b", "c/d"} {
		if value, present := values[key]; present {
			inputs[key] = spelled(random, value)
		}
	}
	return inputs
}

// overlay edits ours by the documented rules, and reports whether they allow theirs.
func overlay(ours, theirs tree) bool {
	for key, value := range theirs {
		inner, oursIsMap := ours[key].(tree)
		switch entries, isMap := value.(tree); {
		case isMap:
			if !oursIsMap {
				inner = tree{}
			}
			if ours[key] = inner; !overlay(inner, entries) {
				return false
			}
		case value == nil && ours[key] != nil:
			delete(ours, key)
		case oursIsMap:
			return false
		default:
			ours[key] = value
		}
	}
	return true
}

// merged returns JSON, or the fault, whether that is found at once or in an Output.
func merged(t *testing.T, ours tree, overrides chart.Overrides) (string, error) {
	f := check.New(nil, "addon", "x")
	if overrides.Check(f, ours); f.Err() != nil {
		return "", f.Err()
	}
	result, err := internals.UnsafeAwaitOutput(context.Background(), pulumi.ToOutput(overrides.Merge(f, ours)))
	if err != nil {
		return "", err
	}
	return encoded(t, result.Value), nil
}

func encoded(t *testing.T, value any) string {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func TestRandomValuesMergeByTheRules(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 0))
	leaves := []any{"", "x: y", "null", 0, 1.5, false, []any{"a", tree{"b": 1}}}
	accepted, refused := 0, 0
	for range 1000 {
		ours, theirs := randomTree(random, 3, leaves), randomTree(random, 3, append([]any{nil}, leaves...))
		oursBefore, theirsBefore := encoded(t, ours), encoded(t, theirs)
		overrides := chart.Overrides{Field: "Values", Values: spelledMap(random, theirs)}
		got, err := merged(t, ours, overrides)
		require.Equal(t, oursBefore+theirsBefore, encoded(t, ours)+encoded(t, theirs), "the arguments were changed")

		// A reserved value is out of reach, however its parents are written.
		overrides.Reserved = []chart.Reserved{{Path: []string{"a", "b"}, Remedy: "remove it"}}
		if kept, err := merged(t, tree{"a": tree{"b": "reserved"}}, overrides); err == nil {
			var result struct{ A struct{ B any } }
			require.NoError(t, json.Unmarshal([]byte(kept), &result))
			require.Equal(t, "reserved", result.A.B, theirsBefore)
		}

		if !overlay(ours, theirs) {
			refused++
			require.ErrorContains(t, err, `Values["`, "%s over %s", theirsBefore, oursBefore)
			continue
		}
		accepted++
		require.NoError(t, err, "%s over %s", theirsBefore, oursBefore)
		require.JSONEq(t, encoded(t, ours), got, "%s over %s", theirsBefore, oursBefore)
	}
	require.Greater(t, min(accepted, refused), 100, "the generator must reach both outcomes")
}
