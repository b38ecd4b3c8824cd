package components

import "github.com/pulumi/pulumi/sdk/v3/go/pulumi"

// Handover is a controller in roles-only mode: this program makes its role, and another party,
// such as Argo CD, installs its chart.
type Handover interface {
	// HandoverInfo describes the chart to install.
	HandoverInfo() HandoverInfo
}

// HandoverInfo is all that the installer of a chart needs. It is the zero value if the component
// installs the controller itself. Fields may be added.
type HandoverInfo struct {
	// Cluster is where the controller is to run.
	Cluster Cluster
	// Repository is the https:// or oci:// address that holds Chart.
	Repository, Chart, Version string
	// ReleaseName and Namespace must be used as they are: the role and the values rely on them.
	ReleaseName, Namespace string
	// Values are complete and nested. With them the chart creates the ServiceAccount that the role trusts.
	// Pulumi drops their nulls from a map among a resource's inputs, so hand them on as JSON or YAML text.
	Values pulumi.MapOutput
	// GivenValues are those among Values that the user gave. ArgoCd refuses a secret in them, and not in the component's
	// own, which hold no credential. Omitted, all of Values count, so clear it if you add to those.
	GivenValues pulumi.Map
	// Generated lists what differs each time the chart is rendered, or is filled in by the cluster.
	Generated []GeneratedFields
	// Certificate, if it names a Secret, lets the installer give the chart's webhooks a certificate that lasts.
	Certificate WebhookCertificate
	// ShutdownWait, if it names a Deployment, is for the installer to add: the chart has no value for it.
	ShutdownWait ShutdownWait
	// Ready lists the role and its policies, which must exist before the pods and outlive them.
	Ready []pulumi.Resource
}

// GeneratedFields names parts of one Kubernetes object that an installer must not treat as drift.
type GeneratedFields struct {
	// Group is empty for the core API group.
	Group, Kind, Name string
	// Paths are jq expressions, such as ".webhooks[]?.clientConfig.caBundle".
	Paths []string
}

// WebhookCertificate says how a chart takes a certificate for its webhooks, in place of the one that it would make anew
// at each rendering. Given one, it generates no CA bundle.
type WebhookCertificate struct {
	// Secret is the chart's TLS Secret, and Service the one that its webhooks call.
	Secret, Service string
	// CAValue, CertificateValue and KeyValue are the values that take the three PEM texts, such as "webhookTLS.key".
	CAValue, CertificateValue, KeyValue string
	// PodAnnotationsValue is the value that holds the annotations of the pods that serve the webhooks.
	PodAnnotationsValue string
}

// ShutdownWait is a preStop sleep, during which a controller finishes its work on objects that were
// deleted just before it.
type ShutdownWait struct {
	// Deployment and Container name what sleeps.
	Deployment, Container string
	// Seconds is how long it sleeps.
	Seconds int
}
