package ekscluster

import (
	"fmt"
	"slices"
	"strings"

	awseks "github.com/pulumi/pulumi-aws/sdk/v6/go/aws/eks"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/eks"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/node"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/role"
)

// FargateProfile runs the pods that it selects on Fargate, each on a machine of its own.
// A change of selectors or subnets makes a new profile, and then restarts the pods of the old one.
type FargateProfile struct {
	// Selectors, one to five, choose the pods. Required.
	Selectors []components.FargateSelector
	// SubnetIDs are up to 16 subnets for the pods; a public one is refused. Omitted, they are the network's private ones.
	SubnetIDs pulumi.StringArrayInput
	// ManagedPolicies, by ARN or AWS's name, go on the role that pulls the pods' images and ships their logs.
	// The pods cannot use that role; give them an IrsaRole. Omitted, it has only AWS's execution policy.
	ManagedPolicies pulumi.StringMap
}

// fargateProfile is FargateProfile after defaults and checks.
type fargateProfile struct {
	FargateProfile
	key      string
	policies role.Managed
}

const maxSelectors = 5

func resolveFargateProfiles(f *check.Faults, given map[string]FargateProfile) []fargateProfile {
	var profiles []fargateProfile
	for _, key := range check.Keys(f, "FargateProfiles", given) {
		field, p := check.Key("FargateProfiles", key), fargateProfile{FargateProfile: given[key], key: key}
		if len(p.Selectors) == 0 || len(p.Selectors) > maxSelectors {
			f.Add(field+".Selectors", "has %d entries; give 1 to %d, and put any others in another profile", len(p.Selectors), maxSelectors)
		}
		p.Selectors = check.Selectors(f, field+".Selectors", p.Selectors)
		p.SubnetIDs = node.IDs(f, field+".SubnetIDs", p.SubnetIDs, "subnet", 1, 16)
		p.policies = role.AWSManaged("AmazonEKSFargatePodExecutionRolePolicy").Add(f, field+".ManagedPolicies", p.ManagedPolicies)
		profiles = append(profiles, p)
	}
	return profiles
}

// fargateProfiles chains the profiles, because EKS creates or deletes only one of a cluster's at a time.
func (b *builder) fargateProfiles() ([]pulumi.Resource, error) {
	var profiles []pulumi.Resource
	var checks []eks.Check
	for _, p := range b.profiles {
		name := b.name + "-fargate-" + p.key
		role, err := b.role("-fargate-role-"+p.key, role.Spec{
			Trust:   b.cluster.Arn.ApplyT(trustFargate).(pulumi.StringOutput),
			Managed: p.policies,
		})
		if err != nil {
			return nil, err
		}
		b.component.FargateRoleARNs[p.key] = role.ARN
		subnets, c := b.network.PrivateSubnetIDs, b.faults.OfChange()
		if p.SubnetIDs != nil {
			subnets = p.SubnetIDs.ToStringArrayOutput()
			c.Later(func() error { return b.site.OnlyPrivate(check.Key("FargateProfiles", p.key)+".SubnetIDs", p.SubnetIDs) })
		}
		// Unless it is told, the provider deletes a resource with a given name before it replaces it.
		newOneFirst := pulumi.DeleteBeforeReplace(false)
		args := &awseks.FargateProfileArgs{
			ClusterName:         b.cluster.Name,
			FargateProfileName:  p.physicalName(role.ARN, subnets),
			PodExecutionRoleArn: role.ARN.ApplyT(b.refuseAsPrincipal).(pulumi.StringOutput),
			SubnetIds:           subnets,
			Selectors:           p.selectors(),
			Tags:                b.tags(),
		}
		profile, err := check.Guarded(c, name, func(sound pulumi.ResourceOption) (*awseks.FargateProfile, error) {
			return awseks.NewFargateProfile(b.ctx, name, args, b.parent(), newOneFirst, sound, pulumi.DependsOn(slices.Concat(b.network.Ready, role.Ready, profiles)))
		})
		if err != nil {
			return nil, err
		}
		profiles, checks = append(profiles, profile), append(checks, b.checkProfile(p.key, profile))
	}
	b.require(checks...)
	return profiles, nil
}

// trustFargate keeps other clusters' profiles from using the role.
func trustFargate(clusterARN string) string {
	return policy.Allow(policy.Statement{
		Principal: map[string]string{"Service": "eks-fargate-pods.amazonaws.com"},
		Action:    []string{"sts:AssumeRole"},
		Condition: policy.Conditions{"ArnLike": {"aws:SourceArn": {strings.Replace(clusterARN, ":cluster/", ":fargateprofile/", 1) + "/*"}}},
	})
}

// physicalName follows from everything that replaces a profile, so that the new one can start beside the old.
func (p fargateProfile) physicalName(roleARN pulumi.StringOutput, subnets pulumi.StringArrayOutput) pulumi.StringOutput {
	return pulumi.All(roleARN, subnets).ApplyT(func(values []any) string {
		identity := append([]string{values[0].(string)}, values[1].([]string)...)
		for _, s := range p.Selectors {
			identity = append(identity, fmt.Sprintf("%q %q", s.Namespace, s.Labels))
		}
		slices.Sort(identity)
		key := p.key
		if strings.HasPrefix(naming.Prefix(key), "eks-") {
			// EKS reserves that prefix.
			key = "profile-" + key
		}
		return naming.Unique(key, 63, slices.Compact(identity)...)
	}).(pulumi.StringOutput)
}

func (p fargateProfile) selectors() awseks.FargateProfileSelectorArray {
	var selectors awseks.FargateProfileSelectorArray
	for _, s := range p.Selectors {
		selector := awseks.FargateProfileSelectorArgs{Namespace: pulumi.String(s.Namespace)}
		if len(s.Labels) > 0 {
			selector.Labels = pulumi.ToStringMap(s.Labels)
		}
		selectors = append(selectors, selector)
	}
	return selectors
}
