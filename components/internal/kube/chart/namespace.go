package chart

import (
	"slices"

	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/kube"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/output"
)

var builtInNamespaces = []string{"default", "kube-node-lease", "kube-public", "kube-system"}

// EnsureNamespace creates a namespace unless it exists, and never deletes it: others may have put
// things there. Helm can do the same, but only after the ServiceAccount needs it. It returns what to depend on.
func EnsureNamespace(ctx *pulumi.Context, f *check.Faults, name, namespace string, cluster components.ClusterInfo, parent pulumi.Resource) ([]pulumi.Resource, error) {
	if slices.Contains(builtInNamespaces, namespace) {
		return nil, nil
	}
	book := ledger.Of(f, cluster)
	if team := book.Use(ledger.Namespace(namespace)); team != nil {
		return team, nil
	}
	// A patch is a server-side apply, which creates a missing object and shares an existing one.
	var resource pulumi.CustomResourceState
	err := kube.Register(ctx, "kubernetes:core/v1:NamespacePatch", name+"-namespace", kubernetes.UntypedArgs{
		"apiVersion": "v1",
		"kind":       "Namespace",
		"metadata":   map[string]any{"name": namespace},
	}, &resource, pulumi.Parent(parent), pulumi.Provider(cluster.Provider), pulumi.RetainOnDelete(true))
	if err != nil {
		return nil, err
	}
	book.Share(ensuredNamespace(namespace), ledger.Namespace(namespace).String())
	if _, held := book.Claim(ensuredNamespace(namespace)); !held {
		err = output.Holder(ctx, cluster.Provider, "namespace-"+namespace, &resource)
	}
	return []pulumi.Resource{&resource}, err
}

// ensuredNamespace is claimed by the chart from which a Team would inherit the namespace.
type ensuredNamespace string

// FixedNamespace passes a namespace on, unless the component was first deployed with another. It is
// for a chart that keeps its CRDs, which Helm would not hand to a release in another namespace.
func FixedNamespace(ctx *pulumi.Context, f *check.Faults, name, namespace string, parent pulumi.Resource) (pulumi.StringOutput, error) {
	first, err := output.First(ctx, name+"-first-namespace", pulumi.String(namespace), pulumi.Parent(parent))
	if err != nil {
		return pulumi.StringOutput{}, err
	}
	return first.ApplyT(func(first string) (string, error) {
		if first != namespace {
			return "", f.Errorf("the namespace", "is %q, but the chart's CRDs belong to its release in %q, so the move would uninstall it and then fail; "+
				"go back to %[2]q, or remove the component and delete its CRDs first", namespace, first)
		}
		return namespace, nil
	}).(pulumi.StringOutput), nil
}
