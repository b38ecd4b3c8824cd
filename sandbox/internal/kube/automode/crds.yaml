# Written for the sandbox from the fields that the Amazon EKS User Guide lists. They are not AWS's definitions.
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: ingressclassparams.eks.amazonaws.com
    labels: {ekskit/stand-in: "true"}
  spec:
    group: eks.amazonaws.com
    scope: Cluster
    names: {kind: IngressClassParams, plural: ingressclassparams}
    versions:
      - name: v1
        served: true
        storage: true
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec:
                type: object
                properties:
                  scheme: {type: string, enum: [internal, internet-facing]}
                  ipAddressType: {type: string, enum: [ipv4, dualstack, dualstack-without-public-ipv4]}
                  group: {type: object, required: [name], properties: {name: {type: string}}}
                  certificateARNs: {type: array, items: {type: string}}
                  inboundCIDRs: {type: array, items: {type: string}}
                  namespaceSelector: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  subnets: {type: object, properties: {ids: {type: array, items: {type: string}}}}
                  tags: &pairs
                    type: array
                    items: {type: object, properties: {key: {type: string}, value: {type: string}}}
                  loadBalancerAttributes: *pairs
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: targetgroupbindings.eks.amazonaws.com
    labels: {ekskit/stand-in: "true"}
  spec:
    group: eks.amazonaws.com
    scope: Namespaced
    names: {kind: TargetGroupBinding, plural: targetgroupbindings}
    versions:
      - name: v1
        served: true
        storage: true
        subresources: {status: {}}
        schema:
          openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: nodeclasses.eks.amazonaws.com
    labels: {ekskit/stand-in: "true"}
  spec:
    group: eks.amazonaws.com
    scope: Cluster
    names: {kind: NodeClass, plural: nodeclasses}
    versions: &anything
      - name: v1
        served: true
        storage: true
        subresources: {status: {}}
        schema:
          openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: nodepools.karpenter.sh
    labels: {ekskit/stand-in: "true"}
  spec:
    group: karpenter.sh
    scope: Cluster
    names: {kind: NodePool, plural: nodepools}
    versions: *anything
