package externaldns_test

import (
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/externaldns"
)

func metrics(m externaldns.Metrics) edit { return with(func(a *externaldns.Args) { a.Metrics = &m }) }

var monitored = externaldns.Metrics{ServiceMonitor: true, Labels: map[string]string{"release": "prom"}, Interval: 90 * time.Second}

func TestMetricsLeadPrometheusToThePod(t *testing.T) {
	plain, annotated := run(t), run(t, metrics(externaldns.Metrics{}))
	assert.Empty(t, plain.OfType("Service"))
	assert.Equal(t, deployment(t, plain).Inputs, deployment(t, annotated).Inputs, "the pod is not restarted")
	service := annotated.Get(t, "Service", "dns-metrics")
	assert.Equal(t, deployment(t, annotated).Input("spec.template.metadata.labels"), service.Input("spec.selector"))
	assert.Equal(t, deployment(t, annotated).Text(containerPath+".ports[0].name"), service.Text("spec.ports[0].targetPort"))
	assert.Equal(t, "7979", service.Text(`metadata.annotations["prometheus.io/port"]`))
	assert.Empty(t, annotated.Warnings)

	stack := run(t, metrics(monitored))
	service, monitor := stack.Get(t, "Service", "dns-metrics"), stack.Get(t, "ServiceMonitor", "dns-service-monitor")
	assert.Nil(t, service.Input("metadata.annotations"))
	assert.Equal(t, service.Input("metadata.labels"), monitor.Input("spec.selector.matchLabels"))
	assert.Equal(t, map[string]any{"port": service.Text("spec.ports[0].name"), "path": "/metrics", "interval": "90s"}, monitor.Input("spec.endpoints[0]"))
	assert.Equal(t, "prom", monitor.Text("metadata.labels.release"))
	require.Len(t, stack.Warnings, 1)
	assert.Contains(t, stack.Warnings[0], "the Prometheus operator's CRDs")

	_, err := ekskittest.Try(ekskittest.Options{}, program(metrics(externaldns.Metrics{Interval: time.Minute})))
	assert.ErrorContains(t, err, "only a ServiceMonitor takes")
}

func TestTheChartGetsTheSameMetrics(t *testing.T) {
	stack := ekskittest.Run(t, ekskittest.Options{}, func(ctx *pulumi.Context) error {
		cluster, err := ekskittest.NewCluster(ctx, "prod")
		if err != nil {
			return err
		}
		dns, err := externaldns.New(ctx, "dns", &externaldns.Args{Cluster: cluster, Zones: []externaldns.Zone{{Name: "example.com"}}, RolesOnly: true, Metrics: &monitored})
		if err == nil {
			ctx.Export("values", dns.HandoverInfo().Values)
		}
		return err
	})
	values := ekskittest.Resource{Inputs: stack.Exports["values"].(map[string]any)}
	assert.Equal(t, true, values.Input("serviceMonitor.enabled"))
	assert.Equal(t, "90s", values.Text("serviceMonitor.interval"))
	assert.Equal(t, "prom", values.Text("serviceMonitor.additionalLabels.release"))
}
