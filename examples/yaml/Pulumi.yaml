name: yaml-app
description: A web app with its own role and HTTPS host, on the cluster of examples/two-stacks/platform
runtime: yaml
requiredPulumiVersion: ">=3.226.0"

# Install the plugin first, as docs/guides/use-another-language.md shows. Then:
# pulumi config set aws:region eu-west-1
# pulumi config set platformStack organization/platform/prod
# pulumi config set host shop.example.com    # in the platform's domain
# pulumi config set namespace shop
config:
  platformStack: { type: string }
  host: { type: string }
  namespace: { type: string }

variables:
  labels: { app: web }

resources:
  platform:
    type: ekskit:ClusterRef
    properties:
      fromStack:
        stack: ${platformStack}
  alb:
    type: ekskit:AlbControllerRef
    properties:
      cluster: ${platform}
  dns:
    type: ekskit:ExternalDnsRef
    properties:
      cluster: ${platform}

  # An object that has this in its dependsOn goes on the platform's cluster.
  onCluster:
    type: ekskit:OnCluster
    properties:
      after: ["${platform}"]

  app:
    type: kubernetes:core/v1:Namespace
    properties:
      metadata:
        name: ${namespace}
        # With the controller of another stack, readiness gates are up to the namespace's owner.
        labels:
          elbv2.k8s.aws/pod-readiness-gate-inject: enabled
    options:
      dependsOn: ["${onCluster}"]

  role:
    type: ekskit:IrsaRole
    properties:
      cluster: ${platform}
      namespace: ${namespace}
      serviceAccount: web
      policies:
        assets:
          s3Read: { bucket: shop-assets, prefix: public }
    options:
      dependsOn: ["${app}"]

  pods:
    type: kubernetes:apps/v1:Deployment
    properties:
      metadata:
        namespace: ${namespace}
        name: web
      spec:
        replicas: 2
        selector:
          matchLabels: ${labels}
        strategy:
          rollingUpdate: { maxUnavailable: 0 }
        template:
          metadata:
            labels: ${labels}
          spec:
            serviceAccountName: ${role.serviceAccountName}
            terminationGracePeriodSeconds: 60
            containers:
              - name: web
                image: public.ecr.aws/docker/library/nginx:1.28.0-alpine
                ports: [{ containerPort: 80 }]
                lifecycle:
                  preStop:
                    sleep: { seconds: 30 }
    options:
      dependsOn: ["${onCluster}"]

  service:
    type: kubernetes:core/v1:Service
    properties:
      metadata:
        namespace: ${namespace}
        name: web
      spec:
        selector: ${labels}
        ports: [{ port: 80 }]
    options:
      dependsOn: ["${onCluster}", "${pods}"]

  web:
    type: ekskit:HttpsIngress
    properties:
      controller: ${alb}
      dns: ${dns}
      scheme: internet-facing
      host: ${host}
      namespace: ${namespace}
      service:
        resource: ${service}

outputs:
  url: ${web.url}
  roleArn: ${role.roleArn}
