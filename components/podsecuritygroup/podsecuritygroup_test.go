package podsecuritygroup_test

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/podsecuritygroup"
)

type args = podsecuritygroup.Args

func groups(ids ...string) pulumi.StringArray { return pulumi.ToStringArray(ids) }

func try(change func(*args)) (*ekskittest.Stack, error) {
	return ekskittest.Try(ekskittest.Options{}, func(ctx *pulumi.Context) error {
		cluster, err := ekskittest.NewCluster(ctx, "prod")
		if err != nil {
			return err
		}
		given := &args{Cluster: cluster, Namespace: pulumi.String("shop"), PodLabels: map[string]string{"app": "orders"}, SecurityGroupIDs: groups("sg-db")}
		change(given)
		policy, err := podsecuritygroup.New(ctx, "orders", given)
		if err != nil {
			return err
		}
		ctx.Export("nodes", cluster.ClusterInfo().NodeSecurityGroupID)
		return ctx.RegisterResource("kubernetes:apps/v1:Deployment", "orders", nil, &pulumi.CustomResourceState{}, policy.Options)
	})
}

func TestPodsKeepTheNodesGroupAndStartAfterTheirPolicy(t *testing.T) {
	stack, err := try(func(*args) {})
	require.NoError(t, err)
	policy := stack.Get(t, "SecurityGroupPolicy", "orders-policy")
	assert.ElementsMatch(t, []any{"sg-db", stack.Exports["nodes"]}, policy.Input("spec.securityGroups.groupIds"))
	assert.Nil(t, policy.Input("spec.serviceAccountSelector"))
	assert.True(t, stack.DependsOn(stack.Get(t, "Deployment", "orders"), policy))
}

func TestAWholeNamespaceCanHaveOnlyItsOwnGroups(t *testing.T) {
	five := []string{"sg-1", "sg-2", "sg-3", "sg-4", "sg-5"}
	stack, err := try(func(a *args) {
		a.PodLabels, a.AllPods, a.NoClusterGroup, a.SecurityGroupIDs = nil, true, true, groups(five...)
	})
	require.NoError(t, err)
	policy := stack.Get(t, "SecurityGroupPolicy", "orders-policy")
	assert.Equal(t, five, policy.Texts("spec.securityGroups.groupIds"))
	assert.Equal(t, map[string]any{}, policy.Input("spec.podSelector"))
}

func TestFaults(t *testing.T) {
	for want, change := range map[string]func(*args){
		"Cluster is missing":             func(a *args) { a.Cluster = nil },
		"Namespace is missing":           func(a *args) { a.Namespace = nil },
		"PodLabels is empty":             func(a *args) { a.PodLabels = map[string]string{} },
		"AllPods is set together":        func(a *args) { a.AllPods = true },
		`ServiceAccountLabels["a"] is`:   func(a *args) { a.ServiceAccountLabels = map[string]string{"a": "b c"} },
		"SecurityGroupIDs is empty":      func(a *args) { a.SecurityGroupIDs = groups() },
		`SecurityGroupIDs[0] is "db"`:    func(a *args) { a.SecurityGroupIDs = groups("db") },
		"has 5 entries; give 1 to 4":     func(a *args) { a.SecurityGroupIDs = groups("sg-1", "sg-2", "sg-3", "sg-4", "sg-5") },
		"SecurityGroupIDs has 0 entries": func(a *args) { a.SecurityGroupIDs = groups().ToStringArrayOutput() },
	} {
		stack, err := try(change)
		assert.ErrorContains(t, err, want)
		assert.Empty(t, stack.OfType("SecurityGroupPolicy"), want)
	}
}
