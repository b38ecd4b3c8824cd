// The ready-made program deploys the whole stack from stack configuration, which Pulumi.yaml describes.
package main

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/albcontroller"
	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/externaldns"
	"example.com/ekskit/components/httpsingress"
	"example.com/ekskit/components/network"
)

func main() {
	pulumi.Run(deploy)
}

func deploy(ctx *pulumi.Context) error {
	s, err := readSettings(ctx)
	if err != nil {
		return err
	}

	vpc, err := network.New(ctx, "main", &s.network)
	if err != nil {
		return err
	}
	s.cluster.Network = vpc
	cluster, err := ekscluster.New(ctx, "main", &s.cluster)
	if err != nil {
		return err
	}
	alb, err := albcontroller.New(ctx, "alb", &albcontroller.Args{Cluster: cluster})
	if err != nil {
		return err
	}
	s.dns.Cluster = cluster
	dns, err := externaldns.New(ctx, "dns", &s.dns)
	if err != nil {
		return err
	}
	service, err := newWebApp(ctx, "app", cluster.Options)
	if err != nil {
		return err
	}
	s.ingress.Controller, s.ingress.DNS, s.ingress.Service = alb, dns, httpsingress.Service{Resource: service}
	app, err := httpsingress.New(ctx, "app", &s.ingress)
	if err != nil {
		return err
	}

	ctx.Export("url", app.URL)
	ctx.Export("clusterName", cluster.Name)
	ctx.Export("kubeconfig", cluster.Kubeconfig)
	ctx.Export("vpcId", vpc.VpcID)
	ctx.Export("dnsOwnerId", dns.OwnerID)
	return nil
}
