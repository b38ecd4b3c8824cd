package output

import (
	"context"
	"fmt"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// AWSPluginVersion is the plugin that the AWS SDK asks for, which it does not export. Without it, a call by
// token would start a second default provider, from the newest plugin that is installed.
const AWSPluginVersion = "6.83.4"

const invokeTimeout = 45 * time.Second

// Invoke calls a function of the AWS provider by its token, and gives up on one that does not answer: an invoke takes
// no deadline, and the provider retries an unreachable service for most of an hour.
func Invoke[T any](run context.Context, ctx *pulumi.Context, token string, args map[string]any, through pulumi.InvokeOption) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() { done <- ctx.Invoke(token, args, &result, through, pulumi.Version(AWSPluginVersion)) }()
	run, cancel := context.WithTimeout(run, invokeTimeout)
	defer cancel()
	select {
	case err := <-done:
		return result, err
	case <-run.Done():
		return none, fmt.Errorf("AWS did not answer: %w", run.Err())
	}
}
