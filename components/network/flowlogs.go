package network

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/role"
)

// FlowLogs describes the record of a VPC's traffic. The zero value keeps all of it in CloudWatch for 90 days.
type FlowLogs struct {
	// Traffic is AllTraffic if omitted.
	Traffic Traffic
	// RetentionDays is one of the periods that CloudWatch offers. Omitted, it is 90, which is refused if the last update had more.
	RetentionDays int
	// Disposable deletes the log group with the flow logs. Omitted, it stays, and its records expire in their time.
	Disposable bool
	// Role holds the options of the role that writes to CloudWatch. Omitted, it has no boundary or path.
	Role components.RoleOptions
	// BucketARN is an S3 bucket, or a folder in one, whose policy admits delivery.logs.amazonaws.com. It
	// excludes RetentionDays, Role and Disposable. Omitted, a log group and a role are made.
	BucketARN pulumi.StringInput
}

// Traffic chooses connections by what the security groups and network ACLs did with them.
type Traffic string

// The traffic that flow logs can record.
const (
	AllTraffic      Traffic = "ALL"
	AcceptedTraffic Traffic = "ACCEPT"
	RejectedTraffic Traffic = "REJECT"
)

const usualRetention = 90

func (given *FlowLogs) resolve(f *check.Faults, partition string) *FlowLogs {
	if given == nil {
		return nil
	}
	if given.BucketARN != nil && (given.RetentionDays != 0 || given.Disposable || given.Role.Path != "" || given.Role.PermissionsBoundary != nil) {
		f.Add("FlowLogs.BucketARN", "is set, so Disposable, RetentionDays and Role would have no effect; remove them, and give the bucket a lifecycle rule")
	}
	check.Value(f, "FlowLogs.RetentionDays", cmp.Or(given.RetentionDays, usualRetention), check.RetentionDays)
	return &FlowLogs{
		Traffic:       check.OneOf(f, "FlowLogs.Traffic", given.Traffic, AllTraffic, AllTraffic, AcceptedTraffic, RejectedTraffic),
		RetentionDays: given.RetentionDays,
		Disposable:    given.Disposable,
		Role:          role.CheckOptions(f, "FlowLogs.Role", given.Role, components.RoleOptions{}),
		BucketARN:     f.OptionalString("FlowLogs.BucketARN", given.BucketARN, bucketARN(partition)),
	}
}

// bucketAndFolder allows the capitals and underscores of old buckets.
var bucketAndFolder = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{2,254}(/[^\pC"*]*)?$`)

func bucketARN(partition string) check.Rule[string] {
	start := "arn:" + partition + ":s3:::"
	return func(text string) (string, error) {
		text = strings.TrimSpace(text)
		if rest, ok := strings.CutPrefix(text, start); !ok || !bucketAndFolder.MatchString(rest) {
			return "", fmt.Errorf(`is %q; give a bucket's ARN, such as "%slogs" or "%[2]slogs/vpc/"`, text, start)
		}
		return text, nil
	}
}

func (b *builder) flowLogs(vpc *vpcResource) error {
	logs := b.args.FlowLogs
	if logs == nil {
		return nil
	}
	name := b.name + "-flow-logs"
	args := pulumi.Map{"vpcId": b.vpcID, "trafficType": pulumi.String(logs.Traffic), "tags": b.tags("-flow-logs")}
	var needs []pulumi.Resource
	if logs.BucketARN != nil {
		args["logDestinationType"], args["logDestination"] = pulumi.String("s3"), logs.BucketARN.ToStringOutput()
	} else {
		var deployed check.Deployed
		if logs.RetentionDays == 0 || logs.RetentionDays > usualRetention {
			deployed.Number("FlowLogs.RetentionDays", logs.RetentionDays, usualRetention, "older records than 90 days would be deleted; put it back, or set it to 90")
		}
		nothingLost, err := deployed.Record(b.faults, b.network)
		if err != nil {
			return err
		}
		// The component's name may have characters that EC2 takes in a tag, and CloudWatch does not.
		tags := b.tags("-flow-logs")
		tags["Name"] = tags["Name"].ToStringOutput().ApplyT(check.AsTag).(pulumi.StringOutput)
		group, err := output.NewAWS(b.ctx, "aws:cloudwatch/logGroup:LogGroup", name, pulumi.Map{
			"namePrefix":      pulumi.String("/aws/vpc/flow-logs/" + naming.Prefix(b.name)),
			"retentionInDays": pulumi.Int(cmp.Or(logs.RetentionDays, usualRetention)),
			"tags":            tags,
		}, b.parent(), naming.KeepPrefix(), nothingLost, pulumi.RetainOnDelete(!logs.Disposable))
		if err != nil {
			return err
		}
		role, err := role.New(b.ctx, name, role.Spec{
			Trust:     vpc.ARN.ApplyT(flowLogsTrust).(pulumi.StringOutput),
			Inline:    pulumi.StringMap{"write": group.ARN.ApplyT(flowLogsPolicy).(pulumi.StringOutput)},
			Partition: pulumi.String(check.PartitionOf(b.args.region())),
			Options:   logs.Role,
			Tags:      b.args.Tags,
		}, b.network)
		if err != nil {
			return err
		}
		args["logDestinationType"], args["logDestination"] = pulumi.String("cloud-watch-logs"), group.ARN
		args["iamRoleArn"], needs = role.ARN, role.Ready
	}
	// Every change replaces a flow log, and AWS refuses a second one with the same traffic and destination.
	_, err := output.NewAWS(b.ctx, "aws:ec2/flowLog:FlowLog", name, args, b.parent(), pulumi.DependsOn(needs), pulumi.DeleteBeforeReplace(true))
	return err
}

// flowLogsTrust admits only the flow logs of the VPC's own account and region.
func flowLogsTrust(vpcARN string) string {
	vpc, _ := check.ParseARN(vpcARN)
	return policy.Allow(policy.Statement{
		Principal: map[string]string{"Service": "vpc-flow-logs.amazonaws.com"},
		Action:    []string{"sts:AssumeRole"},
		Condition: policy.Conditions{
			"StringEquals": {"aws:SourceAccount": {vpc.Account}},
			"ArnLike":      {"aws:SourceArn": {fmt.Sprintf("arn:%s:ec2:%s:%s:vpc-flow-log/*", vpc.Partition, vpc.Region, vpc.Account)}},
		},
	})
}

// flowLogsPolicy leaves out logs:CreateLogGroup, with which late records would bring the group back after a destroy.
func flowLogsPolicy(groupARN string) string {
	return policy.Allow(policy.Statement{
		Action:   []string{"logs:CreateLogStream", "logs:DescribeLogGroups", "logs:DescribeLogStreams", "logs:PutLogEvents"},
		Resource: []string{groupARN + ":*"},
	})
}
