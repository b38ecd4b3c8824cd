package httpsingress

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/confirm"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/running"
)

// checkObject also adds the labels by which DNS sees the Ingress.
func (s *spec) checkObject(f *check.Faults) {
	if s.Name != "" {
		s.Name = check.Value(f, "Name", s.Name, check.ObjectName)
	} else if s.Adopt {
		f.Add("Adopt", "is set but Name is missing; give the running Ingress's name")
	}
	if s.Adopt && s.builtIn() {
		f.Add("Adopt", "is set with Cluster, but under Auto Mode each HttpsIngress has a class of its own; leave the running Ingress as it is, or move to a new one by DNSWeight")
	}
	labels := map[string]string{}
	maps.Copy(labels, check.Labels(f, "Labels", s.Labels))
	for _, key := range slices.Sorted(maps.Keys(s.names.DNS.Labels)) {
		if own, given := labels[key]; given && own != s.names.DNS.Labels[key] {
			f.Add(check.Key("Labels", key), "is %q, but externaldns %q sees only objects with %q; remove it", own, s.names.DNS.Name, s.names.DNS.Labels[key])
		}
		labels[key] = s.names.DNS.Labels[key]
	}
	s.Labels = labels
}

func with(annotations pulumi.StringMap, key, value string) pulumi.StringMap {
	more := maps.Clone(annotations)
	more[key] = pulumi.String(value)
	return more
}

type runningIngress struct {
	Metadata running.Metadata
	Spec     struct {
		IngressClassName string
		DefaultBackend   any
		TLS              []struct{ Hosts []string }
		Rules            []ingressRule
	}
	Status map[string]any
}

// adoption takes over a running Ingress. The controller finds a load balancer by its Ingress's name or group, so that stays.
type adoption struct {
	*spec
	faults *check.Faults
	world  running.World
	// read returns nil if there is nothing to adopt, or it cannot be known yet.
	read func() (*runningIngress, error)
}

func (s *spec) adoption(f *check.Faults, objectName pulumi.StringOutput) *adoption {
	a := &adoption{spec: s, faults: f}
	a.read = sync.OnceValues(func() (*runningIngress, error) {
		run := f.Context().Context()
		namespace, name := check.Peek(run, s.Namespace), check.Peek(run, objectName)
		var open bool
		if a.world, open = running.Open(f, s.cluster); !open || namespace == "" {
			return nil, nil
		}
		var found runningIngress
		list := "/apis/networking.k8s.io/v1/namespaces/" + namespace + "/ingresses"
		if exists, err := running.Get(f, a.world, &found, "the Ingress "+name, list+"/"+name); exists || err != nil {
			return &found, err
		}
		var all struct{ Items []runningIngress }
		_, _ = running.Get(f, a.world, &all, "", list) // It only improves the remedy.
		var others []string
		for _, other := range all.Items {
			others = append(others, other.Metadata.Name)
		}
		return nil, f.Errorf("Name", "is %q and Adopt is set, but the namespace %q has no such Ingress%s; check Name and Namespace, or remove Adopt to create one",
			name, namespace, check.Instead(name, others))
	})
	return a
}

func (r runningIngress) stack() string { return r.Metadata.Annotations[confirm.StackAnnotation] }

// before reads the Ingress ahead of whatever is made from the value: the mark, which can delete it, and the Services' patches.
func (a *adoption) before(value pulumi.StringOutput) pulumi.StringOutput {
	if !a.Adopt {
		return value
	}
	return output.Gate(func() (pulumi.StringOutput, error) {
		found, err := a.read()
		if found == nil || err != nil || found.stack() != "" {
			return value, err
		}
		return value, a.compareServices(found.Metadata.Namespace)
	})
}

// imports goes on the Ingress. One that has a stack's mark has been taken over, and may change.
func (a *adoption) imports() pulumi.ResourceOption {
	if !a.Adopt {
		return pulumi.Composite()
	}
	return pulumi.Import(output.Gate(func() (pulumi.IDOutput, error) {
		ctx, none := a.faults.Context(), pulumi.ID("").ToIDOutput()
		found, err := a.read()
		switch {
		case found == nil || err != nil:
			return none, err
		case found.stack() == "":
			return pulumi.ID(found.Metadata.ID()).ToIDOutput(), a.compare(*found)
		case ctx.DryRun() && found.stack() != cmp.Or(check.Peek(ctx.Context(), a.annotations[confirm.StackAnnotation]), confirm.StackName(ctx)):
			// An update fails by itself, at the object that exists.
			return none, a.faults.Errorf("Adopt", "is set, but the stack %s has the Ingress. To move it, delete it from that stack's state and run `kubectl -n %s annotate ingress %s %s-`",
				found.stack(), found.Metadata.Namespace, found.Metadata.Name, confirm.StackAnnotation)
		}
		return none, nil
	}))
}

func (a *adoption) compare(found runningIngress) error {
	d, metadata := running.Compare(a.faults, "Ingress"), found.Metadata
	for i, entry := range metadata.ManagedFields {
		// The provider takes the fields of kubectl, and of no other tool. Those could never be removed.
		if entry.FieldsV1["f:spec"] != nil && !strings.HasPrefix(entry.Manager, "kubectl") && entry.Manager != "before-first-apply" {
			d.Refuse("Adopt", "is set, but %s manages the Ingress. Have it let go without deleting it, and then run `kubectl -n %s patch ingress %s --type=json -p '%s'`",
				entry.Manager, metadata.Namespace, metadata.Name, fmt.Sprintf(`[{"op":"replace","path":"/metadata/managedFields/%d/manager","value":"kubectl"}]`, i))
		}
	}
	if class := cmp.Or(found.Spec.IngressClassName, metadata.Annotations["kubernetes.io/ingress.class"]); class != a.controller.IngressClass {
		d.Refuse("Controller", "serves the class %q, but the running Ingress has %q, and another class would lose its load balancer; pass the controller that serves it", a.controller.IngressClass, class)
	}
	for _, key := range slices.Sorted(maps.Keys(metadata.Labels)) {
		value, given := a.Labels[key]
		d.Expect(given && value == metadata.Labels[key], check.Key("Labels", key), "set it to %q", metadata.Labels[key])
	}
	a.compareAnnotations(d, found)
	a.compareRules(d, found)
	return d.Err()
}

func (a *adoption) compareRules(d *running.Differences, found runningIngress) {
	var hosts []string
	for _, rule := range found.Spec.Rules {
		hosts = append(hosts, rule.Host)
	}
	if found.Spec.DefaultBackend != nil || slices.Contains(hosts, "") {
		d.Refuse("Adopt", "is set, but the running Ingress answers for any host, by a defaultBackend or a rule without one, which no field says; first give it rules for its hosts instead")
		return
	}
	for _, tls := range found.Spec.TLS {
		for _, host := range tls.Hosts {
			if !slices.Contains(hosts, host) {
				d.Refuse("Adopt", "is set, but the running Ingress has %q only under tls, and would lose its record; first give it a rule, or remove it there", host)
			}
		}
	}
	wanted, known := peekPart[[]ingressRule](a.faults.Context().Context(), a.rules())
	inForce := routesOf(found.Spec.Rules)
	d.Expect(!known || slices.Equal(routesOf(wanted), inForce), "Host, OtherHosts, Service or Routes", "make them say %q", inForce)
}

// routesOf words each path alike, in whichever of an Ingress's ways it is written.
func routesOf(rules []ingressRule) (routes []string) {
	for _, rule := range rules {
		for _, p := range rule.HTTP.Paths {
			path, kind := cmp.Or(p.Path, "/*"), ""
			switch literal := p.PathType == "ImplementationSpecific"; {
			case literal && path == "/*":
				path = "/"
			case literal && strings.ContainsAny(path, "*?"):
				kind = " (a pattern, which no Route can be)"
			case literal || p.PathType == "Exact":
				kind = " (Exact)"
			default:
				path = cmp.Or(strings.TrimSuffix(path, "/"), "/")
			}
			service := p.Backend.Service
			// The controller makes another target group for a port's name than for its number.
			port := fmt.Sprint("Port ", service.Port.Number)
			if service.Port.Name != "" {
				port = "PortName " + service.Port.Name
			}
			routes = append(routes, fmt.Sprintf("%s%s%s to the Service %s, %s", rule.Host, path, kind, service.Name, port))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(routes)))
}

// compareServices is for the settings that go on a Service in place of the Ingress.
func (a *adoption) compareServices(namespace string) error {
	f := a.faults
	d := running.Compare(f, "Service")
	for _, t := range a.targets() {
		if len(t.own) == 0 {
			continue
		}
		name := check.Peek(f.Context().Context(), t.Name)
		var service struct{ Metadata running.Metadata }
		if _, err := running.Get(f, a.world, &service, "the Service "+name, "/api/v1/namespaces/"+namespace+"/services/"+name); err != nil {
			return err
		}
		own := a.asAnnotations(t.own)
		for _, setting := range slices.Sorted(maps.Keys(t.own)) {
			stated, inForce := check.Peek(f.Context().Context(), own[albPrefix+setting]), service.Metadata.Annotations[albPrefix+setting]
			d.Expect(meaning(setting, stated) == meaning(setting, inForce), t.Field+"."+settingFields[setting], "omit it, which leaves the Service's own annotations in force")
		}
	}
	return d.Err()
}
