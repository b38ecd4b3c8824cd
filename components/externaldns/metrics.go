package externaldns

import (
	"fmt"
	"maps"
	"strconv"
	"time"

	corev1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/core/v1"
	metav1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/meta/v1"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/kube"
	"example.com/ekskit/components/internal/kube/chart"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/switches"
)

// Metrics describes a Service in front of the pod's /metrics, and how Prometheus finds it.
type Metrics struct {
	// ServiceMonitor adds one for the Prometheus operator, whose CRDs must exist. Omitted, the Service has
	// the prometheus.io annotations instead.
	ServiceMonitor bool
	// Labels go on the ServiceMonitor, for a Prometheus that selects by them, as kube-prometheus-stack does
	// by "release". Omitted, it has none of yours.
	Labels map[string]string
	// Interval is the time between the ServiceMonitor's scrapes, in whole seconds. Omitted, Prometheus decides.
	Interval time.Duration
}

const metricsPath = "/metrics"

// checkMetrics also gives the chart's Service and ServiceMonitor the same settings.
func (s *spec) checkMetrics(f *check.Faults) {
	if s.Metrics == nil {
		return
	}
	m := *s.Metrics
	s.Metrics, m.Labels = &m, check.Labels(f, "Metrics.Labels", m.Labels)
	if m.Interval < 0 || m.Interval%time.Second != 0 {
		f.Add("Metrics.Interval", "is %s; give whole seconds, such as 30 * time.Second", m.Interval)
	}
	if !m.ServiceMonitor && (len(m.Labels) > 0 || m.Interval != 0) {
		f.Add("Metrics", "has Labels or an Interval, which only a ServiceMonitor takes; set Metrics.ServiceMonitor, or remove them")
	}
	s.app.Reserve("Metrics decides it; remove it", "service.enabled", "serviceMonitor.enabled")
	for path, entries := range map[string]map[string]string{"service.annotations": m.annotations(), "serviceMonitor.additionalLabels": m.Labels} {
		for key, value := range entries {
			s.app.Set(path, chart.Values{key: value})
		}
	}
	if m.ServiceMonitor {
		s.app.Set("serviceMonitor.enabled", true)
	}
	if m.Interval != 0 {
		s.app.Set("serviceMonitor.interval", m.interval())
	}
}

// annotations are none beside a ServiceMonitor, or a Prometheus that reads both would count everything twice.
func (m Metrics) annotations() map[string]string {
	if m.ServiceMonitor {
		return nil
	}
	return map[string]string{"prometheus.io/scrape": "true", "prometheus.io/port": strconv.Itoa(healthPort), "prometheus.io/path": metricsPath}
}

func (m Metrics) interval() string { return fmt.Sprintf("%ds", m.Interval/time.Second) }

// followOperator puts the instance after the chart that has the ServiceMonitor's CRD, and warns if the program has none.
func (s spec) followOperator(f *check.Faults, opts []pulumi.ResourceOption) {
	if check.OrZero(s.Metrics).ServiceMonitor && !s.RolesOnly {
		asValues := switches.Settings{Name: appName, Field: "Metrics", Given: pulumi.Map{"ServiceMonitor": pulumi.Map{"enabled": pulumi.Bool(true)}}}
		s.app.After = append(s.app.After, switches.Companions(f, asValues, s.cluster, opts)...)
	}
}

// offerMetrics makes what nothing else waits for, so a missing CRD holds up no Ingress.
func (s spec) offerMetrics(f *check.Faults, inCluster pulumi.ResourceOption, pod pulumi.Resource) error {
	if s.Metrics == nil {
		return nil
	}
	// The load balancer controller's webhook, if it has one for Services, refuses them until its pods run.
	after := append([]pulumi.Resource{pod}, ledger.Of(f, s.cluster).Follow(ledger.LoadBalancers)...)
	ctx, name, inOrder := f.Context(), f.Name(), pulumi.Composite(inCluster, pulumi.DependsOn(after))
	metadata := metav1.ObjectMetaArgs{Namespace: pulumi.String(s.app.Namespace), Name: pulumi.String(s.objectName), Labels: s.labels()}
	if annotations := s.Metrics.annotations(); annotations != nil {
		metadata.Annotations = pulumi.ToStringMap(annotations)
	}
	_, err := corev1.NewService(ctx, name+"-metrics", &corev1.ServiceArgs{
		Metadata: metadata,
		Spec: corev1.ServiceSpecArgs{
			Selector: s.labels(),
			Ports:    corev1.ServicePortArray{corev1.ServicePortArgs{Name: pulumi.String("http"), Port: pulumi.Int(healthPort), TargetPort: pulumi.String("http")}},
		},
	}, inOrder)
	if err != nil || !s.Metrics.ServiceMonitor {
		return err
	}
	labels, endpoint := s.labels(), pulumi.Map{"port": pulumi.String("http"), "path": pulumi.String(metricsPath)}
	maps.Copy(labels, pulumi.ToStringMap(s.Metrics.Labels))
	if s.Metrics.Interval != 0 {
		endpoint["interval"] = pulumi.String(s.Metrics.interval())
	}
	const version, kind = "monitoring.coreos.com/v1", "ServiceMonitor"
	return kube.Register(ctx, "kubernetes:"+version+":"+kind, name+"-service-monitor", pulumi.Map{
		"apiVersion": pulumi.String(version),
		"kind":       pulumi.String(kind),
		"metadata":   pulumi.Map{"namespace": metadata.Namespace, "name": metadata.Name, "labels": labels},
		"spec":       pulumi.Map{"selector": pulumi.Map{"matchLabels": s.labels()}, "endpoints": pulumi.Array{endpoint}},
	}, &pulumi.CustomResourceState{}, inOrder)
}
