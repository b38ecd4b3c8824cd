// Package team gives a group of people a namespace of their own: a quota, default requests, a Pod Security
// level, access entries that reach no further than the namespace, and an admission policy that keeps them to their own names.
package team

import (
	"maps"
	"slices"

	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/kube"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/rename"
)

const (
	token = "ekskit:index:Team"
	// objectName is the name of the quota and the limit range, and starts those of the role bindings.
	objectName = "team"
	rbacGroup  = "rbac.authorization.k8s.io"
)

// Team is a namespace with its quota and its members' access.
type Team struct {
	pulumi.ResourceState

	// Namespace is for arguments that take a plain string, such as an IrsaRole's. The library's
	// components find the order by themselves.
	Namespace string
	// ReadyNamespace is the same name as an Output, which resolves once the quota and the default requests apply.
	ReadyNamespace pulumi.StringOutput
	// Options is for an object of your own in the namespace. It carries the cluster's provider, and
	// orders the object after the quota and the controllers.
	Options pulumi.ResourceOption

	info components.TeamInfo
}

// TeamInfo makes the team a [components.Team], which a gateway admits for its Hosts.
func (t *Team) TeamInfo() components.TeamInfo { return t.info }

// builder registers the children of a Team.
type builder struct {
	plan
	ctx       *pulumi.Context
	name      string
	faults    *check.Faults
	component *Team
	// after carries the caller's DependsOn to the entries that are not the team's children.
	after pulumi.ResourceOption
	// parts are what the members need, which a refused destroy must leave.
	parts []pulumi.Resource
}

// New creates the namespace, its limits and its members' access.
func New(ctx *pulumi.Context, name string, args *Args, opts ...pulumi.ResourceOption) (*Team, error) {
	f := check.New(ctx, "team", name)
	given, firstName := check.OrZero(args), name
	var nameNote []pulumi.Resource
	if given.Namespace == "" {
		firstName, nameNote = rename.FirstNameNow(f, "team", opts)
	}
	p := given.resolve(f, firstName)
	if err := f.Err(); err != nil {
		return nil, err
	}
	c := &Team{Namespace: p.Namespace, info: components.TeamInfo{Cluster: p.Cluster, Namespace: p.Namespace, Hosts: p.Hosts}}
	if err := ctx.RegisterComponentResource(token, name, c, opts...); err != nil {
		return nil, err
	}
	after, err := output.DependenciesOf(opts)
	if err != nil {
		return nil, err
	}
	b := &builder{plan: p, ctx: ctx, name: name, faults: f, component: c, after: after, parts: nameNote}

	namespace, err := b.namespace()
	if err != nil {
		return nil, err
	}
	ready, err := b.limits(namespace)
	if err != nil {
		return nil, err
	}
	limited := ready[len(ready)-1]
	if err := b.accessEntries(limited); err != nil {
		return nil, err
	}
	if err := b.roleBindings(limited); err != nil {
		return nil, err
	}

	// With the trigger, the engine's refusal of another namespace names the remedy too.
	if err := output.Keep(ctx, name, c, !p.Disposable, slices.Concat(ready, b.parts), pulumi.ReplacementTrigger(pulumi.String(p.Namespace))); err != nil {
		return nil, err
	}
	if err := p.ledger.Ready(c, ready...); err != nil {
		return nil, err
	}
	c.ReadyNamespace = output.After(ctx, pulumi.String(p.Namespace).ToStringOutput(), ready)
	c.Options = cluster.Options(p.cluster, ready)
	return c, ctx.RegisterResourceOutputs(c, pulumi.Map{"namespace": c.ReadyNamespace})
}

// limits returns the namespace and those of its limits that it has, each created after the one before it.
func (b *builder) limits(namespace pulumi.Resource) ([]pulumi.Resource, error) {
	ready := []pulumi.Resource{namespace}
	if b.hasDefaults {
		defaults, err := b.object(namespace, "v1", "LimitRange", "defaults", objectName, kubernetes.UntypedArgs{"spec": b.limitRange()})
		if ready = append(ready, defaults); err != nil {
			return nil, err
		}
	}
	nothingLost, err := b.deployed.Record(b.faults, b.component)
	if err != nil || b.NoQuota {
		return ready, err
	}
	// A quota without the defaults would reject every pod that states no requests.
	quota, err := b.object(ready[1], "v1", "ResourceQuota", "quota", objectName, kubernetes.UntypedArgs{"spec": map[string]any{"hard": b.hard}}, nothingLost)
	return append(ready, quota), err
}

func (b *builder) namespace() (pulumi.Resource, error) {
	reserved := rename.Reserve(b.faults, b.component, rename.Thing{Name: "namespace " + b.Namespace, In: b.cluster.Provider})
	confined, err := b.admission(reserved)
	if err != nil {
		return nil, err
	}
	labels := map[string]string{enforceLabel: string(b.PodSecurity), warnLabel: string(b.PodSecurity)}
	if !b.NoReadinessGates {
		maps.Copy(labels, kube.GateLabels())
	}
	maps.Copy(labels, b.Labels)
	metadata := map[string]any{"name": b.Namespace, "labels": labels}
	if len(b.Annotations) > 0 {
		metadata["annotations"] = maps.Clone(b.Annotations)
	}
	fromChart, err := output.Inherit(b.ctx, b.cluster.Provider, "namespace-"+b.Namespace)
	if err != nil {
		return nil, err
	}
	// Deleting the namespace deletes what members have put there, which its controllers must still clean up after.
	served := pulumi.DependsOn(slices.Concat(b.ledger.Use(ledger.Services(ledger.Unplaced)...), b.ledger.Follow(ledger.SecretsOperator), []pulumi.Resource{confined}))
	var resource pulumi.CustomResourceState
	return &resource, kube.Register(b.ctx, "kubernetes:core/v1:Namespace", b.name+"-namespace",
		kubernetes.UntypedArgs{"apiVersion": "v1", "kind": "Namespace", "metadata": metadata},
		&resource, pulumi.Parent(b.component), pulumi.Provider(b.cluster.Provider), fromChart, served, output.Protect(!b.Disposable))
}

// object registers a Kubernetes object in the namespace.
func (b *builder) object(after pulumi.Resource, apiVersion, kind, suffix, name string, fields kubernetes.UntypedArgs, opts ...pulumi.ResourceOption) (pulumi.Resource, error) {
	fields["apiVersion"], fields["kind"], fields["metadata"] = apiVersion, kind, map[string]any{"namespace": b.Namespace, "name": name}
	if apiVersion == "v1" {
		apiVersion = "core/v1"
	}
	var resource pulumi.CustomResourceState
	b.parts = append(b.parts, &resource)
	return &resource, kube.Register(b.ctx, "kubernetes:"+apiVersion+":"+kind, b.name+"-"+suffix, fields, &resource,
		pulumi.Parent(b.component), pulumi.Provider(b.cluster.Provider), pulumi.DependsOn([]pulumi.Resource{after}), pulumi.Composite(opts...))
}

// roleBindings add what EKS's access policies cannot give: custom resources, and a second namespace at the same level.
func (b *builder) roleBindings(after pulumi.Resource) error {
	for _, level := range levels {
		var subjects []map[string]any
		for _, m := range b.members {
			if m.Access == level && m.bound {
				subjects = append(subjects, map[string]any{"apiGroup": rbacGroup, "kind": "Group", "name": m.group()})
			}
		}
		if subjects == nil {
			continue
		}
		role := level.clusterRole()
		_, err := b.object(after, rbacGroup+"/v1", "RoleBinding", role, objectName+"-"+role, kubernetes.UntypedArgs{
			"roleRef":  map[string]any{"apiGroup": rbacGroup, "kind": "ClusterRole", "name": role},
			"subjects": subjects,
		})
		if err == nil && b.hasRoutes {
			err = b.grantRoutes(after, level, subjects)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
