// Package addon installs EKS managed add-ons, each with a role of its own where it needs one. [New]
// takes any add-on; the EBS and EFS drivers, metrics-server and the Pod Identity agent are ready-made.
package addon

import (
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/controller"
	"example.com/ekskit/components/internal/eks"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/rename"
	"example.com/ekskit/components/internal/role"
	"example.com/ekskit/components/internal/storage"
	"example.com/ekskit/components/internal/switches"
)

const token = "ekskit:index:Addon"

// Newest is a Version that takes the newest build for the cluster at every `pulumi up`.
const Newest = eks.NewestAddon

// Addon is an add-on of one cluster. With RolesOnly it is a [components.Handover].
type Addon struct {
	pulumi.ResourceState

	// Version is the build that is installed, or with RolesOnly the chart's version. It is empty with BuiltIn.
	Version pulumi.StringOutput
	// RoleARN and RoleName identify the add-on's role. They are empty if it has none.
	RoleARN, RoleName pulumi.StringOutput
	// StorageClass is for a claim's storageClassName, which it orders after the driver and so deletes
	// before it. It is empty if the add-on has no class.
	StorageClass pulumi.StringOutput
	// Ready is for pulumi.DependsOn, on objects that need the add-on.
	Ready []pulumi.Resource
	// Options is for a Kubernetes object that needs the add-on. It carries the cluster's provider and the dependency on Ready.
	Options pulumi.ResourceOption

	handover components.HandoverInfo
}

// HandoverInfo describes the chart to its installer. It is the zero value without RolesOnly.
func (a *Addon) HandoverInfo() components.HandoverInfo {
	return a.handover
}

// New installs any managed add-on.
func New(ctx *pulumi.Context, name string, args *Args, opts ...pulumi.ResourceOption) (*Addon, error) {
	f := check.New(ctx, "addon", name)
	return check.OrZero(args).resolve(f).create(ctx, f, name, opts)
}

func (p plan) create(ctx *pulumi.Context, f *check.Faults, name string, opts []pulumi.ResourceOption) (*Addon, error) {
	p.class.Claim(f, p.cluster)
	book := ledger.Of(f, p.cluster)
	if !p.builtIn {
		p.spec.After = slices.Concat(book.Use(ledger.Namespace(p.namespace)), switches.Companions(f, p.spec.Settings(), p.cluster, opts))
		// Karpenter and its nodes may need the others.
		if !p.shared() {
			p.spec.After = slices.Concat(p.spec.After, book.Follow(ledger.Nodes))
		}
		book.Provide(opts, append(controller.Provides(p.spec.Name), ledger.Exported)...)
	}
	if !p.builtIn && p.spec.Name == eks.PodIdentityAgent {
		cluster.DeclareAgent(f, p.cluster, cluster.AgentPresent)
		book.Provide(opts, ledger.Agent)
	}
	if err := f.Err(); err != nil {
		return nil, err
	}
	none := pulumi.String("").ToStringOutput()
	component := &Addon{Version: none, RoleARN: none, RoleName: none}
	if err := ctx.RegisterComponentResource(token, name, component, opts...); err != nil {
		return nil, err
	}

	if !p.builtIn {
		if err := p.install(ctx, f, name, component); err != nil {
			return nil, err
		}
	}
	if p.class != nil {
		class, err := p.class.Create(f, p.cluster, component, component.Ready)
		if component.Ready = append(component.Ready, class); err != nil {
			return nil, err
		}
	}
	if err := book.Ready(component, component.Ready...); err != nil {
		return nil, err
	}
	return component, component.finish(ctx, p.cluster, p.class)
}

// finish derives the remaining outputs from Ready.
func (a *Addon) finish(ctx *pulumi.Context, info components.ClusterInfo, class *storage.Class) error {
	a.Ready, a.Options, a.StorageClass = slices.Clip(a.Ready), cluster.Options(info, a.Ready), pulumi.String("").ToStringOutput()
	if class != nil {
		a.StorageClass = output.After(ctx, pulumi.String(class.Name).ToStringOutput(), a.Ready)
	}
	return ctx.RegisterResourceOutputs(a, pulumi.Map{"version": a.Version, "roleArn": a.RoleARN})
}

// install registers the role and the add-on.
func (p plan) install(ctx *pulumi.Context, f *check.Faults, name string, component *Addon) error {
	look := p.look(ctx, component)
	noCopy := p.noCopy(f, look)
	p.spec.Overwrites, p.role.ResourceOptions = p.overwrites(look), []pulumi.ResourceOption{noCopy}
	kept, err := p.keep(ctx, name, look, component)
	if err != nil {
		return err
	}
	spec := p.spec
	// Most add-ons are healthy only once their pods run.
	spec.After = slices.Concat(spec.After, p.cluster.Ready)
	if len(spec.Accounts.Names) > 0 {
		role, err := p.createRole(ctx, f, name, component)
		if err != nil {
			return err
		}
		component.RoleARN, component.RoleName = role.ARN, role.Name
		spec.RoleARN, spec.After = role.ARN, slices.Concat(spec.After, role.Ready)
	}
	reserved := rename.Reserve(f, component, rename.Thing{Name: "add-on " + spec.Name, In: p.cluster.Provider})
	// Named after the add-on, so that another Name does not inherit this one's remembered build.
	installed, works, err := eks.InstallAddon(ctx, name+"-"+spec.Name, f, spec, component, noCopy, kept, reserved)
	if err != nil {
		return err
	}
	works = eks.AllChecks(works, p.notAnothers(f, look, installed))
	component.Version, component.Ready = works.Before(installed.AddonVersion), []pulumi.Resource{works.Guards(installed)}
	component.Ready, err = controller.Guard(f, p.cluster, spec.Name, ledger.Release{}, component.Ready)
	return err
}

// createRole lists in the role's Ready all that the pods need for their credentials.
func (p plan) createRole(ctx *pulumi.Context, f *check.Faults, name string, component *Addon) (*role.Role, error) {
	accounts, spec := p.spec.Accounts, p.role
	spec.Trust = accounts.Trust(p.cluster.ARN, p.cluster.OIDCProviderARN)
	iamRole, err := role.New(ctx, name+"-role", spec, component)
	if err != nil {
		return nil, err
	}
	if p.policy != nil {
		inline, err := role.PutInline(ctx, name+"-policy", p.cluster, iamRole.Name, p.spec.Name+"-"+naming.Label(name, 63), p.policy, component)
		if err != nil {
			return nil, err
		}
		iamRole.Ready = append(iamRole.Ready, inline)
	}
	if accounts.Mechanism == components.PodIdentity {
		iamRole.Ready = append(iamRole.Ready, ledger.Of(f, p.cluster).Use(ledger.Agent)...)
	}
	return iamRole, nil
}
