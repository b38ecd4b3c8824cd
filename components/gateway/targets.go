package gateway

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/kube"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/routing"
)

// targets is the TargetGroupConfiguration of one Service. The controller reads one for each Service, and does not let it
// go while any route leads there. So it is made whether or not there is anything to say, and belongs to no one route:
// whichever names the Service first registers it, under the cluster's provider.
type targets struct {
	// key is the Service's name in the program, and service its name in the cluster.
	key     string
	service pulumi.StringInput
	// settings hold for every route of that kind.
	kind     string
	settings kube.Fields
	// field and by are the argument and the route that gave them.
	field, by string

	once   sync.Once
	object *kube.Object
	err    error
}

type serviceKey struct{ namespace, name string }

func (r *route) checkTargets(f *check.Faults) {
	for _, one := range r.rules {
		for _, t := range one.Targets {
			own := &targets{service: t.Name, kind: r.kind.name, settings: r.targetSettings(t, routing.Health(f, t, r.healthCheck)), field: t.Field, by: f.Name()}
			if own.key = serviceName(t); own.key == "" {
				continue
			}
			r.ledger.Share(serviceKey{r.namespace, own.key}, fmt.Sprintf("the Service %q", own.key))
			standing, _ := ledger.Record(r.ledger, serviceKey{r.namespace, own.key}, own)
			switch first := standing.Value; {
			case first.kind != own.kind && !reflect.DeepEqual(own.settings, r.usualSettings()):
				f.Add(t.Field, "has settings of its own, but the controller reads one configuration for a Service, which the %s %q has made; "+
					"call this route first if that one needs no settings, or give it a Service of its own", first.kind, first.by)
			case first.kind == own.kind && !reflect.DeepEqual(own.settings, first.settings):
				f.Add(t.Field, "differs in protocol, health check, stickiness or DrainTime from %s of the route %q, but the controller reads one configuration for a Service; "+
					"give both the same, or make a second Service", first.field, first.by)
			case !slices.Contains(r.targets, first):
				r.targets = append(r.targets, first)
			}
		}
	}
}

// serviceName is a Service's name in the program. It is "" for one that is refused.
func serviceName(t routing.Target) string {
	if t.Given.Resource != nil {
		return t.Given.Resource.PulumiResourceName()
	}
	name, _ := output.Literal(t.Name)
	return name
}

// usualSettings are those of a route that states none.
func (r *route) usualSettings() kube.Fields {
	return (&route{}).targetSettings(routing.Target{Given: Service{Protocol: r.kind.protocol}}, HealthCheck{})
}

// targetSettings states the defaults too: the controller leaves an attribute that it is no longer given, and has other
// thresholds than for an Ingress.
func (r *route) targetSettings(t routing.Target, health HealthCheck) kube.Fields {
	attributes := map[string]string{"deregistration_delay.timeout_seconds": seconds(cmp.Or(r.drainTime, kube.DrainGrace)), "stickiness.enabled": "false"}
	maps.Copy(attributes, routing.StickyAttributes(t.Given.Stickiness))
	checks := kube.Fields{
		"healthCheckInterval": int(cmp.Or(health.Interval, routing.UsualInterval) / time.Second), "healthCheckTimeout": int(cmp.Or(health.Timeout, routing.UsualTimeout) / time.Second),
		"healthyThresholdCount": cmp.Or(health.HealthyAfter, 2), "unhealthyThresholdCount": cmp.Or(health.UnhealthyAfter, 2),
	}
	if health.Path != "" {
		checks["healthCheckPath"] = health.Path
	}
	if health.Port != 0 {
		checks["healthCheckPort"] = strconv.Itoa(health.Port)
	}
	if codes := health.SuccessCodes; codes != "" && routing.IsGRPC(t.Given.Protocol) {
		checks["matcher"] = kube.Fields{"grpcCode": codes}
	} else if codes != "" {
		checks["matcher"] = kube.Fields{"httpCode": codes}
	}
	transport, version := routing.Wire(t.Given.Protocol)
	return kube.Fields{"protocol": transport, "protocolVersion": version, "healthCheckConfig": checks, "targetGroupAttributes": keysAndValues(attributes)}
}

// configureTargets returns the configurations of the route's Services. Opts are the route's, whose DependsOn may make the namespace.
func (r *route) configureTargets(f *check.Faults, after []pulumi.Resource, opts []pulumi.ResourceOption) (configured []pulumi.Resource, err error) {
	given, err := output.DependenciesOf(opts)
	if err != nil {
		return nil, err
	}
	provider := r.maker.Cluster.Provider
	for _, t := range r.targets {
		t.once.Do(func() {
			// Named after its Service, a second one from another stack is refused rather than ignored.
			t.object, t.err = kube.Custom(f.Context(), provider.PulumiResourceName()+"-targets-"+r.namespace+"."+t.key, kube.GatewaySettingsGroup, "TargetGroupConfiguration",
				kube.Fields{"namespace": r.namespace, "name": t.service}, kube.Fields{
					"targetReference":     kube.Fields{"name": t.service},
					"routeConfigurations": []any{kube.Fields{"routeIdentifier": kube.Fields{"kind": t.kind, "namespace": r.namespace}, "targetGroupProps": t.settings}},
				}, pulumi.Parent(provider), cluster.Options(r.maker.Cluster, after), given)
		})
		if t.err != nil {
			return nil, t.err
		}
		configured = append(configured, t.object)
	}
	return configured, nil
}
