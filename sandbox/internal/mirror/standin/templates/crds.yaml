{{- range .Values.standIn.CRDs }}
{{- $plural := printf "%ss" (lower .Kind) }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ $plural }}.{{ .Group }}
  labels: {ekskit/stand-in: "true"}
  annotations: {helm.sh/resource-policy: keep}
spec:
  group: {{ .Group }}
  scope: {{ hasPrefix "Cluster" .Kind | ternary "Cluster" "Namespaced" }}
  names: {kind: {{ .Kind }}, plural: {{ $plural }}}
  versions:
    - name: {{ .Version }}
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
{{- end }}
