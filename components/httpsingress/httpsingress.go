// Package httpsingress puts Services behind an Application Load Balancer at https:// names, with
// the certificate, the redirect from port 80 and the DNS records.
package httpsingress

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	metav1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/meta/v1"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/confirm"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/rename"
	"example.com/ekskit/components/internal/routing"
)

const token = "ekskit:index:HttpsIngress"

// HttpsIngress is an Ingress with its certificate.
type HttpsIngress struct { //nolint:revive // Spelled as Pulumi spells its type names.
	pulumi.ResourceState

	// URL is the address of the first host that is not a wildcard, or else of "www" under the first.
	// It resolves once the load balancer exists, ahead of the check, so that the app's own pods may use it.
	URL pulumi.StringOutput
	// LoadBalancerHostname is the name that AWS gave the load balancer.
	LoadBalancerHostname pulumi.StringOutput
	// CertificateARN is the certificate that was issued, or Args.CertificateARN.
	CertificateARN pulumi.StringOutput
	// AccessLogsBucket is the name of the bucket that has the access logs, or empty.
	AccessLogsBucket pulumi.StringOutput
	// TrustStoreARN is the trust store that clients are verified with, or empty.
	TrustStoreARN pulumi.StringOutput
}

// New creates the certificate, unless one is given, and the Ingress, with a class of its own under Auto Mode, and
// what its login, logs and client certificates need. Every deployment waits until the Ingress is in force and its hosts answer, or fails with the cause.
func New(ctx *pulumi.Context, name string, args *Args, opts ...pulumi.ResourceOption) (*HttpsIngress, error) {
	f := check.New(ctx, "httpsingress", name)
	s := check.OrZero(args).resolve(f, name)
	change := s.review(f)
	if err := f.Err(); err != nil {
		return nil, err
	}
	component := &HttpsIngress{}
	if err := ctx.RegisterComponentResource(token, name, component, opts...); err != nil {
		return nil, err
	}

	certificate := s.CertificateARN
	if certificate == nil {
		var err error
		if certificate, err = s.names.Issue(f, s.Tags, component); err != nil {
			return nil, err
		}
	}
	s.annotations[albPrefix+"certificate-arn"] = s.certificateList(certificate)

	objectName := s.objectName(f, component)
	if s.sharesLogins() {
		s.annotations[albPrefix+sessionCookie] = routing.SharedCookie(*s.Login, s.Namespace, objectName)
	}
	class, served, err := s.ingressClass(ctx, objectName, component)
	if err != nil {
		return nil, err
	}
	// The mark comes before any change to the Ingress, its deletion included.
	stillClosed, err := s.restrictions().Before(f, component, certificate)
	if err != nil {
		return nil, err
	}
	adopted := s.adoption(f, objectName)
	stillClosed = adopted.before(stillClosed)
	if s.annotations[confirm.StackAnnotation], err = s.mark(ctx, f, component, stillClosed); err != nil {
		return nil, err
	}
	s.component, s.fullName = component, pulumi.Sprintf("%s/%s", s.Namespace, objectName)
	namespace, _ := output.Literal(s.Namespace)
	served = slices.Concat(served, s.ledger.Use(ledger.Namespace(namespace)))
	prepared, err := s.prepare(f, component, objectName, stillClosed, served)
	if err != nil {
		return nil, err
	}
	s.join()
	s.warnOfQuotas(f)
	for _, warning := range s.warnings {
		f.Warn(component, "%s", warning)
	}

	metadata := metav1.ObjectMetaArgs{
		Namespace:   s.Namespace,
		Name:        objectName,
		Annotations: s.annotations,
	}
	if len(s.Labels) > 0 {
		metadata.Labels = pulumi.ToStringMap(s.Labels)
	}
	if s.Adopt {
		// A preview conflicts with kubectl, whose fields the provider takes only in an update.
		metadata.Annotations = with(s.annotations, "pulumi.com/patchForce", "true")
	}
	kept := s.names.Guard(f, change, component, s.wait.Skip)
	ingress, err := check.Guarded(change, name+"-ingress", func(guard pulumi.ResourceOption) (*registeredIngress, error) {
		// Both controllers must outlive the Ingress: one removes its load balancer, the other its records.
		return registerIngress(ctx, name+"-ingress", metadata, pulumi.Map{"ingressClassName": class, "rules": s.rules()},
			pulumi.Parent(component), pulumi.Provider(s.cluster.Provider), pulumi.DependsOn(slices.Concat(served, prepared, s.names.DNS.Ready)),
			s.wait.Timeouts(), s.keepRunningListener(), s.servicesUnshared, adopted.imports(), kept, guard, output.Hold(func() error { return s.claimNames(ctx.Context(), f) }))
	})
	if err != nil {
		return nil, err
	}
	if !s.NoReadinessGates && s.TargetType == IP {
		if err := s.maker.GateReadiness(f, s.Namespace, component, ingress); err != nil {
			return nil, err
		}
	}

	component.URL = ingress.URN().ApplyT(func(pulumi.URN) string { return s.url() }).(pulumi.StringOutput)
	// The dry run of a new Ingress has an empty status.
	component.LoadBalancerHostname = output.UnknownIfEmpty(ctx, ingress.Status.ApplyT(hostname).(pulumi.StringOutput))
	component.CertificateARN = certificate.ToStringOutput()
	url := s.wait.Confirmed(f, component, s.cluster, component.URL, func() (confirm.Subject, bool) { return s.deployed(ctx, ingress) })
	return component, ctx.RegisterResourceOutputs(component, pulumi.Map{"url": url})
}

// prepare registers what must be there before the Ingress asks for it, and completes the annotations.
// It returns the resources that no annotation depends on.
func (s *spec) prepare(f *check.Faults, component *HttpsIngress, objectName, stillClosed pulumi.StringOutput, served []pulumi.Resource) ([]pulumi.Resource, error) {
	nothingLost := output.Hold(func() error {
		_, err := output.Await[string](f.Context().Context(), stillClosed)
		return err
	})
	bucket, logsErr := s.keepLogs(f, nothingLost)
	store, storeErr := s.askForCertificates(f)
	granted, loginErr := s.grantSecret(f, objectName, served)
	services, servicesErr := s.prepareServices(f, objectName, pulumi.DependsOn(served), nothingLost)
	s.annotateActions()
	var none pulumi.StringInput = pulumi.String("")
	component.AccessLogsBucket, component.TrustStoreARN = cmp.Or(bucket, none).ToStringOutput(), cmp.Or(store, none).ToStringOutput()
	return slices.Concat(granted, services), errors.Join(logsErr, storeErr, loginErr, servicesErr)
}

func (s *spec) owner(f *check.Faults) routing.Owner {
	return routing.Owner{Faults: f, Component: s.component, Cluster: s.cluster, Tags: s.Tags}
}

// objectName is the Ingress's. It is claimed at once under the present name, which it has unless the component was renamed.
func (s *spec) objectName(f *check.Faults, component pulumi.Resource) pulumi.StringOutput {
	if s.Name != "" {
		s.ledger.Claim(ingressName(s.Name))
		return pulumi.String(s.Name).ToStringOutput()
	}
	s.ledger.Claim(ingressName(naming.Label(s.name, 63)))
	return rename.Label(f, component).ApplyT(func(name string) string {
		s.ledger.Claim(ingressName(name))
		return name
	}).(pulumi.StringOutput)
}

// mark names the stack on the Ingress, so that a check can tell another stack's Ingress from one that this stack has
// dropped. It is remembered, so that renaming the stack changes nothing.
//
// It also replaces the Ingress whenever the controller would move that to another load balancer: in place, a preview
// would hide the move, and the state would keep the old name. The new Ingress has the old one's name, so the old must go
// first, and Pulumi deletes it with the mark that its metadata is made from. DeleteBeforeReplace on the Ingress
// itself would also take the site down for a mistyped Namespace.
func (s *spec) mark(ctx *pulumi.Context, f *check.Faults, parent pulumi.Resource, certificate pulumi.StringInput) (pulumi.StringOutput, error) {
	// Nothing is deleted while a new certificate may still fail.
	stack := certificate.ToStringOutput().ApplyT(func(string) string { return confirm.StackName(ctx) }).(pulumi.StringOutput)
	balancer := fmt.Sprintf("scheme=%s group=%s auto=%t", s.Scheme, s.Group, s.builtIn())
	return output.First(ctx, s.name+"-stack", s.names.OnceFree(f, stack), pulumi.Parent(parent), pulumi.ReplacementTrigger(pulumi.String(balancer)), pulumi.DeleteBeforeReplace(true))
}
