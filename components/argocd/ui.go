package argocd

import (
	"cmp"
	"errors"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/httpsingress"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/targetbinding"
)

// What the chart makes of its defaults, which [spec.setValues] keeps.
const (
	servicePort = 80
	serverPort  = 8080
	healthPath  = "/healthz"
)

// serverService derives the name as the chart does, which matters for an adopted release.
func (s *spec) serverService(f *check.Faults) string {
	given := func(key string) string {
		value := s.app.Overrides.At(key)
		text, literal := value.(pulumi.String)
		if value != nil && !literal && s.Adopt {
			f.Add(s.app.Overrides.FieldAt([]string{key}), "names the Service behind the load balancer; give it as a pulumi.String, or in a file that is not secret")
		}
		return string(text)
	}
	full, name := s.app.Release.Name, cmp.Or(given("nameOverride"), releaseName)
	if !strings.Contains(full, name) {
		full += "-" + name
	}
	return cmp.Or(given("fullnameOverride"), full) + "-server"
}

func (s *spec) exposed() bool {
	return s.Ingress != nil || s.Binding != nil
}

func (s *spec) checkUI(f *check.Faults, name string) {
	if s.Ingress != nil && s.Binding != nil {
		f.Add("Binding", "is given beside Ingress; remove one of the two")
	}
	if s.Controller == nil && (s.Binding != nil || s.Ingress != nil && !s.cluster.Compute.AutoMode) {
		f.Add("Controller", "is missing, so nothing would serve the UI; pass the result of albcontroller.New")
	}
	if s.Binding != nil {
		s.checkBinding(f)
	}
	field := "Host"
	if s.Ingress != nil {
		s.checkIngress(f, name)
		if s.Host != "" {
			f.Add("Host", "is %q, but Ingress already names the UI; remove Host", s.Host)
		}
		// The Ingress reports a bad host.
		field = "Ingress.Host"
		s.Host, _ = check.Host(s.Ingress.Host)
	} else if s.Host != "" {
		s.Host = check.Value(f, field, s.Host, check.Host)
	}
	if check.IsWildcardHost(s.Host) {
		f.Add(field, "is %q, but Argo CD puts its name into links; give one name", s.Host)
	}
}

func filledIn(f *check.Faults, field string, set bool) {
	if set {
		f.Add(field, "is filled in from Argo CD and its arguments; remove it here")
	}
}

func (s *spec) checkIngress(f *check.Faults, name string) {
	ingress := *s.Ingress
	filledIn(f, "Ingress.Controller", ingress.Controller != nil)
	filledIn(f, "Ingress.Cluster", ingress.Cluster != nil)
	filledIn(f, "Ingress.DNS", ingress.DNS != nil)
	filledIn(f, "Ingress.Namespace", ingress.Namespace != nil)
	filledIn(f, "Ingress.Service", ingress.Service != httpsingress.Service{})
	filledIn(f, "Ingress.Backends", ingress.Backends != nil)
	ingress.Backends = nil
	ingress.Controller, ingress.DNS = controllerAfter(s.Controller, nil), dnsAfter(s.DNS, nil)
	if ingress.Cluster = nil; s.Controller == nil && s.cluster.Compute.AutoMode {
		ingress.Cluster = s.Cluster
	}
	ingress.Namespace = pulumi.String(s.Namespace)
	ingress.Service = httpsingress.Service{Name: pulumi.String(s.serverService(f)), Port: servicePort}
	ingress.HealthCheck.Path = cmp.Or(ingress.HealthCheck.Path, healthPath)
	s.Ingress = &ingress

	var all interface{ Unwrap() []error }
	if !errors.As(ingress.Validate(name+"-ui"), &all) {
		return
	}
	for _, err := range all.Unwrap() {
		var fault *components.Fault
		switch {
		case !errors.As(err, &fault):
			f.Add("Ingress", "%w", err)
		case fault.Field == "the name", fault.Field == "Namespace", fault.Field == "Controller" && ingress.Controller == nil:
			// These are Argo CD's own, and have been reported.
		case fault.Field == "Cluster", fault.Field == "Controller", fault.Field == "DNS":
			f.Add(fault.Field, "%w", fault.Problem)
		default:
			f.Add("Ingress."+fault.Field, "%w", fault.Problem)
		}
	}
}

func (s *spec) checkBinding(f *check.Faults) {
	binding := *s.Binding
	filledIn(f, "Binding.Controller", binding.Controller != nil)
	filledIn(f, "Binding.Namespace", binding.Namespace != nil)
	filledIn(f, "Binding.Service", binding.Service != nil)
	filledIn(f, "Binding.Port", binding.Port != 0)
	filledIn(f, "Binding.TargetPort", binding.TargetPort != 0)
	filledIn(f, "Binding.HealthCheckPort", binding.HealthCheckPort != 0)
	s.Binding = &targetbinding.Args{
		TargetGroupARN:  f.String("Binding.TargetGroupARN", binding.TargetGroupARN, check.ARNOf("elasticloadbalancing", "targetgroup/")),
		SecurityGroupID: f.String("Binding.SecurityGroupID", binding.SecurityGroupID, check.ID("sg")),
		Namespace:       pulumi.String(s.Namespace),
		Service:         pulumi.String(s.serverService(f)),
		Port:            servicePort,
		TargetPort:      serverPort,
		Shared:          binding.Shared,
	}
}

func (s *spec) needsNodePort() bool {
	return s.Ingress != nil && strings.EqualFold(strings.TrimSpace(string(s.Ingress.TargetType)), string(httpsingress.Instance))
}

// expose puts the UI behind its load balancer, if it has one, and returns its address.
func (s *spec) expose(ctx *pulumi.Context, name string, argo *ArgoCd) (pulumi.StringOutput, error) {
	if s.Ingress != nil {
		s.Ingress.Controller, s.Ingress.DNS = argo.Controller, argo.DNS
		if s.Ingress.Cluster != nil {
			// No controller carries the order, and the Service comes with the release.
			s.Ingress.Service.Name = pulumi.OutputWithDependencies(ctx.Context(), s.Ingress.Service.Name.ToStringOutput(), argo.Ready...).(pulumi.StringOutput)
		}
		ingress, err := httpsingress.New(ctx, name+"-ui", s.Ingress, pulumi.Parent(argo))
		if err != nil {
			return pulumi.StringOutput{}, err
		}
		return ingress.URL, nil
	}
	if s.Binding != nil {
		s.Binding.Controller = argo.Controller
		if _, err := targetbinding.New(ctx, name+"-ui", s.Binding, pulumi.Parent(argo)); err != nil {
			return pulumi.StringOutput{}, err
		}
	}
	if s.Host == "" {
		return pulumi.String("").ToStringOutput(), nil
	}
	return pulumi.String("https://" + s.Host).ToStringOutput(), nil
}
