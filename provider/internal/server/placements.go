package server

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/proto"

	"example.com/ekskit/provider/internal/catalog"
)

// No language takes a component's output as the option provider, and a generated SDK can add nothing that would. So a
// transform of the whole stack gives the provider to whatever depends on an OnCluster. It is not the Go SDK's,
// which would decode each resource's inputs and lose the options that it does not know.

// placements answers that transform. It holds a provider's reference for each [placement].
type placements struct {
	pulumirpc.UnimplementedCallbacksServer

	providers sync.Map
}

type placement struct{ monitor, onCluster string }

// watch registers the transform, with the monitor's address as its token.
func watch(ctx context.Context, monitor, ownAddress string) error {
	connection, err := dial(monitor)
	if err != nil {
		return err
	}
	defer connection.Close()
	callback := &pulumirpc.Callback{Target: ownAddress, Token: monitor, AcceptsByteString: true}
	_, err = pulumirpc.NewResourceMonitorClient(connection).RegisterStackTransform(ctx, callback)
	return err
}

func (p *placements) add(ctx context.Context, monitor, onCluster string, provider pulumi.ProviderResource) error {
	urn, err := internals.UnsafeAwaitOutput(ctx, provider.URN())
	if err != nil {
		return err
	}
	id, err := internals.UnsafeAwaitOutput(ctx, provider.ID())
	known, _ := id.Value.(pulumi.ID)
	p.providers.Store(placement{monitor, onCluster}, fmt.Sprintf("%s::%s", urn.Value, cmp.Or(string(known), plugin.UnknownStringValue)))
	return err
}

func (p *placements) Invoke(_ context.Context, call *pulumirpc.CallbackInvokeRequest) (*pulumirpc.CallbackInvokeResponse, error) {
	var resource pulumirpc.TransformRequest
	if err := proto.Unmarshal(call.GetRequest(), &resource); err != nil {
		return nil, err
	}
	if err := p.place(call.GetToken(), &resource); err != nil {
		return nil, err
	}
	response, err := proto.Marshal(&pulumirpc.TransformResponse{Options: resource.GetOptions()})
	return &pulumirpc.CallbackInvokeResponse{Response: response}, err
}

// place gives the provider to a Kubernetes object, and to a component of the program's for its children.
func (p *placements) place(monitor string, resource *pulumirpc.TransformRequest) error {
	const pkg = "kubernetes"
	options, isObject := resource.GetOptions(), strings.HasPrefix(resource.GetType(), pkg+":")
	takesOne := isObject || !resource.GetCustom() && !strings.HasPrefix(resource.GetType(), catalog.TokenPrefix)
	if !takesOne || isObject && options.GetProvider() != "" || options.GetProviders()[pkg] != "" {
		return nil
	}
	var provider string
	for _, urn := range options.GetDependsOn() {
		found, places := p.providers.Load(placement{monitor, urn})
		if places && provider != "" && found != provider {
			return fmt.Errorf("%s %q has an OnCluster of each of two clusters in its dependsOn; keep only that of the cluster which it belongs on", resource.GetType(), resource.GetName())
		} else if places {
			provider = found.(string)
		}
	}
	if provider == "" {
		return nil
	}
	if isObject {
		options.Provider = provider
	}
	if !resource.GetCustom() {
		if options.Providers == nil {
			options.Providers = map[string]string{}
		}
		options.Providers[pkg] = provider
	}
	return nil
}
