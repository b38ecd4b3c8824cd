// Package externaldns runs ExternalDNS, which keeps Route 53 records for a cluster's Ingresses and
// Services. One list of zones yields both its IAM policy and its filters, so they cannot disagree.
package externaldns

import (
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/guard"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/rename"
)

const token = "ekskit:index:ExternalDns"

// Version is the release of ExternalDNS that the flags, RBAC rules and IAM policy are written for.
const Version = "v0.24.0"

// HostnameAnnotation gives a LoadBalancer Service its names, separated by commas.
const HostnameAnnotation = components.DNSAnnotationPrefix + "hostname"

// DNS is the contract that an [ExternalDns] fulfils.
type DNS = components.DNS

// ExternalDns is one instance of ExternalDNS. It is a [DNS] and a [components.Handover].
type ExternalDns struct { //nolint:revive // Spelled as Pulumi spells its type names.
	pulumi.ResourceState

	// OwnerID marks the records that this instance may change.
	OwnerID pulumi.StringOutput
	// RoleARN and RoleName identify the role of the pod. The role of [OtherAccount] must trust it.
	RoleARN, RoleName pulumi.StringOutput
	// Options is for a Kubernetes object that has records. It carries the cluster's provider, and has the object
	// deleted while the instance can still delete them. With RolesOnly use ArgoCd's instead.
	Options pulumi.ResourceOption

	info     components.DNSInfo
	handover components.HandoverInfo
}

// DNSInfo describes the instance to the objects that it keeps records for.
func (d *ExternalDns) DNSInfo() components.DNSInfo {
	return d.info
}

// New creates the instance's role, ServiceAccount, RBAC and Deployment. With [Args.RolesOnly] it
// creates only the role.
func New(ctx *pulumi.Context, name string, args *Args, opts ...pulumi.ResourceOption) (*ExternalDns, error) {
	f := check.New(ctx, "externaldns", name)
	given := check.OrZero(args)
	firstName, nameNote := rename.FirstNameNow(f, "externaldns", opts)
	s, component := given.resolve(f, firstName), &ExternalDns{}
	s.followOperator(f, opts)
	if err := s.app.Register(token, component, opts); err != nil {
		return nil, err
	}
	s.warnOfSharedZones(f, component)
	s.warnOfFlags(f, component)
	s.zones = s.completeZones(ctx, f, component)
	s.OwnerID = s.checkedOwner(f, component, given)
	s.OwnerID = s.soleOwner(f)
	if s.Policy == Sync {
		ledger.Of(f, s.cluster).Claim(ledger.DNSOwner{ID: s.OwnerID.ToStringOutput()})
	}
	// The pod waits for its policy, whoever installs it.
	rights, err := given.limits(s).Before(f, component, s.iamPolicy(f))
	if err != nil {
		return nil, err
	}
	s.app.Policy = output.After(ctx, rights, nameNote)
	s.app.Set("extraArgs", s.flags().ToStringArrayOutput().ApplyT(extraArgs))
	s.app.Install = func(roleARN pulumi.StringInput, after []pulumi.Resource) ([]pulumi.Resource, error) {
		inCluster := pulumi.Composite(pulumi.Parent(component), pulumi.Provider(s.cluster.Provider))
		rbac, err := s.grantAccess(ctx, name, inCluster)
		if err != nil {
			return nil, err
		}
		// The Kubernetes provider deletes a Deployment in the foreground and waits until its pod is
		// gone, so all of these outlive the pod's last pass.
		inOrder := pulumi.Composite(inCluster, pulumi.DependsOn(slices.Concat(after, rbac, s.cluster.Ready)))
		deployment, err := s.deploy(ctx, name, roleARN, inOrder, s.takeOver(f, component, inOrder))
		if err != nil {
			return nil, err
		}
		return append(rbac, deployment), s.offerMetrics(f, inCluster, deployment)
	}
	if s.Policy == Sync {
		s.app.Served = guard.Records(component, s.OwnerID, components.DNSInfo{Zones: s.zones, Domains: s.Domains, Sources: s.Sources, Labels: s.MatchLabels})
	}
	r, err := s.app.Create(nil)
	if err != nil {
		return nil, err
	}
	if component.handover = r.Handover; s.RolesOnly && s.shutdownSeconds() > 0 {
		component.handover.ShutdownWait = components.ShutdownWait{Deployment: s.objectName, Container: appName, Seconds: s.shutdownSeconds()}
	}
	component.OwnerID, component.RoleARN, component.RoleName, component.Options = s.OwnerID.ToStringOutput(), r.RoleARN, r.RoleName, r.Options
	component.info = components.DNSInfo{
		Name:         firstName,
		Cluster:      s.Cluster,
		Zones:        s.zones,
		Domains:      s.Domains,
		Sources:      s.Sources,
		Labels:       s.MatchLabels,
		ManagesApex:  s.managesApex(),
		OtherAccount: s.OtherAccount != nil,
		ZoneProvider: s.zoneProvider(),
		Ready:        r.Ready,
		Options:      component.Options,

		OwnerID:                  s.OwnerID,
		PreviousOwnerID:          s.PreviousOwnerID,
		KeepsRecords:             s.Policy != Sync,
		IgnoresLegacyAnnotations: s.IgnoreLegacyAnnotations,
	}
	return component, ctx.RegisterResourceOutputs(component, pulumi.Map{"ownerId": component.OwnerID, "roleArn": component.RoleARN})
}
