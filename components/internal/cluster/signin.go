package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
)

// awsSettings are the settings of an AWS provider that decide who it acts as.
type awsSettings struct {
	profile string
	// roles are assumed in turn. pulumi-aws v6 takes one, as assumeRole, and v7 a chain, as assumeRoles.
	roles      []assumedRole
	staticKeys bool
}

type assumedRole struct{ RoleARN, ExternalID string }

// DefaultProviderFault says why a component that gets the default AWS provider cannot have it, or is empty. Each major
// version has a default provider of its own, but all read the same keys, and each refuses the other's.
func DefaultProviderFault(ctx *pulumi.Context, component pulumi.Resource) string {
	if _, forV7 := ctx.GetConfig("aws:assumeRoles"); !forV7 || check.AWSProvider(component) != nil {
		return ""
	}
	return "is a setting of pulumi-aws v7, but ekskit's default provider is v6, which does not assume those roles; " +
		"make a provider with those AssumeRoles, and pass it to every component with pulumi.Provider"
}

// WarnAboutSignIn says at preview what would otherwise show as "Unauthorized": that the kubeconfig
// signs in as another identity than the AWS provider. It returns the ARN of whoever signs in, or ""
// if nothing says. Let that reach only warnings, never an input, so that previews by others stay empty.
func WarnAboutSignIn(ctx *pulumi.Context, f *check.Faults, source pulumi.Resource, signIn components.KubeconfigOptions, callerARN pulumi.StringInput) pulumi.StringOutput {
	if fault := DefaultProviderFault(ctx, source); fault != "" {
		// At once, since the provider's own refusal ends the run, and names no remedy.
		f.Warn(nil, "aws:assumeRoles %s", fault)
	}
	signInRole := cmp.Or[pulumi.StringInput](signIn.RoleARN, pulumi.String(""))
	return pulumi.StringArray{output.Tied(ctx, callerARN), signInRole, providerURN(source)}.ToStringArrayOutput().ApplyT(func(values []string) string {
		caller, role, urn := values[0], values[1], values[2]
		if caller == "" {
			return ""
		}
		mismatch := signInMismatch(providerSettings(ctx, urn, signIn.Profile), signIn.Profile, caller, role)
		if mismatch == "" {
			return cmp.Or(role, caller)
		}
		f.Warn(source, "the AWS provider and `aws eks get-token` would act as different identities: %s", mismatch)
		return role
	}).(pulumi.StringOutput)
}

// IdentityOf is the same for a role, whatever its path, and for its sessions. IAM ignores case in names.
func IdentityOf(principalARN string) string {
	arn, _ := check.ParseARN(principalARN)
	parts := strings.Split(arn.Resource, "/")
	kind, name := parts[0], parts[len(parts)-1]
	if kind == "assumed-role" && len(parts) > 1 {
		kind, name = "role", parts[1]
	}
	return strings.ToLower(arn.Account + "/" + kind + "/" + name)
}

func signInMismatch(provider awsSettings, signInProfile, caller, signInRole string) string {
	ambient := cmp.Or(os.Getenv("AWS_PROFILE"), "default")
	sameProfile := cmp.Or(provider.profile, ambient) == cmp.Or(signInProfile, ambient)
	sameRole := signInRole != "" && IdentityOf(signInRole) == IdentityOf(caller)
	var last assumedRole
	if len(provider.roles) > 0 {
		last = provider.roles[len(provider.roles)-1]
	}
	if needsProfile := len(provider.roles) > 1 || last.ExternalID != ""; needsProfile {
		// What a profile assumes cannot be seen from here, so one that was made for the purpose is taken on trust.
		if signInProfile != "" && !sameProfile && (signInRole == "" || sameRole && last.ExternalID == "") {
			return ""
		}
		return profileRemedy(provider.roles)
	}
	var differences []string
	switch {
	case provider.staticKeys:
		differences = append(differences, "the provider has access keys in its configuration; put them in a profile, and name it there and in Kubeconfig.Profile")
	case !sameProfile && provider.profile != "":
		differences = append(differences, fmt.Sprintf("the provider uses the profile %q; set Kubeconfig.Profile to it", provider.profile))
	case !sameProfile && !sameRole:
		differences = append(differences, fmt.Sprintf("Kubeconfig.Profile is %q but the provider has no profile; give it the same one, unless that is meant", signInProfile))
	}
	switch {
	case !sameRole && last.RoleARN != "":
		differences = append(differences, fmt.Sprintf("the provider assumes %s; set Kubeconfig.RoleARN to it", last.RoleARN))
	case !sameRole && signInRole != "":
		differences = append(differences, fmt.Sprintf("the provider acts as %s but Kubeconfig.RoleARN is %s; have the provider assume that role too, unless that is meant", caller, signInRole))
	}
	return strings.Join(differences, ". Also, ")
}

// profileRemedy is for roles that `aws eks get-token` cannot reach by its flags: it assumes one, with no external ID.
func profileRemedy(roles []assumedRole) string {
	var steps []string
	for _, role := range roles {
		if steps = append(steps, role.RoleARN); role.ExternalID != "" {
			steps[len(steps)-1] += " with an external ID"
		}
	}
	return fmt.Sprintf("the provider assumes %s, which the command can do only through a profile; set Kubeconfig.Profile to one that does the same "+
		"by role_arn, source_profile and external_id, and leave Kubeconfig.RoleARN out", strings.Join(steps, " and then "))
}

// providerURN is empty for the default provider.
func providerURN(source pulumi.Resource) pulumi.StringInput {
	provider := check.AWSProvider(source)
	if provider == nil {
		return pulumi.String("")
	}
	return provider.URN().ToStringOutput()
}

func providerSettings(ctx *pulumi.Context, urn, signInProfile string) awsSettings {
	setting := func(key string) string {
		value, _ := ctx.GetConfig("aws:" + key)
		return value
	}
	if urn != "" {
		var err error
		if setting, err = check.ProviderSettings(ctx, urn); err != nil {
			return awsSettings{profile: signInProfile}
		}
	}
	// A malformed value is the provider's to report.
	roles := make([]assumedRole, 1)
	_ = json.Unmarshal([]byte(setting("assumeRole")), &roles[0])
	_ = json.Unmarshal([]byte(setting("assumeRoles")), &roles)
	roles = slices.DeleteFunc(roles, func(role assumedRole) bool { return role.RoleARN == "" })
	return awsSettings{profile: setting("profile"), roles: roles, staticKeys: setting("accessKey") != ""}
}
