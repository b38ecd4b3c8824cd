package node

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/vpc"
)

type (
	autoModeRole struct{}
	autoModeTags struct{}
)

// DeclareAutoModeTags says that the cluster's role may give instances the user's tags, which AWS's policies refuse.
func DeclareAutoModeTags(f *check.Faults, info components.ClusterInfo) {
	ledger.Record(ledger.Of(f, info), autoModeTags{}, true)
}

// AutoModeTakesTags reports whether that has been declared.
func (s Site) AutoModeTakesTags() bool {
	_, declared := ledger.Find[bool](ledger.Of(s.Faults, s.Cluster), autoModeTags{})
	return declared
}

// DeclareAutoModeRole lets further classes use the role of Auto Mode's built-in one, for which EKS has made the access entry.
func DeclareAutoModeRole(f *check.Faults, info components.ClusterInfo, arn pulumi.StringOutput) {
	ledger.Record(ledger.Of(f, info), autoModeRole{}, arn)
}

// AutoModeRole is the ARN of that role, for the class that field names. EKS is asked if another program has made the cluster.
func (s Site) AutoModeRole(field string) pulumi.StringOutput {
	if declared, found := ledger.Find[pulumi.StringOutput](ledger.Of(s.Faults, s.Cluster), autoModeRole{}); found {
		return declared.Value
	}
	return s.Cluster.Name.ApplyT(func(name string) (string, error) {
		const remedy = "give the class OwnRole or RoleARN"
		found, err := vpc.Read[struct {
			Compute []struct {
				RoleARN string `pulumi:"nodeRoleArn"`
			} `pulumi:"computeConfigs"`
		}](s.reader(), "aws:eks/getCluster:getCluster", map[string]any{"name": name})
		if err != nil {
			return "", s.Faults.Errorf(field, "takes the role of Auto Mode's nodes, which could not be read; allow the caller eks:DescribeCluster, or %s: %w", remedy, err)
		}
		if len(found.Compute) == 0 || found.Compute[0].RoleARN == "" {
			return "", s.Faults.Errorf(field, "takes the role of Auto Mode's nodes, but the cluster has none; %s", remedy)
		}
		return found.Compute[0].RoleARN, nil
	}).(pulumi.StringOutput)
}
