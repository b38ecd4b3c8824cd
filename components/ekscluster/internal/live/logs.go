package live

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/output"
)

// LogGroup is the control plane's, which may have outlived its cluster. Owner is empty unless ekskit made it.
type LogGroup struct {
	Owner         string
	RetentionDays int
}

// WantedLogs is what a program that manages the log group says of it.
type WantedLogs struct {
	RetentionDays      int
	Stated, Disposable bool
}

// LogGroupName is where EKS sends a cluster's logs.
func LogGroupName(cluster string) string { return "/aws/eks/" + cluster + "/cluster" }

// FoundLogGroup is what CloudWatch says of a group.
type FoundLogGroup struct {
	ARN             string            `pulumi:"arn"`
	RetentionInDays int               `pulumi:"retentionInDays"`
	Tags            map[string]string `pulumi:"tags"`
}

// LookUpLogGroup fails if no group has that name.
func LookUpLogGroup(ctx *pulumi.Context, name string, through pulumi.InvokeOption) (FoundLogGroup, error) {
	return output.LookUp[FoundLogGroup](ctx, "aws:cloudwatch/getLogGroup:getLogGroup", map[string]any{"name": name}, through)
}

// LogGroup returns nil if the cluster has no group, or it cannot be read. Creating one that exists fails, and harms nothing.
func (r Reader) LogGroup(cluster string) *LogGroup {
	group, err := LookUpLogGroup(r.Context(), LogGroupName(cluster), r.Option)
	if err != nil || group.ARN == "" {
		return nil
	}
	return &LogGroup{Owner: group.Tags[OwnerTag], RetentionDays: group.RetentionInDays}
}

// logsStay refuses what would end logs before their time, unless the program says so of its own cluster's logs.
func logsStay(w Wanted, group *LogGroup) []Refusal {
	if w.Logs == nil || group == nil || group.Owner == "" {
		return nil
	}
	d, earlier := &decision{}, group.Owner != w.Owner
	switch shorter := w.Logs.RetentionDays < group.RetentionDays; {
	case earlier && (shorter || w.Logs.Disposable):
		d.refuse("Logs", "would take over %s, where an earlier cluster's logs are kept for %d days, and could delete them sooner; "+
			"set Logs.UseExistingGroup, choose another Name, or delete that group", LogGroupName(w.Name), group.RetentionDays)
	case shorter && !w.Logs.Stated:
		d.refuse("Logs.RetentionDays", "is 0 or omitted but the logs are kept for %d days, so the older ones would be deleted; set it to %[1]d, or to %d if that is meant",
			group.RetentionDays, w.Logs.RetentionDays)
	}
	return d.refusals
}
