package secretstore_test

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/secretstore"
)

// payments stands for the result of team.New, on a cluster that has helmaddon.NewExternalSecrets.
var payments components.Team

func ExampleNew() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		store, err := secretstore.New(ctx, "payments", &secretstore.Args{Team: payments, SecretPrefixes: pulumi.ToStringArray([]string{"prod/payments/"})})
		if err != nil {
			return err
		}
		ctx.Export("store", store.SecretsManager)
		return nil
	})
}
