// Command releases has a chart with values files, and takes over releases that Helm has installed.
package main

import (
	"os"
	"path/filepath"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"

	"example.com/ekskit/components"
	"example.com/ekskit/components/albcontroller"
	"example.com/ekskit/components/argocd"
	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/helmaddon"
	"example.com/ekskit/components/network"
	"example.com/ekskit/sandbox/e2e/programs/internal/fixture"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		var zones, admins []string
		config.RequireObject(ctx, "zones", &zones)
		config.RequireObject(ctx, "admins", &admins)
		vpc := fixture.Must(network.New(ctx, "releases", &network.Args{Zones: zones}))
		cluster := fixture.Must(ekscluster.New(ctx, "releases", &ekscluster.Args{Network: vpc, Disposable: true, Version: "1.35", Admins: admins}))
		ctx.Export("kubeconfig", cluster.ClusterInfo().Kubeconfig)
		in := func(name string) string { return filepath.Join(config.Require(ctx, "folder"), name) }

		// Each of these keys names the release to adopt.
		if release := config.Get(ctx, "alb"); release != "" {
			alb := fixture.Must(albcontroller.New(ctx, "alb", &albcontroller.Args{
				Cluster: cluster, Adopt: true, ReleaseName: release, ServiceWebhook: config.GetBool(ctx, "serviceWebhook"), IngressClass: config.Get(ctx, "class"),
				Version: "3.99.0", ChartRepository: "https://charts.example.com/stable", CRDSource: in("charts/charts.example.com/stable/controller/crds"),
				ControllerPolicy: pulumi.String(fixture.Must(os.ReadFile(in("iam_policy.json")))), ValuesFiles: []components.ValuesFile{{Path: in("alb.yaml")}},
			}))
			ctx.Export("role", alb.RoleARN)
		}
		if release := config.Get(ctx, "argo"); release != "" {
			fixture.Must(argocd.New(ctx, "argo", &argocd.Args{
				Cluster: cluster, Adopt: true, ReleaseName: release, Host: config.Get(ctx, "host"), ValuesFiles: []components.ValuesFile{{Path: in("argo.yaml")}},
			}))
		}
		if release := config.Get(ctx, "web"); release != "" {
			fixture.Must(helmaddon.New(ctx, "web", &helmaddon.Args{
				Cluster: cluster, Adopt: !config.GetBool(ctx, "slip"), ReleaseName: release, Namespace: "shop", Path: in("echo"),
				ValuesFiles: []components.ValuesFile{{Path: in("web.yaml")}},
			}))
		}
		fixture.Must(helmaddon.New(ctx, "hub", &helmaddon.Args{
			Cluster: cluster, ReleaseName: "hub", Path: in("echo"), Values: pulumi.Map{"probe": nil},
			ValuesFiles: []components.ValuesFile{{Path: in("hub.yaml")}, {Path: in("secret.yaml"), Secret: true}},
		}))
		return nil
	})
}
