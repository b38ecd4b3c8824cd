// Command ranges is a cluster whose pods have subnets and security groups of their own, in a planned VPC that is peered with a hub.
package main

import (
	"cmp"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/ec2"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/network"
	"example.com/ekskit/components/podsecuritygroup"
	"example.com/ekskit/sandbox/e2e/programs/internal/fixture"
)

const hubCIDR = "10.9.0.0/16"

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		var zones, admins []string
		var pods ekscluster.PodNetwork
		config.RequireObject(ctx, "zones", &zones)
		config.RequireObject(ctx, "admins", &admins)
		config.RequireObject(ctx, "pods", &pods)
		address := func(key string) pulumi.StringMap {
			if id := config.Get(ctx, key); id != "" {
				return pulumi.StringMap{zones[0]: pulumi.String(id)}
			}
			return nil
		}

		vpc := fixture.Must(network.New(ctx, "main", &network.Args{
			Zones: zones, CIDR: "10.1.0.0/22", NATElasticIPs: address("address"), PublicNodes: true,
			Subnets: map[string]network.ZoneRanges{
				zones[0]: {Private: "10.1.0.0/24", Public: cmp.Or(config.Get(ctx, "public"), "10.1.2.0/26")},
				zones[1]: {Private: "10.1.1.0/24", Public: "10.1.2.64/26"},
			},
			SubnetSets: map[string]network.SubnetSet{"pods": {SecondaryCIDRs: []string{"100.64.0.0/16"}}},
		}))
		hub := fixture.Must(network.New(ctx, "hub", &network.Args{Zones: zones, CIDR: hubCIDR, NATElasticIPs: address("hubAddress")}))
		fixture.Must(network.New(ctx, "guest", &network.Args{
			Existing: &network.Existing{VpcID: hub.VpcID, PrivateSubnetIDs: hub.PrivateSubnetIDs, NewEndpoints: []components.Endpoint{components.EndpointS3, components.EndpointSTS}},
			SubnetSets: map[string]network.SubnetSet{"more": {
				SecondaryCIDRs: []string{"100.65.0.0/16"}, Ranges: map[string]string{zones[0]: "100.65.0.0/17", zones[1]: "100.65.128.0/17"},
			}},
		}, hub.Options))

		peering := fixture.Must(ec2.NewVpcPeeringConnection(ctx, "hub", &ec2.VpcPeeringConnectionArgs{VpcId: vpc.VpcID, PeerVpcId: hub.VpcID, AutoAccept: pulumi.Bool(true)}))
		for zone, table := range vpc.PrivateRouteTables {
			fixture.Must(ec2.NewRoute(ctx, "to-hub-"+zone, &ec2.RouteArgs{RouteTableId: table, DestinationCidrBlock: pulumi.String(hubCIDR), VpcPeeringConnectionId: peering.ID()}))
		}

		cluster := fixture.Must(ekscluster.New(ctx, "main", &ekscluster.Args{
			Network: vpc, Name: "main", Version: "1.35", Admins: admins, Disposable: true, PodNetwork: pods,
			NodeGroups: map[string]ekscluster.NodeGroup{"edge": {Size: 1, SubnetIDs: pulumi.StringArray{vpc.PublicSubnets[zones[1]]}}},
		}))
		group := fixture.Must(ec2.NewSecurityGroup(ctx, "orders", &ec2.SecurityGroupArgs{VpcId: vpc.VpcID}))
		fixture.Must(podsecuritygroup.New(ctx, "orders", &podsecuritygroup.Args{
			Cluster: cluster, Namespace: pulumi.String("default"), AllPods: true, SecurityGroupIDs: pulumi.StringArray{group.ID()},
		}))

		ctx.Export("egressIPs", vpc.EgressIPs)
		ctx.Export("groups", pulumi.StringArray{group.ID(), cluster.ClusterInfo().NodeSecurityGroupID})
		return nil
	})
}
