version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    depguard:
      rules:
        # Each of these adds minutes to the build of every program that imports the library.
        slow-to-build:
          files: [$all]
          deny:
            - pkg: github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/helm/v3
              desc: it imports every Kubernetes API group; use components/internal/kube/chart
            - pkg: github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/yaml$
              desc: it imports every Kubernetes API group
            - pkg: github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/kustomize$
              desc: it imports every Kubernetes API group
            - pkg: github.com/pulumi/pulumi-aws/sdk/v6/go/aws/wafv2
              desc: it is the largest package of the AWS SDK; take an ARN
        # The library and the ready-made program use too little of these to make every user compile them.
        by-token:
          files: ["**/components/**/*.go", "${base-path}/*.go", "!$test"]
          deny:
            - pkg: github.com/pulumi/pulumi-aws/sdk/v6/go/aws$
              desc: use output.ProviderFacts or output.LookUp
            - pkg: github.com/pulumi/pulumi-aws/sdk/v6/go/aws/acm$
              desc: use output.RegisterAWS or output.LookUp
            - pkg: github.com/pulumi/pulumi-aws/sdk/v6/go/aws/cloudwatch$
              desc: use output.RegisterAWS or output.LookUp
            - pkg: github.com/pulumi/pulumi-aws/sdk/v6/go/aws/ec2$
              desc: use output.RegisterAWS or output.LookUp
            - pkg: github.com/pulumi/pulumi-aws/sdk/v6/go/aws/iam$
              desc: use components/internal/iam or output.RegisterAWS
            - pkg: github.com/pulumi/pulumi-aws/sdk/v6/go/aws/kms$
              desc: use output.RegisterAWS or output.LookUp
            - pkg: github.com/pulumi/pulumi-aws/sdk/v6/go/aws/route53$
              desc: use output.RegisterAWS or output.LookUp
            - pkg: github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/networking
              desc: use components/internal/kube
            - pkg: github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/rbac
              desc: use components/internal/kube
        pulumi-eks:
          files: [$all, "!**/components/pulumieks/*.go", "!**/examples/pulumi-eks/*.go", "!**/components/conformance/*_test.go", "!**/provider/internal/session/*.go"]
          deny:
            - pkg: github.com/pulumi/pulumi-eks
              desc: only components/pulumieks and the plugin import it
        # Arrows run from the components to internal, and from both to the contracts. None runs back.
        contracts:
          files: ["**/components/*.go"]
          list-mode: strict
          allow: [$gostd, github.com/pulumi/pulumi/sdk/v3]
        internal:
          files: ["**/components/internal/**/*.go", "!$test"]
          list-mode: lax
          allow: [example.com/ekskit/components/internal/, example.com/ekskit/components/traffic]
          deny:
            - pkg: example.com/ekskit/components/
              desc: an internal package imports only the contracts and other internal packages
        served:
          files: ["**/components/{argocd,certificate,clusterref,gateway,httpsingress,nlb,targetbinding}/*.go", "!$test"]
          deny:
            - pkg: example.com/ekskit/components/albcontroller
              desc: take components.Controller, so that an app's program compiles no controller
            - pkg: example.com/ekskit/components/externaldns
              desc: take components.DNS, so that an app's program compiles no controller
        clusterref:
          files: ["**/components/clusterref/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/pulumi/pulumi-aws/sdk/v6/go/aws/iam]
          deny:
            - pkg: github.com/pulumi/pulumi-aws
              desc: an app's program must stay quick to build; call the function by its token
        light:
          files:
            - "**/components/irsarole/*.go"
            - "**/components/clusterref/*.go"
            - "**/components/ekskittest/*.go"
            - "**/components/internal/{check,cluster,kube,ledger,naming,output,policy,role}/*.go"
          deny:
            - pkg: github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/core
              desc: a program with only IrsaRoles must stay quick to build; use components/internal/kube
            - pkg: github.com/pulumi/pulumi-aws/sdk/v6/go/aws/ec2
              desc: a program with only IrsaRoles must stay quick to build
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
