package clusterref

import (
	"errors"
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/output"
)

// reader calls the AWS provider's functions by token, which spares importers the AWS SDK.
type reader struct {
	ctx    *pulumi.Context
	parent pulumi.Resource
}

func (r reader) call(token string, args map[string]any, result any) error {
	return r.ctx.Invoke(token, args, result, pulumi.Parent(r.parent), pulumi.Version(output.AWSPluginVersion))
}

// session is who an AWS provider acts as, and where. It is empty in a preview that does not know
// the provider's configuration yet.
type session struct {
	callerARN, account, region string
}

func (s session) known() bool {
	return s.account != ""
}

func (s session) String() string {
	return fmt.Sprintf("account %s and region %s", s.account, s.region)
}

func (s session) reaches(arn check.ARN) bool {
	return !s.known() || s.account == arn.Account && s.region == arn.Region
}

func (r reader) session() (session, error) {
	if fault := cluster.DefaultProviderFault(r.ctx, r.parent); fault != "" {
		return session{}, errors.New("aws:assumeRoles " + fault)
	}
	var caller struct {
		ARN     string `pulumi:"arn"`
		Account string `pulumi:"accountId"`
	}
	if err := r.call("aws:index/getCallerIdentity:getCallerIdentity", map[string]any{}, &caller); err != nil {
		return session{}, err
	}
	var region struct {
		Name string `pulumi:"name"`
	}
	err := r.call("aws:index/getRegion:getRegion", map[string]any{}, &region)
	return session{callerARN: caller.ARN, account: caller.Account, region: region.Name}, err
}
