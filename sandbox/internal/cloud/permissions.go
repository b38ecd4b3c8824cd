package cloud

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"path"
	"strings"

	"example.com/ekskit/sandbox/internal/cloud/awsapi"
	"example.com/ekskit/sandbox/internal/cloud/identity"
	"example.com/ekskit/sandbox/internal/cloud/moto"
	"example.com/ekskit/sandbox/internal/cloud/policy"
)

// authorize judges a call that moto answers. Only a policed caller pays for looking up its resources.
func (c *Cloud) authorize(call *call, caller identity.Principal, scope awsapi.Scope) error {
	if !caller.Policed {
		return nil
	}
	requests := tagged{call, c.moto, scope}.permissions()
	if len(requests) == 0 {
		requests = call.permissionsNeeded(scope)
	}
	for name := range call.form {
		if strings.HasSuffix(name, ".AuthenticateCognitoConfig.UserPoolArn") {
			requests = append(requests, policy.Request{Action: "cognito-idp:DescribeUserPoolClient", Resource: call.form.Get(name)})
		}
	}
	for _, request := range requests {
		if err := c.identity.Authorize(call.Context(), caller, request); err != nil {
			return err
		}
	}
	return nil
}

// permissionsNeeded lists what IAM must allow, as far as the call alone tells.
func (c *call) permissionsNeeded(scope awsapi.Scope) []policy.Request {
	service := c.signer.Service
	if service == "route53" {
		return c.route53Permissions(scope)
	}
	if request, known := s3Permission(c.Request, scope); service == "s3" && known {
		return []policy.Request{request}
	}
	if resource := c.namedResource(scope); resource != "" {
		return []policy.Request{{Action: service + ":" + c.action, Resource: resource, Known: []string{}}}
	}
	// An action that the sandbox cannot name is allowed only by a wildcard.
	actions := []string{service + ":" + cmp.Or(c.action, "Unknown")}
	switch {
	case service == moto.EC2 && c.form.Has("TagSpecification.1.ResourceType"):
		actions = append(actions, "ec2:CreateTags")
	case service == "wafv2" && c.action == "AssociateWebACL" && strings.Contains(string(c.body), ":elasticloadbalancing:"):
		actions = append(actions, "elasticloadbalancing:SetWebAcl")
	}
	var requests []policy.Request
	for _, action := range actions {
		requests = append(requests, policy.Request{Action: action})
	}
	return requests
}

// namedResource is the ARN of the queue that a call names, or of the public parameter that it gets.
func (c *call) namedResource(scope awsapi.Scope) string {
	var named struct{ QueueURL, QueueName, Name string }
	switch service := c.signer.Service; {
	case service != "sqs" && service != "ssm" || json.Unmarshal(c.body, &named) != nil:
	case service == "sqs" && named.QueueURL+named.QueueName != "":
		return scope.ARN(service, path.Base(named.QueueURL+named.QueueName))
	case c.action == "GetParameter" && strings.HasPrefix(named.Name, "/aws/service/"):
		return awsapi.Scope{Region: scope.Region}.ARN(service, "parameter"+named.Name)
	}
	return ""
}

// route53Actions are keyed by method and path, with "*" for the ID.
var route53Actions = map[string]string{
	"GET hostedzone":          "ListHostedZones",
	"POST hostedzone":         "CreateHostedZone",
	"GET hostedzonesbyname":   "ListHostedZonesByName",
	"GET hostedzonesbyvpc":    "ListHostedZonesByVPC",
	"GET hostedzone/*":        "GetHostedZone",
	"POST hostedzone/*":       "UpdateHostedZoneComment",
	"DELETE hostedzone/*":     "DeleteHostedZone",
	"GET hostedzone/*/rrset":  "ListResourceRecordSets",
	"POST hostedzone/*/rrset": "ChangeResourceRecordSets",
	"GET hostedzone/*/dnssec": "GetDNSSEC",
	"GET change/*":            "GetChange",
	"POST tags/hostedzone":    "ListTagsForResources",
	"GET tags/hostedzone/*":   "ListTagsForResource",
	"POST tags/hostedzone/*":  "ChangeTagsForResource",
}

// route53Operation returns a request's action and, if it names one, its resource, such as hostedzone/Z1.
func route53Operation(r *http.Request) (action, resource string) {
	segments := strings.Split(strings.Trim(r.URL.Path, "/"), "/")[1:]
	id := 1
	if len(segments) > 0 && segments[0] == "tags" {
		id = 2
	}
	if len(segments) > id {
		resource = segments[id-1] + "/" + segments[id]
		segments[id] = "*"
	}
	return route53Actions[r.Method+" "+strings.Join(segments, "/")], resource
}

func (c *call) route53Permissions(scope awsapi.Scope) []policy.Request {
	arn := func(resource string) string { return fmt.Sprintf("arn:%s:route53:::%s", scope.Partition(), resource) }
	request := policy.Request{Action: "route53:" + cmp.Or(c.action, "Unknown"), Resource: "*", Context: map[string][]string{}}
	if _, resource := route53Operation(c.Request); resource != "" {
		request.Resource = arn(resource)
	}
	var body struct {
		ZoneIDs []string `xml:"ResourceIds>ResourceId"`
		Changes []struct {
			Action string
			Name   string `xml:"ResourceRecordSet>Name"`
			Type   string `xml:"ResourceRecordSet>Type"`
		} `xml:"ChangeBatch>Changes>Change"`
	}
	_ = xml.Unmarshal(c.body, &body) // moto refuses a body that is needed and malformed.
	for _, change := range body.Changes {
		name := strings.ReplaceAll(strings.ToLower(strings.TrimSuffix(change.Name, ".")), "*", escapedWildcard)
		for key, value := range map[string]string{"Actions": change.Action, "RecordTypes": change.Type, "NormalizedRecordNames": name} {
			key = "route53:ChangeResourceRecordSets" + key
			request.Context[key] = append(request.Context[key], value)
		}
	}
	requests := []policy.Request{request}
	if len(body.ZoneIDs) > 0 {
		requests = nil
		for _, id := range body.ZoneIDs {
			request.Resource = arn("hostedzone/" + id)
			requests = append(requests, request)
		}
	}
	return requests
}

// escapedWildcard is how Route 53 spells "*" in a name.
const escapedWildcard = `\052`
