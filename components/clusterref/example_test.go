package clusterref_test

import (
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/albcontroller"
	"example.com/ekskit/components/clusterref"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/irsarole"
)

func ExampleExport() {
	platform, err := ekskittest.Try(ekskittest.Options{}, func(ctx *pulumi.Context) error {
		cluster, err := ekskittest.NewCluster(ctx, "prod")
		if err != nil {
			return err
		}
		alb, err := albcontroller.New(ctx, "alb", &albcontroller.Args{Cluster: cluster})
		if err != nil {
			return err
		}
		return clusterref.Export(ctx, "cluster", cluster, alb)
	})
	fmt.Println(platform.Exports["cluster"].(map[string]any)["loadBalancerController"], err)
	// Output: map[bindingOnly:false ingressClass:alb] <nil>
}

func ExampleFromStack() {
	world := ekskittest.Options{Clusters: []ekskittest.ExistingCluster{{Name: "prod", Stack: "acme/platform/prod"}}}
	app, err := ekskittest.Try(world, func(ctx *pulumi.Context) error {
		cluster, err := clusterref.FromStack(ctx, "platform", &clusterref.StackArgs{Stack: "acme/platform/prod"})
		if err != nil {
			return err
		}
		_, err = irsarole.New(ctx, "web", &irsarole.Args{Cluster: cluster, Namespace: "shop", ServiceAccount: "web"})
		return err
	})
	fmt.Println(len(app.OfType("Role")), err)
	// Output: 1 <nil>
}

func ExampleByName() {
	world := ekskittest.Options{Clusters: []ekskittest.ExistingCluster{{Name: "prod", NoOIDCProvider: true}}}
	stack, err := ekskittest.Try(world, func(ctx *pulumi.Context) error {
		_, err := clusterref.ByName(ctx, "prod", &clusterref.NameArgs{Name: "prod", CreateOIDCProvider: true})
		return err
	})
	fmt.Println(stack.OfType("OpenIdConnectProvider")[0].Texts("clientIdLists"), err)
	// Output: [sts.amazonaws.com] <nil>
}

func ExampleFromOutputs() {
	stack, err := ekskittest.Try(ekskittest.Options{Preview: true}, func(ctx *pulumi.Context) error {
		// This stands for pulumi-eks, or for any other code that makes a cluster.
		made, err := ekskittest.NewCluster(ctx, "theirs")
		if err != nil {
			return err
		}
		theirs := made.ClusterInfo()
		cluster, err := clusterref.FromOutputs(ctx, "prod", &clusterref.OutputsArgs{Name: theirs.Name, OIDCProviderARN: theirs.OIDCProviderARN, After: theirs.Ready})
		if err != nil {
			return err
		}
		_, err = irsarole.New(ctx, "web", &irsarole.Args{Cluster: cluster, Namespace: "shop", ServiceAccount: "web"})
		return err
	})
	fmt.Println(len(stack.OfType("Role")), err)
	// Output: 1 <nil>
}
