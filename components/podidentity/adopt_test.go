package podidentity_test

import (
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/internal/running/runningtest"
	"example.com/ekskit/components/podidentity"
)

// An association is imported once: Pulumi would take a second import for a replacement, and delete it.
func TestOnlyAnAssociationThatTheStateLacksIsImported(t *testing.T) {
	const (
		arn    = "arn:aws:iam::123456789012:role/jobs"
		anyPod = `{"Statement":[{"Effect":"Allow","Principal":{"Service":"pods.eks.amazonaws.com"},"Action":["sts:AssumeRole","sts:TagSession"]}]}`
	)
	deploy := func(previous *ekskittest.Stack, adopt bool, associatedWith string) (*ekskittest.Stack, error) {
		world := runningtest.World{
			"eks list-pod-identity-associations":    `{"associations":[{"associationId":"a-1"}]}`,
			"eks describe-pod-identity-association": `{"association":{"clusterName":"prod","associationId":"a-1","roleArn":"` + associatedWith + `"}}`,
		}
		if associatedWith == "" {
			world["eks list-pod-identity-associations"] = `{"associations":[]}`
		}
		return ekskittest.Try(ekskittest.Options{Previous: previous, Invoke: func(invoke ekskittest.Invoke) (map[string]any, error) {
			if !strings.HasSuffix(invoke.Token, ":getRole") {
				return nil, nil
			}
			return map[string]any{"name": "jobs", "arn": arn, "path": "/", "maxSessionDuration": 3600, "assumeRolePolicy": anyPod}, nil
		}}, world.Around(func(ctx *pulumi.Context) error {
			cluster, err := ekskittest.NewCluster(ctx, "prod")
			if err == nil {
				_, err = podidentity.New(ctx, "jobs", &podidentity.Args{
					Cluster: cluster, Namespace: "app", ServiceAccount: "jobs", RoleName: "jobs", Adopt: adopt, OtherTrust: pulumi.String(anyPod),
				})
			}
			return err
		}))
	}
	imported := func(previous *ekskittest.Stack, adopt bool) (*ekskittest.Stack, string) {
		stack, err := deploy(previous, adopt, arn)
		require.NoError(t, err)
		return stack, stack.Get(t, "PodIdentityAssociation", "jobs-association").Import
	}

	adopted, id := imported(nil, true)
	assert.Equal(t, "prod,a-1", id)
	released, _ := imported(adopted, false)
	created, _ := imported(nil, false)
	for _, previous := range []*ekskittest.Stack{adopted, released, created} {
		_, id = imported(previous, true)
		assert.Empty(t, id)
	}

	_, err := deploy(nil, true, arn+"-other")
	assert.ErrorContains(t, err, "is associated with "+arn+"-other")
	_, err = deploy(nil, true, "")
	assert.ErrorContains(t, err, "is app/jobs, which has no association")
}
