package karpenter

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/sqs"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/vpc"
)

// retentionSeconds is short because a Spot warning is of no use after two minutes.
const retentionSeconds = 300

// events are all that Karpenter's interruption controller parses, by the service that sends them.
var events = []struct {
	service string
	types   []string
}{
	{"ec2", []string{
		"EC2 Capacity Reservation Instance Interruption Warning",
		"EC2 Instance Rebalance Recommendation",
		"EC2 Instance State-change Notification",
		"EC2 Spot Instance Interruption Warning",
	}},
	{"health", []string{"AWS Health Event"}},
}

// interruptions is the queue through which AWS tells Karpenter that an instance is about to go.
type interruptions struct {
	name, arn pulumi.StringOutput
	ready     []pulumi.Resource
	// targetID is [firstTargetID] if the first release of this library made them.
	targetID pulumi.StringOutput
}

// A deployed target keeps its ID, which so tells which defaults its Karpenter was made with.
const targetID, firstTargetID = "interruptions", "queue"

func (s *spec) createInterruptions(f *check.Faults, parent pulumi.Resource) (interruptions, error) {
	ctx, name := f.Context(), f.Name()
	if s.givenQueue != nil {
		if err := checkQueue(vpc.Reader{Faults: f, Component: parent}, s.givenQueue); err != nil {
			return interruptions{}, err
		}
		arn := pulumi.Sprintf("arn:%s:sqs:%s:%s:%s", s.Info.Partition, s.Info.Region, s.Info.AccountID, s.givenQueue)
		return interruptions{name: s.givenQueue.ToStringOutput(), arn: arn, targetID: pulumi.String(targetID).ToStringOutput()}, nil
	}
	// A queue's name cannot be used again for a minute, so each gets a new one.
	queue, err := sqs.NewQueue(ctx, name+"-queue", &sqs.QueueArgs{
		NamePrefix:              pulumi.String(naming.Prefix(name)),
		MessageRetentionSeconds: pulumi.Int(retentionSeconds),
		SqsManagedSseEnabled:    pulumi.Bool(true),
		Tags:                    s.host.awsTags(),
	}, pulumi.Parent(parent), naming.KeepPrefix())
	if err != nil {
		return interruptions{}, err
	}

	rules, arns := make([]output.AWSResource, len(events)), pulumi.StringArray{queue.Arn}
	for i, e := range events {
		// Lists of strings always encode.
		pattern, _ := json.Marshal(map[string][]string{"source": {"aws." + e.service}, "detail-type": e.types})
		err := output.RegisterAWS(ctx, "aws:cloudwatch/eventRule:EventRule", name+"-events-"+e.service, pulumi.Map{
			"namePrefix":   pulumi.String(naming.Prefix(name + "-" + e.service)),
			"eventPattern": pulumi.String(pattern),
			"tags":         s.host.awsTags(),
		}, &rules[i], pulumi.Parent(parent), naming.KeepPrefix())
		if err != nil {
			return interruptions{}, err
		}
		arns = append(arns, rules[i].ARN)
	}
	policy, err := sqs.NewQueuePolicy(ctx, name+"-queue-policy", &sqs.QueuePolicyArgs{
		QueueUrl: queue.Url,
		Policy:   arns.ToStringArrayOutput().ApplyT(func(arns []string) string { return queuePolicy(arns[0], arns[1:]) }).(pulumi.StringOutput),
	}, pulumi.Parent(parent))
	if err != nil {
		return interruptions{}, err
	}

	result := interruptions{name: queue.Name, arn: queue.Arn}
	for i, e := range events {
		var target struct {
			pulumi.CustomResourceState
			TargetID pulumi.StringOutput `pulumi:"targetId"`
		}
		err := output.RegisterAWS(ctx, "aws:cloudwatch/eventTarget:EventTarget", name+"-events-"+e.service, pulumi.Map{
			"rule": rules[i].Name, "targetId": pulumi.String(targetID), "arn": queue.Arn,
		}, &target, pulumi.Parent(parent), pulumi.DependsOn([]pulumi.Resource{policy}), output.OnlyIfNew("targetId"))
		if err != nil {
			return interruptions{}, err
		}
		result.ready, result.targetID = append(result.ready, &target), target.TargetID
	}
	return result, nil
}

// checkQueue refuses a name that would leave the controller without a queue. An Output may name one that is yet to be made.
func checkQueue(aws vpc.Reader, given pulumi.StringInput) error {
	const field, uniqueSuffix = "InterruptionQueue", 26
	name, literal := output.Literal(given)
	if !literal {
		return nil
	}
	if suffix, ours := strings.CutPrefix(name, naming.Prefix(aws.Faults.Name())); ours && len(suffix) == uniqueSuffix {
		return aws.Faults.Errorf(field, "is %q, the queue that the component has made, which it would then delete; remove the field", name)
	}
	_, err := vpc.Read[struct{}](aws, "aws:sqs/getQueue:getQueue", map[string]any{"name": name})
	if err != nil && noSuchQueue.MatchString(err.Error()) {
		return aws.Faults.Errorf(field, "is %q, which does not exist, so no node would be drained before it goes; check the name and the region", name)
	}
	aws.Skip("the interruption queue", "sqs:GetQueueUrl and sqs:ListQueueTags", err)
	return nil
}

var noSuchQueue = regexp.MustCompile(`NonExistentQueue|QueueDoesNotExist|couldn't find resource`)

var queuePattern = regexp.MustCompile(`^[\w-]{1,80}$`)

func queueName(text string) (string, error) {
	if name := strings.TrimSpace(text); queuePattern.MatchString(name) {
		return name, nil
	}
	return "", fmt.Errorf("is %q; give the name of a standard queue, without its URL or ARN", text)
}

// queuePolicy admits only these rules: a forged event would drain a node.
func queuePolicy(queueARN string, ruleARNs []string) string {
	return policy.Allow(policy.Statement{
		Principal: map[string]string{"Service": "events.amazonaws.com"},
		Action:    []string{"sqs:SendMessage"},
		Resource:  []string{queueARN},
		Condition: policy.Conditions{"ArnEquals": {"aws:SourceArn": ruleARNs}},
	}, policy.Statement{
		Deny:      true,
		Principal: map[string]string{"AWS": "*"},
		Action:    []string{"sqs:*"},
		Resource:  []string{queueARN},
		Condition: policy.Conditions{"Bool": {"aws:SecureTransport": {"false"}}},
	})
}
