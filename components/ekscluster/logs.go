package ekscluster

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/ekscluster/internal/live"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
)

// Logs describes the control plane's logs in CloudWatch. Unless the cluster is disposable, their group is never deleted.
type Logs struct {
	// Types are LogAPI, LogAudit and LogAuthenticator if omitted.
	Types []LogType
	// RetentionDays is one of the periods that CloudWatch offers. Omitted, it is 90, which is refused if the logs are kept longer.
	RetentionDays int
	// UseExistingGroup leaves /aws/eks/<name>/cluster, and its retention, to whoever made it. Omitted, it is made.
	UseExistingGroup bool
	// Disabled sends no logs and makes no group. Omitted, Types are sent.
	Disabled bool
}

// LogType is one of the control plane's logs.
type LogType string

// The logs that EKS offers.
const (
	LogAPI               LogType = "api"
	LogAudit             LogType = "audit"
	LogAuthenticator     LogType = "authenticator"
	LogControllerManager LogType = "controllerManager"
	LogScheduler         LogType = "scheduler"
)

func (given Logs) resolve(f *check.Faults) Logs {
	if given.Disabled && (len(given.Types) > 0 || given.RetentionDays != 0 || given.UseExistingGroup) {
		f.Add("Logs.Disabled", "is set, so the other fields of Logs would have no effect; remove them")
	}
	if given.UseExistingGroup && given.RetentionDays != 0 {
		f.Add("Logs.RetentionDays", "is %d but UseExistingGroup is set; set the retention where that group is made", given.RetentionDays)
	}
	logs := given
	check.Value(f, "Logs.RetentionDays", given.days(), check.RetentionDays)
	logs.Types = nil
	for i, logType := range given.Types {
		logs.Types = append(logs.Types, check.OneOf(f, check.Index("Logs.Types", i), logType, "",
			LogAPI, LogAudit, LogAuthenticator, LogControllerManager, LogScheduler))
	}
	if len(logs.Types) == 0 && !logs.Disabled {
		logs.Types = []LogType{LogAPI, LogAudit, LogAuthenticator}
	}
	logs.Types = slices.Compact(slices.Sorted(slices.Values(logs.Types)))
	return logs
}

func (given Logs) typeNames() (names []string) {
	for _, logType := range given.Types {
		names = append(names, string(logType))
	}
	return names
}

func (given Logs) hasGroup() bool { return !given.Disabled && !given.UseExistingGroup }

func (given Logs) days() int { return cmp.Or(given.RetentionDays, 90) }

// logGroup comes before the cluster and goes after it. Otherwise EKS makes one that never expires.
func (b *builder) logGroup(clusterName pulumi.StringOutput) ([]pulumi.Resource, error) {
	name := clusterName.ApplyT(live.LogGroupName).(pulumi.StringOutput)
	if b.Logs.UseExistingGroup {
		b.component.LogGroupName = name
		b.component.LogGroupARN = pulumi.Sprintf("arn:%s:logs:%s:%s:log-group:%s", b.info.Partition, b.info.Region, b.info.AccountID, name)
	}
	if !b.Logs.hasGroup() {
		return nil, nil
	}
	existing := pulumi.Import(name.ApplyT(b.keptLogGroup).(pulumi.IDOutput))
	if b.Adopt {
		existing = b.importLogGroup(name)
	}
	tags := pulumi.StringMap{live.OwnerTag: b.owner}
	maps.Copy(tags, b.Tags)
	group, err := output.NewAWS(b.ctx, "aws:cloudwatch/logGroup:LogGroup", b.name+"-logs", pulumi.Map{
		"name": name, "retentionInDays": pulumi.Int(b.Logs.days()), "tags": tags,
	}, b.parent(), existing, output.Retain(!b.Disposable))
	if err != nil {
		return nil, err
	}
	b.component.LogGroupName, b.component.LogGroupARN = group.Name, group.ARN
	return []pulumi.Resource{group}, nil
}

// keptLogGroup takes up a group that ekskit has kept. Under a derived name, which no one else uses, it also takes
// the one that EKS makes again when logs arrive after a destroy.
func (b *builder) keptLogGroup(name string) (pulumi.ID, error) {
	c, err := b.change()
	if c.LogGroup == nil || c.LogGroup.Owner == "" && (b.Name != "" || c.Cluster != nil || c.LogGroup.RetentionDays != 0) {
		return "", err
	}
	return pulumi.ID(name), err
}
