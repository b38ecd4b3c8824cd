package httpsingress_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/httpsingress"
	"example.com/ekskit/components/internal/running/runningtest"
)

// written is the Ingress "shop" as someone wrote it by hand.
type written struct {
	annotations          map[string]string
	class, manager, rule string
	labels               map[string]string
	options              ekskittest.Options
}

func newWritten() *written {
	return &written{
		annotations: map[string]string{
			alb + "scheme": "internet-facing", alb + "target-type": "ip", alb + "certificate-arn": certificate,
			alb + "listen-ports": `[{"HTTPS": 443}, {"HTTP": 80}]`, alb + "ssl-redirect": "443", alb + "healthcheck-path": "/", alb + "ssl-policy": httpsingress.DefaultTLSPolicy,
			"kubectl.kubernetes.io/last-applied-configuration": "{}",
		},
		class: "alb", manager: "kubectl-client-side-apply",
		rule: `{"host":"app.example.com","http":{"paths":[{"path":"/*","pathType":"ImplementationSpecific","backend":{"service":{"name":"web","port":{"number":80}}}}]}}`,
	}
}

func (w *written) adopt(change func(*args)) (*ekskittest.Stack, error) {
	metadata, _ := json.Marshal(map[string]any{
		"namespace": "default", "name": "shop", "annotations": w.annotations, "labels": w.labels,
		"managedFields": []any{map[string]any{"manager": "controller"}, map[string]any{"manager": w.manager, "fieldsV1": map[string]any{"f:spec": struct{}{}}}},
	})
	shop := fmt.Sprintf(`{"metadata":%s,"spec":{"ingressClassName":%q,"rules":[%s]},"status":{"loadBalancer":{"ingress":[{"hostname":"shop.elb"}]}}}`, metadata, w.class, w.rule)
	world := runningtest.World{
		"/apis/networking.k8s.io/v1/namespaces/default/ingresses/shop": shop,
		"/apis/networking.k8s.io/v1/namespaces/default/ingresses":      `{"items":[` + shop + `]}`,
		"elbv2 describe-load-balancers":                                `{"LoadBalancers":[{"DNSName":"shop.elb"}]}`,
		"elbv2 describe-listeners":                                     `{"Listeners":[{"Port":443,"SslPolicy":"ELBSecurityPolicy-2016-08"}]}`,
		"elbv2 describe-listener-certificates":                         `{"Certificates":[{"CertificateArn":"` + certificate + `-found","IsDefault":true}]}`,
	}
	return ekskittest.Try(w.options, world.Around(setup{app: func(a *args) {
		a.Adopt, a.Name, a.CertificateARN, a.DrainTime = true, "shop", pulumi.String(certificate), 5*time.Minute
		a.TLSPolicy = httpsingress.DefaultTLSPolicy
		if change != nil {
			change(a)
		}
	}}.program))
}

func TestARunningIngressIsImportedOnce(t *testing.T) {
	w := newWritten()
	first, err := w.adopt(nil)
	require.NoError(t, err)
	ingress := first.Get(t, "Ingress", "app-ingress")
	assert.Equal(t, "default/shop", ingress.Import)
	assert.Equal(t, "shop", ingress.Text("metadata.name"))

	w.options.Previous, w.annotations["ekskit.io/stack"] = first, "project/stack"
	second, err := w.adopt(func(a *args) { a.CertificateARN, a.DrainTime = nil, 0 })
	require.NoError(t, err)
	assert.Empty(t, second.Get(t, "Ingress", "app-ingress").Import)
	_, err = w.adopt(func(a *args) { a.Adopt, a.Name = false, "" })
	assert.ErrorContains(t, err, `Name is omitted but was "shop"`)

	w.options.Preview, w.annotations["ekskit.io/stack"] = true, "project/other"
	_, err = w.adopt(nil)
	assert.ErrorContains(t, err, "the stack project/other has the Ingress")
}

func TestEachDifferenceFromTheRunningIngressIsRefusedUntilItIsStated(t *testing.T) {
	annotated := func(pairs ...string) func(*written) {
		return func(w *written) {
			for i := 0; i < len(pairs); i += 2 {
				if w.annotations[alb+pairs[i]] = pairs[i+1]; pairs[i+1] == "" {
					delete(w.annotations, alb+pairs[i])
				}
			}
		}
	}
	rule := func(from, to string) func(*written) {
		return func(w *written) { w.rule = strings.Replace(w.rule, from, to, 1) }
	}
	for fault, c := range map[string]struct {
		running func(*written)
		remedy  func(*args)
	}{
		`Scheme .*"internal"`:             {annotated("scheme", "internal"), func(a *args) { a.Scheme = httpsingress.Internal }},
		`AllowedCIDRs .*"10.0.0.0/8"`:     {annotated("inbound-cidrs", "10.0.0.0/8"), func(a *args) { a.AllowedCIDRs = list("10.0.0.0/8") }},
		`CertificateARN .*given-found`:    {annotated("certificate-arn", ""), func(a *args) { a.CertificateARN = pulumi.String(certificate + "-found") }},
		`DrainTime .*30 \* time.Second`:   {annotated("target-group-attributes", "deregistration_delay.timeout_seconds=30"), func(a *args) { a.DrainTime = 30 * time.Second }},
		`HTTPSOnly .*set it`:              {annotated("listen-ports", "", "ssl-redirect", ""), func(a *args) { a.HTTPSOnly = true }},
		`load-balancer-name"\] .*"front"`: {annotated("load-balancer-name", "front"), func(a *args) { a.Annotations = pulumi.StringMap{alb + "load-balancer-name": pulumi.String("front")} }},
		`Group .*"shared"`:                {annotated("group.name", "shared"), func(a *args) { a.Group = "shared" }},
		`TLSPolicy .*2016-08`:             {annotated("ssl-policy", ""), func(a *args) { a.TLSPolicy = "ELBSecurityPolicy-2016-08" }},
		`Labels\["app"\] .*"shop"`:        {func(w *written) { w.labels = map[string]string{"app": "shop"} }, func(a *args) { a.Labels = map[string]string{"app": "shop"} }},
		`www.example.com/ to the Service`: {rule("app.", "www."), hosts("www.example.com")},
		`Service web, PortName http`:      {rule(`"number":80`, `"name":"http"`), func(a *args) { a.Service = httpsingress.Service{Name: pulumi.String("web"), PortName: "http"} }},
		`attributes"\] .*seconds=120,routing.http.drop_invalid_header_fields.enabled=false`: {
			annotated("load-balancer-attributes", "idle_timeout.timeout_seconds=120"),
			func(a *args) {
				a.Annotations = pulumi.StringMap{alb + "load-balancer-attributes": pulumi.String("idle_timeout.timeout_seconds=120,routing.http.drop_invalid_header_fields.enabled=false")}
			},
		},
		`answers for any host`:            {running: rule("app.example.com", "")},
		`ssl-redirect='443'`:              {running: annotated("ssl-redirect", "")},
		`get targetgroupbindings`:         {running: annotated("target-type", "")},
		`running Ingress has "nginx"`:     {running: func(w *written) { w.class = "nginx" }},
		`helm manages .*managedFields/1/`: {running: func(w *written) { w.manager = "helm" }},
	} {
		w := newWritten()
		c.running(w)
		stack, err := w.adopt(nil)
		if assert.Error(t, err, fault) {
			assert.Regexp(t, fault, err.Error())
		}
		assert.Empty(t, stack.OfType("Ingress"), fault)
		if c.remedy != nil {
			_, err = w.adopt(c.remedy)
			assert.NoError(t, err, fault)
		}
	}
	for fault, change := range map[string]func(*args){
		`has no such Ingress, but has "shop"`: func(a *args) { a.Name = "shops" },
		`TLSPolicy differs`:                   func(a *args) { a.TLSPolicy = "" },
		`Name is missing`:                     func(a *args) { a.Name = "" },
		`set it to "` + certificate:           func(a *args) { a.CertificateARN = nil },
	} {
		_, err := newWritten().adopt(change)
		assert.ErrorContains(t, err, fault)
	}
}
