proxy:
  service:
    # The chart's default login admits anyone, so there is no load balancer:
    # kubectl --namespace jupyterhub port-forward service/proxy-public 8080:http
    type: ClusterIP
singleuser:
  image:
    name: quay.io/jupyter/pytorch-notebook
    tag: cuda12-pytorch-2.11.0
  # This removes the chart's command, so that the image's own runs.
  cmd: null
  # A new GPU node needs minutes to start and to pull the image.
  startTimeout: 900
  storage:
    dynamic:
      storageAccessModes: [ReadWriteMany]
  profileList:
    - display_name: CPU
      default: true
    - display_name: One GPU
      kubespawner_override:
        node_selector: {karpenter.sh/nodepool: notebooks}
        tolerations: [{key: nvidia.com/gpu, operator: Exists}]
        extra_resource_limits: {nvidia.com/gpu: "1"}
prePuller:
  hook:
    enabled: false
  continuous:
    enabled: false
