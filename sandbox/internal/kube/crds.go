package kube

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

// eksCRDs stand for those that EKS gives every cluster. Nothing acts on their objects.
const eksCRDs = `
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: securitygrouppolicies.vpcresources.k8s.aws
    labels: {ekskit/stand-in: "true"}
  spec:
    group: vpcresources.k8s.aws
    scope: Namespaced
    names: {kind: SecurityGroupPolicy, plural: securitygrouppolicies}
    versions:
      - name: v1beta1
        served: true
        storage: true
        schema:
          openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
`

// installCRDs returns once the API server serves the kinds in a YAML list of definitions.
func installCRDs(ctx context.Context, client dynamic.Interface, list string) error {
	var definitions []map[string]any
	if err := yaml.Unmarshal([]byte(list), &definitions); err != nil {
		return err
	}
	store := client.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	for _, definition := range definitions {
		created, err := store.Create(ctx, &unstructured.Unstructured{Object: definition}, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		versions, _, _ := unstructured.NestedStringSlice(created.Object, "status", "storedVersions")
		served := client.Resource(schema.ParseGroupResource(created.GetName()).WithVersion(versions[0]))
		err = wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			_, err := served.List(ctx, metav1.ListOptions{})
			return err == nil, nil
		})
		if err != nil {
			return fmt.Errorf("wait for %s: %w", created.GetName(), err)
		}
	}
	return nil
}
