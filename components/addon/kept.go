package addon

import (
	"path"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/eks"
	"example.com/ekskit/components/internal/iam"
	"example.com/ekskit/components/internal/output"
)

// shared reports whether pods that are not the stack's depend on the add-on.
func (p plan) shared() bool {
	return p.spec.Preserve || p.spec.Name == eks.PodIdentityAgent
}

// keep has a shared add-on and its role outlast the component, unless the cluster is disposable. It returns the add-on's option.
func (p *plan) keep(ctx *pulumi.Context, name string, look func() running, parent pulumi.Resource) (pulumi.ResourceOption, error) {
	if !p.shared() {
		return pulumi.Composite(), nil
	}
	keeper, err := output.NewKeeper(ctx, name+"-keeper", !p.cluster.Disposable, parent)
	if err != nil {
		return nil, err
	}
	p.spec.Tags, p.role.Tags, p.role.Retained = keeper.Tags(p.spec.Tags), keeper.Tags(p.role.Tags), !p.cluster.Disposable
	// An imported role has its whole name among its inputs.
	p.role.ResourceOptions = append(p.role.ResourceOptions, pulumi.IgnoreChanges([]string{"name"}), keeper.Option(func() (string, map[string]string) {
		managed := look().managed
		arn := managed.ServiceAccountRoleArn
		for _, association := range managed.PodIdentityAssociations {
			arn = association.RoleArn
		}
		if arn == "" || !keeper.Left(managed.Tags) {
			return "", nil
		}
		role, err := iam.FindRole(ctx, path.Base(arn), pulumi.Parent(parent))
		if err != nil {
			return "", nil
		}
		return path.Base(arn), role.Tags
	}))
	clusterName, addonName := p.cluster.Name, p.spec.Name
	return keeper.Option(func() (string, map[string]string) {
		return eks.AwaitText(ctx, clusterName) + ":" + addonName, look().managed.Tags
	}), nil
}
