// Command nodes is a cluster with tuned nodes and two teams that share a member.
package main

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"

	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/irsarole"
	"example.com/ekskit/components/network"
	"example.com/ekskit/components/team"
	"example.com/ekskit/sandbox/e2e/programs/internal/fixture"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		var zones, admins []string
		config.RequireObject(ctx, "zones", &zones)
		config.RequireObject(ctx, "admins", &admins)
		developer, first, second := config.Require(ctx, "developer"), config.Require(ctx, "teamAdmin"), config.Require(ctx, "clusterAdmin")

		rocket := ekscluster.NodeGroup{
			OS: ekscluster.Bottlerocket, MinSize: 1, MaxSize: 2, Kubelet: ekscluster.Kubelet{MaxPods: 40},
			UserData: pulumi.String("[settings.kernel.sysctl]\n\"vm.max_map_count\" = \"262144\""),
		}
		if image := config.Get(ctx, "image"); image != "" {
			rocket.Image = pulumi.String(image)
		}
		cluster := fixture.Must(ekscluster.New(ctx, "main", &ekscluster.Args{
			Network: fixture.Must(network.New(ctx, "main", &network.Args{Zones: zones})), Disposable: true,
			Name: "main", Version: "1.35", Admins: append(admins, second),
			PodNetwork: ekscluster.PodNetwork{PrefixDelegation: true, NetworkPolicy: true},
			NodeGroups: map[string]ekscluster.NodeGroup{
				"rocket": rocket,
				"gpu": {
					InstanceTypes: []string{"g5.xlarge"}, Size: 1, GPU: true,
					UserData: pulumi.ToSecret(pulumi.String("#!/bin/bash\necho licence-key\n")).(pulumi.StringOutput),
				},
			},
		}))
		ctx.Export("kubeconfig", cluster.Kubeconfig)

		quota := team.Quota{CPU: "0.5", Memory: "1024 MiB"}
		// The second update swaps which of the two is an Output.
		ci, bot := pulumi.String(config.Require(ctx, "ci")), pulumi.String(config.Require(ctx, "bot"))
		members := map[string]team.Member{"ci": {Principal: ci.ToStringOutput(), Access: team.View}, "bot": {Principal: bot, Access: team.View}}
		if !config.GetBool(ctx, "withoutPayments") {
			members = map[string]team.Member{"ci": {Principal: ci, Access: team.View}, "bot": {Principal: bot.ToStringOutput(), Access: team.View}}
			payments := fixture.Must(team.New(ctx, "payments", &team.Args{Cluster: cluster, Editors: []string{developer}, Quota: quota}))
			fixture.Must(irsarole.New(ctx, "ledger", &irsarole.Args{Cluster: cluster, Namespace: payments.Namespace, ServiceAccount: "ledger"}))
		} else {
			fixture.Must(team.New(ctx, "legacy", &team.Args{Cluster: cluster, Quota: quota}))
		}
		_, err := team.New(ctx, "search", &team.Args{Cluster: cluster, Admins: []string{first}, Editors: []string{developer}, Viewers: admins, Members: members, Quota: quota},
			pulumi.DependsOn([]pulumi.Resource{cluster}))
		return err
	})
}
