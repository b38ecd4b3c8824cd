// Command fleet serves a site from a node that Karpenter launches, and runs a pod on each other kind of class.
package main

import (
	appsv1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/apps/v1"
	corev1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/core/v1"
	metav1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/meta/v1"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"

	"example.com/ekskit/components/albcontroller"
	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/externaldns"
	"example.com/ekskit/components/httpsingress"
	"example.com/ekskit/components/karpenter"
	"example.com/ekskit/components/network"
	"example.com/ekskit/sandbox/e2e/programs/internal/fixture"
)

var (
	classes = map[string]karpenter.NodeClass{
		"default": {},
		"tuned": {
			UserData: pulumi.String("#!/bin/bash\necho ready\n"), Kubelet: karpenter.Kubelet{MaxPods: 20}, OwnRole: true,
			NodeConfig: pulumi.String("apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  kubelet:\n    flags: [--node-labels=example.com/config=own]\n"),
		},
		"rocket": {ImageAlias: "bottlerocket@v1.61.0"},
	}
	pools = map[string]karpenter.NodePool{
		"apps":   {Spot: true},
		"tuned":  {Class: "tuned", Labels: map[string]string{"example.com/team": "shop"}, Taints: []karpenter.Taint{{Key: "tuned"}}},
		"rocket": {Class: "rocket", Architectures: []karpenter.Architecture{karpenter.ARM64}, Taints: []karpenter.Taint{{Key: "rocket"}}},
	}
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		var zones, admins []string
		config.RequireObject(ctx, "zones", &zones)
		config.RequireObject(ctx, "admins", &admins)
		cluster := fixture.Must(ekscluster.New(ctx, "main", &ekscluster.Args{
			Network: fixture.Must(network.New(ctx, "main", &network.Args{Zones: zones})), Disposable: true, Version: "1.35", Admins: admins,
		}))
		nodes := fixture.Must(karpenter.New(ctx, "karpenter", &karpenter.Args{Cluster: cluster, NodeClasses: classes, NodePools: pools}))
		deployments := map[string]pulumi.Resource{}
		for pool := range pools {
			deployments[pool] = runOn(ctx, pool, nodes.Options)
		}
		service := fixture.Must(corev1.NewService(ctx, "apps", &corev1.ServiceArgs{Spec: corev1.ServiceSpecArgs{
			Selector: pulumi.StringMap{"app": pulumi.String("apps")},
			Ports:    corev1.ServicePortArray{corev1.ServicePortArgs{Port: pulumi.Int(80), TargetPort: pulumi.Int(8080)}},
		}}, nodes.Options, pulumi.DependsOn([]pulumi.Resource{deployments["apps"]})))
		_, err := httpsingress.New(ctx, "app", &httpsingress.Args{
			Controller: fixture.Must(albcontroller.New(ctx, "alb", &albcontroller.Args{Cluster: cluster})),
			DNS:        fixture.Must(externaldns.New(ctx, "dns", &externaldns.Args{Cluster: cluster, Zones: []externaldns.Zone{{Name: "example.com"}}})),
			Scheme:     httpsingress.Public, Host: "app.example.com", Service: httpsingress.Service{Resource: service},
		})
		return err
	})
}

// runOn makes a pod that stays pending until the pool has a node.
func runOn(ctx *pulumi.Context, pool string, options pulumi.ResourceOption) pulumi.Resource {
	name := pulumi.String(pool)
	labels := pulumi.StringMap{"app": name}
	return fixture.Must(appsv1.NewDeployment(ctx, pool, &appsv1.DeploymentArgs{
		Metadata: metav1.ObjectMetaArgs{Name: name},
		Spec: appsv1.DeploymentSpecArgs{
			Selector: metav1.LabelSelectorArgs{MatchLabels: labels},
			Template: corev1.PodTemplateSpecArgs{Metadata: metav1.ObjectMetaArgs{Labels: labels}, Spec: corev1.PodSpecArgs{
				NodeSelector: pulumi.StringMap{"karpenter.sh/nodepool": name},
				Tolerations:  corev1.TolerationArray{corev1.TolerationArgs{Key: name, Operator: pulumi.String("Exists")}},
				Containers:   corev1.ContainerArray{corev1.ContainerArgs{Name: name, Image: pulumi.String("web")}},
			}},
		},
	}, options))
}
