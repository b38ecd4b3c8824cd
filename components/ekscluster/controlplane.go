package ekscluster

import (
	"maps"
	"net/netip"
	"slices"

	awseks "github.com/pulumi/pulumi-aws/sdk/v6/go/aws/eks"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekscluster/internal/live"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/eks"
	"example.com/ekskit/components/internal/iam"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/policy"
)

func (b *builder) controlPlane() error {
	name, err := b.physicalName()
	if err != nil {
		return err
	}
	if err := b.guard(name); err != nil {
		return err
	}
	logGroup, err := b.logGroup(name)
	if err != nil {
		return err
	}
	keyARN, err := b.secretsKey()
	if err != nil {
		return err
	}
	role, err := b.controlPlaneRole(keyARN)
	if err != nil {
		return err
	}

	vpc := awseks.ClusterVpcConfigArgs{
		SubnetIds:             b.controlPlaneSubnets(),
		SecurityGroupIds:      b.SecurityGroupIDs,
		EndpointPrivateAccess: pulumi.Bool(b.Endpoint != PublicOnly),
		EndpointPublicAccess:  pulumi.Bool(b.Endpoint != PrivateOnly),
		PublicAccessCidrs:     b.PublicAccessCIDRs,
	}
	tags := b.clusterTags()
	opts := append(b.protection(), pulumi.DependsOn(slices.Concat(role.Ready, logGroup)), b.faults.TagsFit(b.component, tags), b.inAccount("ClusterRoleARN", b.ClusterRoleARN))
	if b.ControlPlaneSubnetIDs == nil {
		// EKS refuses a changed set of zones, so a zone added to the network is for the nodes alone.
		opts = append(opts, pulumi.IgnoreChanges([]string{"vpcConfig.subnetIds"}))
	}
	args := &awseks.ClusterArgs{
		Name:      name,
		Version:   b.warnAboutSupport(),
		RoleArn:   role.ARN,
		VpcConfig: vpc,
		// These three are fixed at creation, so changing them here would replace users' clusters.
		BootstrapSelfManagedAddons: pulumi.Bool(false),
		AccessConfig: awseks.ClusterAccessConfigArgs{
			AuthenticationMode:                      pulumi.String("API"),
			BootstrapClusterCreatorAdminPermissions: pulumi.Bool(false),
		},
		UpgradePolicy: awseks.ClusterUpgradePolicyArgs{SupportType: pulumi.String(b.Support)},
		Tags:          tags,
	}
	if !b.Logs.Disabled {
		args.EnabledClusterLogTypes = pulumi.ToStringArray(b.Logs.typeNames())
	}
	if b.Adopt {
		opts = append(opts, b.adopt(args))
	}
	network := b.serviceNetwork()
	if b.auto != nil {
		nodeRole, err := b.enableAutoMode(args, &network)
		if err != nil {
			return err
		}
		opts = append(opts, pulumi.DependsOn(nodeRole))
	} else {
		// EKS may describe these as disabled. The provider would try to remove them, with an update that EKS refuses.
		opts = append(opts, pulumi.IgnoreChanges([]string{"computeConfig", "storageConfig"}))
	}
	if network != (awseks.ClusterKubernetesNetworkConfigArgs{}) {
		args.KubernetesNetworkConfig = network
	}
	if keyARN != nil {
		b.component.KeyARN = keyARN.ToStringOutput()
		opts = append(opts, b.faults.Within("Encryption.KeyARN", b.Encryption.KeyARN, check.Place{Partition: b.info.Partition, Region: b.info.Region}))
		args.EncryptionConfig = awseks.ClusterEncryptionConfigArgs{
			Provider:  awseks.ClusterEncryptionConfigProviderArgs{KeyArn: keyARN},
			Resources: pulumi.ToStringArray([]string{"secrets"}),
		}
	}
	return b.createCluster(args, keyARN, opts)
}

func (b *builder) createCluster(args *awseks.ClusterArgs, keyARN pulumi.StringInput, opts []pulumi.ResourceOption) error {
	update, err := eks.WatchUpdate(b.faults, b.name+"-cluster")
	if err != nil {
		return err
	}
	opts = append(opts, update.Option, pulumi.Timeouts(&pulumi.CustomTimeouts{Delete: clusterDeleteTimeout}))
	b.cluster, err = check.Guarded(b.checkAutoMode(b.faults.OfChange()), b.name+"-cluster", func(sound pulumi.ResourceOption) (*awseks.Cluster, error) {
		return awseks.NewCluster(b.ctx, b.name+"-cluster", args, append(opts, sound)...)
	})
	if err != nil {
		return err
	}
	b.info.Name, b.info.ARN = b.cluster.Name, b.cluster.Arn
	b.info.Endpoint, b.info.CertificateAuthority = b.cluster.Endpoint, b.cluster.CertificateAuthority.Data().Elem()
	b.info.Kubeconfig = cluster.Kubeconfig(b.info, b.Kubeconfig)
	sameKey, err := b.checkSameKey(keyARN)
	b.holdChildren(update, sameKey)
	b.component.ClusterRoleARN, b.component.ClusterRoleName = b.cluster.RoleArn, roleName(b.cluster.RoleArn)
	b.component.SecurityGroupID = b.nodeSecurityGroupID()
	return err
}

// checkSameKey goes by a note that follows the cluster, since the provider's look-up does not give the key.
func (b *builder) checkSameKey(keyARN pulumi.StringInput) (eks.Check, error) {
	if keyARN == nil {
		return func() error { return nil }, nil
	}
	first, err := output.FirstOf(b.ctx, b.name+"-secrets-arn", keyARN, b.cluster, b.parent())
	return func() error {
		return b.decideAgain(func(c *change) { c.wanted.KeyARN, c.KeyARN = b.awaitID(keyARN), eks.AwaitText(b.ctx, first) })
	}, err
}

func (b *builder) clusterTags() pulumi.StringMap {
	tags := pulumi.StringMap{}
	maps.Copy(tags, b.Tags)
	tags[live.OwnerTag], tags[live.NetworkPolicyTag] = b.owner, pulumi.String("true")
	if !b.Disposable {
		tags[live.LastingTag] = pulumi.Sprintf("%s %s", b.stack, b.firstName.ApplyT(inTag))
	}
	for tag, holds := range map[string]bool{
		live.EncryptedTag: b.Encryption != nil, live.OwnKeyTag: b.makesKey(), live.FargateTag: len(b.profiles) > 0, live.AdoptedTag: b.Adopt,
		live.GivenRoleTag: b.ClusterRoleARN != nil,
	} {
		if holds {
			tags[tag] = pulumi.String("true")
		}
	}
	return tags
}

func (b *builder) serviceNetwork() awseks.ClusterKubernetesNetworkConfigArgs {
	var network awseks.ClusterKubernetesNetworkConfigArgs
	// The provider keeps a family that is left out, so going back to IPv4 has to be stated.
	if b.IPFamily == components.IPv6 || b.AllowReplacement {
		network.IpFamily = pulumi.String(b.IPFamily)
	}
	if b.ServiceCIDR != "" {
		network.ServiceIpv4Cidr = b.serviceCIDROutsideVPC()
	}
	return network
}

// physicalName is kept in the state once derived, so that renaming the stack replaces nothing.
func (b *builder) physicalName() (pulumi.StringOutput, error) {
	if b.Name != "" {
		return pulumi.String(b.Name).ToStringOutput(), nil
	}
	// 63 lets the name be a label value, as tools such as Karpenter need.
	derived := naming.Unique(b.name, 63, b.ctx.Organization(), b.ctx.Project(), b.ctx.Stack(), b.name)
	return output.First(b.ctx, b.name+"-name", pulumi.String(derived), pulumi.Parent(b.unguarded))
}

func (p *plan) makesKey() bool { return p.Encryption != nil && p.Encryption.KeyARN == nil }

// secretsKey returns nil if no key is wanted.
func (b *builder) secretsKey() (pulumi.StringInput, error) {
	if b.Encryption == nil {
		return nil, nil
	}
	if !b.makesKey() {
		return b.Encryption.KeyARN, nil
	}
	key, err := output.NewAWS(b.ctx, "aws:kms/key:Key", b.name+"-secrets", pulumi.Map{
		"description":          b.firstName.ApplyT(func(name string) string { return naming.Text("Secrets of the EKS cluster " + name) }).(pulumi.StringOutput),
		"enableKeyRotation":    pulumi.Bool(true),
		"deletionWindowInDays": pulumi.Int(30),
		"tags":                 b.tags(),
	}, b.protection()...)
	if err != nil {
		return nil, err
	}
	return key.ARN, nil
}

func (b *builder) serviceCIDROutsideVPC() pulumi.StringOutput {
	return b.network.CIDR.ApplyT(func(text string) (string, error) {
		if vpc, err := netip.ParsePrefix(text); err == nil && vpc.Overlaps(netip.MustParsePrefix(b.ServiceCIDR)) {
			return "", b.faults.Errorf("ServiceCIDR", "is %s, which overlaps the VPC's %s; choose a range outside it", b.ServiceCIDR, vpc)
		}
		return b.ServiceCIDR, nil
	}).(pulumi.StringOutput)
}

// oidcProvider sends no thumbprint: IAM does not need one for EKS, and a fetched one differs between machines.
func (b *builder) oidcProvider() error {
	// The state of a cluster whose creation timed out has no identity, and the SDK's Index would panic.
	issuer := output.UnknownIfEmpty(b.ctx, b.cluster.Identities.ApplyT(func(identities []awseks.ClusterIdentity) string {
		if len(identities) == 0 || len(identities[0].Oidcs) == 0 {
			return ""
		}
		return check.OrZero(identities[0].Oidcs[0].Issuer)
	}).(pulumi.StringOutput))
	provider, err := iam.NewOIDCProvider(b.ctx, b.name+"-oidc", issuer, pulumi.String(policy.Audience), b.tags(), b.parent(), b.importOIDCProvider(issuer))
	if err == nil {
		b.oidc, b.info.OIDCProviderARN, b.component.OIDCProviderARN = provider, provider.ARN, provider.ARN
	}
	return err
}
