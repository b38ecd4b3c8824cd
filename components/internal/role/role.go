// Package role makes every IAM role of the library, with its policies and the service accounts that act as it.
package role

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/rename"
)

const roleToken = "aws:iam/role:Role"

// Spec describes a role whose arguments have been checked.
type Spec struct {
	// Name is the physical name. Omitted, a unique one is made from the resource's name.
	Name  string
	Trust pulumi.StringInput
	// Partition and Account are the role's. Without them, its policies' ARNs are not compared with them.
	Partition, Account pulumi.StringInput
	Managed            Managed
	Inline             pulumi.StringMap
	Options            components.RoleOptions
	Tags               pulumi.StringMap
	// ResourceOptions go on the role itself.
	ResourceOptions []pulumi.ResourceOption
	// Retained says that those retain the role, which must then keep its policies.
	Retained bool

	// faults words the faults that are found late. [Resolve] sets it, and the cluster.
	faults     *check.Faults
	cluster    components.ClusterInfo
	trustFloor int
	// adoption, if set, takes over the running role of that Name.
	adoption *adoption
}

// Role is a role with its policies.
type Role struct {
	ARN, Name pulumi.StringOutput
	// Ready lists the role and every policy on it.
	Ready []pulumi.Resource
}

// New registers a role called name, and its policies, as children of parent.
func New(ctx *pulumi.Context, name string, spec Spec, parent pulumi.Resource) (*Role, error) {
	f := spec.faults
	if f == nil {
		f = check.New(ctx, "role", name)
	}
	args := pulumi.Map{"assumeRolePolicy": spec.checkedTrust(f, parent)}
	var named pulumi.ResourceOption
	if spec.Name != "" {
		// Two roles cannot share a name, so the old one has to go first.
		args["name"] = pulumi.String(spec.Name)
		named = pulumi.Composite(pulumi.DeleteBeforeReplace(true), rename.Reserve(f, parent, rename.Thing{Name: "role " + spec.Name, ID: spec.cluster.AccountID}),
			cluster.SoleInAccount(f, spec.cluster, "RoleName", "the role "+strconv.Quote(spec.Name), "choose another name, whatever its case, or leave it out"))
	} else {
		args["namePrefix"], named = pulumi.String(naming.Prefix(name)), naming.KeepPrefix()
	}
	if spec.Options.Path != "" {
		args["path"] = pulumi.String(spec.Options.Path)
	}
	if spec.Options.PermissionsBoundary != nil {
		args["permissionsBoundary"] = spec.Options.PermissionsBoundary.ToStringOutput()
	}
	if length := spec.Options.MaxSessionDuration; length != 0 {
		args["maxSessionDuration"] = pulumi.Int(length / time.Second)
	}
	if spec.adoption != nil {
		if err := spec.adoption.prepare(name, &spec, parent); err != nil {
			return nil, err
		}
	}
	if len(spec.Tags) > 0 {
		args["tags"] = spec.Tags
	}
	f.OverQuota(parent, "the role", spec.Managed.count(), "managed policies", policy.DefaultAttached, "Managed policies per role")
	place, change := check.Place{Partition: spec.Partition, Account: spec.Account}, f.OfChange()
	change.RoleTags(parent, spec.Tags)
	resource, err := check.Guarded(change, name, func(guard pulumi.ResourceOption) (*output.AWSResource, error) {
		return output.NewAWS(ctx, roleToken, name, args, pulumi.Parent(parent), named, guard,
			f.Within("PermissionsBoundary", spec.Options.PermissionsBoundary, place), pulumi.Composite(spec.ResourceOptions...))
	})
	if err != nil {
		return nil, err
	}
	role := &Role{ARN: resource.ARN, Name: resource.Name, Ready: []pulumi.Resource{resource}}
	withRole := pulumi.Composite()
	if spec.Retained {
		// Retained themselves, the policies that an edit takes away would stay in force.
		withRole = pulumi.DeletedWith(resource)
	}

	attached, err := attacher{f, name, resource.Name, place, parent, withRole}.attachAll(spec.Managed)
	if err != nil {
		return nil, err
	}
	role.Ready = append(role.Ready, attached...)
	inline, err := budgetOf(f, spec.cluster, resource.Name).enter(spec.Inline)
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(inline)) {
		put, err := putInline(ctx, name+"-inline-"+key, resource.Name, key, inline[key], parent, withRole, spec.adoption.holdInline(key))
		if err != nil {
			return nil, err
		}
		role.Ready = append(role.Ready, put)
	}
	return role, nil
}

// PutInline registers one inline policy on a role, which another component may own. If role is the
// very Name that [New] returned, the policy counts towards IAM's limit with the role's others.
// It keeps its first policyName, which holds the name of a component that may be renamed.
func PutInline(ctx *pulumi.Context, name string, cluster components.ClusterInfo, role pulumi.StringOutput, policyName string, document pulumi.StringInput, parent pulumi.Resource) (pulumi.Resource, error) {
	checked, err := budgetOf(check.New(ctx, "policy", name), cluster, role).enter(pulumi.StringMap{policyName: document})
	if err != nil {
		return nil, err
	}
	return putInline(ctx, name, role, policyName, checked[policyName], parent, pulumi.IgnoreChanges([]string{"name"}))
}

func putInline(ctx *pulumi.Context, name string, role pulumi.StringInput, policyName string, document pulumi.StringInput, parent pulumi.Resource, opts ...pulumi.ResourceOption) (pulumi.Resource, error) {
	return output.NewAWS(ctx, "aws:iam/rolePolicy:RolePolicy", name, pulumi.Map{
		"name":   pulumi.String(policyName),
		"role":   role,
		"policy": document,
	}, pulumi.Parent(parent), pulumi.Composite(opts...))
}
