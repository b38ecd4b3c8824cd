// Package automode stands in for Auto Mode's built-in load balancing, which AWS does not publish. It is the
// open-source controller behind a proxy that shows it Auto Mode's objects under the names that it knows. Pools
// and node classes of the user's own are only reported as ready.
package automode

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

const group = "eks.amazonaws.com"

//go:embed crds.yaml
var crds []byte

// InstallCRDs returns once the API server serves the kinds that Auto Mode has.
func InstallCRDs(ctx context.Context, client dynamic.Interface) error {
	var definitions []map[string]any
	if err := yaml.Unmarshal(crds, &definitions); err != nil {
		return err
	}
	store := client.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	for _, definition := range definitions {
		if _, err := store.Create(ctx, &unstructured.Unstructured{Object: definition}, metav1.CreateOptions{}); err != nil {
			return err
		}
		group, _, _ := unstructured.NestedString(definition, "spec", "group")
		plural, _, _ := unstructured.NestedString(definition, "spec", "names", "plural")
		err := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			_, err := client.Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: plural}).List(ctx, metav1.ListOptions{})
			return err == nil, nil
		})
		if err != nil {
			return fmt.Errorf("wait for %s: %w", plural, err)
		}
	}
	return nil
}

// Flags keep the controller to Ingresses, and turn off what Auto Mode lacks.
func Flags(cluster, region, vpcID string) []string {
	return []string{
		"--cluster-name=" + cluster, "--aws-region=" + region, "--aws-vpc-id=" + vpcID,
		"--default-target-type=ip", "--enable-waf=false", "--enable-shield=false", "--enable-leader-election=false",
		// When its last two load balancers go at once, the controller leaves their shared security group behind.
		"--ingress-max-concurrent-reconciles=1",
		"--feature-gates=EnableServiceController=false,ALBGatewayAPI=false,NLBGatewayAPI=false",
	}
}
