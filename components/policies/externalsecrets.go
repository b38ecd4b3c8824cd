package policies

import (
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/policy"
)

// ExternalSecretsArgs scopes [ExternalSecrets]. At least one secret, parameter, prefix or path is required.
type ExternalSecretsArgs struct {
	// Secrets are names or ARNs in Secrets Manager.
	Secrets pulumi.StringArrayInput
	// SecretPrefixes are the starts of secrets' names, such as "prod/". They are plain text, so "prod"
	// covers "production" too. With one, the names of all secrets can be listed, as dataFrom.find needs.
	SecretPrefixes pulumi.StringArrayInput
	// Parameters are names or ARNs in Parameter Store.
	Parameters pulumi.StringArrayInput
	// ParameterPaths cover the parameters below them: "/prod" covers "/prod/db" but not "/production".
	// With one, the names of all parameters can be listed.
	ParameterPaths pulumi.StringArrayInput
	// KMSKeys are the IDs or ARNs of your own keys that encrypt any of these. Omitted, only AWS's keys work.
	KMSKeys pulumi.StringArrayInput
	// Push allows PushSecret to create and overwrite the same secrets and parameters, and to delete
	// those that it made. Omitted, they can only be read.
	Push bool
	// NoListing withholds the listing of names, and so dataFrom.find. Omitted, a prefix or a path brings it.
	NoListing bool
}

// ExternalSecrets is for the External Secrets Operator, or for the role of one SecretStore.
//
// Source: docs/provider/aws-secrets-manager.md and aws-parameter-store.md of
// external-secrets/external-secrets v2.9.0, and the calls in its AWS provider.
func ExternalSecrets(args ExternalSecretsArgs) Policy {
	const manager = "secretsmanager"
	return preset(func(s *policy.Scope) []statement {
		prefixes := secretPrefix.optional(s, "SecretPrefixes", args.SecretPrefixes)
		paths := parameterPath.optional(s, "ParameterPaths", args.ParameterPaths)
		below := suffixed(paths, "/*")
		secrets := sorted(slices.Concat(secret.optional(s, "Secrets", args.Secrets), prefixes))
		parameters := sorted(slices.Concat(parameter.optional(s, "Parameters", args.Parameters), below))
		if len(secrets)+len(parameters) == 0 && !s.Pending() {
			s.Fault("Secrets", "is empty, and so are SecretPrefixes, Parameters and ParameterPaths; name what may be read in one of them")
		}

		onSecrets := []string{"DescribeSecret", "GetResourcePolicy", "GetSecretValue", "ListSecretVersionIds"}
		onParameters := []string{"GetParameter", "GetParameters", "ListTagsForResource"}
		onKeys := []string{"Decrypt"}
		var statements []statement
		if args.Push {
			// Each update of a secret for which no resource policy is given deletes that policy.
			onSecrets = append(onSecrets, "CreateSecret", "DeleteResourcePolicy", "PutSecretValue", "TagResource", "UntagResource")
			onParameters = append(onParameters, "AddTagsToResource", "PutParameter", "RemoveTagsFromResource")
			onKeys = append(onKeys, "Encrypt", "GenerateDataKey")
			ifPushed := when("StringEquals", "aws:ResourceTag/managed-by", "external-secrets")
			statements = append(statements,
				statement{Resource: secrets, Action: actions(manager, "DeleteSecret"), Condition: ifPushed},
				statement{Resource: parameters, Action: actions("ssm", "DeleteParameter"), Condition: ifPushed})
		}
		if len(prefixes) > 0 && !args.NoListing {
			// A batch returns only the secrets that GetSecretValue allows.
			statements = append(statements, statement{Resource: anything, Action: actions(manager, "BatchGetSecretValue", "ListSecrets")})
		}
		if len(paths) > 0 && !args.NoListing {
			statements = append(statements, statement{Resource: anything, Action: actions("ssm", "DescribeParameters")})
		}
		return append(statements,
			statement{Resource: secrets, Action: actions(manager, onSecrets...)},
			statement{Resource: parameters, Action: actions("ssm", onParameters...)},
			// This action returns everything below its resource, so a single parameter does not get it.
			statement{Resource: slices.Concat(paths, below), Action: actions("ssm", "GetParametersByPath")},
			throughServices(kmsKey.optional(s, "KMSKeys", args.KMSKeys), onKeys, manager, "ssm"))
	})
}
