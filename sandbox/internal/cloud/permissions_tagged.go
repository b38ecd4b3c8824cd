package cloud

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/ekskit/sandbox/internal/cloud/awsapi"
	"example.com/ekskit/sandbox/internal/cloud/moto"
	"example.com/ekskit/sandbox/internal/cloud/policy"
)

// This file works out the resources and condition keys of the calls that change load balancers and
// security groups, as AWS's Service Authorization Reference lists them.

// tagged makes the requests of one such call.
type tagged struct {
	*call
	moto  *moto.Client
	scope awsapi.Scope
}

// permissions is empty for any other call, and for one whose resource is missing: moto's own error says so.
func (t tagged) permissions() []policy.Request {
	switch {
	case t.signer.Service == moto.EC2:
		return slices.Concat(t.onSecurityGroups(), t.onInstances())
	case t.signer.Service == moto.ELB && !strings.HasPrefix(t.action, "Describe"):
		return t.onBalancers()
	}
	return nil
}

func (t tagged) onBalancers() (requests []policy.Request) {
	asked := t.askedTags("Tags.member.")
	if removed := t.list("TagKeys.member.", ""); removed != nil {
		asked["aws:TagKeys"] = removed
	}
	existing := slices.Concat(t.list("ResourceArns.member.", ""), t.list("RulePriorities.member.", ".RuleArn"),
		t.form["LoadBalancerArn"], t.form["ListenerArn"], t.form["RuleArn"], t.form["TargetGroupArn"])
	for _, arn := range existing {
		var found struct {
			Tags []struct{ Key, Value string } `xml:"TagDescriptions>member>Tags>member"`
		}
		if t.moto.Query(t.Context(), t.scope, moto.ELB, "DescribeTags", moto.Params{}.List("ResourceArns.member", arn), &found) != nil {
			return nil
		}
		request := t.request(t.action, arn, asked)
		for _, tag := range found.Tags {
			t.addResourceTag(request, tag.Key, tag.Value)
		}
		requests = append(requests, request)
	}

	var created string
	switch t.action {
	case "CreateLoadBalancer":
		kind := cmp.Or(map[string]string{"network": "net", "gateway": "gwy"}[t.form.Get("Type")], "app")
		created = t.scope.ARN(moto.ELB, "loadbalancer/"+kind+"/"+t.form.Get("Name"))
	case "CreateTargetGroup":
		created = t.scope.ARN(moto.ELB, "targetgroup/"+t.form.Get("Name"))
	case "CreateListener":
		created = strings.Replace(t.form.Get("LoadBalancerArn"), ":loadbalancer/", ":listener/", 1)
	case "CreateRule":
		created = strings.Replace(t.form.Get("ListenerArn"), ":listener/", ":listener-rule/", 1)
	default:
		return requests
	}
	// A listener or a rule has been judged by what it is added to.
	if len(requests) == 0 {
		requests = append(requests, t.request(t.action, created+"/*", asked))
	}
	return append(requests, t.tagAtBirth("AddTags", created+"/*", asked)...)
}

func (t tagged) onSecurityGroups() (requests []policy.Request) {
	var ids []string
	asked := t.askedTags("Tag.")
	switch t.action {
	case "CreateSecurityGroup":
		group, asked := t.scope.ARN(moto.EC2, "security-group/*"), t.askedTags("TagSpecification.1.Tag.")
		requests = append(requests, t.request(t.action, group, asked))
		if id := t.form.Get("VpcId"); id != "" {
			requests = append(requests, policy.Request{Action: "ec2:" + t.action, Resource: t.scope.ARN(moto.EC2, "vpc/"+id), Known: []string{}})
		}
		return append(requests, t.tagAtBirth("CreateTags", group, asked)...)
	case "CreateTags", "DeleteTags":
		ids = t.list("ResourceId.", "")
	case "AuthorizeSecurityGroupIngress", "RevokeSecurityGroupIngress", "AuthorizeSecurityGroupEgress", "RevokeSecurityGroupEgress", "DeleteSecurityGroup":
		ids = t.form["GroupId"]
	}
	for _, id := range ids {
		var found struct {
			VPC  string `xml:"securityGroupInfo>item>vpcId"`
			Tags []struct {
				Key   string `xml:"key"`
				Value string `xml:"value"`
			} `xml:"securityGroupInfo>item>tagSet>item"`
		}
		if !strings.HasPrefix(id, "sg-") || t.moto.Query(t.Context(), t.scope, moto.EC2, "DescribeSecurityGroups", moto.Params{"GroupId.1": id}, &found) != nil {
			return nil
		}
		request := t.request(t.action, t.scope.ARN(moto.EC2, "security-group/"+id), asked)
		request.Context["ec2:Vpc"] = []string{t.scope.ARN(moto.EC2, "vpc/"+found.VPC)}
		for _, tag := range found.Tags {
			t.addResourceTag(request, tag.Key, tag.Value)
		}
		requests = append(requests, request)
	}
	if len(requests) > 0 {
		requests = append(requests, t.tagAtBirth("CreateTags", t.scope.ARN(moto.EC2, "security-group-rule/*"), t.askedTags("TagSpecification.1.Tag."))...)
	}
	return requests
}

func (t tagged) request(action, resource string, asked map[string][]string) policy.Request {
	service := t.signer.Service
	return policy.Request{
		Action: service + ":" + action, Resource: resource, Context: maps.Clone(asked),
		Known: []string{"aws:RequestTag/*", "aws:ResourceTag/*", "aws:TagKeys", service + ":ResourceTag/*", service + ":CreateAction"},
	}
}

// tagAtBirth is the further right that a call needs if it tags what it creates.
func (t tagged) tagAtBirth(action, resource string, asked map[string][]string) []policy.Request {
	if len(asked) == 0 {
		return nil
	}
	request := t.request(action, resource, asked)
	request.Context[t.signer.Service+":CreateAction"] = []string{t.action}
	return []policy.Request{request}
}

func (t tagged) addResourceTag(request policy.Request, key, value string) {
	for _, prefix := range []string{"aws", t.signer.Service} {
		request.Context[prefix+":ResourceTag/"+key] = []string{value}
	}
}

// askedTags returns the condition keys of the tags in the call.
func (t tagged) askedTags(prefix string) map[string][]string {
	keys := map[string][]string{}
	for i, key := range t.list(prefix, ".Key") {
		keys["aws:TagKeys"] = append(keys["aws:TagKeys"], key)
		keys["aws:RequestTag/"+key] = []string{t.form.Get(prefix + strconv.Itoa(i+1) + ".Value")}
	}
	return keys
}

// list reads the parameters that are numbered from 1 between a prefix and a suffix.
func (t tagged) list(prefix, suffix string) (values []string) {
	for {
		value, found := t.form[prefix+strconv.Itoa(len(values)+1)+suffix]
		if !found {
			return values
		}
		values = append(values, value[0])
	}
}
