name: hosts
runtime: yaml
config:
  folder:
    type: string
resources:
  files:
    type: pulumi:providers:kubernetes
    properties:
      renderYamlToDirectory: ${folder}
  note:
    type: kubernetes:core/v1:ConfigMap
    properties:
      metadata:
        name: first-note
      data:
        language: YAML
    options:
      provider: ${files}
