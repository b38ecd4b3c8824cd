package argocd

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/controller"
	"example.com/ekskit/components/internal/kube/chart"
	"example.com/ekskit/components/internal/ledger"
)

// conditions hold once the given ones do, every object of the chart exists, and its workloads are ready.
func conditions(given ...string) string {
	list, _ := json.Marshal(append(given, "jsonpath={.status.sync.status}=Synced", "jsonpath={.status.health.status}=Healthy")) // Texts always encode.
	return string(list)
}

// valuePath matches a path of chart values that a JSONPath can hold as it is.
var valuePath = regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$`)

func sameRelease(a components.HandoverInfo) func(components.HandoverInfo) bool {
	return func(b components.HandoverInfo) bool {
		return a.ReleaseName == b.ReleaseName && a.Namespace == b.Namespace
	}
}

// checkHandovers lists the charts in the order in which they are installed.
func (s *spec) checkHandovers(f *check.Faults) {
	var listed []components.HandoverInfo
	for i, handover := range s.Handovers {
		field := check.Index("Handovers", i)
		if !f.Present(field, handover, "a component that was made with RolesOnly") {
			continue
		}
		if info := handover.HandoverInfo(); info.Chart == "" {
			f.Add(field, "is installed by this program; set its RolesOnly, or leave it out")
		} else if s.onCluster(f, field, info.Cluster) {
			s.checkHandover(f, field, info, listed)
			listed = append(listed, info)
		}
	}
	addUnlessListed := func(field string, controller any) {
		handover, ok := controller.(components.Handover)
		if !ok || check.IsNil(handover) {
			return
		}
		if info := handover.HandoverInfo(); info.Chart != "" && !slices.ContainsFunc(listed, sameRelease(info)) {
			s.checkHandover(f, field, info, slices.Concat(s.handovers, listed))
			s.handovers = append(s.handovers, info)
		}
	}
	addUnlessListed("Controller", s.Controller)
	addUnlessListed("DNS", s.DNS)
	s.handovers = append(s.handovers, listed...)
}

// checkHandover also serves handovers that users have written.
func (s *spec) checkHandover(f *check.Faults, field string, info components.HandoverInfo, others []components.HandoverInfo) {
	check.Value(f, field+"'s repository", info.Repository, chart.Repository)
	if s.cannotReach(info.Repository) {
		f.Add(field+"'s repository", unreachable, info.Repository, "set the cluster's Mirrors.Charts")
	}
	check.Value(f, field+"'s version", info.Version, chart.Version)
	check.Value(f, field+"'s release name", info.ReleaseName, check.DNSLabel)
	check.Value(f, field+"'s namespace", info.Namespace, check.DNSLabel)
	f.Present(field+"'s values", info.Values, "a pulumi.MapOutput, even if it is empty")
	f.Usable(field, info, "a component that was made with RolesOnly")
	if wait := info.ShutdownWait; wait != (components.ShutdownWait{}) && (wait.Deployment == "" || wait.Container == "" || wait.Seconds <= 0) {
		f.Add(field+"'s shutdown wait", "is %+v; give a Deployment, its container and at least one second", wait)
	}
	if c := info.Certificate; c != (components.WebhookCertificate{}) {
		check.Value(f, field+"'s certificate's Secret", c.Secret, check.ObjectName)
		check.Value(f, field+"'s certificate's Service", c.Service, check.DNSLabel)
		if paths := []string{c.CAValue, c.CertificateValue, c.KeyValue, c.PodAnnotationsValue}; slices.ContainsFunc(paths, func(path string) bool { return !valuePath.MatchString(path) }) {
			f.Add(field+"'s certificate", `has the values %q; give four paths such as "webhookTLS.key"`, paths)
		}
	}
	named := func(other components.HandoverInfo) bool { return other.ReleaseName == info.ReleaseName }
	if slices.ContainsFunc(others, named) || s.Root != nil && info.ReleaseName == rootName {
		f.Add(field, "would be a second Application named %q; list it once, or give it another release name", info.ReleaseName)
	} else {
		s.app.Hosts(field, info)
	}
}

// handOverAll registers the Applications one after another, and adds them to ready.
func (s *spec) handOverAll(ctx *pulumi.Context, f *check.Faults, name string, argo pulumi.Resource, ready []pulumi.Resource) ([]pulumi.Resource, error) {
	for _, handover := range s.handovers {
		application, err := s.handOver(ctx, f, name, handover, argo, pulumi.Parent(argo), cluster.Options(s.cluster, slices.Concat(ready, handover.Ready)))
		if err != nil {
			return nil, err
		}
		ready = append(ready, application)
		if handover.ShutdownWait.Deployment != "" {
			patch, err := addShutdownWait(ctx, name, handover, application, pulumi.Parent(argo), pulumi.Provider(s.cluster.Provider))
			if ready = append(ready, patch); err != nil {
				return nil, err
			}
		}
		if ready, err = controller.Guard(f, s.cluster, handover.Chart, ledger.Release{Namespace: handover.Namespace, Name: handover.ReleaseName}, ready); err != nil {
			return nil, err
		}
		ledger.Record(ledger.Of(f, s.cluster), ledger.Running(handover.Chart), slices.Clone(ready))
	}
	return ready, nil
}

func (s *spec) handOver(ctx *pulumi.Context, f *check.Faults, name string, info components.HandoverInfo, argo pulumi.Resource, opts ...pulumi.ResourceOption) (pulumi.CustomResource, error) {
	var values, waitFor pulumi.Input = info.Values, pulumi.String(conditions())
	var given any = info.Values
	if info.GivenValues != nil {
		given = info.GivenValues
	}
	opts = append(slices.Clip(opts), s.refuseSecrets(f, info.ReleaseName+"'s Values", given))
	generated := info.Generated
	if info.Certificate.Secret != "" {
		certificate, err := s.createCertificate(ctx, f, name+"-"+info.ReleaseName, info, argo)
		if err != nil {
			return nil, err
		}
		values, waitFor = certificate.into(info.Values), certificate.waitFor()
		opts = append(opts, pulumi.DependsOn([]pulumi.Resource{certificate.secret}))
		generated = slices.DeleteFunc(slices.Clone(generated), func(g components.GeneratedFields) bool {
			return inWebhooks(g) || g.Kind == "Secret" && g.Name == info.Certificate.Secret
		})
		generated = append(generated, components.GeneratedFields{Kind: "Secret", Name: info.Certificate.Secret, Paths: []string{".data"}})
	}
	app := application{
		name:      info.ReleaseName,
		namespace: info.Namespace,
		source: object{
			// With a chart, Argo CD takes an address without a scheme for a registry. Its oci:// means another kind of source.
			"repoURL":        strings.TrimPrefix(strings.TrimRight(strings.TrimSpace(info.Repository), "/"), "oci://"),
			"chart":          info.Chart,
			"targetRevision": info.Version,
			// Neither the SDK nor the API server would keep a null in the object.
			"helm": object{"releaseName": info.ReleaseName, "valuesObject": values, "parameters": chart.NullsAsParameters(ctx, info.Values)},
		},
		cascades: true,
		// Large CRDs do not fit into the annotation that a client-side apply keeps.
		syncOptions: []string{"CreateNamespace=true", "ServerSideApply=true"},
		annotations: object{"pulumi.com/waitFor": waitFor},
	}
	for _, fields := range generated {
		ignored := object{"kind": fields.Kind, "jqPathExpressions": fields.Paths}
		if fields.Group != "" {
			ignored["group"] = fields.Group
		}
		if fields.Name != "" {
			ignored["name"] = fields.Name
		}
		app.ignoreDifferences = append(app.ignoreDifferences, ignored)
	}
	// Without this option the fields are only hidden from the diff, and each sync writes a new password or certificate.
	// CA bundles with no Secret beside them are filled in by the cluster, and a server-side apply keeps them unasked.
	if slices.ContainsFunc(generated, func(g components.GeneratedFields) bool { return !inWebhooks(g) }) {
		app.syncOptions = append(app.syncOptions, "RespectIgnoreDifferences=true")
		if slices.ContainsFunc(generated, inWebhooks) {
			f.Warn(argo, "Argo CD will not be able to sync %q once its chart gains or loses a webhook, because Generated has its CA bundles; "+
				"let the cluster fill them in, as cert-manager does, and take them out of Generated", info.ReleaseName)
		}
	}
	return s.register(ctx, name+"-application-"+info.ReleaseName, app, opts...)
}

func inWebhooks(fields components.GeneratedFields) bool {
	return fields.Kind == "MutatingWebhookConfiguration" || fields.Kind == "ValidatingWebhookConfiguration"
}
