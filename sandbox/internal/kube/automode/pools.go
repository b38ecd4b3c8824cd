package automode

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
)

// builtInClass is the class of the built-in pools, which is no object here.
const builtInClass = "default"

// ServePools reports node classes, and the pools whose class exists, as ready until ctx ends. It launches no instance.
func ServePools(ctx context.Context, client dynamic.Interface, log *slog.Logger) {
	classes := client.Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: "nodeclasses"})
	pools := client.Resource(schema.GroupVersionResource{Group: "karpenter.sh", Version: "v1", Resource: "nodepools"})
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := servePools(ctx, classes, pools); err != nil && ctx.Err() == nil {
			log.Warn("the stand-in for Auto Mode's pools", "error", err)
		}
	}, time.Second)
}

func servePools(ctx context.Context, classes, pools dynamic.ResourceInterface) error {
	classList, classErr := classes.List(ctx, metav1.ListOptions{})
	poolList, poolErr := pools.List(ctx, metav1.ListOptions{})
	if err := errors.Join(classErr, poolErr); err != nil {
		return err
	}
	var errs []error
	exists := map[string]bool{builtInClass: true}
	for _, class := range classList.Items {
		exists[class.GetName()] = true
		errs = append(errs, reportReady(ctx, classes, class))
	}
	for _, pool := range poolList.Items {
		class, _, _ := unstructured.NestedStringMap(pool.Object, "spec", "template", "spec", "nodeClassRef")
		if class["group"] == group && class["kind"] == "NodeClass" && exists[class["name"]] {
			errs = append(errs, reportReady(ctx, pools, pool))
		}
	}
	return errors.Join(errs...)
}

func reportReady(ctx context.Context, client dynamic.ResourceInterface, object unstructured.Unstructured) error {
	if conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions"); len(conditions) == 1 {
		if condition, _ := conditions[0].(map[string]any); condition["observedGeneration"] == object.GetGeneration() {
			return nil
		}
	}
	body, err := json.Marshal(map[string]any{"status": map[string]any{"conditions": []map[string]any{{
		"type": "Ready", "status": "True", "reason": "Ready", "observedGeneration": object.GetGeneration(), "lastTransitionTime": metav1.Now(),
		"message": "The sandbox's stand-in for Auto Mode wrote this, and checked nothing in AWS",
	}}}})
	if err != nil {
		return err
	}
	_, err = client.Patch(ctx, object.GetName(), types.MergePatchType, body, metav1.PatchOptions{}, "status")
	return err
}
