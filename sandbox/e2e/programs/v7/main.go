// Command v7 is a program on pulumi-aws v7 that assumes a chain of roles. It makes a cluster from plain resources, takes it
// from their Outputs, and gives it a file system and two teams with secret stores.
//
// It names v7's provider by token and version, as that SDK's constructor does, which spares this module the SDK.
package main

import (
	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/eks"
	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/iam"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"

	"example.com/ekskit/components"
	"example.com/ekskit/components/addon"
	"example.com/ekskit/components/clusterref"
	"example.com/ekskit/components/filesystem"
	"example.com/ekskit/components/helmaddon"
	"example.com/ekskit/components/secretstore"
	"example.com/ekskit/components/team"
	"example.com/ekskit/sandbox/e2e/programs/internal/fixture"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		settings, v7 := config.New(ctx, ""), pulumi.Version(config.Require(ctx, "awsVersion"))
		var roles []any
		var zones, subnetIDs []string
		config.RequireObject(ctx, "aws:assumeRoles", &roles)
		settings.RequireObject("zones", &zones)
		settings.RequireObject("subnets", &subnetIDs)
		subnets := pulumi.ToStringArray(subnetIDs)
		if settings.GetBool("forgetProvider") {
			_, err := clusterref.ByName(ctx, "plain", &clusterref.NameArgs{Name: "plain"})
			return err
		}

		var provider pulumi.ProviderResourceState
		err := ctx.RegisterResource("pulumi:providers:aws", "aws",
			pulumi.Map{"region": pulumi.String(config.Require(ctx, "aws:region")), "assumeRoles": pulumi.ToArray(roles)}, &provider, v7)
		if err != nil {
			return err
		}
		aws := pulumi.Provider(&provider)
		role := func(service string) pulumi.StringOutput {
			return fixture.Must(iam.NewRole(ctx, service, &iam.RoleArgs{AssumeRolePolicy: pulumi.String(
				`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"Service":"` + service + `.amazonaws.com"}}]}`,
			)}, aws)).Arn
		}
		// Only its creator, the chain's last role, may sign in.
		plane := fixture.Must(eks.NewCluster(ctx, "plain", &eks.ClusterArgs{
			Name: pulumi.String("plain"), RoleArn: role("eks"), VpcConfig: eks.ClusterVpcConfigArgs{SubnetIds: subnets},
			AccessConfig: eks.ClusterAccessConfigArgs{AuthenticationMode: pulumi.String("API"), BootstrapClusterCreatorAdminPermissions: pulumi.Bool(true)},
			// EKS describes Auto Mode's blocks as disabled, which the provider would try to remove.
		}, aws, pulumi.IgnoreChanges([]string{"computeConfig", "storageConfig"})))
		nodes := fixture.Must(eks.NewNodeGroup(ctx, "nodes", &eks.NodeGroupArgs{
			ClusterName: plane.Name, NodeRoleArn: role("ec2"), SubnetIds: subnets,
			ScalingConfig: eks.NodeGroupScalingConfigArgs{MinSize: pulumi.Int(1), DesiredSize: pulumi.Int(1), MaxSize: pulumi.Int(1)},
		}, aws))
		oidc := fixture.Must(iam.NewOpenIdConnectProvider(ctx, "oidc", &iam.OpenIdConnectProviderArgs{
			Url: plane.Identities.Index(pulumi.Int(0)).Oidcs().Index(pulumi.Int(0)).Issuer().Elem(), ClientIdLists: pulumi.ToStringArray([]string{"sts.amazonaws.com"}),
		}, aws))

		cluster := fixture.Must(clusterref.FromOutputs(ctx, "plain", &clusterref.OutputsArgs{
			Name: plane.Name, OIDCProviderARN: oidc.Arn, PrivateSubnetIDs: subnets, After: []pulumi.Resource{nodes},
			Kubeconfig: components.KubeconfigOptions{Profile: settings.Get("profile")},
		}, aws))

		fixture.Must(addon.NewEFSCSI(ctx, "efs", &addon.EFSCSIArgs{Cluster: cluster}, aws))
		files := &filesystem.Args{
			Cluster: cluster, Zones: zones, InfrequentAccessDays: 30,
			Throughput: filesystem.Throughput(settings.Get("throughput")), Disposable: settings.GetBool("disposable"),
		}
		if key := settings.Get("key"); key != "" {
			files.KMSKey = pulumi.String(key)
		}
		ctx.Export("fileSystem", fixture.Must(filesystem.New(ctx, "shared", files, aws)).ID)

		fixture.Must(helmaddon.NewExternalSecrets(ctx, "secrets", &helmaddon.ExternalSecretsArgs{Cluster: cluster}, aws))
		for _, name := range []string{"lab", "shop"} {
			members := fixture.Must(team.New(ctx, name, &team.Args{Cluster: cluster, NoQuota: true, Disposable: true}, aws))
			store := fixture.Must(secretstore.New(ctx, name, &secretstore.Args{Team: members, SecretPrefixes: pulumi.ToStringArray([]string{name + "/"})}, aws))
			ctx.Export(name, store.RoleARN)
		}
		return nil
	})
}
