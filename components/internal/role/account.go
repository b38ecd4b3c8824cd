package role

import (
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/rename"
)

// The type tokens of the two components. A controller that changes its mechanism needs both, for an alias.
const (
	IRSAToken        = "ekskit:index:IrsaRole"
	PodIdentityToken = "ekskit:index:PodIdentity"
)

// Bound is a registered plan.
type Bound struct {
	Identity components.IdentityInfo
	// ServiceAccountName and Options make whatever uses them depend on all of Identity.Ready.
	ServiceAccountName pulumi.StringOutput
	Options            pulumi.ResourceOption
	// Annotations make whatever uses them depend on all but the ServiceAccounts.
	Annotations pulumi.StringMapOutput
}

// NewIdentity is the constructor of an IrsaRole or a PodIdentity.
func NewIdentity(f *check.Faults, args AccountArgs, component pulumi.ComponentResource, opts []pulumi.ResourceOption) (Bound, error) {
	plan := args.resolve(f)
	if err := f.Err(); err != nil {
		return Bound{}, err
	}
	bound, err := plan.Create(f, component, opts...)
	bound.Identity.Cluster = args.Main.Cluster
	for _, a := range plan.Accounts {
		if err == nil {
			err = ledger.Of(f, a.Cluster).Ready(component, bound.Identity.Ready...)
		}
	}
	return bound, err
}

// Create registers the component, with the role, the associations and the ServiceAccounts as its children.
func (p AccountPlan) Create(f *check.Faults, component pulumi.ComponentResource, opts ...pulumi.ResourceOption) (Bound, error) {
	ctx, name, main, spec, token := f.Context(), f.Name(), p.Accounts[0], p.Role, IRSAToken
	if p.Mechanism == components.PodIdentity {
		token = PodIdentityToken
	}
	if err := ctx.RegisterComponentResource(token, name, component, opts...); err != nil {
		return Bound{}, err
	}
	accountsTrust := p.trustPolicy(f)
	spec.Trust = p.withOtherTrust(accountsTrust)
	if p.adopt {
		spec.adoption = &adoption{faults: f, plan: p, accountsTrust: accountsTrust}
	}
	role, err := New(ctx, name+"-role", spec, component)
	if err != nil {
		return Bound{}, err
	}
	role.ARN = inAccountOf(f, role.ARN, main.Cluster)
	annotations, outputs := Annotations(p.Mechanism, role.ARN), pulumi.Map{"roleArn": role.ARN}

	inAWS := slices.Clone(role.Ready)
	var accounts []pulumi.Resource
	var associations pulumi.StringArray
	for _, a := range p.Accounts {
		var links []pulumi.Resource
		reserved := pulumi.Composite()
		if a.create || p.Mechanism == components.PodIdentity {
			reserved = a.reserve(f, component)
		}
		if p.Mechanism == components.PodIdentity {
			var arn pulumi.StringOutput
			if arn, links, err = a.associate(f, role, spec, component, reserved); err != nil {
				return Bound{}, err
			}
			inAWS, associations = append(inAWS, links...), append(associations, arn)
			outputs["associationArns"] = associations
		}
		if !a.create {
			continue
		}
		// Pods cannot start without their account, so this order keeps them from running without credentials.
		account, err := a.register(f, p.adopt, role, annotations,
			pulumi.Parent(component), reserved, cluster.Options(a.Cluster, slices.Concat(role.Ready, links, ledger.Of(f, a.Cluster).Use(ledger.Namespace(a.Namespace)))))
		if err != nil {
			return Bound{}, err
		}
		accounts = append(accounts, account)
	}

	ready := slices.Concat(inAWS, accounts)
	return Bound{
		Identity: components.IdentityInfo{
			Namespace: main.Namespace, ServiceAccount: main.Name, OwnsServiceAccount: main.create,
			RoleARN: role.ARN, RoleName: role.Name, Mechanism: p.Mechanism, Ready: ready,
		},
		ServiceAccountName: output.After(ctx, pulumi.String(main.Name).ToStringOutput(), ready),
		Options:            cluster.Options(main.Cluster, ready),
		Annotations:        output.After(ctx, annotations.ToStringMapOutput(), inAWS),
	}, ctx.RegisterResourceOutputs(component, outputs)
}

func (a Account) reserve(f *check.Faults, component pulumi.Resource) pulumi.ResourceOption {
	kind := "association of "
	if a.create {
		kind = "service account "
	}
	return rename.Reserve(f, component, rename.Thing{Name: kind + a.Namespace + "/" + a.Name, In: a.Cluster.Provider})
}

// Annotations returns what a ServiceAccount must carry to act as the role.
func Annotations(mechanism components.Mechanism, roleARN pulumi.StringInput) pulumi.StringMap {
	if mechanism == components.PodIdentity {
		return pulumi.StringMap{}
	}
	return pulumi.StringMap{components.RoleARNAnnotation: roleARN}
}

// inAccountOf catches a forgotten AWS provider: IAM accepts such a role, and no pod can assume it.
func inAccountOf(f *check.Faults, roleARN pulumi.StringOutput, cluster components.ClusterInfo) pulumi.StringOutput {
	return pulumi.StringArray{roleARN, cluster.AccountID}.ToStringArrayOutput().ApplyT(func(values []string) (string, error) {
		if role, ok := check.ParseARN(values[0]); ok && role.Account != values[1] {
			return "", f.Errorf("the role", "is in AWS account %s but the cluster is in %s; pass the cluster's AWS provider with pulumi.Provider", role.Account, values[1])
		}
		return values[0], nil
	}).(pulumi.StringOutput)
}
