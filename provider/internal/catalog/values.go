package catalog

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/karpenter"
	"example.com/ekskit/components/policies"
)

// Choices are the types that Go makes with one of several functions. A program names one as a property,
// whose value is the function's argument, or true if it takes none.
var Choices = map[reflect.Type][]Way{
	reflect.TypeFor[ekscluster.Scope](): {way(ekscluster.ClusterWide), way(ekscluster.InNamespaces)},
	reflect.TypeFor[policies.Policy](): {
		{Name: "Statements", Make: policies.New},
		onBucket(policies.S3Read), onBucket(policies.S3Write), onBucket(policies.S3ReadWrite),
		way(policies.SQSSend), way(policies.SQSReceive), way(policies.SNSPublish),
		way(policies.DynamoDBRead), way(policies.DynamoDBReadWrite),
		way(policies.SecretsRead), way(policies.KMSDecrypt), way(policies.KMSEncryptDecrypt), way(policies.AssumeRole),
		way(policies.EBSCSI), way(policies.EBSEncryption), way(policies.EFSCSI),
		way(policies.FSxLustreCSI), way(policies.FSxOpenZFSCSI), way(policies.MountpointS3), way(policies.Velero),
		way(policies.LoadBalancerController), way(policies.TargetGroupBinding), way(policies.GatewayAPIController), way(policies.VPCCNI),
		way(policies.ExternalDNS), way(policies.CertManager), way(policies.ExternalSecrets),
		way(policies.Karpenter), way(policies.ClusterAutoscaler), way(policies.NodeTerminationHandler),
		way(policies.CloudWatchObservability), way(policies.PrometheusWrite), way(policies.PrometheusQuery),
	},
}

// Adapters make the types that other languages write differently. Each is a func(written) (T, error),
// whose error continues the property's name.
var Adapters = map[reflect.Type]any{
	reflect.TypeFor[time.Duration]():               duration,
	reflect.TypeFor[policies.Statement]():          statement,
	reflect.TypeFor[components.TolerationsInput](): tolerations,
}

// Never is how [karpenter.Never] is written.
const Never = "never"

func duration(text string) (time.Duration, error) {
	if strings.EqualFold(strings.TrimSpace(text), Never) {
		return karpenter.Never, nil
	}
	length, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	switch {
	case err != nil || length < 0:
		return 0, fmt.Errorf(`is %q; give a length of time in h, m and s, such as "90s" or "1h30m"`, text)
	case length == 0:
		return 0, fmt.Errorf(`is %q, which would stand for the default; give "1s" or more, or leave it out`, text)
	}
	return length, nil
}

func tolerations(list []components.Toleration) (components.TolerationsInput, error) {
	return components.Tolerations(list), nil
}

// Bucket is an S3 bucket, or a folder in one.
type Bucket struct {
	// Bucket is the bucket's name or ARN. Required.
	Bucket pulumi.StringInput
	// Prefix is a folder: "logs" covers "logs/a" but not "logs-old/a". Omitted, it is the whole bucket.
	Prefix pulumi.StringInput
}

func onBucket(preset func(bucket, prefix pulumi.StringInput) policies.Policy) Way {
	return Way{Name: way(preset).Name, Calls: preset, Make: func(b Bucket) policies.Policy { return preset(b.Bucket, b.Prefix) }}
}

// Statement allows or forbids actions on resources.
type Statement struct {
	// Allow lists the actions that are allowed, such as "sqs:SendMessage" or "ec2:Describe*". Omitted, Deny is required.
	Allow []string
	// Deny lists the actions that are forbidden, whatever else allows them. Omitted, Allow is required.
	Deny []string
	// Resources are exact ARNs. A wildcard or policy variable in one is an error. Omitted, Patterns is required.
	Resources []pulumi.StringInput
	// Patterns are "*" for all resources, or ARNs that may hold the wildcards * and ?, IAM's policy variables, and
	// ${Partition}, ${Region}, ${Account} and ${Cluster}, which stand for the cluster's. Omitted, Resources is required.
	Patterns []pulumi.StringInput
	// When lists conditions, which must all hold. Omitted, the statement always applies.
	When []Condition
}

// Condition holds if a key of the request matches any of the values.
type Condition struct {
	// Operator is any of IAM's, written as IAM writes it. Required.
	Operator policies.Operator
	// Key is the request's, such as "aws:SourceVpc". Required.
	Key string
	// Values may hold the same variables as a statement's Patterns. Required.
	Values []pulumi.StringInput
}

func statement(given Statement) (policies.Statement, error) {
	made := policies.Allow(given.Allow...)
	if given.Deny != nil {
		made = policies.Deny(given.Deny...)
	}
	if (given.Allow == nil) == (given.Deny == nil) {
		return made, fmt.Errorf("has %d actions in Allow and %d in Deny; give exactly one of the two", len(given.Allow), len(given.Deny))
	}
	made = made.On(given.Resources...).OnMatching(given.Patterns...)
	for _, condition := range given.When {
		made = made.When(condition.Operator, condition.Key, condition.Values...)
	}
	return made, nil
}
