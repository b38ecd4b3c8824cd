package team_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/team"
)

func TestANamespaceWithNoQuota(t *testing.T) {
	capped := ekskittest.Run(t, ekskittest.Options{}, teams(shared, &team.Args{Quota: small, Editors: []string{dev}}))
	free := ekskittest.Run(t, ekskittest.Options{Previous: capped}, teams(shared, &team.Args{NoQuota: true, Editors: []string{dev}, PodSecurity: team.Restricted}))
	assert.Empty(t, free.OfType("ResourceQuota"))
	assert.Empty(t, free.OfType("LimitRange"))
	namespace := free.Get(t, "Namespace", "a-namespace")
	assert.Equal(t, "restricted", namespace.Text(`metadata.labels["pod-security.kubernetes.io/enforce"]`))
	assert.True(t, namespace.Protect)
	assert.True(t, free.DependsOn(free.Get(t, "RoleBinding", "a-edit"), namespace))

	// The caps that were lifted are forgotten.
	again := ekskittest.Run(t, ekskittest.Options{Previous: free}, teams(shared, &team.Args{Quota: team.Quota{Pods: 10}}))
	assert.Len(t, again.OfType("ResourceQuota"), 1)

	defaults := ekskittest.Run(t, ekskittest.Options{}, teams(shared, &team.Args{NoQuota: true, DefaultLimits: team.Resources{Memory: "1Gi"}}))
	assert.Equal(t, "1Gi", defaults.Get(t, "LimitRange", "a-defaults").Text("spec.limits[0].default.memory"))
	assert.Empty(t, defaults.OfType("ResourceQuota"))

	_, err := ekskittest.Try(ekskittest.Options{}, teams(shared, &team.Args{NoQuota: true, Quota: small}))
	assert.ErrorContains(t, err, "NoQuota is set together with Quota")
	_, err = ekskittest.Try(ekskittest.Options{Previous: capped}, teams(shared, &team.Args{}))
	assert.ErrorContains(t, err, "or set NoQuota")
}
