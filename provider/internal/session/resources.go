package session

import (
	"reflect"
	"strings"

	"github.com/pulumi/pulumi-eks/sdk/v3/go/eks"
	corev1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/core/v1"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/provider/internal/shape"
)

// typed are the program's own resources of which the library reads more than the URN and the ID.
var typed = map[tokens.Type]reflect.Type{
	"kubernetes:core/v1:Service":   reflect.TypeFor[*corev1.Service](),
	"eks:index:Cluster":            reflect.TypeFor[*eks.Cluster](),
	"eks:index:ManagedNodeGroup":   reflect.TypeFor[*eks.ManagedNodeGroup](),
	"pulumi:pulumi:StackReference": reflect.TypeFor[*pulumi.StackReference](),
}

// resource returns the Go value of a URN. If that is a component of the library, the call comes after it.
func (d *decoder) resource(urn resource.URN) (r pulumi.Resource, isComponent bool) {
	stored, isOwn := d.components.Load(urn)
	if !isOwn {
		return d.lookUp(urn), false
	}
	m := stored.(made)
	d.call.After(m.call)
	return m.component, true
}

// lookUp gets a resource's outputs from the engine. A failure is left to whatever uses them.
func (d *decoder) lookUp(urn resource.URN) pulumi.Resource {
	if known, isKnown := d.resources.Load(urn); isKnown {
		return known.(pulumi.Resource)
	}
	var r pulumi.Resource = &pulumi.CustomResourceState{}
	if t := typed[urn.Type()]; t != nil {
		r = reflect.New(t.Elem()).Interface().(pulumi.Resource)
	} else if strings.HasPrefix(string(urn.Type()), "pulumi:providers:") {
		r = &pulumi.ProviderResourceState{}
	}
	if err := d.ctx.RegisterResource(string(urn.Type()), urn.Name(), nil, r, pulumi.URN_(string(urn))); err != nil {
		d.faults = append(d.faults, err)
	}
	d.resources.Store(urn, r)
	return r
}

func (d *decoder) handle(path string, given resource.PropertyValue, to reflect.Value) {
	if !given.IsResourceReference() {
		d.refuse(path, "is %s; pass %s, and not its name or one of its outputs", describe(given), wanted(to.Type()))
		return
	}
	urn := given.ResourceReferenceValue().URN
	r, _ := d.resource(urn)
	value := reflect.ValueOf(r)
	field, serves := shape.ServesAs(value.Type(), to.Type())
	if field != nil {
		value = value.Elem().FieldByIndex(field)
	}
	switch {
	case !serves:
		d.refuse(path, "is the %s %q; pass %s", urn.Type(), urn.Name(), wanted(to.Type()))
	case value.IsZero():
		d.refuse(path, "is the %s %q, which was given none to pass on; give it one, or pass another", urn.Type(), urn.Name())
	default:
		to.Set(value)
	}
}

func wanted(handle reflect.Type) string {
	for token, t := range typed {
		if t == handle {
			return "a resource of the type " + string(token)
		}
	}
	switch handle {
	case reflect.TypeFor[pulumi.Resource]():
		return "a component or a resource"
	case reflect.TypeFor[pulumi.ProviderResource]():
		return "a provider"
	}
	return "this program's ekskit:index:" + strings.Join(shape.Serving(handle), " or ekskit:index:")
}
