package httpsingress

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/running"
)

const certificateName, policyName = "certificate-arn", "ssl-policy"

var (
	// bookkeeping matches the annotations that tools write for themselves, and the class, which is compared as such.
	bookkeeping = regexp.MustCompile(`^((kubectl\.kubernetes\.io|(meta\.)?helm\.sh|argocd\.argoproj\.io|pulumi\.com|ekskit\.io)/|kubernetes\.io/ingress\.class$)`)

	// whenOmitted is what the controller takes for an annotation that the component may write and the running Ingress may lack.
	whenOmitted = map[string]string{
		addressType: "ipv4", "group.order": "0", "manage-backend-security-group-rules": "false",
		"backend-protocol": "HTTP", "backend-protocol-version": "HTTP1", "healthcheck-path": "/", "healthcheck-port": "traffic-port", "success-codes": "200",
		attributesName: deregistrationDelay + "=300", balancerAttributesName: dropInvalidHeaders + "=false",
	}
	// withoutField are those for which no argument gives another value.
	withoutField = []string{"ssl-redirect", "listen-ports", "manage-backend-security-group-rules", "create-acm-cert", "acm-pca-arn", "wafv2-acl-name"}
)

// meaning is the same for two values of one of the controller's annotations that it reads alike.
func meaning(name, value string) string {
	var parsed any
	if strings.ContainsAny(value, "[{") && json.Unmarshal([]byte(value), &parsed) == nil {
		text, _ := json.Marshal(parsed) // It was JSON.
		if value = string(text); name != "listen-ports" {
			return value
		}
		value = strings.Trim(value, "[]")
	}
	parts := entries(cmp.Or(value, whenOmitted[name]))
	if key, _, isPair := strings.Cut(whenOmitted[name], "="); isPair && !strings.Contains(value, key) {
		parts = append(parts, whenOmitted[name])
	}
	if name == certificateName && len(parts) > 0 {
		// The first is the default.
		slices.Sort(parts[1:])
	} else {
		slices.Sort(parts)
	}
	return strings.Join(slices.Compact(parts), ",")
}

// inForce returns the running annotations, with those that are left to the controller as far as its load balancer shows them.
func (a *adoption) inForce(d *running.Differences, found runningIngress) map[string]string {
	annotations, balancer := map[string]string{}, hostname(found.Status)
	maps.Copy(annotations, found.Metadata.Annotations)
	orElse := func(name, value string) { annotations[albPrefix+name] = cmp.Or(annotations[albPrefix+name], value) }
	if balancer == "" || strings.HasPrefix(balancer, "internal-") {
		orElse("scheme", string(Internal))
	}
	orElse("scheme", string(Public))
	if annotations[albPrefix+certificateName] != "" {
		orElse("listen-ports", `[{"HTTPS":443}]`)
	}
	if balancer != "" && (annotations[albPrefix+certificateName] == "" || annotations[albPrefix+policyName] == "") {
		policy, certificates, err := a.listenerOf(balancer)
		d.Add(err)
		orElse(policyName, policy)
		orElse(certificateName, strings.Join(certificates, ","))
	}
	orElse("listen-ports", `[{"HTTP":80}]`)
	return annotations
}

// listenerOf returns the TLS policy and the certificates, the default first, that the controller has chosen.
func (a *adoption) listenerOf(hostname string) (policy string, arns []string, err error) {
	var answer struct {
		LoadBalancers []struct{ DNSName, LoadBalancerArn string }
		Listeners     []struct {
			ListenerArn, SslPolicy string
			Port                   int
		}
		Certificates []struct {
			CertificateArn string
			IsDefault      bool
		}
	}
	ask := func(command ...string) {
		if err == nil {
			err = a.world.AWS(a.faults.Context().Context(), &answer, append([]string{"elbv2"}, command...)...)
		}
	}
	ask("describe-load-balancers")
	for _, balancer := range answer.LoadBalancers {
		if strings.EqualFold(balancer.DNSName, hostname) {
			ask("describe-listeners", "--load-balancer-arn", balancer.LoadBalancerArn)
		}
	}
	for _, listener := range answer.Listeners {
		if listener.Port == 443 {
			policy = listener.SslPolicy
			ask("describe-listener-certificates", "--listener-arn", listener.ListenerArn)
		}
	}
	if err != nil {
		return "", nil, running.Unreadable(a.faults, "the listener of "+hostname, err)
	}
	for _, isDefault := range []bool{true, false} {
		for _, c := range answer.Certificates {
			if c.IsDefault == isDefault && !slices.Contains(arns, c.CertificateArn) {
				arns = append(arns, c.CertificateArn)
			}
		}
	}
	return policy, arns, nil
}

func (a *adoption) compareAnnotations(d *running.Differences, found runningIngress) {
	inForce := a.inForce(d, found)
	keys := slices.Concat(slices.Collect(maps.Keys(inForce)), slices.Collect(maps.Keys(a.annotations)))
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		name, now := strings.TrimPrefix(key, albPrefix), inForce[key]
		if name == policyName && a.TLSPolicy == "" {
			// Every update confirms the listener against the Ingress's own policy.
			d.Expect(false, "TLSPolicy", "set it to %q", cmp.Or(now, StrictTLSPolicy))
			continue
		}
		if bookkeeping.MatchString(key) {
			continue
		}
		stated, known := "", true
		// A running Ingress does not get a new one's defaults. A certificate that is yet to be issued differs, known or not.
		if a.annotations[key] != nil && !slices.Contains(a.onlyIfNew, key) && (name != certificateName || a.CertificateARN != nil) {
			stated, known = output.Peek[string](a.faults.Context().Context(), pulumi.ToOutput(a.annotations[key]))
		}
		if known && stated != now && (name == key || meaning(name, stated) != meaning(name, now)) {
			a.refuseAnnotation(d, found, key, stated, now)
		}
	}
}

// refuseAnnotation names the argument that gives the running value, or else the command that changes that first.
func (a *adoption) refuseAnnotation(d *running.Differences, found runningIngress, key, stated, now string) {
	name := strings.TrimPrefix(key, albPrefix)
	value, annotate := meaning(name, now), "kubectl -n "+found.Metadata.Namespace+" annotate --overwrite ingress "+found.Metadata.Name+" "+key
	delay, onlyDelay := strings.CutPrefix(value, deregistrationDelay+"=")
	field := cmp.Or(albAnnotations[name].field, check.Key("Annotations", key))
	if stated != "" && name != key {
		field = a.fieldOf(name, "")
	}
	switch {
	case name == "listen-ports" && value == `{"HTTPS":443}`:
		d.Expect(false, "HTTPSOnly", "set it")
	case name == "listen-ports" && value == `{"HTTP":80},{"HTTPS":443}`:
		d.Expect(false, "HTTPSOnly", "remove it")
	case name == "ssl-redirect" && (a.HTTPSOnly || !strings.Contains(found.Metadata.Annotations[albPrefix+"listen-ports"], "80")):
		// It goes with port 80.
	case slices.Contains(withoutField, name) && stated == "":
		d.Refuse("Adopt", "is set, but no field keeps the annotation %s; if it can go, first run `%s-`", key, annotate)
	case slices.Contains(withoutField, name):
		d.Refuse("Adopt", "would change the annotation %s from %q, which no field keeps; if that is meant, first run `%s='%s'`", key, now, annotate, stated)
	case name == "target-type" && now == "":
		d.Refuse("TargetType", "cannot be compared, since the running Ingress leaves it to the controller; see `kubectl -n %s get targetgroupbindings`, and first run `%s=<type>`",
			found.Metadata.Namespace, annotate)
	case name == certificateName && strings.Contains(value, ","):
		d.Expect(false, field, "set it to %q and OtherCertificateARNs to %q", entries(value)[0], entries(value)[1:])
	case name == attributesName && onlyDelay && !strings.Contains(delay, ",") && delay != "0":
		d.Expect(false, "DrainTime", "set it to %s * time.Second", delay)
	case name == attributesName || name == balancerAttributesName:
		d.Expect(false, field, "set it to %q", value)
	case now == "" && whenOmitted[name] == "":
		d.Expect(false, field, "remove it")
	default:
		d.Expect(false, field, "set it to %q", cmp.Or(now, value))
	}
}
