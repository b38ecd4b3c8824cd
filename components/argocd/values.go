package argocd

import (
	"time"

	"example.com/ekskit/components/internal/controller"
	"example.com/ekskit/components/internal/kube/chart"
)

// installTimeout leaves time for a hook and three images on new nodes.
const installTimeout = 10 * time.Minute

// releaseName is the same for every install, so that a later one finds the kept CRDs to be its own.
const releaseName = "argocd"

var pinned = chart.Source{Repository: "https://argoproj.github.io/argo-helm", Name: "argo-cd", Version: "10.1.1"}

// pinnedImage is a later patch release than the pinned chart's own v3.4.4. It mends the masking of Secrets in diffs.
const pinnedImage = "v3.4.7"

// otherImages names ECR Public as a pull-through cache does. The chart uses its dual-stack name.
var otherImages = chart.ImageValues{
	{Path: "dex.image.repository", Public: "ghcr.io/dexidp/dex"},
	{Path: "redis.image.repository", Public: "public.ecr.aws/docker/library/redis"},
	{Path: "redis.exporter.image.repository", Public: "ghcr.io/oliver006/redis_exporter", Optional: true},
	{Path: "redis-ha.image.repository", Public: "public.ecr.aws/docker/library/redis", Optional: true},
	{Path: "redis-ha.exporter.image", Public: "ghcr.io/oliver006/redis_exporter", Optional: true},
	{Path: "redis-ha.haproxy.image.repository", Public: "public.ecr.aws/docker/library/haproxy", Optional: true},
	{Path: "server.extensions.image.repository", Public: "quay.io/argoprojlabs/argocd-extension-installer", Optional: true},
}

// insecure is one key, dot and all.
const insecure = "server.insecure"

// usualPods are the blocks of the workloads that the chart runs by default.
var usualPods = []string{"controller", "server", "repoServer", "applicationSet", "notifications", "dex", "redis", "redisSecretInit"}

// pods lists where placement and resources go. The subchart redis-ha does not read the global block.
func pods(values chart.Overrides) controller.Pods {
	p := controller.PodsAt("global")
	p.Resources = append(controller.PodsAt(usualPods...).Resources, "commitServer.resources")
	if values.Sets("redis-ha") {
		p.NodeSelector = append(p.NodeSelector, "redis-ha.nodeSelector")
		p.Tolerations = append(p.Tolerations, "redis-ha.tolerations")
		p.Resources = append(p.Resources, "redis-ha.redis.resources", "redis-ha.haproxy.resources")
	}
	return p
}

// setValues gives the component's own. The chart has no schema, so tests hold them against the real one.
func (s *spec) setValues() {
	app := s.app
	app.Adoption = controller.Adoption{Free: []string{"crds.keep"}, Arguments: map[string]string{"global.domain": "Host"}, Implied: chart.Values{"crds.install": true}}
	app.Request("25m", "64Mi", controller.PodsAt(usualPods...).Resources...)
	app.Set("crds", chart.Values{"install": true, "keep": true})
	app.Reserve("the CRDs are upgraded with the chart, and kept so that removing it deletes no Application; remove it", "crds.install", "crds.keep")
	app.Reserve("Applications go into the release's namespace; set Namespace", "namespaceOverride")
	app.SetImage("global.image.repository", "ImageRepository", s.ImageRepository, "quay.io/argoproj/argocd")
	if app.Release.Source.Version == pinned.Version {
		app.Prefer("global.image.tag", pinnedImage)
	}
	app.Reserve("it has an argument of its own; set Host, or Ingress.Host", "global.domain")
	if s.Host != "" {
		app.Set("global.domain", s.Host)
	}
	if s.exposed() {
		// The load balancer ends TLS. Otherwise the server would redirect its plain requests for ever.
		app.Set("configs.params", chart.Values{insecure: true})
		app.ReserveKeys("the load balancer speaks plain HTTP to the server; remove it", "configs", "params", insecure)
		app.Reserve("the UI is already behind a load balancer; remove it", "server.ingress.enabled")
		app.Reserve("the load balancer finds the server by the chart's default name and ports; remove it",
			"server.name", "server.service.servicePortHttp", "server.containerPorts.server")
		if !s.Adopt {
			app.Reserve("the load balancer finds the server by the chart's default name and ports; remove it", "nameOverride", "fullnameOverride")
		}
	}
	if s.needsNodePort() {
		app.Set("server.service.type", "NodePort")
		app.Reserve("instance targets need a NodePort; remove it, or Ingress.TargetType", "server.service.type")
	}
}
