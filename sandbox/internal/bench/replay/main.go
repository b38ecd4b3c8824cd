// Registers the resources of an exported state again, with their inputs, parents and dependencies, and with no library.
package main

import (
	"encoding/json"
	"os"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

type replay struct {
	ctx        *pulumi.Context
	registered map[resource.URN]pulumi.Resource
	// providers holds, by reference, the option that gives a resource each provider.
	providers map[string]pulumi.ResourceOption
}

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		content, err := os.ReadFile(config.Require(ctx, "replay:state"))
		if err != nil {
			return err
		}
		var state []apitype.ResourceV3
		if err := json.Unmarshal(content, &state); err != nil {
			return err
		}
		r := replay{ctx, map[resource.URN]pulumi.Resource{}, map[string]pulumi.ResourceOption{}}
		for _, stored := range state {
			if err := r.register(stored); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r replay) register(stored apitype.ResourceV3) error {
	token, name, reference := string(stored.Type), stored.URN.Name(), string(stored.URN)+"::"+string(stored.ID)
	isProvider := strings.HasPrefix(token, "pulumi:providers:")
	switch {
	case stored.Type == resource.RootStackType:
		for key, value := range inputs(stored.Outputs) {
			r.ctx.Export(key, value)
		}
		return nil
	case isProvider && strings.HasPrefix(name, "default"):
		version, _ := stored.Inputs["version"].(string)
		r.providers[reference] = pulumi.Version(version)
		return nil
	case isProvider:
		provider := &struct{ pulumi.ProviderResourceState }{}
		r.registered[stored.URN], r.providers[reference] = provider, pulumi.Provider(provider)
	case stored.Custom:
		r.registered[stored.URN] = &struct{ pulumi.CustomResourceState }{}
	default:
		r.registered[stored.URN] = &struct{ pulumi.ResourceState }{}
	}
	return r.ctx.RegisterResource(token, name, inputs(stored.Inputs), r.registered[stored.URN], r.options(stored)...)
}

func (r replay) options(stored apitype.ResourceV3) []pulumi.ResourceOption {
	options := []pulumi.ResourceOption{pulumi.Protect(stored.Protect), pulumi.IgnoreChanges(stored.IgnoreChanges)}
	if parent, found := r.registered[stored.Parent]; found {
		options = append(options, pulumi.Parent(parent))
	}
	if provider, found := r.providers[stored.Provider]; found {
		options = append(options, provider)
	}
	for _, urn := range stored.Dependencies {
		if needed, custom := r.registered[urn].(pulumi.CustomResource); custom {
			options = append(options, pulumi.DependsOn([]pulumi.Resource{needed}))
		}
	}
	return options
}

func inputs(stored map[string]any) pulumi.Map {
	converted := pulumi.Map{}
	for key, value := range stored {
		converted[key] = input(value)
	}
	return converted
}

func input(stored any) pulumi.Input {
	switch stored := stored.(type) {
	case string:
		return pulumi.String(stored)
	case float64:
		return pulumi.Float64(stored)
	case bool:
		return pulumi.Bool(stored)
	case []any:
		converted := pulumi.Array{}
		for _, value := range stored {
			converted = append(converted, input(value))
		}
		return converted
	case map[string]any:
		var secret any
		if plaintext, _ := stored["plaintext"].(string); stored[resource.SigKey] == resource.SecretSig && json.Unmarshal([]byte(plaintext), &secret) == nil {
			return pulumi.ToSecret(input(secret))
		}
		return inputs(stored)
	}
	return nil
}
