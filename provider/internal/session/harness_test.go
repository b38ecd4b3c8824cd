package session_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/provider/internal/session"
	"example.com/ekskit/provider/internal/spelling"
)

// A program is YAML with a key "Kind name" for each resource. "$name" is another one, and "$name.output" its output.
// "$secret …" and "$unknown" are such values. A kind with a colon is a resource of the program's own.
const base = `
Network vpc: {zones: [eu-west-1a, eu-west-1b]}
EksCluster cluster: {network: $vpc, version: "1.35", admins: ["arn:aws:iam::123456789012:role/deployer"]}
`

// program plays a language's SDK and the engine: it sends each resource once all that it names have been made.
type program struct {
	ctx     *pulumi.Context
	session *session.Session
	urns    map[string]resource.URN
	outputs map[string]pulumi.Map
	// sources gathers what one resource's outputs come from.
	sources []resource.URN
}

var reference = regexp.MustCompile(`\$(\w+)`)

// try lets the seed choose among the resources that could arrive next.
func try(t *testing.T, options ekskittest.Options, text string, seed uint64) (*ekskittest.Stack, error) {
	t.Helper()
	var resources map[string]map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(text), &resources))
	random := rand.New(rand.NewPCG(seed, 0))
	return ekskittest.Try(options, func(ctx *pulumi.Context) error {
		p := &program{ctx: ctx, session: session.New(spelling.Speller{Property: spelling.Camel}), urns: map[string]resource.URN{}, outputs: map[string]pulumi.Map{}}
		for len(resources) > 0 {
			ready := slices.DeleteFunc(slices.Sorted(maps.Keys(resources)), func(key string) bool {
				return slices.ContainsFunc(reference.FindAllStringSubmatch(fmt.Sprint(resources[key]), -1), func(named []string) bool {
					return p.urns[named[1]] == "" && named[1] != "secret" && named[1] != "unknown"
				})
			})
			key := ready[random.IntN(len(ready))]
			if err := p.register(key, resources[key]); err != nil {
				return err
			}
			delete(resources, key)
		}
		return nil
	})
}

func run(t *testing.T, text string) *ekskittest.Stack {
	t.Helper()
	stack, err := try(t, ekskittest.Options{}, text, 0)
	require.NoError(t, err)
	return stack
}

func (p *program) register(key string, args map[string]any) error {
	kind, name, _ := strings.Cut(key, " ")
	p.sources = nil
	var urn pulumi.URNOutput
	if strings.Contains(kind, ":") {
		var own struct {
			pulumi.CustomResourceState
			Value pulumi.StringOutput `pulumi:"value"`
		}
		if err := p.ctx.RegisterResource(kind, name, pulumi.ToMap(args), &own); err != nil {
			return err
		}
		urn, p.outputs[name] = own.URN(), pulumi.Map{"value": own.Value, "none": own.URN().ApplyT(func(pulumi.URN) any { return nil })}
	} else {
		inputs := resource.NewPropertyMapFromMapRepl(args, nil, p.value)
		if named := inputs["dependsOn"]; named.IsArray() {
			for _, one := range named.ArrayValue() {
				p.sources = append(p.sources, one.ResourceReferenceValue().URN)
			}
			delete(inputs, "dependsOn")
		}
		result, err := p.session.Construct(p.ctx, session.Request{Token: "ekskit:index:" + kind, Name: name, Inputs: inputs, DependsOn: p.sources})
		if err != nil {
			return err
		}
		urn, p.outputs[name] = result.URN, result.Outputs
		for output, value := range result.Outputs {
			p.ctx.Export(name+"."+output, value)
		}
	}
	made, err := internals.UnsafeAwaitOutput(p.ctx.Context(), urn)
	if err == nil {
		p.urns[name] = resource.URN(made.Value.(pulumi.URN))
	}
	return err
}

func (p *program) value(given any) (resource.PropertyValue, bool) {
	text, _ := given.(string)
	name, output, isOutput := strings.Cut(strings.TrimPrefix(text, "$"), ".")
	switch secret, isSecret := strings.CutPrefix(text, "$secret "); {
	case !strings.HasPrefix(text, "$"):
		return resource.PropertyValue{}, false
	case isSecret:
		return resource.MakeSecret(resource.NewProperty(secret)), true
	case name == "unknown":
		return resource.NewProperty(resource.Output{}), true
	case !isOutput:
		return resource.MakeComponentResourceReference(p.urns[name], ""), true
	}
	awaited, _ := internals.UnsafeAwaitOutput(p.ctx.Context(), pulumi.ToOutput(p.outputs[name][output]))
	sources := []resource.URN{p.urns[name]}
	for _, source := range awaited.Dependencies {
		urn, _ := internals.UnsafeAwaitOutput(p.ctx.Context(), source.URN())
		sources = append(sources, resource.URN(urn.Value.(pulumi.URN)))
	}
	p.sources = append(p.sources, sources...)
	return resource.NewProperty(resource.Output{Element: resource.NewPropertyValue(awaited.Value), Known: awaited.Known, Secret: awaited.Secret, Dependencies: sources}), true
}

// graph leaves out what the components themselves depend on, which in other languages includes their arguments' sources.
func graph(stack *ekskittest.Stack) map[string]ekskittest.Resource {
	all := map[string]ekskittest.Resource{}
	for _, r := range stack.Resources {
		if r.Dependencies = slices.Sorted(slices.Values(r.Dependencies)); strings.HasPrefix(r.Type, "ekskit:") {
			r.Dependencies = nil
		}
		all[r.URN] = r
	}
	return all
}
