package role

import (
	"crypto/rand"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/kube"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/running"
)

const (
	accountToken = "kubernetes:core/v1:ServiceAccount"
	addLater     = "name an account that has the role now, and add a new one in a later update"
)

// register creates the ServiceAccount, or for an adopted role patches it.
// The patch has an alias, so that to set Adopt deletes no account. The way back has none, and fails at the account that
// exists: an update of a whole ServiceAccount would drop all that kubectl has put there.
func (a Account) register(f *check.Faults, adopt bool, role *Role, annotations pulumi.StringMap, opts ...pulumi.ResourceOption) (pulumi.Resource, error) {
	created, patched := f.Name()+"-account"+a.suffix(), f.Name()+"-adopted-account"+a.suffix()
	alias := func(token string) pulumi.ResourceOption {
		return pulumi.Aliases([]pulumi.Alias{{Name: pulumi.String(created), Type: pulumi.String(token)}})
	}
	if !adopt {
		return kube.ServiceAccount(f.Context(), created, a.Namespace, a.Name, annotations, opts...)
	}
	return kube.AdoptedAccount(f.Context(), patched, a.Namespace, a.Name, annotations,
		pulumi.Composite(opts...), alias(accountToken), alias(accountToken+"Patch"), pulumi.DeletedWith(role.Ready[0]))
}

// compareAccounts refuses an account whose pods have other credentials now, and one that does not exist: a trust
// policy may cover a misspelt name.
func (a *adoption) compareAccounts(d *running.Differences, roleARN string) {
	for _, account := range a.plan.Accounts {
		if a.plan.Mechanism == components.PodIdentity {
			found, err := a.findAssociation(account, roleARN)
			if _, open := running.Open(a.faults, account.Cluster); open && err == nil && found.AssociationID == "" {
				err = a.faults.Errorf(account.field(), "is %s/%s, which has no association; "+addLater, account.Namespace, account.Name)
			}
			d.Add(err)
		} else if account.create {
			d.Add(a.annotatedWith(account, roleARN))
		}
	}
}

func (a *adoption) annotatedWith(account Account, roleARN string) error {
	f := a.faults
	world, open := running.Open(f, account.Cluster)
	if !open {
		return nil
	}
	var found struct{ Metadata running.Metadata }
	exists, err := running.Get(f, world, &found, "the service account "+account.Name, "/api/v1/namespaces/"+account.Namespace+"/serviceaccounts/"+account.Name)
	if now := found.Metadata.Annotations[components.RoleARNAnnotation]; exists && now != roleARN {
		return f.Errorf(account.field(), "is %s, whose annotation %s is %q, so its pods would get other rights; adopt that role, set SkipServiceAccount, "+
			"or first run `kubectl -n %s annotate --overwrite serviceaccount %s %[2]s=%[6]s`", found.Metadata.ID(), components.RoleARNAnnotation, now, account.Namespace, account.Name, roleARN)
	}
	if !exists && err == nil {
		return f.Errorf(account.field(), "is %s/%s, which does not exist; "+addLater, account.Namespace, account.Name)
	}
	return err
}

type association struct {
	ClusterName, AssociationID, RoleARN string
	Tags                                map[string]string
}

// findAssociation returns the zero value if the account has none. The provider has no function for it.
func (a *adoption) findAssociation(account Account, roleARN string) (association, error) {
	f, run := a.faults, a.faults.Context().Context()
	world, open := running.Open(f, account.Cluster)
	if !open {
		return association{}, nil
	}
	var listed struct{ Associations []association }
	var described struct{ Association association }
	cluster := check.Peek(run, account.Cluster.Name)
	err := world.AWS(run, &listed, "eks", "list-pod-identity-associations", "--cluster-name", cluster, "--namespace", account.Namespace, "--service-account", account.Name)
	if err == nil && len(listed.Associations) > 0 {
		err = world.AWS(run, &described, "eks", "describe-pod-identity-association", "--cluster-name", cluster, "--association-id", listed.Associations[0].AssociationID)
	}
	if err != nil {
		return association{}, running.Unreadable(f, "the association of "+account.Namespace+"/"+account.Name, err)
	}
	if now := described.Association.RoleARN; now != "" && now != roleARN {
		return association{}, f.Errorf(account.field(), "is %s/%s, which is associated with %s, so its pods would get other rights; adopt that role, or name another account", account.Namespace, account.Name, now)
	}
	return described.Association, nil
}

// importAssociation imports the account's association, if it has one and the state has not.
//
// An association's ID in the state is not the one that imports it, so Pulumi would take a second import for a replacement
// and delete it. The note tells: it has the name of the pause that follows an association which the component has created.
func (a *adoption) importAssociation(account Account, noteName string, role *Role, parent pulumi.Resource) (pulumi.ResourceOption, error) {
	const key = "run"
	ctx, thisRun := a.faults.Context(), rand.Text()
	note, err := output.NewRecord(ctx, noteName, pulumi.StringMap{key: pulumi.String(thisRun)},
		pulumi.Parent(parent), pulumi.IgnoreChanges([]string{"input"}), pulumi.Protect(false), pulumi.DependsOn(role.Ready))
	if err != nil {
		return nil, err
	}
	id := output.Gate(func() (pulumi.IDOutput, error) {
		none := pulumi.ID("").ToIDOutput()
		noted, err := output.Await[map[string]any](ctx.Context(), note.Input)
		found, _ := a.find()
		if err != nil || found == nil || len(noted.Value) > 0 && noted.Value[key] != thisRun {
			return none, err
		}
		existing, err := a.findAssociation(account, found.ARN)
		if existing.AssociationID == "" {
			return none, err
		}
		if _, _, own := a.mark(existing.Tags); own {
			return none, a.faults.Errorf(account.field(), "is %s/%s, whose association the component has under another key; put that key back, or remove the account in one update and add it in the next",
				account.Namespace, account.Name)
		}
		return pulumi.ID(existing.ClusterName + "," + existing.AssociationID).ToIDOutput(), nil
	})
	return pulumi.Composite(pulumi.Import(id), pulumi.DeletedWith(role.Ready[0])), nil
}
