package karpenter

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/role"
	"example.com/ekskit/components/policies"
)

// policy is the controller's: the library's, or else the user's with the rights to what only the component knows.
func (s *spec) policy(f *check.Faults, nodeRoles pulumi.StringArray, queue pulumi.StringOutput) pulumi.StringInput {
	if s.givenPolicy == nil {
		return policy.Bind(f, "", s.Info, policies.Karpenter(policies.KarpenterArgs{NodeRoles: nodeRoles, Queue: queue}))
	}
	return append(pulumi.StringArray{s.givenPolicy, queue}, nodeRoles...).ToStringArrayOutput().ApplyT(func(parts []string) (string, error) {
		reading := policy.Statement{Action: []string{"sqs:DeleteMessage", "sqs:GetQueueUrl", "sqs:ReceiveMessage"}, Resource: parts[1:2]}
		return joined(parts[0], policy.Allow(reading, passing(parts[2:])))
	}).(pulumi.StringOutput)
}

func passing(roles []string) policy.Statement {
	return policy.Statement{
		Action: []string{"iam:PassRole"}, Resource: roles,
		Condition: policy.Conditions{"StringEquals": {"iam:PassedToService": {"ec2.amazonaws.com", "ec2.amazonaws.com.cn"}}},
	}
}

// joined has the statements of all the documents. IAM takes a single statement without a list around it.
func joined(documents ...string) (string, error) {
	var all []any
	for _, text := range documents {
		var document struct{ Statement any }
		if err := json.Unmarshal([]byte(text), &document); err != nil {
			return "", err
		}
		statements, isList := document.Statement.([]any)
		if !isList {
			statements = []any{document.Statement}
		}
		all = append(all, statements...)
	}
	text, err := json.Marshal(object{"Version": "2012-10-17", "Statement": all})
	return string(text), err
}

// filledIn refuses the placeholders of Karpenter's CloudFormation template, which IAM would take for variables that match nothing.
func filledIn(document string) (string, error) {
	for _, placeholder := range []string{"${AWS::", "${ClusterName}", "${Karpenter"} {
		if strings.Contains(document, placeholder) {
			return "", errors.New("has placeholders of CloudFormation, such as ${ClusterName}; fill them in, and leave out the statements about the queue and iam:PassRole, which are added")
		}
	}
	return policy.Valid(document)
}

// diskKeys are the KMS keys that the classes name.
func (p poolPlan) diskKeys() (keys []pulumi.StringInput) {
	for _, key := range slices.Sorted(maps.Keys(p.classes)) {
		for _, disk := range p.classes[key].disks {
			if disk.KMSKeyARN != nil {
				keys = append(keys, disk.KMSKeyARN)
			}
		}
	}
	return keys
}

// allow lets the controller launch nodes with further roles and keys.
func (k *Karpenter) allow(f *check.Faults, roles pulumi.StringArray, keys []pulumi.StringInput, parent pulumi.Resource) ([]pulumi.Resource, error) {
	var documents pulumi.StringArray
	if len(roles) > 0 {
		documents = append(documents, roles.ToStringArrayOutput().ApplyT(func(arns []string) string { return policy.Allow(passing(arns)) }).(pulumi.StringOutput))
	}
	if len(keys) > 0 {
		documents = append(documents, policy.Bind(f, "", k.host.info, policies.EBSEncryption(keys...)))
	}
	if len(documents) == 0 {
		return nil, nil
	}
	document := documents.ToStringArrayOutput().ApplyT(func(all []string) (string, error) { return joined(all...) }).(pulumi.StringOutput)
	name := "classes-" + naming.Unique(f.Name(), 63, f.Name(), strconv.FormatBool(parent == pulumi.Resource(k)))
	put, err := role.PutInline(f.Context(), f.Name()+"-classes-policy", k.host.info, k.RoleName, name, document, parent)
	return []pulumi.Resource{put}, err
}
