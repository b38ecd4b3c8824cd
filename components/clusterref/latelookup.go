package clusterref

import (
	"cmp"
	"slices"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
)

// lateLookup is a [lookup] of a cluster that this program may have yet to create.
type lateLookup struct {
	reader
	faults      *check.Faults
	given       OutputsArgs
	clusterName pulumi.StringOutput
	// described waits for the name. Its cluster is empty in a preview that cannot know it.
	described func() (*lookup, error)
}

func newLateLookup(f *check.Faults, parent pulumi.Resource, given OutputsArgs) *lateLookup {
	ctx := f.Context()
	l := &lateLookup{reader: reader{ctx, parent}, faults: f, given: given, clusterName: output.Tied(ctx, given.Name)}
	l.described = sync.OnceValues(l.describe)
	return l
}

func (l *lateLookup) describe() (*lookup, error) {
	found, run := &lookup{reader: l.reader, faults: l.faults}, l.ctx.Context()
	name := check.Peek(run, l.clusterName)
	if name == "" {
		return found, nil
	}
	// A name that was written as text tells nothing of when the cluster exists.
	for _, resource := range l.given.After {
		if _, err := output.Await[pulumi.URN](run, resource.URN()); err != nil {
			return found, err
		}
	}
	if arn := check.Peek(run, l.given.ARN); arn != "" && shortName(arn) != name {
		return found, l.faults.Errorf("Name", "is %q, but ARN is %q; take both from one cluster", name, arn)
	}
	// With an ARN, a provider that is elsewhere is refused.
	found.Name = cmp.Or(check.Peek(run, l.given.ARN), name)
	_, err := found.find()
	if (noSuchResource(err) || mentions(err, "has no such cluster")) && l.pending() {
		return found, nil
	}
	return found, err
}

// pending reports whether this is a preview that may be about to create what a look-up misses. A component has no ID to tell by.
func (l *lateLookup) pending() bool {
	run := l.ctx.Context()
	return l.ctx.DryRun() && slices.ContainsFunc(slices.Concat(output.Sources(run, l.clusterName), l.given.After), func(resource pulumi.Resource) bool {
		custom, hasID := resource.(pulumi.CustomResource)
		if !hasID {
			return true
		}
		id, _ := output.Peek[pulumi.ID](run, custom.ID())
		return id == ""
	})
}

// mayChange reports whether this is a preview of a program that can change the cluster before `up` reads it.
func (l *lateLookup) mayChange() bool {
	return l.ctx.DryRun() && slices.ContainsFunc(output.Sources(l.ctx.Context(), l.clusterName), func(resource pulumi.Resource) bool {
		_, fromAnotherStack := resource.(*pulumi.StackReference)
		return !fromAnotherStack
	})
}

// orFind is the given fact, or else one that is found once the cluster exists.
func (l *lateLookup) orFind(given pulumi.StringInput, find func(*lookup) (string, error)) pulumi.StringOutput {
	if given != nil {
		return given.ToStringOutput()
	}
	return output.UnknownIfEmpty(l.ctx, l.clusterName.ApplyT(func(string) (string, error) {
		found, err := l.described()
		if err != nil || found.cluster.Name == "" {
			return "", err
		}
		return find(found)
	}).(pulumi.StringOutput))
}

func (l *lateLookup) orRead(given pulumi.StringInput, read func(description) string) pulumi.StringOutput {
	return l.orFind(given, func(found *lookup) (string, error) { return read(found.cluster), nil })
}

// authenticationMode serves only a check, so it is empty if the cluster cannot be read, or may be about to take access entries.
func (l *lateLookup) authenticationMode() pulumi.StringOutput {
	return l.clusterName.ApplyT(func(string) string {
		found, _ := l.described()
		if mode := first(found.cluster.Access).Mode; mode != "CONFIG_MAP" || !l.mayChange() {
			return mode
		}
		return ""
	}).(pulumi.StringOutput)
}

// caller does not wait for the cluster, so that a first preview can warn of the sign-in.
func (l *lateLookup) caller() pulumi.StringOutput {
	return output.Gate(func() (pulumi.StringOutput, error) {
		provider, _ := l.session()
		return pulumi.String(provider.callerARN).ToStringOutput(), nil
	})
}

func (l *lateLookup) existingOIDCProvider(found *lookup) (string, error) {
	arn := found.cluster.oidcProviderARN()
	existing, err := found.readOIDCProvider(arn)
	switch {
	case err != nil, existing == nil && l.pending():
		return "", err
	case existing == nil:
		return "", l.faults.Errorf("OIDCProviderARN", "is missing, and IAM has no OIDC provider for %s, so no pod could assume a role; create one, and pass its ARN", found.cluster.issuerURL())
	}
	return arn, found.checkAudience(existing, arn)
}
