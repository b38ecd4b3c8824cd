package albcontroller

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/ledger"
)

// What the chart and the controller read at the pinned versions. A test in the sandbox holds these lists against their source.
var (
	// switches are passed on only as booleans.
	switches = strings.Fields(`disableIngressClassAnnotation disableIngressGroupNameAnnotation disableRestrictedSecurityGroupRules enableBackendSecurityGroup
		enableEndpointSlices enableManageBackendSecurityGroupRules enablePodReadinessGateInject enableShield enableWaf enableWafv2
		tolerateNonExistentBackendAction tolerateNonExistentBackendService`)
	chartValues = append(strings.Fields(`additionalLabels affinity albGatewayMaxConcurrentReconciles annotations autoscaling awsApiEndpoints awsApiThrottle
		awsMaxRetries backendSecurityGroup certDiscovery certManagement certManager cluster clusterName clusterSecretsPermissions configureDefaultAffinity
		controllerConfig createIngressClassResource creator defaultLoadBalancerScheme defaultSSLPolicy defaultTags defaultTargetType deploymentAnnotations
		dnsPolicy enableCertManager enableServiceMutatorWebhook env envFrom envSecretName externalManagedTags extraVolumeMounts extraVolumes fullnameOverride
		globalAcceleratorMaxConcurrentReconciles globalAcceleratorMaxExponentialBackoffDelay hostNetwork image imagePullSecrets ingressClass ingressClassConfig
		ingressClassParams ingressMaxConcurrentReconciles keepTLSSecret lbStabilizationMonitorInterval livenessProbe loadBalancerClass logLevel
		maxTargetsPerTargetGroup metricsBindAddr nameOverride nlbGatewayMaxConcurrentReconciles nodeSelector objectSelector podAnnotations podDisruptionBudget
		podLabels podMutatorWebhookConfig podSecurityContext priorityClassName rbac readinessProbe region replicaCount resources revisionHistoryLimit
		runtimeClassName securityContext serviceAccount serviceAnnotations serviceMaxConcurrentReconciles serviceMonitor serviceMutatorWebhookConfig
		serviceTargetENISGTags syncPeriod targetgroupbindingMaxConcurrentReconciles targetgroupbindingMaxExponentialBackoffDelay targetgroupbindingRequeueDuration
		terminationGracePeriodSeconds tolerations topologySpreadConstraints updateStrategy vpcId vpcTags watchNamespace webhookBindPort webhookConfig
		webhookNamespaceSelectors webhookTLS`), switches...)
	featureGates = strings.Fields(`ALBGatewayAPI ALBSingleSubnet ALBTargetControlAgent EnableCertificateManagement EnableDefaultTagsLowPriority EnableIPTargetType
		EnableRGTAPI EnableServiceController EnableTCPUDPListener EndpointsFailOpen EnhancedDefaultBehavior GatewayListenerSet GlobalAcceleratorController
		IngressPlanAnnotation LBCapacityReservation ListenerRulesTagging NLBGatewayAPI NLBHealthCheckAdvancedConfig NLBSecurityGroup ServiceTypeLoadBalancerOnly
		SubnetDiscoveryByReachability SubnetsClusterTagCheck WeightedTargetGroups`)

	// classParameters maps the keys of an IngressClassParams to the annotation that each takes the place of, if that can be compared.
	classParameters = map[string]string{
		"certificateArn": "certificate-arn", "group": "group.name", "inboundCIDRs": "inbound-cidrs", "ipAddressType": "ip-address-type",
		"loadBalancerName": "load-balancer-name", "prefixListsIDs": "security-group-prefix-lists", "PrefixListsIDs": "security-group-prefix-lists",
		"scheme": "scheme", "sslPolicy": "ssl-policy", "sslRedirectPort": "ssl-redirect", "subnets": "subnets", "targetType": "target-type", "wafv2AclArn": "wafv2-acl-arn",
		"ipamConfiguration": "", "listeners": "", "loadBalancerAttributes": "", "minimumLoadBalancerCapacity": "", "namespaceSelector": "", "tags": "", "wafv2AclName": "",
	}
	// turnedOffBy maps annotations to the value that must not be false.
	turnedOffBy = map[string]string{
		"shield-advanced-protection": "enableShield", "waf-acl-id": "enableWaf", "web-acl-id": "enableWaf",
		"minimum-load-balancer-capacity":              gatesPath + ".LBCapacityReservation",
		"aws-load-balancer-scheme":                    gatesPath + ".EnableServiceController",
		"aws-load-balancer-security-groups":           gatesPath + ".NLBSecurityGroup",
		"aws-load-balancer-healthcheck-success-codes": gatesPath + ".NLBHealthCheckAdvancedConfig",
	}
	// rightsOf are the gates that call what the controller's own policy does not allow.
	rightsOf = map[string]string{
		"EnableRGTAPI": "tag:GetResources", "GlobalAcceleratorController": "Global Accelerator", "EnableCertificateManagement": "ACM and Route 53",
	}
	choices = map[string][]string{"defaultTargetType": {"ip", "instance"}, "defaultLoadBalancerScheme": {"internal", "internet-facing"}}
)

const gatesPath, classPath = "controllerConfig.featureGates", "ingressClassParams.spec"

func (s settings) at(path string) any {
	value := s.literals
	for key := range strings.SplitSeq(path, ".") {
		entries, _ := value.(map[string]any)
		value = entries[key]
	}
	return value
}

func (s settings) field(path string, below ...string) string {
	return s.Overrides.FieldAt(append(strings.Split(path, "."), below...))
}

// literal is a value that is no Output, map or list, as the chart would print it.
func literal(value any) (text string, ok bool) {
	switch value.(type) {
	case string, bool, float64:
		return fmt.Sprint(value), true
	}
	return "", false
}

func (s settings) is(path, wanted string) bool {
	text, _ := literal(s.at(path))
	return text == wanted
}

func keysOf(value any) []string {
	entries, _ := value.(map[string]any)
	return slices.Sorted(maps.Keys(entries))
}

func insteadOf(key string, known []string) string {
	if meant := check.Nearest(key, slices.Values(known)); meant != "" {
		return fmt.Sprintf("write %q", meant)
	}
	return "remove it"
}

// checkValues refuses those with which the controller would not start, or could do none of its work.
func (s settings) checkValues(f *check.Faults) {
	for _, gate := range keysOf(s.at(gatesPath)) {
		text, known := literal(s.at(gatesPath + "." + gate))
		switch _, err := strconv.ParseBool(text); {
		case s.pinned() && !slices.Contains(featureGates, gate):
			f.Add(s.field(gatesPath, gate), "is no feature gate, so the controller would not start; %s", insteadOf(gate, featureGates))
		case known && err != nil:
			f.Add(s.field(gatesPath, gate), "is %q, so the controller would not start; give a pulumi.Bool", text)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(choices)) {
		if text, _ := literal(s.at(path)); text != "" && !slices.Contains(choices[path], text) {
			f.Add(s.field(path), "is %q, so the controller would not start; use one of %q", text, choices[path])
		}
	}
	if text, known := literal(s.at(backendGroupValue)); known && text != "" {
		check.Value(f, s.field(backendGroupValue), text, check.ID("sg"))
	}
	if list, isList := s.at("externalManagedTags").([]any); isList {
		for _, entry := range list {
			if key, _ := literal(entry); slices.Contains(s.tagKeys(), key) {
				f.Add(s.field("externalManagedTags"), "has %q, which is one of the controller's own tags too, so it would not start; keep one", key)
			}
		}
	}
}

func (s settings) furtherRights() bool {
	return s.Identity != nil || s.Policy != nil || len(s.Policies)+len(s.ManagedPolicies)+len(s.InlinePolicies) > 0
}

func (s settings) tagKeys() []string {
	return append(keysOf(s.at("defaultTags")), slices.Sorted(maps.Keys(s.awsTags))...)
}

// warnOfValues tells of those that are ignored or lift a default. They are not refused, since a controller can be running with them.
func (s settings) warnOfValues(f *check.Faults, about pulumi.Resource) {
	warn := func(field, format string, args ...any) { f.Warn(about, "%s %s", field, fmt.Sprintf(format, args...)) }
	for _, key := range keysOf(s.literals) {
		if s.pinned() && !slices.Contains(chartValues, key) {
			warn(s.Overrides.FieldAt([]string{key}), "is not read by the chart; %s", insteadOf(key, chartValues))
		} else if _, isText := s.at(key).(string); isText && slices.Contains(switches, key) && !s.is(key, "false") {
			// "false" is refused for every chart.
			warn(s.field(key), "is text, which the chart does not take for a boolean; give a pulumi.Bool")
		}
	}
	for _, key := range keysOf(s.at(classPath)) {
		if _, known := classParameters[key]; !known && s.pinned() {
			warn(s.field(classPath, key), "is not a parameter of a class, so Kubernetes drops it; %s", insteadOf(key, slices.Sorted(maps.Keys(classParameters))))
		}
	}
	for _, gate := range slices.Sorted(maps.Keys(rightsOf)) {
		if s.is(gatesPath+"."+gate, "true") && !s.furtherRights() {
			warn(s.field(gatesPath, gate), "needs rights to %s that the role lacks; add them in Policies", rightsOf[gate])
		}
	}

	replicas, _ := literal(s.at("replicaCount"))
	certificate := len(keysOf(s.at("webhookTLS")))
	for _, c := range []struct {
		path    string
		applies bool
		problem string
	}{
		{classPath, s.is("ingressClassParams.create", "false"), "is ignored, since create is false; remove one of the two"},
		{"webhookTLS", certificate == 1 || certificate == 2, "is ignored unless it has caCert, cert and key; give all three"},
		{"webhookNamespaceSelectors", true, "replaces the label that asks for readiness gates, and also limits a webhook that fails closed; remove it"},
		{"enablePodReadinessGateInject", s.is("enablePodReadinessGateInject", "false"), "leaves pods without readiness gates, so a rollout can drop requests; remove it"},
		{"disableRestrictedSecurityGroupRules", !s.bindingOnly && s.is("disableRestrictedSecurityGroupRules", "true"), "opens every port of the pods to the load balancers; remove it"},
		{
			"affinity", len(keysOf(s.at("affinity"))) > 0 && s.at("affinity.podAntiAffinity") == nil && s.at("topologySpreadConstraints") == nil && replicas != "1",
			"replaces the rule that keeps the pods on different nodes; add a podAntiAffinity, or use NodeSelector",
		},
		{
			// The rules for every chart see a replicaCount that is given.
			"podDisruptionBudget.minAvailable", s.at("replicaCount") == nil && s.is("podDisruptionBudget.minAvailable", "2") && !s.is("autoscaling.enabled", "true"),
			"is the number of pods, so none of their nodes could be drained; lower it, or raise replicaCount",
		},
	} {
		if c.applies && s.at(c.path) != nil {
			warn(s.field(c.path), "%s", c.problem)
		}
	}
}

// tellIngresses records the values that undo an Ingress's annotations.
func (s settings) tellIngresses(f *check.Faults) {
	facts := ledger.Balancing{Version: s.Release.Source.Version, Tags: s.tagKeys(), Off: map[string]string{}, Imposed: map[string]ledger.ChartValue{}}
	if s.Release.Source.Before(3, 5) {
		// It lacks at least what the oldest that we know lacks.
		facts.Version = Versions()[0]
	}
	for annotation, path := range turnedOffBy {
		if s.is(path, "false") {
			facts.Off[annotation] = s.field(path)
		}
	}
	for _, key := range keysOf(s.at(classPath)) {
		if annotation := classParameters[key]; annotation != "" && !s.is("ingressClassParams.create", "false") {
			facts.Imposed[annotation] = ledger.ChartValue{Field: s.field(classPath, key), Value: s.Overrides.At("ingressClassParams", "spec", key)}
		}
	}
	ledger.Record(ledger.Of(f, s.Info), ledger.LoadBalancerController, facts)
}
