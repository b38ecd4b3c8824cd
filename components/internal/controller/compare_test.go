package controller

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/deployer"
	"example.com/ekskit/components/internal/kube/chart"
	"example.com/ekskit/components/internal/role"
)

// helmCluster has one release of the chart "web". Its zero value is shop/web at 1.0.0, with no values.
type helmCluster struct {
	name, status, chart, version, given string
	roles                               map[string]string
}

func (h helmCluster) Kubernetes(_ context.Context, into any, address string) error {
	if strings.Contains(address, "/serviceaccounts/") {
		arn, exists := h.roles[path.Base(address)]
		if !exists {
			return deployer.ErrNotFound
		}
		return json.Unmarshal(fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, components.RoleARNAnnotation, arn), into)
	}
	name := cmp.Or(h.name, "web")
	if strings.Contains(address, "/namespaces/") && !strings.Contains(address, "name%3D"+name+"%2C") {
		return nil
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = fmt.Fprintf(zip, `{"name": %q, "namespace": "shop", "version": 3, "info": {"status": %q}, "config": %s, "chart": {"metadata": {"name": %q, "version": %q},
		"values": {"replicas": 2, "class": "alb", "watch": null, "extra": {}, "probe": {"path": "/"}}}}`,
		name, cmp.Or(h.status, "deployed"), cmp.Or(h.given, "null"), cmp.Or(h.chart, "web"), cmp.Or(h.version, "1.0.0"))
	_ = zip.Close()
	twice := base64.StdEncoding.EncodeToString([]byte(base64.StdEncoding.EncodeToString(packed.Bytes())))
	return json.Unmarshal(fmt.Appendf(nil, `{"items": [{"data": {"release": %q}}]}`, twice), into)
}

func TestEachRefusalOfAnAdoptionAndItsNearestAllowedNeighbour(t *testing.T) {
	const ours, theirs = "arn:aws:iam::1:role/ours", "arn:aws:iam::1:role/theirs"
	values := func(given pulumi.Map) func(*Spec) { return func(s *Spec) { s.Overrides.Values = given } }
	sets := func(path string, value any) func(*Spec) { return func(s *Spec) { s.Set(path, value) } }
	ownRole := func(s *Spec) { s.own, s.ServiceAccount, s.Wiring = &role.AccountPlan{}, "web-aws", UsualWiring(false) }
	chosen := func(s *Spec) { ownRole(s); s.accountChosen = true }
	const annotated = `{"serviceAccount": {"annotations": {"eks.amazonaws.com/role-arn": "` + theirs + `"}}}`

	for name, c := range map[string]struct {
		running helmCluster
		wanted  func(*Spec)
		refusal string
	}{
		"nothing differs":   {},
		"another name":      {running: helmCluster{name: "old"}, refusal: `no deployed release shop/web; set ReleaseName to "old" and Namespace to "shop"`},
		"under way":         {running: helmCluster{status: "pending-upgrade"}, refusal: "shop/web is pending-upgrade"},
		"failed":            {running: helmCluster{status: "failed"}, refusal: "shop/web is failed"},
		"a former switch":   {running: helmCluster{given: `{"installCRDs": true}`}, wanted: sets("crds.enabled", true)},
		"neither switch":    {wanted: sets("crds.enabled", true), refusal: `Values["crds"]["enabled"] differs`},
		"another chart":     {running: helmCluster{chart: "db"}, refusal: `is of the chart "db"`},
		"another version":   {running: helmCluster{version: "0.9.0"}, refusal: `Version differs from the running release, and adopting it must change no setting; set it to "0.9.0"`},
		"a lost value":      {running: helmCluster{given: `{"probe": {"path": "/a&b"}}`}, refusal: `Values["probe"]["path"] differs from the running release, and adopting it must change no setting; set it to "/a&b"`},
		"a kept value":      {running: helmCluster{given: `{"replicas": 3, "list": [{"a": 1}]}`}, wanted: values(pulumi.Map{"replicas": pulumi.Int(3), "list": pulumi.ToOutput([]any{chart.Values{"a": 1}})})},
		"a stated default":  {running: helmCluster{given: `{"replicas": 2, "extra": {}, "watch": ""}`}, wanted: values(pulumi.Map{"class": pulumi.String("alb")})},
		"a new value":       {wanted: values(pulumi.Map{"replicas": pulumi.Int(3)}), refusal: "leave it out"},
		"a lost null":       {running: helmCluster{given: `{"probe": null}`}, refusal: "set it to null"},
		"a subchart's null": {running: helmCluster{given: `{"redis": {"size": null}}`}, refusal: `Values["redis"]["size"] differs`},
		"a kept null":       {running: helmCluster{given: `{"probe": null}`}, wanted: values(pulumi.Map{"probe": nil})},
		"an unknown value":  {running: helmCluster{given: `{"arn": "x"}`}, wanted: values(pulumi.Map{"arn": pulumi.UnsafeUnknownOutput(nil)})},
		"a lost password":   {running: helmCluster{given: `{"db": {"password": "hunter2"}}`}, refusal: "`helm get values web --namespace shop`"},
		"a changed secret":  {running: helmCluster{given: `{"word": "hunter2"}`}, wanted: values(pulumi.Map{"word": pulumi.ToSecret("other")}), refusal: "which may be secret"},
		"a kept secret":     {running: helmCluster{given: `{"word": "hunter2"}`}, wanted: values(pulumi.Map{"word": pulumi.ToSecret("hunter2")})},
		"one of ours":       {wanted: sets("size", 1), refusal: "or set it to nil"},
		"ours, removed":     {wanted: func(s *Spec) { s.Set("size", 1); s.Overrides.Values = pulumi.ToMap(chart.Values{"size": nil}) }},
		"our defaults":      {wanted: func(s *Spec) { s.Request("1", "1Gi", "resources"); s.Confine("securityContext"); s.SetBudget() }},
		"an argument":       {wanted: sets("class", "other"), refusal: `Class differs from the running release, and adopting it must change no setting; set it to "alb"`},
		"a reserved value":  {running: helmCluster{given: `{"watch": "shop"}`}, refusal: `the value watch is "shop" in the running release, and would become null`},
		"a filled value":    {wanted: sets("region", "eu")},
		"filled otherwise":  {running: helmCluster{given: `{"region": "us"}`}, wanted: sets("region", "eu"), refusal: `set it to "us"`},
		"free and implied":  {running: helmCluster{given: `{"keep": false, "waf": true}`}, wanted: sets("keep", true)},
		"a first role":      {wanted: ownRole},
		"a lost role":       {running: helmCluster{given: annotated}, wanted: ownRole, refusal: "Identity is missing, so the pods would lose the role " + theirs},
		"a role by eksctl":  {running: helmCluster{given: `{"serviceAccount": {"create": false, "name": "old"}}`, roles: map[string]string{"old": theirs}}, wanted: ownRole, refusal: "would lose the role"},
		"a chosen account":  {running: helmCluster{given: annotated}, wanted: chosen},
		"a replaced role":   {running: helmCluster{roles: map[string]string{"web-aws": theirs}}, wanted: chosen, refusal: "has the role " + theirs + " and would get another"},
		"the same role":     {running: helmCluster{roles: map[string]string{"web-aws": ours}}, wanted: chosen},
	} {
		t.Run(name, func(t *testing.T) {
			release := chart.Release{Name: "web", Source: chart.Source{Name: "web", Version: "v1.0.0"}}
			s := Resolve(check.New(nil, "addon", "x"), components.ClusterInfo{}, Args{Adopt: true, Namespace: "shop"}, Chart{Release: release, NoRole: "none"})
			s.Reserve("remove it", "watch")
			s.Adoption = Adoption{Free: []string{"keep"}, Filled: []string{"region"}, Arguments: map[string]string{"class": "Class"}, Implied: chart.Values{"waf": true}}
			s.Adoption.Formerly = map[string]string{"crds.enabled": "installCRDs"}
			if c.wanted != nil {
				c.wanted(s)
			}
			s.Release.Values = s.Overrides.Merge(s.faults, s.OwnValues(pulumi.String(ours)))
			compared := comparison{Spec: s, run: t.Context(), api: c.running}
			require.NoError(t, compared.compare(ours))
			if c.refusal == "" {
				assert.NoError(t, compared.refusals)
				return
			}
			require.ErrorContains(t, compared.refusals, c.refusal)
			assert.NotContains(t, compared.refusals.Error(), "\n", "one refusal")
			assert.NotContains(t, compared.refusals.Error(), "hunter2")
		})
	}
}
