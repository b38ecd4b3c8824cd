// Package iam has the IAM resources and look-ups that several components share. Roles are made by package role.
package iam

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/output"
)

// FoundRole is a role that exists. It is empty while the provider's configuration is unknown.
type FoundRole struct {
	ARN                 string            `pulumi:"arn"`
	Name                string            `pulumi:"name"`
	Path                string            `pulumi:"path"`
	Trust               string            `pulumi:"assumeRolePolicy"`
	PermissionsBoundary string            `pulumi:"permissionsBoundary"`
	MaxSessionSeconds   int               `pulumi:"maxSessionDuration"`
	Tags                map[string]string `pulumi:"tags"`
}

// FindRole returns the provider's error if there is no such role.
func FindRole(ctx *pulumi.Context, name string, through pulumi.InvokeOption) (*FoundRole, error) {
	return find[FoundRole](ctx, "aws:iam/getRole:getRole", map[string]any{"name": name}, through)
}

// FoundOIDCProvider is an OIDC provider that exists. It is empty while the AWS provider's configuration is unknown.
type FoundOIDCProvider struct {
	ARN       string            `pulumi:"arn"`
	Audiences []string          `pulumi:"clientIdLists"`
	Tags      map[string]string `pulumi:"tags"`
}

// FindOIDCProvider goes by ARN, since a look-up by URL needs the right to list every provider of the account.
func FindOIDCProvider(ctx *pulumi.Context, arn string, through pulumi.InvokeOption) (*FoundOIDCProvider, error) {
	return find[FoundOIDCProvider](ctx, "aws:iam/getOpenIdConnectProvider:getOpenIdConnectProvider", map[string]any{"arn": arn}, through)
}

func find[T any](ctx *pulumi.Context, token string, args map[string]any, through pulumi.InvokeOption) (*T, error) {
	found, err := output.LookUp[T](ctx, token, args, through)
	if err != nil {
		return nil, err
	}
	return &found, nil
}

// NewOIDCProvider lets roles trust an issuer's tokens for one audience. Tags may be nil.
func NewOIDCProvider(ctx *pulumi.Context, name string, issuerURL, audience pulumi.StringInput, tags pulumi.StringMapInput, opts ...pulumi.ResourceOption) (*output.AWSResource, error) {
	return output.NewAWS(ctx, "aws:iam/openIdConnectProvider:OpenIdConnectProvider", name, pulumi.Map{
		"url": issuerURL, "clientIdLists": pulumi.StringArray{audience}, "tags": tags,
	}, opts...)
}

// NewInstanceProfile makes the profile of the component called owner. Path and tags may be empty.
func NewInstanceProfile(ctx *pulumi.Context, owner string, role pulumi.StringInput, path string, tags pulumi.StringMap, placed pulumi.ResourceOption) (*output.AWSResource, error) {
	inputs := pulumi.Map{"namePrefix": pulumi.String(naming.Prefix(owner)), "role": role}
	if path != "" {
		inputs["path"] = pulumi.String(path)
	}
	if len(tags) > 0 {
		inputs["tags"] = tags
	}
	return output.NewAWS(ctx, "aws:iam/instanceProfile:InstanceProfile", owner+"-profile", inputs, placed, naming.KeepPrefix())
}
