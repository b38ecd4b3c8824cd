name: ordered
description: Components in no order, whose edges come from their arguments and from after alone
runtime: yaml
config:
  zones: { type: array, items: { type: string } }
  admins: { type: array, items: { type: string } }
resources:
  reader:
    type: ekskit:IrsaRole
    properties:
      cluster: ${cluster}
      after: ["${shop}"]
      namespace: shop
      serviceAccount: reader
      policies:
        logs: { secretsRead: ["${cluster.name}"] }
  blog:
    type: ekskit:Team
    properties: { cluster: "${cluster}", noQuota: true, after: ["${alb}", "${dns}", "${ebs}"] }
  shop:
    type: ekskit:Team
    properties: { cluster: "${cluster}", noQuota: true, after: ["${ebs}", "${dns}", "${alb}"] }
  inShop:
    type: ekskit:OnCluster
    properties: { after: ["${shop}"] }
  settings:
    type: kubernetes:core/v1:ConfigMap
    properties:
      metadata: { namespace: shop, name: settings }
      data: { role: "${reader.roleArn}" }
    options: { dependsOn: ["${inShop}"] }
  ebs:
    type: ekskit:Addon
    properties:
      ebsCsi: { cluster: "${cluster}" }
  dns:
    type: ekskit:ExternalDns
    properties: { cluster: "${cluster}", zones: [{ name: example.com }] }
  alb:
    type: ekskit:AlbController
    properties:
      cluster: ${cluster}
      values: { defaultTags: { vpc: "${vpc.vpcId}" } }
  cluster:
    type: ekskit:EksCluster
    properties: { network: "${vpc}", version: "1.35", admins: "${admins}" }
  vpc:
    type: ekskit:Network
    properties: { zones: "${zones}" }
