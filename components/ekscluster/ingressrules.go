package ekscluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
)

// IngressRule lets one source reach ports on the nodes and their pods. Port 443 also reaches the private endpoint.
type IngressRule struct {
	// Port is the port, or the first of a range. Required unless Protocol is AllProtocols.
	Port int `ekskit:"zero"`
	// ToPort is the last port of a range. Omitted, it is Port.
	ToPort int
	// Protocol is TCP if omitted.
	Protocol Protocol
	// CIDR or SecurityGroupID is the source. Give exactly one. On a dual-stack network, CIDR may be an IPv6 range.
	CIDR, SecurityGroupID pulumi.StringInput
}

// Protocol is the traffic that a rule lets in.
type Protocol string

// The protocols of an IngressRule.
const (
	TCP          Protocol = "tcp"
	UDP          Protocol = "udp"
	AllProtocols Protocol = "all"
)

type ingressRule struct {
	IngressRule
	key string
}

func resolveIngress(f *check.Faults, given map[string]IngressRule, network components.Connectivity) []ingressRule {
	noIPv6 := "the network has no IPv6 addresses"
	if network.DualStack {
		noIPv6 = ""
	}
	var rules []ingressRule
	seen := map[string]string{}
	for _, key := range check.Keys(f, "NodeIngress", given) {
		field, rule := check.Key("NodeIngress", key), given[key]
		rule.Protocol = check.OneOf(f, field+".Protocol", rule.Protocol, TCP, TCP, UDP, AllProtocols)
		rule.ToPort = cmp.Or(rule.ToPort, rule.Port)
		switch {
		case rule.Protocol == AllProtocols && rule.ToPort != 0:
			f.Add(field, "has ports but its Protocol is AllProtocols, which opens every port; remove them, or use TCP or UDP")
		case rule.Protocol != AllProtocols && (rule.Port < 1 || rule.ToPort < rule.Port || rule.ToPort > 65535):
			f.Add(field, "has the ports %d to %d; give a Port from 1 to 65535, and no ToPort below it", rule.Port, rule.ToPort)
		}
		if (rule.CIDR == nil) == (rule.SecurityGroupID == nil) {
			f.Add(field, "needs one source; give either CIDR or SecurityGroupID")
		}
		rule.CIDR = f.OptionalString(field+".CIDR", rule.CIDR, addressRange(noIPv6))
		rule.SecurityGroupID = f.OptionalString(field+".SecurityGroupID", rule.SecurityGroupID, check.ID("sg"))

		if source, ok := output.Literal(cmp.Or(rule.CIDR, rule.SecurityGroupID)); ok {
			// AWS knows a rule by its content, so under its key a renamed rule would collide with itself.
			key = fmt.Sprintf("%s-%d-%d-%s", rule.Protocol, rule.Port, rule.ToPort, strings.ReplaceAll(source, ":", "_"))
			if earlier, repeated := seen[key]; repeated {
				f.Add(field, "repeats %s; remove one", earlier)
			}
			seen[key] = field
		}
		rules = append(rules, ingressRule{rule, key})
	}
	return rules
}

// warnAboutClosedEndpoint does not refuse, since a rule may come from elsewhere, such as a Workstation's.
func (b *builder) warnAboutClosedEndpoint() {
	opensAPI := func(r ingressRule) bool {
		return r.Protocol == AllProtocols || r.Protocol == TCP && r.Port <= 443 && 443 <= r.ToPort
	}
	if b.Endpoint == PrivateOnly && b.SecurityGroupIDs == nil && !slices.ContainsFunc(b.rules, opensAPI) {
		b.warn("Endpoint is PrivateOnly, and the private endpoint admits only the cluster's own security group, " +
			"so Kubernetes objects would time out; open port 443 to the machine that runs Pulumi with NodeIngress")
	}
}

// ingressRules lists the rules as Ready, because one of them may be Pulumi's own way to a private endpoint.
func (b *builder) ingressRules() error {
	b.faults.OverQuota(b.unguarded, "NodeIngress", countRules(b.rules), "inbound rules, with EKS's own,", 60, "Inbound or outbound rules per security group")
	for _, rule := range b.rules {
		args := pulumi.Map{
			"securityGroupId": b.nodeSecurityGroupID(),
			"type":            pulumi.String("ingress"),
			"protocol":        pulumi.String(rule.Protocol),
			"fromPort":        pulumi.Int(rule.Port),
			"toPort":          pulumi.Int(rule.ToPort),
		}
		if rule.Protocol == AllProtocols {
			args["protocol"] = pulumi.String("-1")
		}
		switch cidr, isLiteral := output.Literal(rule.CIDR); {
		case rule.CIDR == nil:
			args["sourceSecurityGroupId"] = rule.SecurityGroupID.ToStringOutput()
		case isIPv6(cidr):
			args["ipv6CidrBlocks"] = pulumi.StringArray{rule.CIDR}
		case isLiteral || !b.network.Connectivity.DualStack:
			args["cidrBlocks"] = pulumi.StringArray{rule.CIDR}
		default:
			args["cidrBlocks"], args["ipv6CidrBlocks"] = ofFamily(rule.CIDR, false), ofFamily(rule.CIDR, true)
		}
		resource, err := output.NewAWS(b.ctx, "aws:ec2/securityGroupRule:SecurityGroupRule", b.name+"-ingress-"+rule.key, args, b.parent())
		if err != nil {
			return err
		}
		b.info.Ready = append(b.info.Ready, resource)
	}
	return nil
}

// countRules counts as the quota does: each family apart, and a security group in both. EKS's own rule names one.
func countRules(rules []ingressRule) int {
	groups, ipv4, ipv6 := 1, 0, 0
	for _, rule := range rules {
		switch cidr, _ := output.Literal(rule.CIDR); {
		case rule.CIDR == nil:
			groups++
		case isIPv6(cidr):
			ipv6++
		default:
			ipv4++
		}
	}
	return groups + max(ipv4, ipv6)
}

// ofFamily lists the range if it turns out to be of that family, and nothing otherwise.
func ofFamily(cidr pulumi.StringInput, ipv6 bool) pulumi.StringArrayOutput {
	return cidr.ToStringOutput().ApplyT(func(text string) []string {
		if isIPv6(text) != ipv6 {
			return nil
		}
		return []string{text}
	}).(pulumi.StringArrayOutput)
}
