package server

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/proto"

	"example.com/ekskit/provider/internal/catalog"
)

// No language takes a component's output as the option provider, and a generated SDK can add nothing that would. So a
// transform of the whole stack gives the provider to whatever depends on an OnCluster. It is not the Go SDK's,
// which would decode each resource's inputs and lose the options that it does not know.

// placements answers that transform.
type placements struct {
	pulumirpc.UnimplementedCallbacksServer

	// providers has a provider's reference for each OnCluster, and placed for each resource that has got one from it.
	providers, placed sync.Map
}

type placement struct {
	monitor string
	urn     resource.URN
}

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
	p.providers.Store(placement{monitor, resource.URN(onCluster)}, fmt.Sprintf("%s::%s", urn.Value, cmp.Or(string(known), plugin.UnknownStringValue)))
	return err
}

func (p *placements) Invoke(_ context.Context, call *pulumirpc.CallbackInvokeRequest) (*pulumirpc.CallbackInvokeResponse, error) {
	var request pulumirpc.TransformRequest
	if err := proto.Unmarshal(call.GetRequest(), &request); err != nil {
		return nil, err
	}
	if err := p.place(call.GetToken(), &request); err != nil {
		return nil, err
	}
	response, err := proto.Marshal(&pulumirpc.TransformResponse{Options: request.GetOptions()})
	return &pulumirpc.CallbackInvokeResponse{Response: response}, err
}

// place gives the provider to a Kubernetes object, and to a component of the program's for its children.
func (p *placements) place(monitor string, r *pulumirpc.TransformRequest) error {
	const pkg = "kubernetes"
	if strings.HasPrefix(r.GetType(), catalog.TokenPrefix) {
		return nil
	}
	options, parent := r.GetOptions(), resource.URN(r.GetParent())
	isObject, inherited := strings.HasPrefix(r.GetType(), pkg+":"), load(&p.placed, placement{monitor, parent})
	// The engine has filled in the parent's provider by now. Any other is the program's own choice.
	given := options.GetProviders()[pkg]
	if isObject {
		given = cmp.Or(options.GetProvider(), given)
	}
	if given != "" && given != inherited {
		return nil
	}
	provider, beside := "", parent
	for _, urn := range options.GetDependsOn() {
		found := load(&p.providers, placement{monitor, resource.URN(urn)})
		if found != "" && provider != "" && found != provider {
			if r.GetCustom() && !isObject {
				return nil
			}
			return fmt.Errorf("%s %q depends on an OnCluster of each of two clusters; keep only that of the cluster which it belongs on", r.GetType(), r.GetName())
		} else if found != "" {
			provider, beside = found, resource.URN(urn)
		}
	}
	if provider = cmp.Or(provider, inherited); provider == "" {
		return nil
	}
	var parentType tokens.Type
	if parent != "" && parent.QualifiedType() != resource.RootStackType {
		parentType = parent.QualifiedType()
	}
	p.placed.Store(placement{monitor, resource.NewURN(beside.Stack(), beside.Project(), parentType, tokens.Type(r.GetType()), r.GetName())}, provider)
	if isObject {
		options.Provider = provider
	}
	if !r.GetCustom() {
		if options.Providers == nil {
			options.Providers = map[string]string{}
		}
		options.Providers[pkg] = provider
	}
	return nil
}

func load(references *sync.Map, key placement) string {
	found, _ := references.Load(key)
	reference, _ := found.(string)
	return reference
}
