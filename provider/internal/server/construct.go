package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/provider"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"example.com/ekskit/provider/internal/catalog"
	"example.com/ekskit/provider/internal/session"
)

// run is one preview or update.
type run struct {
	*session.Session
	// ctx outlives each request, since a later component uses what an earlier one has looked up.
	ctx    context.Context
	cancel context.CancelFunc
	// log is given to every call, and is how the library knows them for one program.
	log     pulumi.Log
	logOnce sync.Once
	// watchObjects is called for each OnCluster.
	watchObjects func() error
}

func (s *server) runOf(monitor string) *run {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.runs[monitor] == nil {
		r := &run{Session: session.New(s.speller)}
		r.ctx, r.cancel = context.WithCancel(context.Background())
		r.watchObjects = sync.OnceValue(func() error { return watch(r.ctx, monitor, s.address) })
		s.runs[monitor] = r
	}
	return s.runs[monitor]
}

// wrapping is what the SDK puts before an error that a component has found late.
var wrapping = regexp.MustCompile(`^(marshaling properties: |awaiting input property "[^"]*": |waiting for RPCs: )+`)

// Construct returns once all the component's children have been created or previewed.
func (s *server) Construct(_ context.Context, given *pulumirpc.ConstructRequest) (*pulumirpc.ConstructResponse, error) {
	request, err := requestOf(given)
	if err != nil {
		return nil, err
	}
	// The SDK would make new Go values of these for each call, and fill an alias's omitted parts with empty texts.
	rest := proto.CloneOf(given)
	rest.Inputs, rest.Dependencies, rest.Providers, rest.Aliases = nil, nil, nil, nil

	r := s.runOf(given.GetMonitorEndpoint())
	var result session.Result
	response, err := provider.Construct(r.ctx, rest, s.engine, func(ctx *pulumi.Context, _, _ string, _ provider.ConstructInputs, opts pulumi.ResourceOption) (*provider.ConstructResult, error) {
		r.logOnce.Do(func() { r.log = &speltLog{ctx.Log, s.speller.Spell} })
		ctx.Log = r.log
		var err error
		result, err = r.Construct(ctx, request, opts, aliasesOf(given))
		return &provider.ConstructResult{URN: result.URN, State: result.Outputs}, err
	})
	if err != nil {
		return nil, errors.New(s.speller.Spell(wrapping.ReplaceAllString(status.Convert(err).Message(), "")))
	}
	if on, places := result.Component.(*catalog.OnCluster); places {
		err = errors.Join(s.objects.add(r.ctx, given.GetMonitorEndpoint(), response.GetUrn(), on.Provider), r.watchObjects())
	}
	return response, err
}

func requestOf(given *pulumirpc.ConstructRequest) (session.Request, error) {
	inputs, err := plugin.UnmarshalProperties(given.GetInputs(), plugin.MarshalOptions{KeepSecrets: true, KeepResources: true, KeepUnknowns: true, KeepOutputValues: true})
	if err != nil {
		return session.Request{}, fmt.Errorf("reading the arguments: %w", err)
	}
	request := session.Request{Token: given.GetType(), Name: given.GetName(), Inputs: inputs}
	for _, urn := range slices.Sorted(slices.Values(given.GetDependencies())) {
		request.DependsOn = append(request.DependsOn, resource.URN(urn))
	}
	for reference := range maps.Values(given.GetProviders()) {
		request.Providers = append(request.Providers, resource.URN(reference[:max(strings.LastIndex(reference, "::"), 0)]))
	}
	return request, nil
}

func aliasesOf(given *pulumirpc.ConstructRequest) pulumi.ResourceOption {
	text := func(part string) pulumi.StringInput {
		if part == "" {
			return nil
		}
		return pulumi.String(part)
	}
	var aliases []pulumi.Alias
	for _, former := range given.GetAliases() {
		spec := former.GetSpec()
		alias := pulumi.Alias{Name: text(spec.GetName()), Type: text(spec.GetType()), Stack: text(spec.GetStack()), Project: text(spec.GetProject())}
		switch {
		case spec == nil:
			alias.URN = pulumi.URN(former.GetUrn())
		case spec.GetParentUrn() != "":
			alias.ParentURN = pulumi.URN(spec.GetParentUrn())
		case spec.GetNoParent():
			alias.NoParent = pulumi.Bool(true)
		}
		aliases = append(aliases, alias)
	}
	return pulumi.Aliases(aliases)
}

type speltLog struct {
	pulumi.Log
	spell func(string) string
}

func (l *speltLog) Warn(message string, args *pulumi.LogArgs) error {
	return l.Log.Warn(l.spell(message), args)
}
