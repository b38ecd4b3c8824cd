package catalog

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
)

// OnClusterArgs lists what the objects need.
type OnClusterArgs struct {
	// After lists the cluster, or the components on it that the objects need, such as a controller or a team. Required.
	After []pulumi.Resource
}

// OnCluster puts the program's own Kubernetes objects on a cluster. An object that has it in its dependsOn, and no provider
// of its own, gets the cluster's provider. It is created after the listed components, and deleted before them.
type OnCluster struct {
	pulumi.ResourceState

	Provider pulumi.ProviderResource
}

func newOnCluster(ctx *pulumi.Context, name string, args *OnClusterArgs, opts ...pulumi.ResourceOption) (*OnCluster, error) {
	on := &OnCluster{}
	for _, component := range args.After {
		order, provider := OptionsOf(component)
		if order == nil {
			order = pulumi.DependsOn([]pulumi.Resource{component})
		}
		if provider != nil && on.Provider != nil && provider != on.Provider {
			return nil, fault("OnCluster", name, "After", "has components of two clusters; make an OnCluster for each")
		}
		if opts = append(opts, order); provider != nil {
			on.Provider = provider
		}
	}
	if on.Provider == nil {
		return nil, fault("OnCluster", name, "After", "has nothing that names a cluster; add the cluster to it")
	}
	return register(ctx, "OnCluster", name, on, nil, opts)
}

// OptionsOf takes a component's Options apart, into its order and its Kubernetes provider. Either may be nil.
func OptionsOf(component pulumi.Resource) (order pulumi.ResourceOption, provider pulumi.ProviderResource) {
	var option pulumi.ResourceOption
	switch c := component.(type) {
	case *AlbControllerRef:
		option = c.Controller.ControllerInfo().Options
	case *ExternalDNSRef:
		option = c.DNS.DNSInfo().Options
	default:
		if field := reflect.ValueOf(c).Elem().FieldByName("Options"); field.IsValid() {
			option, _ = field.Interface().(pulumi.ResourceOption)
		}
	}
	parts, err := pulumi.NewResourceOptions(option)
	if option == nil || err != nil {
		return nil, nil
	}
	order = pulumi.DependsOn(parts.DependsOn)
	for _, late := range parts.DependsOnInputs {
		order = pulumi.Composite(order, pulumi.DependsOnInputs(late))
	}
	return order, parts.Provider
}

func fault(kind, name, field, problem string) error {
	return &components.Fault{Component: fmt.Sprintf("%s %q", kind, name), Field: field, Problem: errors.New(problem)}
}
