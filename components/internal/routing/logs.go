package routing

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/traffic"
)

const (
	usualRetention = 90
	logWriter      = "logdelivery.elasticloadbalancing.amazonaws.com"
)

var (
	bucketPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)
	prefixPattern = regexp.MustCompile(`^[\w.=-]+(/[\w.=-]+)*$`)
)

// AccessLogs returns a checked copy of the field of that name, or nil for nil.
func AccessLogs(f *check.Faults, given *traffic.AccessLogs) *traffic.AccessLogs {
	if given == nil {
		return nil
	}
	logs := *given
	switch {
	case logs.Off:
		aloneOff(f, "AccessLogs", logs, traffic.AccessLogs{Off: true})
	case logs.Bucket != nil && (logs.RetentionDays != 0 || logs.Disposable):
		f.Add("AccessLogs.Bucket", "is set, so RetentionDays and Disposable would have no effect; remove them, and give the bucket a lifecycle rule")
	case logs.Bucket == nil && logs.WritePolicy:
		f.Add("AccessLogs.WritePolicy", "is set without Bucket, and a bucket that is made has its policy anyway; give Bucket, or remove it")
	case logs.RetentionDays < 0:
		f.Add("AccessLogs.RetentionDays", "is %d; give 1 or more", logs.RetentionDays)
	}
	logs.Bucket = f.OptionalString("AccessLogs.Bucket", logs.Bucket, func(text string) (string, error) {
		if text = strings.TrimSpace(text); !bucketPattern.MatchString(text) {
			return "", fmt.Errorf(`is %q; give a bucket's name, such as "acme-logs", and not its ARN or URL`, text)
		}
		return text, nil
	})
	if logs.Prefix = strings.Trim(logs.Prefix, "/ "); logs.Prefix != "" && (!prefixPattern.MatchString(logs.Prefix) || strings.Contains(logs.Prefix, "AWSLogs")) {
		f.Add("AccessLogs.Prefix", `is %q; give a folder such as "shop/prod", of letters, digits and "-_.=", and without "AWSLogs"`, given.Prefix)
	}
	return &logs
}

// KeepLogs refuses the omissions that would delete logs, or leave the load balancer writing to a bucket that is gone.
func KeepLogs(d *check.Deployed, logs *traffic.AccessLogs) {
	switch {
	case logs == nil:
		d.Omit("AccessLogs", "is omitted, but the last update had %s, which the load balancer would go on writing; put it back, or deploy AccessLogs with Off once")
	case !logs.Off:
		d.State("AccessLogs", "access logs")
		if logs.Bucket == nil && (logs.RetentionDays == 0 || logs.RetentionDays > usualRetention) {
			d.Number("AccessLogs.RetentionDays", logs.RetentionDays, usualRetention, "older logs than 90 days would be deleted; put it back, or set it to 90")
		}
	}
}

// LogBucket makes what checked logs need, and returns the bucket's name once an Application Load Balancer may write to it.
// It returns nil for logs that are nil or off. NothingLost holds back the bucket's retention until [KeepLogs] has passed.
func (o Owner) LogBucket(logs *traffic.AccessLogs, nothingLost pulumi.ResourceOption) (pulumi.StringInput, error) {
	switch {
	case logs == nil || logs.Off:
		return nil, nil
	case logs.Bucket != nil && !logs.WritePolicy:
		return logs.Bucket, nil
	case logs.Bucket != nil:
		// Other load balancers may have come to rely on it, and its owner may have added to it.
		return o.admitLogs("-given-logs-policy", o.withoutOtherPolicy(logs.Bucket), pulumi.RetainOnDelete(true))
	}
	disposable := logs.Disposable || o.Cluster.Disposable
	bucket, err := o.bucket("AccessLogs", "-logs", disposable)
	if err != nil {
		return nil, err
	}
	err = o.aws("aws:s3/bucketLifecycleConfigurationV2:BucketLifecycleConfigurationV2", "-logs-retention", pulumi.Map{
		"bucket": bucket,
		"rules": pulumi.Array{pulumi.Map{
			"id": pulumi.String("expire"), "status": pulumi.String("Enabled"), "filter": pulumi.Map{"prefix": pulumi.String("")},
			"expiration": pulumi.Map{"days": pulumi.Int(cmp.Or(logs.RetentionDays, usualRetention))},
		}},
	}, &pulumi.CustomResourceState{}, output.Retain(!disposable), nothingLost)
	if err != nil {
		return nil, err
	}
	return o.admitLogs("-logs-policy", bucket, output.Retain(!disposable))
}

// admitLogs orders whatever uses its result after the policy, since AWS tries a write when logging is turned on.
func (o Owner) admitLogs(suffix string, bucket pulumi.StringOutput, opts ...pulumi.ResourceOption) (pulumi.StringInput, error) {
	document := pulumi.StringArray{bucket, o.Cluster.Partition, o.Cluster.AccountID}.ToStringArrayOutput().ApplyT(func(facts []string) string {
		return policy.Allow(policy.Statement{
			Principal: map[string]string{"Service": logWriter}, Action: []string{"s3:PutObject"}, Resource: logFolders(facts[0], facts[1], facts[2]),
		})
	}).(pulumi.StringOutput)
	var written pulumi.CustomResourceState
	if err := o.aws("aws:s3/bucketPolicy:BucketPolicy", suffix, pulumi.Map{"bucket": bucket, "policy": document}, &written, opts...); err != nil {
		return nil, err
	}
	return output.After(o.Faults.Context(), bucket, []pulumi.Resource{&written}), nil
}

// logFolders are under any prefix, so that all components of an account write the same policy to a bucket that they share.
func logFolders(bucket, partition, account string) []string {
	arn := "arn:" + partition + ":s3:::" + bucket
	return []string{arn + "/*/AWSLogs/" + account + "/*", arn + "/AWSLogs/" + account + "/*"}
}

// withoutOtherPolicy passes a bucket's name on unless to write its policy would replace another's.
func (o Owner) withoutOtherPolicy(bucket pulumi.StringInput) pulumi.StringOutput {
	f, ctx := o.Faults, o.Faults.Context()
	return bucket.ToStringOutput().ApplyT(func(name string) (string, error) {
		document, err := o.readPolicy(name)
		partition, _ := output.Peek[string](ctx.Context(), o.Cluster.Partition)
		account, known := output.Peek[string](ctx.Context(), o.Cluster.AccountID)
		switch {
		case err != nil && ctx.DryRun():
			f.Warn(o.Component, "could not check that the bucket %q has no policy of its own; `up` will: %v", name, err)
		case err != nil:
			return "", f.Errorf("AccessLogs.WritePolicy", "is set, but the policy of %q could not be read, so another's might be replaced: %w; allow s3:GetBucketPolicy, or remove WritePolicy", name, err)
		case known && document != "" && !onlyAdmitsLogs(document, logFolders(name, partition, account)):
			return "", f.Errorf("AccessLogs.WritePolicy", "is set, but the bucket %q has a policy, which would be replaced; remove WritePolicy, and in that policy allow %s s3:PutObject on %q",
				name, logWriter, logFolders(name, partition, account))
		}
		return name, nil
	}).(pulumi.StringOutput)
}

// readPolicy returns "" for a bucket that has none.
func (o Owner) readPolicy(bucket string) (string, error) {
	type answer struct {
		Policy string `pulumi:"policy"`
	}
	ctx := o.Faults.Context()
	found, err := output.Invoke[answer](ctx.Context(), ctx, "aws:s3/getBucketPolicy:getBucketPolicy", map[string]any{"bucket": bucket}, pulumi.Parent(o.Component))
	if err != nil && (strings.Contains(err.Error(), "NoSuchBucketPolicy") || strings.Contains(err.Error(), "couldn't find resource")) {
		return "", nil
	}
	return found.Policy, err
}

// onlyAdmitsLogs recognises the policy that admitLogs writes, in whatever order and spelling S3 returns it.
func onlyAdmitsLogs(document string, folders []string) bool {
	var parsed struct{ Statement []map[string]any }
	if json.Unmarshal([]byte(document), &parsed) != nil || len(parsed.Statement) != 1 {
		return false
	}
	wanted := map[string][]string{"Effect": {"Allow"}, "Principal": {logWriter}, "Action": {"s3:PutObject"}, "Resource": folders}
	delete(parsed.Statement[0], "Sid")
	for key, value := range parsed.Statement[0] {
		if !slices.Equal(slices.Sorted(slices.Values(output.Texts(value))), wanted[key]) {
			return false
		}
	}
	return len(parsed.Statement[0]) == len(wanted)
}

// LogAttributes are the load balancer's attributes for checked logs and the result of [Owner.LogBucket], and none for nil.
func LogAttributes(logs *traffic.AccessLogs, bucket pulumi.StringInput) pulumi.StringMap {
	switch {
	case logs == nil:
		return nil
	case logs.Off:
		return pulumi.StringMap{"access_logs.s3.enabled": pulumi.String("false")}
	}
	// The controller leaves an attribute that it is not given, so an empty prefix is given too.
	return pulumi.StringMap{"access_logs.s3.enabled": pulumi.String("true"), "access_logs.s3.bucket": bucket, "access_logs.s3.prefix": pulumi.String(logs.Prefix)}
}
