package role

import (
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/output"
)

// settleTime covers the "several seconds" that EKS takes to act on a new association. No API tells
// when it has, and a pod that is created sooner goes without credentials for its whole life.
const settleTime = 15 * time.Second

// associate registers the account's Pod Identity association. It returns its ARN, and all that the pods must wait for.
func (a Account) associate(f *check.Faults, role *Role, spec Spec, parent pulumi.Resource, reserved pulumi.ResourceOption) (pulumi.StringOutput, []pulumi.Resource, error) {
	inputs := pulumi.Map{"clusterName": a.Cluster.Name, "namespace": pulumi.String(a.Namespace), "serviceAccount": pulumi.String(a.Name), "roleArn": role.ARN}
	if len(spec.Tags) > 0 {
		inputs["tags"] = spec.Tags
	}
	// It does not wait for the agent, so on a new cluster it settles while the nodes start.
	options := []pulumi.ResourceOption{pulumi.Parent(parent), pulumi.DependsOn(role.Ready)}
	if f.Context().DryRun() {
		// The reservation waits for the nodes too, so only a preview asks it.
		options = append(options, reserved)
	}
	if a.provider != nil {
		options = append(options, pulumi.Provider(a.provider))
	}
	pauseName := f.Name() + "-settled" + a.suffix()
	if spec.adoption != nil {
		imported, err := spec.adoption.importAssociation(a, pauseName, role, parent)
		if err != nil {
			return pulumi.StringOutput{}, nil, err
		}
		inputs["tags"], options = spec.adoption.keeper.Tags(spec.Tags), append(options, imported)
		pauseName = f.Name() + "-adopted-settled" + a.suffix()
	}
	// By token, so that a program with only roles and controllers does not compile the EKS SDK.
	var association struct {
		pulumi.CustomResourceState
		ARN     pulumi.StringOutput `pulumi:"associationArn"`
		RoleARN pulumi.StringOutput `pulumi:"roleArn"`
	}
	if err := output.RegisterAWS(f.Context(), "aws:eks/podIdentityAssociation:PodIdentityAssociation", f.Name()+"-association"+a.suffix(), inputs, &association, options...); err != nil {
		return pulumi.StringOutput{}, nil, err
	}
	// This catches a forgotten AWS provider whose region has a cluster of the same name.
	arn := pulumi.StringArray{association.ARN, a.Cluster.Region}.ToStringArrayOutput().ApplyT(func(values []string) (string, error) {
		if made, ok := check.ParseARN(values[0]); ok && made.Region != values[1] {
			return "", f.Errorf(a.field(), "was associated in %s but its cluster is in %s; pass the cluster's AWS provider", made.Region, values[1])
		}
		return values[0], nil
	}).(pulumi.StringOutput)
	// The pods are held back whenever the association is new, or has another role.
	settled, err := output.Pause(f.Context(), pauseName, pulumi.Sprintf("%s %s", association.ID(), association.RoleARN), settleTime, pulumi.Parent(parent))
	return arn, append(ledger.Of(f, a.Cluster).Use(ledger.Agent), &association, settled), err
}
