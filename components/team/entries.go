package team

import (
	"maps"
	"slices"
	"strings"
	"sync"

	awseks "github.com/pulumi/pulumi-aws/sdk/v6/go/aws/eks"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/eks"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/rename"
)

// stackTag tells this stack's entries from those of others, on a cluster that several stacks share.
const stackTag = "ekskit:stack"

// accessPolicy is claimed by the team that associates it with a principal's entry.
type accessPolicy struct {
	identity
	Access
}

// entryOf registers a principal's entry for the first team that calls it, and returns it to all.
type entryOf func() (pulumi.Resource, error)

// principal is claimed, by [cluster.IdentityOf] its ARN, by the team that makes its entry.
type principal string

// accessEntries follows EKS's two rules: a principal has one entry, and an entry has one scope for each
// policy. So the first team to name a principal makes its entry, and the first at each level the association.
func (b *builder) accessEntries(quota pulumi.Resource) error {
	clusterName := cluster.NameForAccessEntries(b.faults, "Cluster", b.cluster)
	// A reference that is renamed without an alias stands for the same cluster, where the entries would exist already.
	var reserved pulumi.ResourceOption
	sameCluster := func(reference pulumi.Resource) pulumi.ResourceOption {
		if reserved == nil {
			reserved = rename.Reserve(b.faults, reference, rename.Thing{Name: "members' access", In: b.component, ID: b.cluster.ARN})
		}
		return reserved
	}
	for _, m := range b.members {
		if m.Principal == nil || m.covered {
			continue
		}
		name, place := b.placeOf(m)
		if place.cluster != nil && eks.Declared(b.ledger) == nil {
			place.sameCluster = sameCluster(place.cluster)
		}
		spec := eks.EntrySpec{ClusterName: clusterName, Partition: b.cluster.Partition, Principal: m.Principal, Tags: b.Tags}
		entry := b.cluster.Ready
		b.ledger.Share(m.identity, "a member")
		if m.bound {
			first, _ := ledger.Record(b.ledger, m.identity, entryOf(sync.OnceValues(func() (pulumi.Resource, error) { return b.accessEntry(name, m, spec, place) })))
			created, err := first.Value()
			if err != nil {
				return err
			}
			entry, b.parts = []pulumi.Resource{created}, append(b.parts, created)
		}
		if _, taken := b.ledger.Claim(accessPolicy{m.identity, m.Access}); taken {
			continue
		}
		grant := eks.Grant{Level: string(m.Access), Namespaces: []string{b.Namespace}}
		// After the quota, so that a member never finds the namespace without it.
		association, err := eks.Associate(b.ctx, name, spec, grant, place.options("-"+grant.Policy()), pulumi.DependsOn(append(slices.Clone(entry), quota)))
		if err != nil {
			return err
		}
		b.parts = append(b.parts, association)
	}
	return nil
}

// place is where a member's entry and associations are registered.
type place struct {
	parent pulumi.Resource
	// provider is the team's AWS provider, and cluster the parent of the cluster's own entries. Either may be nil.
	provider pulumi.ProviderResource
	cluster  pulumi.Resource
	// inCluster is the name that the entry has among the cluster's own, and had under the provider in stacks that are deployed.
	inCluster string
	// otherParent and otherName are where they would be if a literal principal were an Output, or the other way round.
	otherParent pulumi.Resource
	otherName   pulumi.StringInput
	// sameCluster may be nil.
	sameCluster pulumi.ResourceOption
}

// options places the resource whose name is the entry's and a suffix.
func (p place) options(suffix string) pulumi.ResourceOption {
	opts := []pulumi.ResourceOption{pulumi.Parent(p.parent), p.formerly(suffix)}
	if p.sameCluster != nil {
		opts = append(opts, p.sameCluster)
	}
	if p.provider != nil {
		opts = append(opts, pulumi.Provider(p.provider))
	}
	if p.cluster != nil {
		opts = append(opts, pulumi.Aliases([]pulumi.Alias{{Parent: p.cluster, Name: pulumi.String(p.inCluster + suffix)}}))
	}
	return pulumi.Composite(opts...)
}

func (p place) formerly(suffix string) pulumi.ResourceOption {
	var aliases []pulumi.Alias
	if p.inCluster != "" {
		aliases = append(aliases, pulumi.Alias{Name: pulumi.String(p.inCluster + suffix)})
	}
	if p.otherName != nil {
		aliases = append(aliases, pulumi.Alias{Parent: p.otherParent, Name: pulumi.Sprintf("%s%s", p.otherName, suffix)})
	}
	return pulumi.Aliases(aliases)
}

// placeOf gives an entry one URN whichever team lists the principal. Otherwise a move between teams would
// create a second entry before it deletes the first, which EKS refuses. The parent is the cluster's provider:
// under the cluster itself, a team with DependsOn(cluster) could wait for its own entries. Its name starts with the
// provider's, since only then does an alias of the cluster reach it.
func (b *builder) placeOf(m member) (string, place) {
	byKey, provider := b.name+"-access-"+m.key, b.cluster.Provider.PulumiResourceName()
	byARN := func(arn string) string { return provider + "-access-" + eks.EntryKey(arn) }
	arn, isLiteral := output.Literal(m.Principal)
	if !isLiteral {
		// An alias must be known, so an ARN that is not gives a name that nothing has.
		return byKey, place{parent: b.component, otherParent: b.cluster.Provider, otherName: output.Gate(func() (pulumi.StringOutput, error) {
			name := byKey
			if arn, _ := output.Await[string](b.ctx.Context(), m.Principal); arn.Known && !arn.Secret {
				name = byARN(arn.Value)
			}
			return pulumi.String(name).ToStringOutput(), nil
		})}
	}
	at := place{parent: b.cluster.Provider, provider: b.component.GetProvider("aws:eks/accessEntry:AccessEntry")}
	at.inCluster = strings.TrimSuffix(provider, "-kubernetes") + "-access-" + eks.EntryKey(arn)
	at.cluster, _ = b.Cluster.(pulumi.Resource)
	if m.key != "" {
		at.otherParent, at.otherName = b.component, pulumi.String(byKey)
	}
	return byARN(arn), at
}

func (b *builder) accessEntry(name string, m member, spec eks.EntrySpec, at place) (pulumi.Resource, error) {
	if arn, isLiteral := output.Literal(m.Principal); isLiteral {
		if err := b.claimEntry(m, arn); err != nil {
			return nil, err
		}
	} else {
		spec.Principal = m.Principal.ToStringOutput().ApplyT(func(arn string) (string, error) { return arn, b.claimEntry(m, arn) }).(pulumi.StringOutput)
	}
	if eks.Declared(b.ledger) == nil {
		// Remembered, so that a renamed stack still knows its entries.
		stack, err := output.First(b.ctx, name+"-stack", pulumi.String(naming.Text(b.ctx.Project()+"/"+b.ctx.Stack())), pulumi.Parent(at.parent), at.formerly("-stack"))
		if err != nil {
			return nil, err
		}
		spec.Tags = pulumi.StringMap{stackTag: stack}
		maps.Copy(spec.Tags, b.Tags)
		spec.Principal = pulumi.StringArray{b.cluster.Name, spec.Principal, stack}.ToStringArrayOutput().ApplyT(func(values []string) (string, error) {
			return values[1], b.refuseForeignEntry(m, values[0], values[1], values[2], at)
		}).(pulumi.StringOutput)
	}
	return eks.NewEntry(b.ctx, name, spec, pulumi.StringArray{m.group()}, at.options(""), b.after,
		b.faults.Within(m.field, m.Principal, check.Place{Partition: b.cluster.Partition}), b.faults.TagsFit(b.component, spec.Tags))
}

// claimEntry finds the principals that the program names twice in ways that only their values give away.
func (b *builder) claimEntry(m member, arn string) error {
	identity := cluster.IdentityOf(arn)
	if _, declared := eks.Declared(b.ledger)[identity]; declared {
		return b.faults.Errorf(m.field, "is %s, which has an entry from the cluster's arguments; write the ARN as a plain string, or leave it out", arn)
	}
	if other, taken := b.ledger.Claim(principal(identity)); taken {
		return b.faults.Errorf(m.field, "is %s, which the team %q names too, and a principal has one access entry; pass both the same Output, or the ARN as a plain string", arn, other)
	}
	return nil
}

// refuseForeignEntry says at preview what EKS would say during `up`. A failed look-up leaves the matter to EKS.
func (b *builder) refuseForeignEntry(m member, clusterName, arn, stack string, at place) error {
	opts := []pulumi.InvokeOption{pulumi.Parent(at.parent)}
	if at.provider != nil {
		opts = append(opts, pulumi.Provider(at.provider))
	}
	found, err := awseks.LookupAccessEntry(b.ctx, &awseks.LookupAccessEntryArgs{ClusterName: clusterName, PrincipalArn: arn}, opts...)
	if err != nil || found.AccessEntryArn == "" || found.TagsAll[stackTag] == stack || found.Tags[stackTag] == stack {
		return nil
	}
	remedy := "have its owner give the entry a Kubernetes group, and name that in Members"
	if len(found.KubernetesGroups) > 0 {
		remedy = "name one of its groups in Members (it has " + strings.Join(found.KubernetesGroups, ", ") + ")"
	}
	return b.faults.Errorf(m.field, "is %s, which has an access entry from outside this stack, and EKS allows one; leave it out if it is the cluster's admin, or else %s", arn, remedy)
}
