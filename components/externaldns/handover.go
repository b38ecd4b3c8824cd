package externaldns

import (
	"slices"
	"strings"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/kube/chart"
)

const (
	chartRepository = "https://kubernetes-sigs.github.io/external-dns"
	// chartVersion runs [Version] through image.tag. Its own default is an older release.
	chartVersion = "1.21.1"
)

// HandoverInfo describes the project's chart to whoever installs it. It is the zero value without [Args.RolesOnly].
func (d *ExternalDns) HandoverInfo() components.HandoverInfo {
	return d.handover
}

// The chart always writes these flags, from values of its own, and ExternalDNS refuses a repeated flag.
var (
	ownFlagsOfChart = []string{"--source", "--provider", "--policy", "--registry", "--interval"}
	logFlagsOfChart = map[string]string{"--log-level": "logLevel", "--log-format": "logFormat"}
)

// reservedValues maps to their remedies the values that arguments decide, or that would undo those.
var reservedValues = map[string]string{
	"sources":            "use Sources",
	"labelFilter":        "use MatchLabels",
	"annotationPrefix":   removeFlag,
	"provider":           removeFlag,
	"policy":             "use Policy",
	"domainFilters":      "use Domains",
	"registry":           removeFlag,
	"txtPrefix":          "use TXTPrefix",
	"txtSuffix":          "use TXTSuffix",
	"txtOwnerId":         "use OwnerID",
	"interval":           "use Interval",
	"triggerLoopOnEvent": removeFlag,
	"extraArgs":          "use ExtraArgs",
	"image.tag":          "use Version",
	"namespaceOverride":  "use Namespace",
	"namespaced":         "use MatchLabels",
	"rbac.create":        removeFlag,
	"deploymentStrategy": removeFlag,
	"nameOverride":       removeFlag,
	"fullnameOverride":   removeFlag,

	"terminationGracePeriodSeconds": "use ShutdownWait",
}

// setValues gives the chart the pod that [spec.deploy] would make, but for its preStop wait, for which the chart has no
// value. The chart ignores a misspelt key, so a test in the sandbox compares the two.
func (s spec) setValues(f *check.Faults) {
	if !s.RolesOnly && s.ChartRepository != "" {
		f.Add("ChartRepository", "is set, but only RolesOnly uses a chart; remove it")
	}
	if !s.RolesOnly && len(s.Values) > 0 {
		f.Add("Values", "is set, but only RolesOnly uses a chart; remove it, or edit the Deployment with a transform")
	}
	for path, remedy := range reservedValues {
		s.app.Reserve("the component decides it; "+remedy, path)
	}
	sources := make([]any, len(s.Sources))
	for i, source := range s.Sources {
		sources[i] = string(source)
	}
	s.app.SetAll(chart.Values{
		"image": chart.Values{"repository": s.ImageRepository, "tag": s.Version},
		"env":   []any{chart.Values{"name": "AWS_REGION", "value": s.cluster.Region}},
		// No memory limit: its use grows with the cluster, and a killed pod leaves records stale.
		"resources.requests": chart.Values{"cpu": "10m", "memory": "64Mi"},
		"nodeSelector":       chart.Values{"kubernetes.io/os": "linux"},
		"sources":            sources,
		"provider.name":      "aws",
		"policy":             string(s.Policy),
		"registry":           "txt",
		"interval":           s.Interval.String(),
	})
	for _, flag := range s.ExtraArgs {
		if name, value, _ := strings.Cut(flag, "="); logFlagsOfChart[name] != "" {
			s.app.Set(logFlagsOfChart[name], value)
		}
	}
}

// extraArgs carries every flag that it can. The chart has values for some, such as txtOwnerId, but
// writes those into YAML unquoted.
func extraArgs(flags []string) []string {
	var extra []string
	for _, flag := range flags {
		name, _, _ := strings.Cut(flag, "=")
		// The chart runs each entry as a template, and its schema refuses a repeated one.
		flag = strings.ReplaceAll(flag, "{{", `{{"{{"}}`)
		if !slices.Contains(ownFlagsOfChart, name) && logFlagsOfChart[name] == "" && !slices.Contains(extra, flag) {
			extra = append(extra, flag)
		}
	}
	return extra
}
