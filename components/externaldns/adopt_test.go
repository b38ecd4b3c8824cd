package externaldns_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/externaldns"
	"example.com/ekskit/components/internal/running/runningtest"
)

const (
	oldPath = "/apis/apps/v1/namespaces/dns/deployments/old"
	ownPath = "/apis/apps/v1/namespaces/kube-system/deployments/external-dns-dns"
)

// predecessor is an instance with the chart's defaults, in an account whose zones are Z1, example.com, and Z2, example.org.
type predecessor struct {
	args []string
	// container and metadata are further members of those objects, in JSON.
	container, metadata string
	image               string
	replicas            int
	// owns maps zones to the name of an ownership record there.
	owns     map[string]string
	world    runningtest.World
	previous *ekskittest.Stack
}

func newPredecessor() *predecessor {
	return &predecessor{
		args:  []string{"--provider", "aws", "--source=ingress", "--policy=upsert-only", "--interval=1m", "--log-level=info", "--txt-owner-id=legacy"},
		image: "registry.k8s.io/external-dns/external-dns:v0.24.0", replicas: 1, owns: map[string]string{"Z1": "a-app.example.com."}, world: runningtest.World{},
	}
}

func (p *predecessor) adopt(change func(*externaldns.Args)) (*ekskittest.Stack, error) {
	args, _ := json.Marshal(p.args)
	if p.image != "" {
		p.world[oldPath] = fmt.Sprintf(`{"metadata":{%s"namespace":"dns","name":"old","generation":3},"spec":{"replicas":%d,"template":{"spec":{"containers":[{%s"image":%q,"args":%s}]}}}}`,
			p.metadata, p.replicas, p.container, p.image, args)
	}
	return ekskittest.Try(ekskittest.Options{Previous: p.previous, Invoke: p.answer}, p.world.Around(program(with(func(a *externaldns.Args) {
		a.Adopt, a.RunningDeployment, a.OwnerID, a.TXTPrefix = true, "dns/old", pulumi.String("legacy"), new("")
		a.Sources, a.Policy, a.Interval, a.IgnoreLegacyAnnotations = []externaldns.Source{externaldns.Ingress}, externaldns.UpsertOnly, time.Minute, true
		if change != nil {
			change(a)
		}
	}))))
}

func (p *predecessor) answer(invoke ekskittest.Invoke) (map[string]any, error) {
	id, _ := invoke.Args["zoneId"].(string)
	switch {
	case strings.HasSuffix(invoke.Token, ":getZones"):
		return map[string]any{"ids": []any{"Z1", "Z2"}}, nil
	case strings.HasSuffix(invoke.Token, ":getZone") && id == "Z2":
		return map[string]any{"zoneId": id, "name": "example.org"}, nil
	case strings.HasSuffix(invoke.Token, ":getRecords") && p.owns[id] != "":
		value := map[string]any{"value": `"heritage=external-dns,external-dns/owner=legacy"`}
		return map[string]any{"resourceRecordSets": []any{map[string]any{"name": p.owns[id], "type": "TXT", "resourceRecords": []any{value}}}}, nil
	}
	return nil, nil
}

func TestTheRunningInstanceIsStoppedWhileItExists(t *testing.T) {
	p := newPredecessor()
	first, err := p.adopt(nil)
	require.NoError(t, err)
	assert.Empty(t, first.Warnings)
	stop := first.Get(t, "DeploymentPatch", "dns-stopped")
	assert.EqualValues(t, 0, stop.Input("spec.replicas"))
	assert.True(t, stop.RetainOnDelete)
	assert.True(t, first.DependsOn(stop, first.Get(t, "RolePolicy", "dns-policy")), "the old one works until the new one can")
	assert.Subset(t, flags(t, first), []string{"--txt-prefix=", "--txt-owner-id=legacy"})

	// From now on the settings may change, but not by a lost line.
	p.previous, p.world[ownPath], p.metadata, p.replicas = first, "{}", `"annotations":{"ekskit.io/stopped-generation":"2"},`, 0
	generation := func() string {
		stack, err := p.adopt(func(a *externaldns.Args) { a.Policy = externaldns.Sync })
		require.NoError(t, err)
		return stack.Get(t, "DeploymentPatch", "dns-stopped").Text(`metadata.annotations["ekskit.io/stopped-generation"]`)
	}
	assert.Equal(t, "2", generation())
	p.replicas = 1
	assert.Equal(t, "3", generation(), "one that was started again is stopped again")
	_, err = p.adopt(func(a *externaldns.Args) { a.OwnerID, a.TXTPrefix = nil, nil })
	assert.ErrorContains(t, err, "OwnerID is omitted")
	assert.ErrorContains(t, err, `TXTSuffix is omitted but was ""`)

	p.previous, err = p.adopt(func(a *externaldns.Args) { a.Adopt, a.RunningDeployment = false, "" })
	require.NoError(t, err)
	_, err = p.adopt(func(a *externaldns.Args) { a.Adopt, a.RunningDeployment, a.OwnerID, a.TXTPrefix = false, "", nil, nil })
	assert.ErrorContains(t, err, "OwnerID is omitted", "also once Adopt has gone")
	assert.ErrorContains(t, err, `TXTSuffix is omitted but was ""`)

	p.previous, p.image, p.world[oldPath] = first, "", ""
	later, err := p.adopt(nil)
	require.NoError(t, err)
	assert.Empty(t, later.OfType("DeploymentPatch"))
	assert.Empty(t, later.Warnings)

	p.world["/apis/apps/v1/deployments"] = `{"items":[{"metadata":{"namespace":"dns","name":"older"},
		"spec":{"replicas":1,"template":{"spec":{"containers":[{"image":"external-dns","args":["--txt-owner-id=legacy"]}]}}}}]}`
	misspelt, err := p.adopt(nil)
	require.NoError(t, err)
	assert.Contains(t, strings.Join(misspelt.Warnings, ""), "dns/older, which still runs")
}

func TestEachDifferenceFromTheRunningInstanceIsRefusedUntilItIsStated(t *testing.T) {
	type args = externaldns.Args
	flag := func(flags ...string) func(*predecessor) {
		return func(p *predecessor) {
			name, _, _ := strings.Cut(flags[0], "=")
			p.args = append(slices.DeleteFunc(p.args, func(old string) bool { return strings.HasPrefix(old, name+"=") }), flags...)
		}
	}
	for fault, c := range map[string]struct {
		running func(*predecessor)
		remedy  func(*args)
	}{
		`OwnerID .*"other"`:             {flag("--txt-owner-id=other"), func(a *args) { a.OwnerID = pulumi.String("other") }},
		`PreviousOwnerID .*"default"`:   {flag("--txt-owner-id="), func(a *args) { a.PreviousOwnerID = pulumi.String("default") }},
		`TXTPrefix .*new\("own."\)`:     {func(p *predecessor) { p.container = `"env":[{"name":"EXTERNAL_DNS_TXT_PREFIX","value":"own."}],` }, func(a *args) { a.TXTPrefix = new("own.") }},
		`TXTSuffix .*"-own"`:            {flag("--txt-suffix=-own"), func(a *args) { a.TXTSuffix = "-own" }},
		`TXTWildcard .*new\("any"\)`:    {flag("--txt-wildcard-replacement=any"), func(a *args) { a.TXTWildcard = new("any") }},
		`TXTWildcard .*new\(""\)`:       {func(p *predecessor) { p.owns["Z1"] = `a-\052.example.com.` }, func(a *args) { a.TXTWildcard = new("") }},
		`Policy .*"sync"`:               {flag("--policy=sync"), func(a *args) { a.Policy = externaldns.Sync }},
		`Interval .*300`:                {flag("--interval=5m"), func(a *args) { a.Interval = 5 * time.Minute }},
		`PreferCNAME .*true`:            {flag("--aws-prefer-cname"), func(a *args) { a.PreferCNAME = true }},
		`Sources .*"ingress" "service"`: {flag("--source=service", "--source=ingress"), func(a *args) { a.Sources = nil }},
		`MatchLabels .*"dns":"public"`:  {flag("--label-filter=dns==public"), func(a *args) { a.MatchLabels = map[string]string{"dns": "public"} }},
		`IgnoreLegacyAnnotations .*false`: {
			func(p *predecessor) { p.image = "bitnami/external-dns:0.15.1-debian-12-r0" }, func(a *args) { a.IgnoreLegacyAnnotations = false },
		},
		`Version .*"v0.25.1"`:               {func(p *predecessor) { p.image = "external-dns:v0.25.1" }, func(a *args) { a.Version = "v0.25.1" }},
		`ExtraArgs .*"--ingress-class=alb"`: {flag("--ingress-class=alb"), func(a *args) { a.ExtraArgs = []string{"--ingress-class=alb"} }},
		`Domains .*"dev.example.com"`:       {flag("--domain-filter=dev.example.com", "--aws-zone-match-parent"), func(a *args) { a.Domains = []string{"dev.example.com"} }},
		`Zones .*a-www.example.org.*"Z2"`: {
			func(p *predecessor) { p.owns["Z2"] = "a-www.example.org." },
			func(a *args) { a.Zones = append(a.Zones, externaldns.Zone{ID: pulumi.String("Z2")}) },
		},
		`Zones\[0\] .*remove it`:       {running: flag("--aws-zone-type=private")},
		`--registry=dynamodb`:          {running: flag("--registry=dynamodb")},
		`--annotation-prefix=own/`:     {running: flag("--annotation-prefix=own/")},
		`leave istio-gateway`:          {running: flag("--source=istio-gateway")},
		`--txt-owner-id from a Secret`: {running: flag("--txt-owner-id=$(OWNER)")},
		`kept running by argocd`:       {running: func(p *predecessor) { p.metadata = `"managedFields":[{"manager":"argocd-controller"}],` }},
		`no such ExternalDNS`:          {running: func(p *predecessor) { p.image = "nginx" }},
	} {
		p := newPredecessor()
		c.running(p)
		stack, err := p.adopt(nil)
		if assert.Error(t, err, fault) {
			assert.Regexp(t, fault, err.Error())
		}
		assert.Empty(t, slices.Concat(stack.OfType("Deployment"), stack.OfType("DeploymentPatch")), fault)
		if c.remedy != nil {
			_, err = p.adopt(c.remedy)
			assert.NoError(t, err, fault)
		}
	}
}

func TestAdoptionNeverShowsTheEncryptionKey(t *testing.T) {
	p := newPredecessor()
	p.args = append(p.args, "--txt-encrypt-enabled", "--txt-encrypt-aes-key=hunter2")
	_, err := p.adopt(nil)
	require.ErrorContains(t, err, "the same --txt-encrypt-aes-key")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestAdoptionsArgumentsMustFit(t *testing.T) {
	for fault, change := range map[string]func(*externaldns.Args){
		"both instances would write": func(a *externaldns.Args) { a.Adopt = false },
		`as "namespace/name"`:        func(a *externaldns.Args) { a.RunningDeployment = "old" },
		"give the component another": func(a *externaldns.Args) { a.RunningDeployment = "dns/external-dns-dns" },
		"is set with RolesOnly":      func(a *externaldns.Args) { a.RolesOnly = true },
		"together with TXTPrefix":    func(a *externaldns.Args) { a.TXTPrefix, a.TXTSuffix = new("a."), "-b" },
	} {
		_, err := newPredecessor().adopt(change)
		assert.ErrorContains(t, err, fault)
	}
}
