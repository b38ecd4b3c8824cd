package irsarole_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/running/runningtest"
	"example.com/ekskit/components/irsarole"
)

const (
	runningARN  = "arn:aws:iam::123456789012:role/apps/web"
	boundary    = "arn:aws:iam::123456789012:policy/boundary"
	s3ReadOnly  = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"
	accountPath = "/api/v1/namespaces/app/serviceaccounts/web"
)

var trustsLambda = policy.TrustService("lambda.amazonaws.com")

// legacy is the running role "web", with a setting of every kind, and its account.
type legacy struct {
	role     map[string]any
	world    runningtest.World
	previous *ekskittest.Stack
}

func newLegacy(t *testing.T) *legacy {
	arn, _ := provider(t, run(t, func(*irsarole.Args) {}), "prod")
	return &legacy{
		role: map[string]any{
			"name": "web", "arn": runningARN, "path": "/apps/", "maxSessionDuration": 43200, "permissionsBoundary": boundary, "tags": map[string]any{"team": "shop"},
			"assumeRolePolicy":  policy.Union(policy.TrustServiceAccounts(policy.Subject{ProviderARN: arn, Namespace: "app", ServiceAccount: "web"}), trustsLambda),
			"managedPolicyArns": []any{s3ReadOnly}, "inlinePolicies": []any{map[string]any{"name": "read", "policy": readPolicy}},
		},
		world: runningtest.World{accountPath: `{"metadata":{"namespace":"app","name":"web","annotations":{"eks.amazonaws.com/role-arn":"` + runningARN + `"}}}`},
	}
}

// adopt states all of the role's settings, and then lets edit have its say.
func (l *legacy) adopt(edit func(*irsarole.Args)) (*ekskittest.Stack, error) {
	return ekskittest.Try(ekskittest.Options{
		Previous: l.previous,
		Invoke: func(invoke ekskittest.Invoke) (map[string]any, error) {
			if !strings.HasSuffix(invoke.Token, ":getRole") {
				return nil, nil
			}
			if !strings.EqualFold(invoke.Args["name"].(string), "web") {
				return nil, errors.New("reading IAM Role: couldn't find resource")
			}
			return l.role, nil
		},
		Outputs: func(r ekskittest.Resource) map[string]any {
			return map[string]map[string]any{"web-role-running": l.role}[r.Name]
		},
	}, l.world.Around(program(func(_ *pulumi.Context, a *irsarole.Args) {
		a.Adopt, a.RoleName, a.OtherTrust, a.Tags = true, "web", pulumi.String(trustsLambda), pulumi.StringMap{"team": pulumi.String("shop")}
		a.Role = components.RoleOptions{Path: "/apps/", PermissionsBoundary: pulumi.String(boundary), MaxSessionDuration: 12 * time.Hour}
		a.ManagedPolicies, a.InlinePolicies = pulumi.StringMap{"s3": pulumi.String("AmazonS3ReadOnlyAccess")}, pulumi.StringMap{"read": pulumi.String(readPolicy)}
		edit(a)
	})))
}

func TestAnAdoptedRoleIsImportedAndOutlivesTheComponent(t *testing.T) {
	stack, err := newLegacy(t).adopt(func(*irsarole.Args) {})
	require.NoError(t, err)
	assert.Empty(t, stack.Warnings)
	role, account := stack.Get(t, "Role", "web-role"), stack.Get(t, "ServiceAccountPatch", "web-adopted-account")
	assert.Equal(t, "web", role.Import)
	assert.True(t, role.RetainOnDelete)
	assert.EqualValues(t, 43200, role.Input("maxSessionDuration"))
	assert.Equal(t, map[string]any{"helm.sh/resource-policy": "keep", components.RoleARNAnnotation: runningARN}, account.Input("metadata.annotations"))
	for _, part := range []ekskittest.Resource{account, stack.Get(t, "RolePolicy", "web-role-inline-read"), stack.OfType("RolePolicyAttachment")[0]} {
		assert.Equal(t, role.URN, part.DeletedWith, part.Name)
		assert.Empty(t, part.Import, "a second import of %s would delete it", part.Name)
	}
}

func TestAdoptionRefusesEachChangeAndGivesTheValue(t *testing.T) {
	l, other := newLegacy(t), strings.Replace(readPolicy, "GetObject", "PutObject", 1)
	for fault, edit := range map[string]func(*irsarole.Args){
		`RoleName is missing`:               func(a *irsarole.Args) { a.RoleName = "" },
		`has no such role`:                  func(a *irsarole.Args) { a.RoleName = "wbe" },
		`write "web"`:                       func(a *irsarole.Args) { a.RoleName = "Web" },
		`Role.Path .* "/apps/"`:             func(a *irsarole.Args) { a.Role.Path = "" },
		`MaxSessionDuration .* 43200`:       func(a *irsarole.Args) { a.Role.MaxSessionDuration = 0 },
		`PermissionsBoundary .*` + boundary: func(a *irsarole.Args) { a.Role.PermissionsBoundary = nil },
		`Tags\["team"\] .* "shop"`:          func(a *irsarole.Args) { a.Tags = nil },
		`OtherTrust .*lambda.amazonaws.com`: func(a *irsarole.Args) { a.OtherTrust = nil },
		`OtherTrust .*"Service":"lambda`: func(a *irsarole.Args) {
			a.OtherTrust = pulumi.String(policy.Union(trustsLambda, policy.TrustService("ec2")))
		},
		`ServiceAccount .*account:app:web`:     func(a *irsarole.Args) { a.ServiceAccount = "api" },
		`ManagedPolicies .*add "` + s3ReadOnly: func(a *irsarole.Args) { a.ManagedPolicies = nil },
		`ManagedPolicies\["x"\] .*remove it`:   func(a *irsarole.Args) { a.ManagedPolicies["x"] = pulumi.String("AdministratorAccess").ToStringOutput() },
		`InlinePolicies\["read"\] .*GetObject`: func(a *irsarole.Args) { a.InlinePolicies = nil },
		`inline policy read .*GetObject`:       func(a *irsarole.Args) { a.InlinePolicies["read"] = pulumi.String(other) },
		`inline policy write .*remove it`:      func(a *irsarole.Args) { a.InlinePolicies["write"] = pulumi.String(other) },
	} {
		stack, err := l.adopt(edit)
		if assert.Error(t, err, fault) {
			assert.Regexp(t, fault, err.Error())
		}
		assert.Empty(t, stack.OfType("RolePolicy"), fault)
		assert.Empty(t, stack.OfType("ServiceAccountPatch"), fault)
	}
}

func TestAnAccountWithOtherRightsIsNotAdopted(t *testing.T) {
	l := newLegacy(t)
	l.world[accountPath] = strings.Replace(l.world[accountPath], "apps/web", "other", 1)
	_, err := l.adopt(func(*irsarole.Args) {})
	assert.ErrorContains(t, err, "its pods would get other rights")

	delete(l.world, accountPath)
	_, err = l.adopt(func(*irsarole.Args) {})
	assert.ErrorContains(t, err, "is app/web, which does not exist")

	l.world[accountPath] = runningtest.Denied
	_, err = l.adopt(func(*irsarole.Args) {})
	assert.ErrorContains(t, err, "could not be read")
	_, err = l.adopt(func(a *irsarole.Args) { a.SkipServiceAccount = true })
	assert.NoError(t, err)
}

func TestOnlyTheComponentThatAdoptedARoleMayChangeIt(t *testing.T) {
	l := newLegacy(t)
	first, err := l.adopt(func(*irsarole.Args) {})
	require.NoError(t, err)
	l.previous, l.role["tags"] = first, first.Get(t, "Role", "web-role").Input("tags")
	_, err = l.adopt(func(a *irsarole.Args) { a.OtherTrust, a.InlinePolicies, a.Role.MaxSessionDuration = nil, nil, 0 })
	assert.NoError(t, err)
	_, err = l.adopt(func(a *irsarole.Args) { a.Role.Path = "" })
	assert.ErrorContains(t, err, "IAM cannot move one")

	l.role["tags"] = map[string]any{"ekskit:kept-by": "project/other 1"}
	_, err = l.adopt(func(*irsarole.Args) {})
	assert.ErrorContains(t, err, "the stack project/other has adopted the role")
}

func TestSessionLengthAndOtherTrustAreChecked(t *testing.T) {
	assert.Nil(t, run(t, func(*irsarole.Args) {}).Get(t, "Role", "web-role").Input("maxSessionDuration"))
	for fault, edit := range map[string]func(*irsarole.Args){
		"is 43.2µs; give whole seconds from 1 to 12 hours": func(a *irsarole.Args) { a.Role.MaxSessionDuration = 43200 },
		"is 13h0m0s":         func(a *irsarole.Args) { a.Role.MaxSessionDuration = 13 * time.Hour },
		`has no "Principal"`: func(a *irsarole.Args) { a.OtherTrust = pulumi.String(readPolicy) },
	} {
		_, err := ekskittest.Try(ekskittest.Options{}, program(func(_ *pulumi.Context, a *irsarole.Args) { edit(a) }))
		assert.ErrorContains(t, err, fault)
	}
}
