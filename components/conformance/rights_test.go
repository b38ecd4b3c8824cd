package conformance

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components/ekskittest"
)

// iamNouns has the types and look-ups that IAM calls by another name than the provider does.
var iamNouns = map[string]string{
	"acm:CertificateValidation":         "acm:Certificate",
	"cloudwatch:EventRule":              "events:Rule",
	"cloudwatch:EventTarget":            "events:Target",
	"cloudwatch:LogGroup":               "logs:LogGroup",
	"ec2:Ami":                           "ec2:Image",
	"ec2:DefaultSecurityGroup":          "ec2:SecurityGroup",
	"ec2:Eip":                           "ec2:Address",
	"ec2:ElasticIp":                     "ec2:Address",
	"ec2:VpcIpv4CidrBlockAssociation":   "ec2:Vpc",
	"ebs:Snapshot":                      "ec2:Snapshot",
	"efs:BackupPolicy":                  "elasticfilesystem:BackupPolicy",
	"efs:FileSystem":                    "elasticfilesystem:FileSystem",
	"efs:FileSystemPolicy":              "elasticfilesystem:FileSystemPolicy",
	"efs:MountTarget":                   "elasticfilesystem:MountTarget",
	"ec2:Route":                         "ec2:RouteTable",
	"ec2:RouteTableAssociation":         "ec2:RouteTable",
	"ec2:SecurityGroupRule":             "ec2:SecurityGroup",
	"eks:AccessPolicyAssociation":       "eks:AccessPolic",
	"iam:RolePolicyAttachment":          "iam:RolePolic",
	"lb:TrustStore":                     "elasticloadbalancing:TrustStore",
	"s3:BucketV2":                       "s3:Bucket",
	"s3:BucketObjectv2":                 "s3:Object",
	"s3:BucketLifecycleConfigurationV2": "s3:LifecycleConfiguration",
	"route53:Record":                    "route53:ResourceRecordSet",
	"sqs:QueuePolicy":                   "sqs:QueueAttributes",
}

var awsToken = regexp.MustCompile(`^aws:(\w+)/\w+:(?:get)?(\w+?)s?$`)

// expectAction fails unless some action has one of the verbs, and names the token's kind of thing.
func expectAction(t *testing.T, actions []string, token, verbs, where string) {
	t.Helper()
	parts := awsToken.FindStringSubmatch(token)
	// The provider answers the functions of its index from its own session.
	if parts == nil || parts[1] == "index" {
		return
	}
	thing := parts[1] + ":" + parts[2]
	service, noun, _ := strings.Cut(cmp.Or(iamNouns[thing], thing), ":")
	wanted := regexp.MustCompile(`(?i)^` + service + `:(` + verbs + `)\w*` + noun)
	assert.True(t, slices.ContainsFunc(actions, func(action string) bool {
		// A star stands for the part of the noun that the action leaves out.
		return wanted.MatchString(action) || slices.ContainsFunc(strings.Split(verbs, "|"), func(verb string) bool {
			covered, _ := path.Match(strings.ToLower(action), strings.ToLower(service+":"+verb+noun))
			return covered
		})
	}), "%s needs an action like %s in %s; if IAM calls it otherwise, say so in iamNouns", token, wanted, where)
}

func actionsOf(t *testing.T, documents ...string) (actions []string) {
	t.Helper()
	for _, text := range documents {
		var document map[string]any
		require.NoError(t, json.Unmarshal([]byte(text), &document))
		for _, entry := range document["Statement"].([]any) {
			if s := (ekskittest.Resource{Inputs: entry.(map[string]any)}); s.Text("Effect") == "Allow" {
				actions = append(append(actions, s.Text("Action")), s.Texts("Action")...)
			}
		}
	}
	return actions
}

// This finds a kind of resource or look-up that was forgotten. Whether the actions are enough is for the sandbox's scenarios.
func TestTheDeployerAndThePreviewRoleCoverWhatTheSpecimensUse(t *testing.T) {
	kinds, lookUps, documents := map[string]bool{}, map[string]bool{}, map[string][]string{}
	for _, s := range constructors {
		stack := s.usual(t)
		for _, r := range stack.Resources {
			kinds[r.Type] = true
		}
		for _, invoke := range stack.Invokes {
			lookUps[invoke.Token] = true
		}
		for _, r := range stack.OfType("RolePolicy") {
			documents[s.String()] = append(documents[s.String()], r.Text("policy"))
		}
	}
	const (
		reads        = "Describe|Get|List"
		writes       = "Create|Put|Set|Run|Request|Allocate|Associate|Attach|Change"
		deployerFile = "docs/deployer-policy.json"
	)
	deployer := actionsOf(t, read(t, path.Join("../..", deployerFile)))
	require.NotEmpty(t, lookUps)
	for _, token := range slices.Sorted(maps.Keys(lookUps)) {
		expectAction(t, deployer, token, reads, deployerFile)
		expectAction(t, actionsOf(t, documents["previewrole.New"]...), token, reads, "previewrole's lookUpActions")
	}
	for _, token := range slices.Sorted(maps.Keys(kinds)) {
		expectAction(t, deployer, token, writes, deployerFile)
		expectAction(t, deployer, token, reads, deployerFile)
		expectAction(t, actionsOf(t, documents["previewrole.New-refresh"]...), token, reads, "previewrole's refreshActions")
	}
}
