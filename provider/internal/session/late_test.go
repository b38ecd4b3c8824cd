package session

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"
	"github.com/stretchr/testify/assert"

	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/provider/internal/spelling"
)

func TestASecretStaysSecretWithItsKeys(t *testing.T) {
	ekskittest.Run(t, ekskittest.Options{}, func(ctx *pulumi.Context) error {
		d := &decoder{Session: New(spelling.Speller{Property: spelling.Camel}), ctx: ctx}
		for _, secret := range []any{"sesame", map[string]any{"sesame": "team-a"}, []any{map[string]any{"sesame": true}}} {
			given := resource.PropertyMap{"open": resource.NewProperty(1.0), "keys": resource.MakeSecret(resource.NewPropertyValue(secret))}
			values := d.free("Values", resource.NewProperty(given), origin{}, true).(pulumi.Map)
			assert.Equal(t, pulumi.Int(1), values["open"])
			keys, err := internals.UnsafeAwaitOutput(t.Context(), values["keys"].(pulumi.Output))
			assert.NoError(t, err)
			assert.True(t, keys.Secret)
			assert.Equal(t, secret, keys.Value)
		}
		return nil
	})
}
