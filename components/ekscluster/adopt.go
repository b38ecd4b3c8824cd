package ekscluster

import (
	"strings"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/eks"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/ekscluster/internal/live"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/iam"
	"example.com/ekskit/components/internal/output"
)

// keptAtAdoption are the settings that only a new cluster could change, and those that Args cannot state.
var keptAtAdoption = []string{
	"accessConfig.bootstrapClusterCreatorAdminPermissions", "bootstrapSelfManagedAddons",
	"encryptionConfig", "outpostConfig", "remoteNetworkConfig", "zonalShiftConfig",
}

func (p *plan) resolveAdoption(f *check.Faults) {
	if !p.Adopt {
		return
	}
	if p.Name == "" {
		f.Add("Adopt", "is set but Name is missing; give the running cluster's name")
	}
	if p.AllowReplacement {
		f.Add("Adopt", "is set with AllowReplacement, but an adopted cluster is never replaced; remove AllowReplacement, or Adopt to get a new cluster")
	}
	if p.Encryption != nil {
		f.Add("Encryption", "is set, but an adopted cluster keeps the key that it has; remove it. `aws eks associate-encryption-config` gives a cluster its first key")
	}
}

// adopt turns the arguments of a new control plane into those of the running one.
func (b *builder) adopt(args *eks.ClusterArgs) pulumi.ResourceOption {
	// Unknown while the cluster cannot be read, as under a provider that is yet to be configured.
	fromLive := func(read func(live.Cluster) string) pulumi.StringOutput {
		return output.UnknownIfEmpty(b.ctx, output.Gate(func() (pulumi.StringOutput, error) {
			c, err := b.change()
			return pulumi.String(read(check.OrZero(c.Cluster))).ToStringOutput(), err
		}))
	}
	args.RoleArn = fromLive(func(c live.Cluster) string { return c.RoleARN })
	args.AccessConfig = eks.ClusterAccessConfigArgs{AuthenticationMode: fromLive(func(c live.Cluster) string {
		if c.ARN == "" || c.AuthenticationMode == "API" {
			return c.AuthenticationMode
		}
		// Whoever is in aws-auth keeps access, the old nodes included.
		return "API_AND_CONFIG_MAP"
	})}
	return pulumi.Composite(pulumi.Import(pulumi.ID(b.Name)), pulumi.IgnoreChanges(keptAtAdoption))
}

// importIfFound imports a part of an adopted cluster in place of creating it. find gets the value of key and
// returns the part's ID. Pulumi ignores an ID that the state holds already, so this suits every later update too.
// The properties in kept stay as they are.
func (b *builder) importIfFound(what string, key pulumi.StringInput, find func(string) (string, error), kept ...string) pulumi.ResourceOption {
	if !b.Adopt {
		return pulumi.Composite()
	}
	return pulumi.Composite(pulumi.IgnoreChanges(kept), pulumi.Import(key.ToStringOutput().ApplyT(func(key string) (pulumi.ID, error) {
		id, err := find(key)
		if err != nil {
			return "", b.reader.UnlessAbsent(what, err)
		}
		return pulumi.ID(id), nil
	}).(pulumi.IDOutput)))
}

func (b *builder) importLogGroup(name pulumi.StringInput) pulumi.ResourceOption {
	return b.importIfFound("a log group", name, func(name string) (string, error) {
		_, err := live.LookUpLogGroup(b.ctx, name, b.parent())
		return name, err
	}, "kmsKeyId")
}

// importOIDCProvider keeps its audiences, since roles may trust tokens for others than STS.
func (b *builder) importOIDCProvider(issuer pulumi.StringInput) pulumi.ResourceOption {
	return b.importIfFound("an OIDC provider", pulumi.Sprintf("%s %s", b.cluster.Arn, issuer), func(key string) (string, error) {
		clusterARN, url, _ := strings.Cut(key, " ")
		cluster, _ := check.ParseARN(clusterARN)
		arn := "arn:" + cluster.Partition + ":iam::" + cluster.Account + ":oidc-provider/" + strings.TrimPrefix(url, "https://")
		_, err := iam.FindOIDCProvider(b.ctx, arn, b.parent())
		return arn, err
	}, "clientIdLists")
}

func (b *builder) importAddon(addon string) pulumi.ResourceOption {
	return b.importIfFound("the add-on "+addon, b.cluster.Name, func(cluster string) (string, error) {
		_, err := eks.LookupAddon(b.ctx, &eks.LookupAddonArgs{ClusterName: cluster, AddonName: addon}, b.parent())
		return cluster + ":" + addon, err
	})
}

// importAccessEntry waits for the control plane's update, since leaving CONFIG_MAP gives the creator an entry.
func (b *builder) importAccessEntry(principal pulumi.StringInput) pulumi.ResourceOption {
	return b.importIfFound("an access entry", pulumi.Sprintf("%s:%s", b.cluster.Name, principal), func(id string) (string, error) {
		if c, _ := b.change(); b.ctx.DryRun() && (c.Cluster == nil || c.Cluster.AuthenticationMode == "CONFIG_MAP") {
			return "", nil
		}
		cluster, arn, _ := strings.Cut(id, ":")
		_, err := eks.LookupAccessEntry(b.ctx, &eks.LookupAccessEntryArgs{ClusterName: cluster, PrincipalArn: arn}, b.parent())
		return id, err
	})
}
