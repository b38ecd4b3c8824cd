import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";

// newWorkload stands for your application: nginx's welcome page behind a Service. The strategy, the pause,
// the grace period and the budget are the settings with which a rollout loses no request.
export function newWorkload(onCluster: pulumi.CustomResourceOptions): k8s.core.v1.Service {
    const labels = { app: "web" };
    const selector = { matchLabels: labels };
    const pods = new k8s.apps.v1.Deployment("web", {
        metadata: { name: "web" },
        spec: {
            replicas: 2,
            selector,
            strategy: { type: "RollingUpdate", rollingUpdate: { maxUnavailable: 0 } },
            template: {
                metadata: { labels },
                spec: {
                    terminationGracePeriodSeconds: 60,
                    containers: [{
                        name: "web",
                        image: "public.ecr.aws/docker/library/nginx:1.28.0-alpine",
                        ports: [{ containerPort: 80 }],
                        lifecycle: { preStop: { sleep: { seconds: 30 } } },
                    }],
                },
            },
        },
    }, onCluster);
    new k8s.policy.v1.PodDisruptionBudget("web-budget", {
        metadata: { namespace: pods.metadata.namespace, name: pods.metadata.name },
        spec: { selector, maxUnavailable: 1, unhealthyPodEvictionPolicy: "AlwaysAllow" },
    }, { ...onCluster, parent: pods });
    return new k8s.core.v1.Service("web", {
        metadata: { name: "web" },
        spec: { selector: pods.spec.selector.matchLabels, ports: [{ port: 80 }] },
    }, onCluster);
}
