// Package secretstore gives a team stores of the External Secrets Operator, with a role that reads only that team's secrets.
// The stores are in the team's namespace, and the role trusts one service account there, so no other team can use either.
package secretstore

import (
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/kube"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/rename"
	"example.com/ekskit/components/internal/role"
)

const (
	token      = "ekskit:index:SecretStore"
	apiVersion = "external-secrets.io/v1"
	patience   = "5m"
)

// SecretStore is a team's way to its secrets.
type SecretStore struct {
	pulumi.ResourceState

	// SecretsManager and ParameterStore are for an ExternalSecret's secretStoreRef.name, which they order after the store.
	// They are Name followed by "-secrets" and "-parameters", or empty for a service of which nothing may be read.
	SecretsManager, ParameterStore pulumi.StringOutput
	// ServiceAccount has the role. A store of your own in the namespace, such as one for another region, may name it too.
	ServiceAccount string
	// RoleARN and RoleName identify the role, which the policy of a key or a secret may have to name.
	RoleARN, RoleName pulumi.StringOutput
	// Options is for an ExternalSecret. It carries the cluster's provider, and the order after the stores and the operator.
	Options pulumi.ResourceOption
}

// New creates the role, its service account, and a SecretStore for each service that the team reads.
func New(ctx *pulumi.Context, name string, args *Args, opts ...pulumi.ResourceOption) (*SecretStore, error) {
	f := check.New(ctx, "secretstore", name)
	p := check.OrZero(args).resolve(f)
	if err := f.Err(); err != nil {
		return nil, err
	}
	none := pulumi.String("").ToStringOutput()
	c := &SecretStore{SecretsManager: none, ParameterStore: none, ServiceAccount: p.account.Name}
	if err := ctx.RegisterComponentResource(token, name, c, opts...); err != nil {
		return nil, err
	}
	account, err := p.identity(f, c)
	if err != nil {
		return nil, err
	}
	var ready []pulumi.Resource
	names := map[store]*pulumi.StringOutput{secretsManager: &c.SecretsManager, parameterStore: &c.ParameterStore}
	for _, s := range p.stores() {
		var resource pulumi.CustomResourceState
		err := kube.Register(ctx, "kubernetes:"+apiVersion+":SecretStore", name+s.suffix, p.object(s), &resource,
			pulumi.Parent(c), cluster.Options(p.cluster, append(slices.Clone(p.operator), account)), pulumi.Timeouts(&pulumi.CustomTimeouts{Create: patience, Update: patience}))
		if err != nil {
			return nil, err
		}
		ready = append(ready, &resource)
		*names[s] = output.After(ctx, pulumi.String(p.Name+s.suffix).ToStringOutput(), []pulumi.Resource{&resource})
	}
	c.Options = cluster.Options(p.cluster, ready)
	return c, ctx.RegisterResourceOutputs(c, pulumi.Map{"roleArn": c.RoleARN})
}

// identity returns the service account. It uses IRSA: Pod Identity serves only pods, and the operator asks for the account's token itself.
func (p plan) identity(f *check.Faults, c *SecretStore) (pulumi.Resource, error) {
	ctx, spec := f.Context(), p.role
	spec.Trust = p.cluster.OIDCProviderARN.ApplyT(func(arn string) string {
		return policy.TrustServiceAccounts(policy.Subject{ProviderARN: arn, Namespace: p.account.Namespace, ServiceAccount: p.account.Name})
	}).(pulumi.StringOutput)
	made, err := role.New(ctx, f.Name()+"-role", spec, c)
	if err != nil {
		return nil, err
	}
	c.RoleARN, c.RoleName = made.ARN, made.Name
	reserved := rename.Reserve(f, c, rename.Thing{Name: "service account " + p.account.Namespace + "/" + p.account.Name, In: p.cluster.Provider})
	return kube.ServiceAccount(ctx, f.Name()+"-account", p.account.Namespace, p.account.Name, role.Annotations(components.IRSA, made.ARN),
		pulumi.Parent(c), reserved, cluster.Options(p.cluster, slices.Concat(made.Ready, p.namespace)),
		f.Within("the AWS provider's role", made.ARN, check.Place{Account: p.cluster.AccountID}))
}

func (p plan) object(s store) pulumi.Map {
	metadata := pulumi.Map{"namespace": pulumi.String(p.account.Namespace), "name": pulumi.String(p.Name + s.suffix)}
	if !p.SkipWait {
		// The operator reports a store ready once it has assumed the role.
		metadata["annotations"] = pulumi.StringMap{"pulumi.com/waitFor": pulumi.String("condition=Ready")}
	}
	return pulumi.Map{
		"apiVersion": pulumi.String(apiVersion), "kind": pulumi.String("SecretStore"), "metadata": metadata,
		"spec": pulumi.Map{"provider": pulumi.Map{"aws": pulumi.Map{
			"service": pulumi.String(s.service), "region": p.cluster.Region,
			"auth": pulumi.Map{"jwt": pulumi.Map{"serviceAccountRef": pulumi.StringMap{"name": pulumi.String(p.account.Name)}}},
		}}},
	}
}
