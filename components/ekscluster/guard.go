package ekscluster

import (
	"cmp"
	"errors"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/ekscluster/internal/live"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/rename"
)

// The keys of the record.
const regionKey, rolePathKey = "region", "rolePath"

// change is an update as the guard has read it. It has no Cluster unless a running one is kept.
type change struct {
	wanted live.Wanted
	live.State
}

// guard compares the arguments with the running cluster, and holds back the component's
// URN until the change has been found safe. A child cannot be registered without its parent's URN, so even
// `up --skip-preview` does no harm. A transformation would not do: a later one, such as a stack's, undoes its options.
// Only the notes that the guard itself reads are children of b.unguarded.
func (b *builder) guard(name pulumi.StringOutput) error {
	// Until a replacement is allowed, the record's Input gives back the deployed arguments.
	opts := []pulumi.ResourceOption{pulumi.Parent(b.unguarded)}
	if !b.AllowReplacement {
		opts = append(opts, pulumi.IgnoreChanges([]string{"input"}))
	}
	record, err := output.NewRecord(b.ctx, b.name+"-record", pulumi.Map{regionKey: b.info.Region, rolePathKey: pulumi.String(b.rolePath())}, opts...)
	if err != nil {
		return err
	}
	b.owner, b.goOn = record.ID().ToStringOutput(), make(chan struct{})
	b.nameIsFree = func() error { return nil }
	if b.Name != "" {
		b.nameIsFree = rename.Reserve(b.faults, b.unguarded, rename.Thing{Name: "cluster " + b.Name, ID: pulumi.Sprintf("%s %s", b.info.AccountID, b.info.Region)}).Err
	}
	b.change = sync.OnceValues(func() (change, error) { return b.readChange(name, record) })
	b.component.urn = b.unguarded.URN().ApplyT(func(urn pulumi.URN) (pulumi.URN, error) {
		_, err := b.change()
		return urn, err
	}).(pulumi.URNOutput)
	return nil
}

// awaitGuard lets a refusal end the program before other components act on the refused arguments.
func (b *builder) awaitGuard() error {
	decided := make(chan error, 1)
	go func() {
		_, err := output.Await[pulumi.URN](b.ctx.Context(), b.component.urn)
		decided <- err
	}()
	select {
	case err := <-decided:
		return err
	case <-b.goOn:
		return nil
	}
}

func (b *builder) readChange(name pulumi.StringOutput, record *output.Record) (c change, err error) {
	wantedName, known := peek[string](b.ctx, name)
	if !known {
		return c, nil
	}
	owner, _ := peek[string](b.ctx, b.owner)
	if c.Cluster, err = b.reader.Find(wantedName, owner); err != nil {
		return c, err
	}
	if err = b.refuseRename(owner, c.Cluster); err != nil {
		return c, err
	}
	if err = b.nameIsFree(); err != nil {
		return c, err
	}
	deployed, _ := peek[map[string]any](b.ctx, record.Input)
	c.Region, _ = deployed[regionKey].(string)
	c.RolePath, _ = deployed[rolePathKey].(string)
	if c.wanted, err = b.wanted(wantedName, owner, c.Cluster); err != nil {
		return c, err
	}
	if err = b.reader.Read(c.wanted, &c.State); err != nil {
		return c, err
	}
	// The group of someone else's running cluster is never taken over.
	if c.wanted.Logs != nil && (c.Cluster == nil || owner != "" && c.Cluster.Owner == owner) {
		c.LogGroup = b.reader.LogGroup(wantedName)
	}
	refusals := live.Refusals(c.wanted, c.State)
	for _, r := range refusals {
		if r.Warning {
			b.warn("%s %s", r.Field, r.Problem)
		}
	}
	if live.Replaces(c.wanted, c.State) {
		c.Cluster = nil
	}
	return c, b.refused(refusals)
}

// decideAgain is for the facts that only a child's step gives, and that the guard therefore cannot wait for.
func (b *builder) decideAgain(learn func(*change)) error {
	c, err := b.change()
	if err != nil {
		return err
	}
	learn(&c)
	return b.refused(live.Refusals(c.wanted, c.State))
}

func (b *builder) refused(refusals []live.Refusal) (err error) {
	for _, r := range refusals {
		if !r.Warning {
			err = errors.Join(err, b.faults.Errorf(r.Field, "%s", r.Problem))
		}
	}
	return err
}

// wanted turns the plan into plain values. Every child waits for it, so it awaits only what can be compared with the running cluster.
func (b *builder) wanted(name, owner string, running *live.Cluster) (live.Wanted, error) {
	w := live.Wanted{AllowReplacement: b.AllowReplacement, NodeGroups: !b.compute.NoNodeGroups, Settings: live.Settings{
		Name: name, Owner: owner, Version: b.Version, IPFamily: string(b.IPFamily), ServiceCIDR: b.ServiceCIDR, RolePath: b.rolePath(),
		Endpoint: string(b.Endpoint), Support: string(b.Support), LogTypes: b.Logs.typeNames(),
		Adopted: b.Adopt, Encrypted: b.Encryption != nil, OwnKey: b.makesKey(), Fargate: len(b.profiles) > 0, AutoMode: b.auto != nil,
	}}
	w.RoleARN, w.Groups = b.awaitID(b.ClusterRoleARN), b.wantedGroups()
	if b.Logs.hasGroup() {
		w.Logs = &live.WantedLogs{RetentionDays: b.Logs.days(), Stated: b.Logs.RetentionDays != 0, Disposable: b.Disposable}
	}
	w.OpenByOmission, w.PolicyByDefault = b.openByOmission, b.policyByDefault
	w.Region, _ = peek[string](b.ctx, b.info.Region)
	if running == nil {
		return w, nil
	}
	// A network that has failed must not pass for another one.
	subnets, err := output.Await[[]string](b.ctx.Context(), b.network.PrivateSubnetIDs)
	if err != nil {
		return w, err
	}
	w.VpcID, w.PrivateSubnetIDs, w.SubnetIDs = b.awaitID(b.network.VpcID), subnets.Value, b.awaitIDs(b.ControlPlaneSubnetIDs)
	w.Components = []string{b.name, b.awaitID(b.firstName)}
	w.Zones, _ = peek[[]string](b.ctx, b.network.Zones)
	if b.auto != nil {
		w.NodePools, w.NodeRoleARN = b.auto.pools, b.awaitID(b.auto.roleARN)
	}
	if !b.Adopt || running.Owner != "" {
		return w, nil
	}
	w.PublicCIDRs, w.SecurityGroupIDs = b.awaitIDs(b.PublicAccessCIDRs), b.awaitIDs(b.SecurityGroupIDs)
	if w.Logs != nil {
		w.RetentionDays = &w.Logs.RetentionDays
	}
	for _, a := range b.coreAddons() {
		configuration, _ := peek[string](b.ctx, pulumi.JSONMarshal(a.Configuration))
		w.Addons = append(w.Addons, live.Addon{Name: a.name, Field: a.field, Version: a.Version, Configuration: configuration, Required: a.installed, TakeOver: a.TakeOver})
	}
	return w, nil
}

// awaitID is empty for an omitted argument.
func (b *builder) awaitID(id pulumi.StringInput) string {
	if id == nil {
		return ""
	}
	text, _ := peek[string](b.ctx, id)
	return cmp.Or(text, live.Unknown)
}

// awaitIDs is nil for an omitted argument.
func (b *builder) awaitIDs(ids pulumi.StringArrayInput) []string {
	if ids == nil {
		return nil
	}
	texts, _ := peek[[]string](b.ctx, ids)
	return append([]string{}, texts...)
}

func (p *plan) rolePath() string {
	return cmp.Or(p.Roles.Path, "/")
}
