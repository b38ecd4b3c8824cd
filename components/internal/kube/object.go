// Package kube registers Kubernetes resources by token. It spares importers the typed SDK
// packages, which take up to minutes to compile.
package kube

import (
	"maps"
	"slices"

	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/utilities"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// Register is what the typed SDK's constructors do: it registers a resource with the SDK's plugin version.
func Register(ctx *pulumi.Context, token, name string, inputs pulumi.Input, resource pulumi.Resource, opts ...pulumi.ResourceOption) error {
	return ctx.RegisterResource(token, name, inputs, resource, utilities.PkgResourceDefaultOpts(opts)...)
}

// Formerly gives a resource the aliases that the typed SDK's constructor would: its kind in earlier versions of the API.
func Formerly(kind string, apiVersions ...string) pulumi.ResourceOption {
	aliases := make([]pulumi.Alias, len(apiVersions))
	for i, apiVersion := range apiVersions {
		aliases[i].Type = pulumi.String("kubernetes:" + apiVersion + ":" + kind)
	}
	return pulumi.Aliases(aliases)
}

const accountToken = "kubernetes:core/v1:ServiceAccount"

// builtIn reports whether Kubernetes or EKS makes a service account, so that creating it would fail.
func builtIn(namespace, account string) bool {
	return account == "default" || namespace == "kube-system" && slices.Contains([]string{"aws-node", "coredns", "kube-proxy"}, account)
}

// ServiceAccount registers a service account. One that is built in is only annotated, and outlives the resource.
func ServiceAccount(ctx *pulumi.Context, name, namespace, account string, annotations pulumi.StringMap, opts ...pulumi.ResourceOption) (pulumi.Resource, error) {
	return serviceAccount(ctx, builtIn(namespace, account), name, namespace, account, annotations, opts)
}

// AdoptedAccount annotates a service account that another tool has made, and leaves it its tokens, labels and pull secrets.
func AdoptedAccount(ctx *pulumi.Context, name, namespace, account string, annotations pulumi.StringMap, opts ...pulumi.ResourceOption) (pulumi.Resource, error) {
	// Helm would delete one that its chart has made, once the values no longer ask for it.
	kept := pulumi.StringMap{"helm.sh/resource-policy": pulumi.String("keep")}
	maps.Copy(kept, annotations)
	return serviceAccount(ctx, true, name, namespace, account, kept, opts)
}

func serviceAccount(ctx *pulumi.Context, patch bool, name, namespace, account string, annotations pulumi.StringMap, opts []pulumi.ResourceOption) (pulumi.Resource, error) {
	metadata := pulumi.Map{"namespace": pulumi.String(namespace), "name": pulumi.String(account)}
	if len(annotations) > 0 {
		metadata["annotations"] = annotations
	}
	token := accountToken
	if patch {
		// A stack that has had the whole account would otherwise delete it.
		token, opts = token+"Patch", append(slices.Clip(opts), pulumi.Aliases([]pulumi.Alias{{Type: pulumi.String(accountToken)}}))
	}
	var resource pulumi.CustomResourceState
	err := Register(ctx, token, name, pulumi.Map{
		"apiVersion": pulumi.String("v1"),
		"kind":       pulumi.String("ServiceAccount"),
		"metadata":   metadata,
	}, &resource, opts...)
	return &resource, err
}
