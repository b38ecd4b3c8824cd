package ekscluster

import (
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/iam"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/role"
)

// warnAboutSignIn says at preview what would otherwise show as "Unauthorized" once the cluster is built.
func (b *builder) warnAboutSignIn(callerARN pulumi.StringOutput) {
	cluster.WarnAboutSignIn(b.ctx, b.faults, b.unguarded, b.Kubeconfig, callerARN).ApplyT(func(signedIn string) bool {
		if signedIn != "" {
			b.warnIfLockedOut(signedIn)
		}
		return true
	})
}

func (b *builder) warnIfLockedOut(signedIn string) {
	for _, p := range b.principals {
		// A principal that is still unknown is yet to be created, so it is not whoever runs this.
		if arn, known := peek[string](b.ctx, p.arn); known && cluster.IdentityOf(arn) == cluster.IdentityOf(signedIn) {
			return
		}
	}
	principal := signedIn
	arn, _ := check.ParseARN(signedIn)
	if session, isSession := strings.CutPrefix(arn.Resource, "assumed-role/"); isSession {
		name, _, _ := strings.Cut(session, "/")
		// A role from previewrole has an access entry of its own, and deploys nothing.
		if found, err := iam.FindRole(b.ctx, name, b.parent()); err == nil && found.Tags[role.PreviewTag] != "" {
			return
		}
		principal = fmt.Sprintf("arn:%s:iam::%s:role/%s (with the role's path, if it has one)", arn.Partition, arn.Account, name)
		found, err := output.LookUp[struct {
			Issuer string `pulumi:"issuerArn"`
		}](b.ctx, "aws:iam/getSessionContext:getSessionContext", map[string]any{"arn": signedIn}, b.parent())
		if err == nil && found.Issuer != "" {
			principal = found.Issuer
		}
	}
	b.warn("%s has no access entry and would be locked out, so every Kubernetes resource would fail; add %s to Admins", signedIn, principal)
}
