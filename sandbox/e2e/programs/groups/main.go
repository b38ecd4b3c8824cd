// Command groups is a cluster whose node groups upgrade in turn or stay behind, and differ in their roles and machines.
package main

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"

	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/network"
	"example.com/ekskit/sandbox/e2e/programs/internal/fixture"
)

const nodeConfig = `
apiVersion: node.eks.aws/v1alpha1
kind: NodeConfig
spec:
  instance:
    localStorage:
      strategy: RAID0
`

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		var zones, admins []string
		config.RequireObject(ctx, "zones", &zones)
		config.RequireObject(ctx, "admins", &admins)
		pin := config.Get(ctx, "pin")

		groups := map[string]ekscluster.NodeGroup{
			"system": {Size: 1},
			"db": {
				Size: 1, Version: pin, Labels: map[string]string{"tier": "db"}, RoleARN: pulumi.String(config.Require(ctx, "nodeRole")),
				DiskGiB: config.GetInt(ctx, "dbDisk"),
			},
			"web": {
				MinSize: 1, MaxSize: 3, After: []string{"system"}, Labels: map[string]string{"tier": "web"},
				OwnRole: true, Policies: pulumi.StringMap{"ssm": pulumi.String("AmazonSSMManagedInstanceCore")},
				Tags: pulumi.StringMap{"team": pulumi.String("web")}, Metadata: ekscluster.Metadata{HopLimit: 2}, DetailedMonitoring: true,
				Disks:    map[string]ekscluster.Disk{"/dev/xvdc": {GiB: 20, IOPS: 4000, SnapshotID: pulumi.String(config.Require(ctx, "snapshot"))}},
				UserData: pulumi.String("#!/bin/bash\nmkdir /data && mount /dev/xvdc /data\n"), NodeConfig: pulumi.String(nodeConfig),
			},
			"gpu": {GPU: true, InstanceTypes: []string{"g5.xlarge"}, MaxSize: 2, ScaleFromZero: &ekscluster.ScaleFromZero{}, After: []string{"web"}},
		}
		if name := config.Get(ctx, "adopt"); name != "" {
			old := ekscluster.NodeGroup{Adopt: true, Name: name}
			if template := config.Get(ctx, "template"); template != "" {
				old.Version, old.MinSize, old.MaxSize = pin, 1, 2
				old.LaunchTemplate = &ekscluster.LaunchTemplate{ID: pulumi.String(template), Version: pulumi.Int(1)}
			}
			groups["old"] = old
		}
		cluster := fixture.Must(ekscluster.New(ctx, "main", &ekscluster.Args{
			Network: fixture.Must(network.New(ctx, "main", &network.Args{Zones: zones})), Disposable: true,
			Name: "main", Version: config.Require(ctx, "version"), Admins: admins, NodeGroups: groups,
			ClusterRoleARN: pulumi.String(config.Require(ctx, "clusterRole")),
		}))
		web := cluster.NodeGroups["web"]
		ctx.Export("web", pulumi.StringArray{web.Name, web.ARN, web.RoleARN, web.LaunchTemplateID, web.AutoScalingGroupName})
		ctx.Export("webRole", web.RoleName)
		return nil
	})
}
