package role

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/output"
)

// attacher attaches managed policies to a role. Each attachment is named after its policy, never after the
// user's key: if a rename or a swap of keys made a second attachment, deleting the first would detach both.
type attacher struct {
	faults *check.Faults
	name   string
	role   pulumi.StringOutput
	place  check.Place
	parent pulumi.Resource
	option pulumi.ResourceOption
}

// attachAll returns what stands for the attachments in a role's Ready.
func (a attacher) attachAll(managed Managed) ([]pulumi.Resource, error) {
	var ready []pulumi.Resource
	for _, key := range slices.Sorted(maps.Keys(managed.literals)) {
		attachment, err := a.attach(key, managed.fields[key], managed.literals[key], naming.Hash(key))
		if err != nil {
			return nil, err
		}
		ready = append(ready, attachment)
	}
	if len(managed.outputs) == 0 {
		return ready, nil
	}
	// These have no name until their ARNs resolve, so others wait for this resource, which waits for them.
	attached := pulumi.String(a.name).ToStringOutput().ApplyT(func(string) (pulumi.StringMapOutput, error) {
		arns, err := a.attachOutputs(managed)
		return arns.ToStringMapOutput(), err
	})
	all, err := output.NewRecord(a.faults.Context(), a.name+"-managed", attached, pulumi.Parent(a.parent))
	return append(ready, all), err
}

// attachOutputs also registers the policies that a preview does not know yet. Those appear under the user's key.
func (a attacher) attachOutputs(managed Managed) (pulumi.StringMap, error) {
	taken := map[string]bool{}
	for key := range managed.literals {
		taken[key] = true
	}
	// A secret ARN's name is hashed. Its other name is the one that it has when it is not secret, and the other way round.
	keys, otherKeys := make([]string, len(managed.outputs)), make([]string, len(managed.outputs))
	for i, entry := range managed.outputs {
		result, err := output.Await[string](a.faults.Context().Context(), entry.policy)
		if err != nil {
			return nil, err
		}
		if !result.Known {
			continue
		}
		if keys[i] = attachmentKey(result.Value); taken[keys[i]] {
			return nil, entry.faults.Errorf(entry.field, "is a policy that the role already has; remove this entry")
		}
		taken[keys[i]] = true
		if otherKeys[i] = naming.Hash(keys[i]); result.Secret {
			keys[i], otherKeys[i] = otherKeys[i], keys[i]
		}
	}

	arns := pulumi.StringMap{}
	for i, entry := range managed.outputs {
		userKey := entry.key
		if taken[userKey] {
			userKey += "-" + naming.Hash(entry.field)
		}
		key := cmp.Or(keys[i], userKey)
		// Stacks have attachments that were named after the user's key.
		attachment, err := a.attach(key, entry.field, entry.policy, otherKeys[i], userKey)
		if err != nil {
			return nil, err
		}
		arns[key] = attachment.PolicyARN
	}
	return arns, nil
}

type attachment struct {
	pulumi.CustomResourceState
	PolicyARN pulumi.StringOutput `pulumi:"policyArn"`
}

// attach takes over an attachment that the state has under one of formerKeys.
func (a attacher) attach(key, field string, policy pulumi.StringInput, formerKeys ...string) (*attachment, error) {
	var aliases []pulumi.Alias
	for _, former := range formerKeys {
		if former != "" && former != key {
			aliases = append(aliases, pulumi.Alias{Name: pulumi.String(a.name + "-managed-" + former)})
		}
	}
	made := &attachment{}
	return made, output.RegisterAWS(a.faults.Context(), "aws:iam/rolePolicyAttachment:RolePolicyAttachment", a.name+"-managed-"+key, pulumi.Map{
		"role":      a.role,
		"policyArn": policyARN(policy, a.place.Partition),
	}, made, pulumi.Parent(a.parent), pulumi.DeleteBeforeReplace(true), pulumi.Aliases(aliases), a.option, a.faults.Within(field, policy, a.place))
}

// policyARN waits for the partition only where it is needed, so a given ARN stays known at preview.
func policyARN(policy, partition pulumi.StringInput) pulumi.StringOutput {
	return policy.ToStringOutput().ApplyT(func(text string) pulumi.StringOutput {
		if strings.HasPrefix(text, "arn:") {
			return pulumi.String(text).ToStringOutput()
		}
		return pulumi.Sprintf("arn:%s:iam::aws:policy/%s", partition, text)
	}).(pulumi.StringOutput)
}
