package edge

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func title(h *Hop) string { return strings.Join(h.Lines, "; ") }

// surveyed gives each step as "from > to [label]", and each fault as "hop: fault".
func (w *world) surveyed(origin Origin) (steps, faults []string) {
	w.t.Helper()
	hops, err := w.Ways(w.t.Context(), origin)
	require.NoError(w.t, err)
	for _, hop := range hops {
		for _, next := range hop.Next {
			steps = append(steps, strings.TrimSuffix(title(hop)+" > "+title(next.To)+" ["+next.Label+"]", " []"))
		}
		if hop.Fault != "" {
			faults = append(faults, title(hop)+": "+hop.Fault)
		}
	}
	return steps, faults
}

func TestTheWayOfAWorkingRequest(t *testing.T) {
	w := newWorld(t)
	w.change(func(t *topology) {
		t.add(record{Name: "_a.example.com", Type: "CNAME", Values: []string{"_b.acm-validations.aws."}})
		t.web().Listeners = append(t.web().Listeners, &listener{Protocol: "HTTP", Port: 80, Rules: []rule{
			parse[rule](`{"Actions": [{"Type": "redirect", "RedirectConfig": {"Protocol": "HTTPS", "Port": "443", "Host": "#{host}", "Path": "/#{path}"}}]}`),
		}})
	})
	steps, faults := w.surveyed("")
	assert.Empty(t, faults)
	assert.Equal(t, []string{
		"client on the internet; at 203.0.113.10 > record app.example.com",
		"record app.example.com > load balancer web; application, internet-facing",
		"load balancer web; application, internet-facing > listener HTTP:80",
		"load balancer web; application, internet-facing > listener HTTPS:443",
		"listener HTTP:80 > default rule; redirects to protocol HTTPS, port 443",
		"listener HTTPS:443 > rule; host is app.example.com",
		"listener HTTPS:443 > default rule; answers 404",
		"rule; host is app.example.com > target group pods",
		"target group pods > target 10.0.2.10:80, healthy",
		"target group pods > target 10.0.2.11:80, healthy",
	}, steps)
}

func TestAWayIsBrokenWhereARequestStops(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct {
		fault string
		cut   func(*topology)
	}{
		{"^record app.example.com: .* has no A record", func(t *topology) { t.Zones[0].Records = nil }},
		{"^record app.example.com: .* leads to 192.0.2.9", func(t *topology) {
			t.Zones[0].Records = []record{{Name: "app.example.com", Type: "A", Values: []string{"192.0.2.9"}}}
		}},
		{"^record app.example.com: .* form a loop", func(t *topology) { t.Zones[0].Records[0].Alias = "app.example.com" }},
		{"^load balancer: .* no load balancer has the name " + albName, func(t *topology) { t.web().DNSName = "new-" + albName; t.https().Rules = t.https().Rules[1:] }},
		{"^listener HTTPS:443: stopped at the route", func(t *topology) { t.Subnets["public-b"].Routes = nil }},
		{"^listener HTTPS:443: stopped at the security group", func(t *topology) {
			t.SecurityGroups["sg-alb"] = securityGroup{Egress: t.SecurityGroups["sg-alb"].Egress}
		}},
		{"^load balancer web.*: it has no listener", func(t *topology) { t.web().Listeners = nil }},
		{"^listener HTTPS:443: no certificate covers app.example.com", func(t *topology) { t.https().Certificates = [][]string{{"other.example.com"}} }},
		{"^rule for app.example.com: no listener has a rule", func(t *topology) { t.https().Rules = t.https().Rules[1:] }},
		{"^rule; host is app.example.com; answers 503: no such Service", func(t *topology) {
			t.https().Rules[0].Actions = parse[[]action](`[{"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "503", "MessageBody": "no such Service"}}]`)
		}},
		{"^rule; .*: each of its target groups has the weight 0", func(t *topology) { t.https().Rules[0].Actions[0].ForwardConfig.TargetGroups[0].Weight = 0 }},
		{"^target 10.0.2.1[01]:80, .*no inbound rule of sg-nodes", func(t *topology) { t.SecurityGroups["sg-nodes"] = securityGroup{} }},
		{"^target group pods: it has no target in service", func(t *topology) { t.pods().Targets = nil }},
	} {
		w.reset(func(*topology) {})
		w.await("healthy", "healthy")
		w.change(c.cut)
		assert.NotEqual(t, http.StatusOK, w.get(app).status, c.fault)
		_, faults := w.surveyed("")
		assert.NotEmpty(t, faults, c.fault)
		for _, fault := range faults {
			assert.Regexp(t, c.fault, fault)
		}
	}
}

func TestAnInternalLoadBalancerIsAskedFromItsVPC(t *testing.T) {
	w := newWorld(t)
	w.change(func(t *topology) {
		t.web().Scheme = "internal"
		t.Zones[0].Private, t.Zones[0].VPCs = true, []string{"vpc-1"}
	})
	steps, faults := w.surveyed("")
	assert.Empty(t, faults)
	assert.Contains(t, steps, "client in the VPC; at 10.0.2.4 > record app.example.com")

	_, faults = w.surveyed(Internet)
	assert.Regexp(t, "^record app.example.com: .* no hosted zone .*\nlistener HTTPS:443: stopped at the scheme", strings.Join(faults, "\n"))
	_, err := w.Ways(t.Context(), "vpc-absent")
	assert.ErrorContains(t, err, "is no place in this sandbox")
}

func TestWeightsLabelTheStepsAndAnIdleGroupMayBeEmpty(t *testing.T) {
	w := newWorld(t)
	w.change(func(t *topology) {
		t.Zones[0].Records[0].Weight = 7
		t.TargetGroups["canary"] = &targetGroup{ARN: "canary", Name: "canary", VPC: "vpc-1", Balancer: "web"}
		forward := &t.https().Rules[0].Actions[0].ForwardConfig
		forward.TargetGroups = append(forward.TargetGroups, weightedGroup{TargetGroupARN: "canary"})
	})
	steps, faults := w.surveyed("")
	assert.Empty(t, faults)
	assert.Subset(t, steps, []string{
		"record app.example.com > load balancer web; application, internet-facing [weight 7]",
		"rule; host is app.example.com > target group pods [weight 1]",
		"rule; host is app.example.com > target group canary [weight 0]",
	})
}
