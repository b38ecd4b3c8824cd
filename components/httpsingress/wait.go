package httpsingress

import (
	"context"
	"strings"

	metav1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/meta/v1"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/confirm"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/routing"
)

const (
	// DefaultTimeout leaves room for a new load balancer, which AWS takes some minutes to provision.
	DefaultTimeout = confirm.DefaultTimeout
	// SkipCheckVariable is read from the environment. "true" acts as [Args.SkipCheck] on every component with a load balancer.
	SkipCheckVariable = confirm.SkipVariable
)

// deployed reads the Ingress's outputs and not the arguments, which an update with --target may have left unapplied.
func (s *spec) deployed(ctx *pulumi.Context, ingress *registeredIngress) (deployed confirm.Ingress, stored bool) {
	run := ctx.Context()
	metadata, _ := output.Peek[metav1.ObjectMeta](run, ingress.Metadata)
	applied, _ := peekPart[struct{ Rules []ingressRule }](run, ingress.Spec)
	status, _ := output.Peek[map[string]any](run, ingress.Status)
	object, stored := confirm.Stored(ctx, s.cluster, s.names, metadata, hostname(status))
	deployed = confirm.Ingress(object)
	deployed.GivenCertificate = s.CertificateARN != nil || s.OtherCertificateARNs != nil
	deployed.Typed = s.typed(run)
	deployed.InProgram = func(name string) bool {
		_, taken := s.ledger.Owner(ingressName(name))
		return taken
	}
	for _, rule := range applied.Rules {
		for _, p := range rule.HTTP.Paths {
			deployed.Routes = append(deployed.Routes, confirm.Route{
				Host: rule.Host, Path: p.Path, Exact: p.PathType == "Exact",
				Service: p.Backend.Service.Name, Port: p.Backend.Service.port(),
			})
		}
	}
	return deployed, stored
}

func (s *spec) typed(run context.Context) confirm.Typed {
	typed := confirm.Typed{
		Login: routing.SignsIn(s.Login), Shield: s.Shield || s.DetachShield, Attributes: s.statesAttributes(),
		Targets: s.anyTarget((*target).hasOwnSettings), Services: map[string]map[string]string{},
	}
	for _, c := range s.carriers {
		applied, _ := output.Peek[map[string]string](run, c.annotations)
		settings := map[string]string{}
		for key, value := range applied {
			if name := strings.TrimPrefix(key, albPrefix); c.own[name] != "" || c.open && name == authType {
				settings[name] = value
			}
		}
		typed.Services[check.Peek(run, c.serviceName())] = settings
	}
	return typed
}
