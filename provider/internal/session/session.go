// Package session runs one program's components as a Go program would. It keeps each as a Go value, so that the next
// one can take it as an argument, with its ledger and its order.
package session

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"

	"example.com/ekskit/internal/remote"
	"example.com/ekskit/provider/internal/catalog"
	"example.com/ekskit/provider/internal/shape"
	"example.com/ekskit/provider/internal/spelling"
)

// Session is one run of a program.
type Session struct {
	speller spelling.Speller

	// turn is held for each constructor. They return at once, and their resources are created side by side.
	turn sync.Mutex
	// outputs and resources give a thing one Go value for the whole run, since the library compares by identity.
	outputs   map[string]pulumi.Output
	resources sync.Map
	// components holds a made for the URN of each of the library's.
	components sync.Map
}

type made struct {
	component pulumi.Resource
	call      *remote.Call
}

// New starts a run.
func New(speller spelling.Speller) *Session {
	return &Session{speller: speller, outputs: map[string]pulumi.Output{}}
}

// Request is a component as a program asks for it.
type Request struct {
	Token, Name string
	Inputs      resource.PropertyMap
	// DependsOn has the program's dependsOn, and whatever the outputs among the Inputs come from.
	DependsOn []resource.URN
	// Providers are those that the component is to pass on to its children.
	Providers []resource.URN
}

// Result is a component that is being created.
type Result struct {
	Component pulumi.Resource
	// URN resolves once other components can take this one.
	URN     pulumi.URNOutput
	Outputs pulumi.Map
}

// Construct calls the component's constructor. Its error is spelt for the program's language.
func (s *Session) Construct(ctx *pulumi.Context, request Request, opts ...pulumi.ResourceOption) (Result, error) {
	i := slices.IndexFunc(catalog.Components, func(c catalog.Component) bool { return catalog.TokenPrefix+c.Name == request.Token })
	if i < 0 {
		return Result{}, fmt.Errorf("this plugin has no component %s; generate the SDK and install the plugin from the same commit", request.Token)
	}
	s.turn.Lock()
	defer s.turn.Unlock()
	call := remote.New(s.speller.Spell)
	d := &decoder{Session: s, ctx: call.In(ctx), call: call, unknowns: map[string]int{}, component: fmt.Sprintf("%s %q", catalog.Components[i].Name, request.Name)}
	result, err := d.construct(catalog.Components[i], request, opts)
	return result, call.Spell(err)
}

func (d *decoder) construct(kind catalog.Component, request Request, opts []pulumi.ResourceOption) (Result, error) {
	constructor, args := d.arguments(kind, request.Inputs)
	opts = slices.Concat(opts, d.options(request))
	if len(d.faults) > 0 {
		return Result{}, errors.Join(d.faults...)
	}
	returned := constructor.CallSlice([]reflect.Value{reflect.ValueOf(d.ctx), reflect.ValueOf(request.Name), args, reflect.ValueOf(opts)})
	// A refusal comes first: of two controllers, one is to be removed rather than ordered.
	refusal, _ := returned[1].Interface().(error)
	if err := cmp.Or(refusal, d.call.Err()); err != nil {
		return Result{}, err
	}

	component := returned[0].Interface().(pulumi.Resource)
	outputs := encodeFields(returned[0].Elem(), shape.Outputs(kind))
	return Result{component, d.keep(component, outputs), outputs}, nil
}

// keep returns the component's URN, which resolves once later calls can find it, and the children that its outputs come from.
func (d *decoder) keep(component pulumi.Resource, outputs pulumi.Map) pulumi.URNOutput {
	return component.URN().ApplyT(func(urn pulumi.URN) (pulumi.URN, error) {
		all, err := internals.UnsafeAwaitOutput(d.ctx.Context(), outputs.ToMapOutput())
		for _, source := range all.Dependencies {
			named, _ := internals.UnsafeAwaitOutput(d.ctx.Context(), source.URN())
			if _, isCustom := source.(pulumi.CustomResource); isCustom && named.Known {
				d.resources.LoadOrStore(resource.URN(named.Value.(pulumi.URN)), source)
			}
		}
		d.components.Store(resource.URN(urn), made{component, d.call})
		return urn, err
	}).(pulumi.URNOutput)
}

// arguments picks the constructor, and decodes its argument.
func (d *decoder) arguments(kind catalog.Component, inputs resource.PropertyMap) (constructor, args reflect.Value) {
	constructors, own := shape.Constructors(kind), inputs.Copy()
	chosen, after := constructors.Fields[0], resource.PropertyKey(spelling.Camel(shape.After.Name))
	// To name a component is all that it takes to come after it.
	for _, earlier := range d.value(shape.After.Name, inputs[after], shape.After.Type, origin{}).Interface().([]pulumi.Resource) {
		if earlier != nil && !strings.HasPrefix(earlier.PulumiResourceType(), catalog.TokenPrefix) {
			d.refuse(shape.After.Name, "has the %s %q, but takes only ekskit's components; list that in the option DependsOn", earlier.PulumiResourceType(), earlier.PulumiResourceName())
		}
	}
	if _, isArgument := chosen.Type.Elem().FieldByName(shape.After.Name); !isArgument || len(kind.Ways) > 1 || len(d.faults) > 0 {
		delete(own, after)
	}
	if len(kind.Ways) == 1 {
		args = d.value("", resource.NewProperty(own), chosen.Type, origin{})
	} else {
		chosen, args = d.choose("", own, constructors.Fields, origin{})
	}
	return reflect.ValueOf(chosen.Way.Make), args
}

func (d *decoder) options(request Request) (opts []pulumi.ResourceOption) {
	for _, urn := range request.DependsOn {
		r, isComponent := d.resource(urn)
		if isComponent {
			// The Go value would stand for the children that it has so far, which other calls add to.
			if order, _ := catalog.OptionsOf(r); order != nil {
				opts = append(opts, order)
			}
			r = d.lookUp(urn)
		}
		opts = append(opts, pulumi.DependsOn([]pulumi.Resource{r}))
	}
	for _, urn := range request.Providers {
		r, _ := d.resource(urn)
		opts = append(opts, pulumi.Providers(r.(pulumi.ProviderResource)))
	}
	return opts
}
