"""Puts a web app at https://<host> on the platform stack's cluster, in a namespace that is named after the stack."""

import pulumi
import pulumi_ekskit as ekskit
import pulumi_kubernetes as k8s

config = pulumi.Config()
name: str = pulumi.get_stack()
labels: dict[str, str] = {"app": "web"}

cluster = ekskit.ClusterRef("platform", from_stack=ekskit.ClusterRefStackArgs(stack=config.require("platformStack")))
controller = ekskit.AlbControllerRef("alb", cluster=cluster)
dns = ekskit.ExternalDnsRef("dns", cluster=cluster)
on_cluster = ekskit.OnCluster("web", after=[cluster])

namespace = k8s.core.v1.Namespace(
    "app",
    # With the controller of another stack, readiness gates are up to the namespace's owner.
    metadata={"name": name, "labels": {"elbv2.k8s.aws/pod-readiness-gate-inject": "enabled"}},
    opts=pulumi.ResourceOptions(depends_on=[on_cluster]),
)
role = ekskit.IrsaRole(
    "web",
    cluster=cluster,
    namespace=name,
    service_account="web",
    policies={"assets": ekskit.PolicyArgs(s3_read=ekskit.PolicyBucketArgs(bucket="shop-assets", prefix="public"))},
    opts=pulumi.ResourceOptions(depends_on=[namespace]),
)
pods = k8s.apps.v1.Deployment(
    "web",
    metadata={"namespace": name, "name": "web"},
    spec={
        "replicas": 2,
        "selector": {"match_labels": labels},
        "strategy": {"rolling_update": {"max_unavailable": 0}},
        "template": {
            "metadata": {"labels": labels},
            "spec": {
                "service_account_name": role.service_account_name,
                "termination_grace_period_seconds": 60,
                "containers": [
                    {
                        "name": "web",
                        "image": "public.ecr.aws/docker/library/nginx:1.28.0-alpine",
                        "ports": [{"container_port": 80}],
                        "lifecycle": {"pre_stop": {"sleep": {"seconds": 30}}},
                    }
                ],
            },
        },
    },
    opts=pulumi.ResourceOptions(depends_on=[on_cluster]),
)
service = k8s.core.v1.Service(
    "web",
    metadata={"namespace": name, "name": "web"},
    spec={"selector": labels, "ports": [{"port": 80}]},
    opts=pulumi.ResourceOptions(depends_on=[on_cluster, pods]),
)
web = ekskit.HttpsIngress(
    "web",
    controller=controller,
    dns=dns,
    scheme=ekskit.Scheme.PUBLIC,
    host=config.require("host"),
    namespace=name,
    service=ekskit.ServiceArgs(resource=service),
)

pulumi.export("url", web.url)
pulumi.export("roleArn", role.role_arn)
