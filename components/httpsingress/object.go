package httpsingress

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"

	metav1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/meta/v1"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/kube"
	"example.com/ekskit/components/internal/output"
)

// registeredIngress has its parts as the API server has them.
type registeredIngress struct {
	pulumi.CustomResourceState
	Metadata metav1.ObjectMetaOutput `pulumi:"metadata"`
	Spec     pulumi.MapOutput        `pulumi:"spec"`
	Status   pulumi.MapOutput        `pulumi:"status"`
}

func registerIngress(ctx *pulumi.Context, name string, metadata metav1.ObjectMetaArgs, spec pulumi.Map, opts ...pulumi.ResourceOption) (*registeredIngress, error) {
	inputs := pulumi.Map{"apiVersion": pulumi.String("networking.k8s.io/v1"), "kind": pulumi.String("Ingress"), "metadata": metadata, "spec": spec}
	var object registeredIngress
	return &object, kube.Register(ctx, "kubernetes:networking.k8s.io/v1:Ingress", name, inputs, &object,
		append(opts, kube.Formerly("Ingress", "extensions/v1beta1", "networking.k8s.io/v1beta1"))...)
}

// backendTo is one Output, so that a backend is unknown or secret as a whole.
func backendTo(service pulumi.StringInput, port pulumi.Map) pulumi.MapOutput {
	return pulumi.Map{"name": service, "port": port}.ToMapOutput()
}

// These are the parts of an Ingress that are read, whether from the program, the state or the cluster.
type (
	ingressRule struct {
		Host string
		HTTP struct {
			Paths []struct {
				Path, PathType string
				Backend        struct{ Service serviceBackend }
			}
		}
	}
	serviceBackend struct {
		Name string
		Port struct {
			Name   string
			Number int
		}
	}
	ingressStatus struct {
		LoadBalancer struct{ Ingress []struct{ Hostname string } }
	}
)

// port is the port's name, or else its number.
func (b serviceBackend) port() string {
	return cmp.Or(b.Port.Name, strconv.Itoa(b.Port.Number))
}

// partOf converts what a part of an Ingress has resolved to. It reports false for a value of another shape.
func partOf[T any](value any) (part T, fits bool) {
	text, err := json.Marshal(value)
	fits = err == nil && json.Unmarshal(text, &part) == nil
	return part, fits
}

// peekPart is [output.Peek] for a part of an Ingress.
func peekPart[T any](run context.Context, input pulumi.Input) (T, bool) {
	value, known := output.Peek[any](run, input)
	part, fits := partOf[T](value)
	return part, known && fits
}

func hostname(value map[string]any) string {
	status, _ := partOf[ingressStatus](value)
	if len(status.LoadBalancer.Ingress) == 0 {
		return ""
	}
	return status.LoadBalancer.Ingress[0].Hostname
}
