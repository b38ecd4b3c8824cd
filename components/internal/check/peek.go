package check

import (
	"context"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/output"
)

// Peek waits for a text, inside an Apply or a gate. It is empty if the input is unset, has failed or is not known.
func Peek(ctx context.Context, input pulumi.StringInput) string { return PeekAs[string](ctx, input) }

// PeekAs is [Peek] for a value of any type.
func PeekAs[T any](ctx context.Context, input pulumi.Input) (value T) {
	if !IsUnset(input) {
		value, _ = output.Peek[T](ctx, input)
	}
	return value
}
