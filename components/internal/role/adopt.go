package role

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/iam"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/running"
)

// policyWait bounds the role's wait for its policies, which may name a resource that in turn waits for the role.
const policyWait = 10 * time.Second

// adoption takes over a running role. Only the role is imported: to attach a policy that it has, or to put one
// that it has, changes nothing in IAM, so its pods keep their rights throughout.
type adoption struct {
	faults        *check.Faults
	plan          AccountPlan
	accountsTrust pulumi.StringInput

	// The keeper's tag on the role tells that this component has it already, and may change it.
	keeper *output.Keeper
	// find returns nil if a preview cannot read the role.
	find func() (*iam.FoundRole, error)
	// described has the policies, which no function of the provider lists.
	described struct {
		pulumi.CustomResourceState
		Managed pulumi.StringArrayOutput    `pulumi:"managedPolicyArns"`
		Inline  pulumi.StringMapArrayOutput `pulumi:"inlinePolicies"`
	}
	// passed returns the refusals that hold the role back.
	passed func() error
}

// prepare turns the spec of a new role into that of the running one.
func (a *adoption) prepare(name string, spec *Spec, parent pulumi.Resource) (err error) {
	ctx, wanted := a.faults.Context(), *spec
	if a.keeper, err = output.NewKeeper(ctx, name+"-keeper", true, parent); err != nil {
		return err
	}
	a.find = sync.OnceValues(func() (*iam.FoundRole, error) { return a.lookUp(wanted.Name, parent) })
	id := output.UnknownIfEmpty(ctx, output.Gate(func() (pulumi.StringOutput, error) {
		found, err := a.find()
		return pulumi.String(check.OrZero(found).Name).ToStringOutput(), err
	})).ApplyT(func(name string) pulumi.ID { return pulumi.ID(name) }).(pulumi.IDOutput)
	// An inline policy may have been a secret Output.
	err = ctx.ReadResource(roleToken, name+"-running", id, nil, &a.described, pulumi.Parent(parent), pulumi.Protect(false),
		pulumi.AdditionalSecretOutputs([]string{"inlinePolicies"}))
	if err != nil {
		return err
	}
	a.passed = sync.OnceValue(func() error { return a.refusals(wanted, parent) })
	spec.Tags, spec.Retained = a.keeper.Tags(spec.Tags), true
	spec.ResourceOptions = append(slices.Clip(spec.ResourceOptions), pulumi.Import(pulumi.ID(spec.Name)), pulumi.RetainOnDelete(true),
		pulumi.IgnoreChanges([]string{"description"}), output.Hold(a.passed))
	return nil
}

func (a *adoption) lookUp(name string, parent pulumi.Resource) (*iam.FoundRole, error) {
	f := a.faults
	found, err := iam.FindRole(f.Context(), name, pulumi.Parent(parent))
	switch {
	case err != nil && (strings.Contains(err.Error(), "NoSuchEntity") || strings.Contains(err.Error(), "couldn't find resource")):
		return nil, f.Errorf("RoleName", "is %q and Adopt is set, but the account has no such role; check the name and the AWS provider, or remove Adopt to create one", name)
	case err != nil:
		return nil, running.Unreadable(f, "the role "+name, err)
	case found.ARN == "":
		// The provider's configuration is unknown, so it has read nothing.
		return nil, nil
	case path.Base(found.ARN) != name:
		// IAM finds a role in any case, and the provider would replace it.
		return nil, f.Errorf("RoleName", "is %q; write %q, as IAM does", name, path.Base(found.ARN))
	}
	return found, nil
}

// mark returns the keeper's tag among those of a role or an association, and whether it is this component's.
func (a *adoption) mark(tags map[string]string) (key, holder string, own bool) {
	for key, value := range a.keeper.Tags(nil) {
		return key, tags[key], tags[key] != "" && tags[key] == check.Peek(a.faults.Context().Context(), value)
	}
	return "", "", false
}

func (a *adoption) refusals(wanted Spec, parent pulumi.Resource) error {
	found, err := a.find()
	if found == nil {
		return err
	}
	d := running.Compare(a.faults, "role")
	key, holder, own := a.mark(found.Tags)
	if holder != "" && !own && !a.keeper.Left(found.Tags) {
		stack, _, _ := strings.Cut(holder, " ")
		d.Refuse("Adopt", "is set, but the stack %s has adopted the role. To move it, remove it there and run `aws iam untag-role --role-name %s --tag-keys %s`", stack, found.Name, key)
		return d.Err()
	}
	if cmp.Or(wanted.Options.Path, "/") != found.Path {
		d.Refuse("Role.Path", "differs from the running role, and IAM cannot move one; set it to %q", found.Path)
	}
	if !own {
		a.compareSettings(d, wanted, found, key)
		a.compareTrust(d, wanted, found.Trust)
		a.comparePolicies(d, wanted, parent)
		a.compareAccounts(d, found.ARN)
	}
	return d.Err()
}

func (a *adoption) compareSettings(d *running.Differences, wanted Spec, found *iam.FoundRole, markKey string) {
	run, options := a.faults.Context().Context(), wanted.Options
	length := time.Duration(found.MaxSessionSeconds) * time.Second
	d.Expect(cmp.Or(options.MaxSessionDuration, time.Hour) == length, "Role.MaxSessionDuration", "set it to %d * time.Second", found.MaxSessionSeconds)

	switch boundary := check.Peek(run, options.PermissionsBoundary); {
	case found.PermissionsBoundary == "":
		d.Expect(options.PermissionsBoundary == nil, "Role.PermissionsBoundary",
			"the role has none, so remove it or, if it is the cluster's, first run `aws iam put-role-permissions-boundary`")
	case boundary != "" || options.PermissionsBoundary == nil:
		d.Expect(boundary == found.PermissionsBoundary, "Role.PermissionsBoundary", "set it to %q", found.PermissionsBoundary)
	}

	// Policies elsewhere may go by a role's tags.
	lost := maps.Clone(found.Tags)
	maps.DeleteFunc(lost, func(key, value string) bool {
		if wanted.Tags[key] == nil {
			return key == markKey || strings.HasPrefix(key, "aws:")
		}
		given, known := output.Peek[string](run, wanted.Tags[key])
		return !known || given == value
	})
	for _, key := range slices.Sorted(maps.Keys(lost)) {
		d.Expect(false, check.Key("Tags", key), "set it to %q", lost[key])
	}
}

func (a *adoption) compareTrust(d *running.Differences, wanted Spec, inForce string) {
	run := a.faults.Context().Context()
	accounts, whole := check.Peek(run, a.accountsTrust), check.Peek(run, wanted.Trust)
	if whole == "" {
		return
	}
	if added := policy.Uncovered(accounts, inForce); added != "" {
		d.Expect(false, "ServiceAccount", "name only accounts that it trusts, here and in OtherAccounts, under the mechanism that it uses: its trust policy is `%s`", policy.Uncovered(inForce, ""))
	} else if !policy.Same(whole, inForce) {
		others := policy.Uncovered(inForce, accounts)
		d.Expect(others == "", "OtherTrust", "set it to `%s`", others)
		d.Expect(others != "", "OtherTrust", "remove it")
	}
}

func (a *adoption) comparePolicies(d *running.Differences, wanted Spec, parent pulumi.Resource) {
	run := a.faults.Context().Context()
	soon, cancel := context.WithTimeout(run, policyWait)
	defer cancel()

	attached, _ := output.Peek[[]string](run, a.described.Managed)
	stated, unknown := maps.Clone(wanted.Managed.fields), false
	for _, entry := range wanted.Managed.outputs {
		if arn := peekUntil(soon, entry.policy); arn != "" {
			stated[attachmentKey(arn)] = entry.field
		} else {
			unknown = true
			a.faults.Warn(parent, "%s is not known before the role, so whether the running role has exactly these managed policies went unchecked", entry.field)
		}
	}
	for _, arn := range attached {
		d.Expect(stated[attachmentKey(arn)] != "" || unknown, "ManagedPolicies", "add %q", arn)
		delete(stated, attachmentKey(arn))
	}
	for _, field := range slices.Sorted(maps.Values(stated)) {
		d.Expect(false, field, "remove it")
	}

	inForce := a.inline()
	for _, name := range slices.Sorted(maps.Keys(inForce)) {
		d.Expect(wanted.Inline[name] != nil, check.Key("InlinePolicies", name), "set it to `%s`", inForce[name])
	}
	for _, name := range slices.Sorted(maps.Keys(wanted.Inline)) {
		compareInline(d, name, peekUntil(soon, wanted.Inline[name]), inForce[name])
	}
}

// inline returns the running role's inline policies, each on one line.
func (a *adoption) inline() map[string]string {
	policies, _ := output.Peek[[]map[string]string](a.faults.Context().Context(), a.described.Inline)
	documents := map[string]string{}
	for _, p := range policies {
		if name := p["name"]; name != "" {
			documents[name] = policy.Uncovered(p["policy"], "")
		}
	}
	return documents
}

// compareInline passes a stated document that is not known.
func compareInline(d *running.Differences, name, stated, inForce string) {
	d.Expect(inForce != "", "the inline policy "+name, "remove it from Policies or InlinePolicies")
	d.Expect(inForce == "" || stated == "" || policy.Same(stated, inForce), "the inline policy "+name, "set %s to `%s`", check.Key("InlinePolicies", name), inForce)
}

// holdInline compares a document that came too late for the role. There may be no adoption.
func (a *adoption) holdInline(name string) pulumi.ResourceOption {
	if a == nil {
		return pulumi.Composite()
	}
	return output.Hold(func() error {
		found, err := a.find()
		if found == nil {
			return err
		}
		d := running.Compare(a.faults, "role")
		// The role has the other refusals, which this one would hide.
		if _, _, own := a.mark(found.Tags); !own && a.passed() == nil {
			compareInline(d, name, check.Peek(a.faults.Context().Context(), a.plan.Role.Inline[name]), a.inline()[name])
		}
		return d.Err()
	})
}

// peekUntil is [check.Peek] with a deadline, which the SDK's wait does not heed.
func peekUntil(deadline context.Context, input pulumi.StringInput) string {
	if text, isLiteral := output.Literal(input); isLiteral {
		return text
	}
	done := make(chan string, 1)
	go func() { done <- check.Peek(context.WithoutCancel(deadline), input) }()
	select {
	case text := <-done:
		return text
	case <-deadline.Done():
		return ""
	}
}
