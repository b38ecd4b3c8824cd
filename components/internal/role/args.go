package role

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/policy"
)

var (
	namePattern       = regexp.MustCompile(`^[\w+=,.@-]+$`)
	pathPattern       = regexp.MustCompile(`^/([\x21-\x7e]{1,510}/)?$`)
	awsManagedPattern = regexp.MustCompile(`^([\w-]+/)*[\w+=,.@-]+$`)
)

// Name accepts the name of a role (limit 64) or a policy (limit 128).
func Name(limit int) check.Rule[string] {
	return func(name string) (string, error) {
		name = strings.TrimSpace(name)
		if len(name) > limit || !namePattern.MatchString(name) {
			return "", fmt.Errorf("is %q; use 1 to %d letters, digits and _+=,.@-", name, limit)
		}
		return name, nil
	}
}

// OwnName accepts the name of a role that an account may create.
func OwnName(text string) (string, error) {
	name, err := Name(64)(text)
	if strings.HasPrefix(name, "AWSServiceRoleFor") {
		return "", fmt.Errorf("is %q, whose start IAM keeps for service-linked roles; choose another", name)
	}
	return name, err
}

// CheckOptions checks a component's role options. Those left out are inherited.
func CheckOptions(f *check.Faults, field string, own, inherited components.RoleOptions) components.RoleOptions {
	options := inherited
	if own.PermissionsBoundary != nil {
		options.PermissionsBoundary = f.String(field+".PermissionsBoundary", own.PermissionsBoundary, check.ARNOf("iam", "policy/"))
	}
	if own.Path != "" {
		options.Path = check.Value(f, field+".Path", own.Path, rolePath)
	}
	if own.MaxSessionDuration != 0 {
		options.MaxSessionDuration = check.Value(f, field+".MaxSessionDuration", own.MaxSessionDuration, sessionLength)
	}
	return options
}

func sessionLength(length time.Duration) (time.Duration, error) {
	if length < time.Hour || length > 12*time.Hour || length%time.Second != 0 {
		return 0, fmt.Errorf("is %s; give whole seconds from 1 to 12 hours, such as 12 * time.Hour", length)
	}
	return length, nil
}

func rolePath(text string) (string, error) {
	normal := "/"
	if inner := strings.Trim(strings.TrimSpace(text), "/"); inner != "" {
		normal = "/" + inner + "/"
	}
	if !pathPattern.MatchString(normal) {
		return "", fmt.Errorf(`is %q; use at most 512 printable ASCII characters without spaces, such as "/platform/"`, text)
	}
	if strings.HasPrefix(normal, "/aws-service-role/") {
		return "", fmt.Errorf(`is %q, which IAM keeps for service-linked roles; choose another, such as "/platform/"`, text)
	}
	return normal, nil
}

// Managed holds a role's managed policies. Each is an ARN, or an AWS managed policy's name.
type Managed struct {
	// literals are keyed by [attachmentKey], and so are the fields of those that the user gave.
	literals pulumi.StringMap
	fields   map[string]string
	outputs  []outputPolicy
}

// outputPolicy is an entry of the user's whose policy is an Output.
type outputPolicy struct {
	key, field string
	policy     pulumi.StringInput
	faults     *check.Faults
}

// AWSManaged lists policies that AWS manages, by name.
func AWSManaged(names ...string) Managed {
	managed := Managed{literals: pulumi.StringMap{}, fields: map[string]string{}}
	for _, name := range names {
		managed.literals[attachmentKey(name)] = pulumi.String(name)
	}
	return managed
}

// Add checks a user's managed policies and adds them to the result of [AWSManaged].
func (m Managed) Add(f *check.Faults, field string, policies pulumi.StringMap) Managed {
	for _, key := range check.Keys(f, field, policies) {
		entry := check.Key(field, key)
		policy := f.String(entry, policies[key], managedPolicy)
		text, isLiteral := output.Literal(policy)
		if !isLiteral {
			m.outputs = append(m.outputs, outputPolicy{key, entry, policy, f})
			continue
		}
		if _, attached := m.literals[attachmentKey(text)]; attached && text != "" {
			f.Add(entry, "is %q, which the role already has; remove this entry", text)
		}
		m.literals[attachmentKey(text)], m.fields[attachmentKey(text)] = policy, entry
	}
	if count := m.count(); count > policy.MaxAttached {
		f.Add(field, "gives the role %d managed policies but IAM allows at most %d; merge some", count, policy.MaxAttached)
	}
	return m
}

func (m Managed) count() int { return len(m.literals) + len(m.outputs) }

func managedPolicy(text string) (string, error) {
	text = strings.TrimSpace(text)
	if awsManagedPattern.MatchString(text) {
		return text, nil
	}
	if _, err := check.ARNOf("iam", "policy/")(text); err != nil {
		return "", fmt.Errorf(`%w, or the name of an AWS managed policy such as "AmazonS3ReadOnlyAccess"`, err)
	}
	return text, nil
}

// attachmentKey is the same for an AWS managed policy's name and its ARN.
func attachmentKey(policy string) string {
	arn, isARN := check.ParseARN(policy)
	if !isARN || arn.Account == "aws" {
		return path.Base(policy)
	}
	return path.Base(policy) + "-" + naming.Hash(arn.Account, arn.Resource)
}
