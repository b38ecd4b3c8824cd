package cloud

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/ekskit/sandbox/internal/cloud/moto"
	"example.com/ekskit/sandbox/internal/cloud/policy"
)

// This file does for instances, fleets and launch templates what permissions_tagged.go does for load balancers.

// A launch names these at many depths of its parameters.
var (
	templateParameter = regexp.MustCompile(`(^|\.)LaunchTemplate(Id|Name)$`)
	usedParameters    = map[string]*regexp.Regexp{
		"image":          regexp.MustCompile(`(^|\.)ImageId$`),
		"subnet":         regexp.MustCompile(`(^|\.)SubnetId$`),
		"security-group": regexp.MustCompile(`(^|\.)SecurityGroupId\.\d+$`),
	}
)

// launchData is what IAM judges of a launch template's latest version.
type launchData struct {
	Image           string   `xml:"imageId"`
	Groups          []string `xml:"securityGroupIdSet>item"`
	InterfaceGroups []string `xml:"networkInterfaceSet>item>groupSet>groupId"`
	Profile         string   `xml:"iamInstanceProfile>name"`
	Tagged          []struct {
		Kind string `xml:"resourceType"`
		Tags Tags   `xml:"tagSet"`
	} `xml:"tagSpecificationSet>item"`
}

// onInstances is empty for any other call, and for one whose resource is missing.
func (t tagged) onInstances() []policy.Request {
	switch t.action {
	case "CreateFleet", "RunInstances":
		return t.onLaunch()
	case "CreateLaunchTemplate":
		return t.creating(t.action, "launch-template", t.specifiedTags())
	case "DeleteLaunchTemplate":
		requests, _ := t.onTemplates(t.action)
		return requests
	case "TerminateInstances":
		return t.onExisting(t.list("InstanceId.", ""))
	case "CreateTags", "DeleteTags":
		return t.onExisting(t.list("ResourceId.", ""))
	}
	return nil
}

func (t tagged) onExisting(ids []string) (requests []policy.Request) {
	for _, id := range ids {
		var found struct {
			Instance Instance `xml:"reservationSet>item>instancesSet>item"`
		}
		if !strings.HasPrefix(id, "i-") || t.moto.Query(t.Context(), t.scope, moto.EC2, "DescribeInstances", moto.Params{"InstanceId.1": id}, &found) != nil {
			return nil
		}
		request := t.request(t.action, t.scope.ARN(moto.EC2, "instance/"+id), t.askedTags("Tag."))
		for key, value := range found.Instance.Tags {
			t.addResourceTag(request, key, value)
		}
		requests = append(requests, request)
	}
	return requests
}

// onLaunch judges a fleet twice, since EC2 runs its instances with the caller's own rights.
func (t tagged) onLaunch() []policy.Request {
	const run = "RunInstances"
	requests, templates := t.onTemplates(run)
	asked, profiles, used := t.specifiedTags(), t.form["IamInstanceProfile.Name"], map[string][]string{}
	for kind, parameter := range usedParameters {
		used[kind] = t.matching(parameter)
	}
	for _, data := range templates {
		used["image"], profiles = append(used["image"], data.Image), append(profiles, data.Profile)
		used["security-group"] = slices.Concat(used["security-group"], data.Groups, data.InterfaceGroups)
		for _, specified := range data.Tagged {
			if asked[specified.Kind] == nil {
				asked[specified.Kind] = requestTags(specified.Tags)
			}
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(used)) {
		owner := t.scope
		if kind == "image" {
			owner.Account = ""
		}
		for _, id := range distinct(used[kind]) {
			requests = append(requests, t.request(run, owner.ARN(moto.EC2, kind+"/"+id), map[string][]string{}))
		}
	}
	created := []string{"instance", "volume", "network-interface"}
	if t.form.Get("TargetCapacitySpecification.DefaultTargetCapacityType") == "spot" {
		created = append(created, "spot-instances-request")
	}
	for _, kind := range created {
		requests = append(requests, t.creating(run, kind, asked)...)
	}
	if t.action != run {
		for _, request := range slices.Clone(requests) {
			if request.Action == "ec2:"+run {
				request.Action = "ec2:" + t.action
				requests = append(requests, request)
			}
		}
		requests = append(requests, t.creating(t.action, "fleet", asked)...)
	}
	return append(requests, t.passing(distinct(profiles))...)
}

// onTemplates has a request for each launch template that the call names and that exists.
func (t tagged) onTemplates(action string) (requests []policy.Request, data []launchData) {
	for _, name := range distinct(t.matching(templateParameter)) {
		key := "LaunchTemplateName"
		if strings.HasPrefix(name, "lt-") {
			key = "LaunchTemplateId"
		}
		var found struct {
			ID   string     `xml:"launchTemplates>item>launchTemplateId"`
			Tags Tags       `xml:"launchTemplates>item>tagSet"`
			Data launchData `xml:"launchTemplateVersionSet>item>launchTemplateData"`
		}
		if t.moto.Query(t.Context(), t.scope, moto.EC2, "DescribeLaunchTemplates", moto.Params{key + ".1": name}, &found) != nil ||
			t.moto.Query(t.Context(), t.scope, moto.EC2, "DescribeLaunchTemplateVersions", moto.Params{key: name, "LaunchTemplateVersion.1": "$Latest"}, &found) != nil {
			continue
		}
		request := t.request(action, t.scope.ARN(moto.EC2, "launch-template/"+found.ID), map[string][]string{})
		for key, value := range found.Tags {
			t.addResourceTag(request, key, value)
		}
		requests, data = append(requests, request), append(data, found.Data)
	}
	return requests, data
}

// passing has the right that gives each instance profile's role to EC2.
func (t tagged) passing(profiles []string) (requests []policy.Request) {
	for _, name := range profiles {
		var found struct {
			Role string `xml:"InstanceProfile>Roles>member>Arn"`
		}
		if t.moto.Query(t.Context(), t.scope, moto.IAM, "GetInstanceProfile", moto.Params{"InstanceProfileName": name}, &found) == nil && found.Role != "" {
			requests = append(requests, policy.Request{
				Action: "iam:PassRole", Resource: found.Role, Context: map[string][]string{"iam:PassedToService": {"ec2.amazonaws.com"}}, Known: []string{},
			})
		}
	}
	return requests
}

// creating has the rights to make a resource of some kind, with the tags that are asked for that kind.
func (t tagged) creating(action, kind string, asked map[string]map[string][]string) []policy.Request {
	resource := t.scope.ARN(moto.EC2, kind+"/*")
	return append(t.tagAtBirth("CreateTags", resource, asked[kind]), t.request(action, resource, asked[kind]))
}

// specifiedTags returns the condition keys of the call's tags, by the kind of resource that they are for.
func (t tagged) specifiedTags() map[string]map[string][]string {
	asked := map[string]map[string][]string{}
	for i, kind := range t.list("TagSpecification.", ".ResourceType") {
		asked[kind] = t.askedTags("TagSpecification." + strconv.Itoa(i+1) + ".Tag.")
	}
	return asked
}

func requestTags(tags Tags) map[string][]string {
	keys := map[string][]string{"aws:TagKeys": slices.Sorted(maps.Keys(tags))}
	for key, value := range tags {
		keys["aws:RequestTag/"+key] = []string{value}
	}
	return keys
}

func (t tagged) matching(parameter *regexp.Regexp) (values []string) {
	for name := range t.form {
		if parameter.MatchString(name) {
			values = append(values, t.form.Get(name))
		}
	}
	return values
}

// distinct sorts the values, and drops empty ones and repeats.
func distinct(values []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(values))), func(value string) bool { return value == "" })
}
