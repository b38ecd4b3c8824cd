{{- range .Values.standIn.Workloads }}
{{- $name := .Name | default $.Release.Name }}
{{- $labels := dict "app.kubernetes.io/name" $name "ekskit/stand-in" "true" | toJson }}
{{- $account := dict }}
{{- with .Account }}
{{- $account = $.Values }}
{{- range splitList "." . }}{{ $account = get $account . | default dict }}{{ end }}
{{- end }}
{{- if dig "create" true $account }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $account.name | default $name }}
  namespace: {{ $.Release.Namespace }}
  labels: {{ $labels }}
  annotations: {{ $account.annotations | default dict | toJson }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace }}
  labels: {{ $labels }}
spec:
  selector:
    matchLabels: {{ $labels }}
  template:
    metadata:
      labels: {{ $labels }}
    spec:
      serviceAccountName: {{ $account.name | default $name }}
      containers:
        - {{ include "container" $ | default (dict "name" $.Chart.Name "image" "example.com/stand-in" | toJson) }}
{{- with .Port }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace }}
  labels: {{ $labels }}
spec:
  type: {{ dig "server" "service" "type" "ClusterIP" $.Values.AsMap }}
  selector: {{ $labels }}
  ports:
    - {name: http, port: 80, targetPort: {{ . }}}
{{- end }}
{{- end }}
