// Command auto-mode serves a shop and its API from one load balancer on EKS Auto Mode, which brings the
// nodes, the load balancing, the EBS driver and the Pod Identity agent.
package main

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/addon"
	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/externaldns"
	"example.com/ekskit/components/httpsingress"
	"example.com/ekskit/components/karpenter"
	"example.com/ekskit/components/network"
	"example.com/ekskit/components/stackconfig"
)

func main() {
	pulumi.Run(deploy)
}

func deploy(ctx *pulumi.Context) error {
	var s struct {
		Zones, Admins []string `config:",required"`
		Domain        string   `config:",required"`
		Disposable    bool
	}
	if err := stackconfig.Read(ctx, &s); err != nil {
		return err
	}

	vpc, err := network.New(ctx, "auto", &network.Args{Zones: s.Zones})
	if err != nil {
		return err
	}
	cluster, err := ekscluster.New(ctx, "auto", &ekscluster.Args{Network: vpc, Version: "1.35", Admins: s.Admins, Disposable: s.Disposable, AutoMode: &ekscluster.AutoMode{}})
	if err != nil {
		return err
	}
	// Its weight puts it before the built-in pool, which has neither Spot nor tags.
	_, err = karpenter.NewPools(ctx, "pools", &karpenter.PoolsArgs{
		Cluster:     cluster,
		NodeClasses: map[string]karpenter.NodeClass{"shop": {Tags: pulumi.StringMap{"team": pulumi.String("shop")}}},
		NodePools:   map[string]karpenter.NodePool{"spot": {Class: "shop", Spot: true, Weight: 10}},
	})
	if err != nil {
		return err
	}
	// Auto Mode has a driver but no StorageClass, without which claims stay Pending.
	if _, err := addon.NewEBSCSI(ctx, "storage", &addon.EBSCSIArgs{Cluster: cluster, BuiltIn: true}); err != nil {
		return err
	}
	dns, err := externaldns.New(ctx, "dns", &externaldns.Args{Cluster: cluster, Mechanism: components.PodIdentity, Zones: []externaldns.Zone{{Name: s.Domain}}})
	if err != nil {
		return err
	}

	for _, app := range []string{"shop", "api"} {
		service, err := newApp(ctx, app, cluster.Options)
		if err != nil {
			return err
		}
		ingress, err := httpsingress.New(ctx, app, &httpsingress.Args{
			Cluster: cluster,
			DNS:     dns,
			Scheme:  httpsingress.Public,
			Group:   "public",
			Host:    app + "." + s.Domain,
			Service: httpsingress.Service{Resource: service},
		})
		if err != nil {
			return err
		}
		ctx.Export(app, ingress.URL)
	}
	ctx.Export("clusterName", cluster.ClusterInfo().Name)
	return nil
}
