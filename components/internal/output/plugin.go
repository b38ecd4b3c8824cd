package output

import (
	"context"
	"fmt"
	"time"

	// Pulumi installs the plugins of the modules in a program's go.mod, and takes a read's plugin from there too.
	// This small package keeps the AWS SDK in that file when the program imports no other.
	_ "github.com/pulumi/pulumi-aws/sdk/v6/go/aws/pricing"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// AWSPluginVersion is the plugin that the AWS SDK asks for, which it does not export. Without it, a call by
// token would start a second default provider, from the newest plugin that is installed.
const AWSPluginVersion = "6.83.4"

const invokeTimeout = 45 * time.Second

// AWSResource has the outputs that most resources have.
type AWSResource struct {
	pulumi.CustomResourceState
	Name pulumi.StringOutput `pulumi:"name"`
	ARN  pulumi.StringOutput `pulumi:"arn"`
}

// RegisterAWS registers a resource by its token, which spares importers a package of the AWS SDK.
// The caller adds any defaults, aliases and secret outputs that the SDK's constructor has.
func RegisterAWS(ctx *pulumi.Context, token, name string, inputs pulumi.Map, resource pulumi.Resource, opts ...pulumi.ResourceOption) error {
	return ctx.RegisterResource(token, name, inputs, resource, append([]pulumi.ResourceOption{pulumi.Version(AWSPluginVersion)}, opts...)...)
}

// NewAWS is [RegisterAWS] for a caller that needs no more than the ID, the name and the ARN.
func NewAWS(ctx *pulumi.Context, token, name string, inputs pulumi.Map, opts ...pulumi.ResourceOption) (*AWSResource, error) {
	resource := &AWSResource{}
	return resource, RegisterAWS(ctx, token, name, inputs, resource, opts...)
}

// LookUp calls a function of the AWS provider by its token. T has the fields of the answer that the caller needs.
func LookUp[T any](ctx *pulumi.Context, token string, args map[string]any, opts ...pulumi.InvokeOption) (result T, err error) {
	err = ctx.Invoke(token, args, &result, append([]pulumi.InvokeOption{pulumi.Version(AWSPluginVersion)}, opts...)...)
	return result, err
}

// ProviderFacts asks the AWS provider about itself, with a function that takes nothing and answers only strings. It does not block.
func ProviderFacts(ctx *pulumi.Context, token string, through pulumi.InvokeOption) pulumi.StringMapOutput {
	options := pulumi.InvokeOutputOptions{InvokeOptions: []pulumi.InvokeOption{pulumi.Version(AWSPluginVersion), through}}
	return ctx.InvokeOutput(token, map[string]any{}, pulumi.StringMapOutput{}, options).(pulumi.StringMapOutput)
}

// Invoke is [LookUp], but gives up on a function that does not answer: an invoke takes
// no deadline, and the provider retries an unreachable service for most of an hour.
func Invoke[T any](run context.Context, ctx *pulumi.Context, token string, args map[string]any, through pulumi.InvokeOption) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = LookUp[T](ctx, token, args, through)
		done <- err
	}()
	run, cancel := context.WithTimeout(run, invokeTimeout)
	defer cancel()
	select {
	case err := <-done:
		return result, err
	case <-run.Done():
		return none, fmt.Errorf("AWS did not answer: %w", run.Err())
	}
}
