package kubelet

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"example.com/ekskit/sandbox/internal/proc"
)

// ExternalDNS refuses a repeated flag, so its own address has to be taken out.
func TestExternalDNSMovesToLoopback(t *testing.T) {
	program := programFor(corev1.Container{Image: "mirror.test:5000/external-dns:v0.24.0"}, "/bin/any")
	for declared, given := range map[int][]string{7979: nil, 8000: {"--metrics-address=:8000"}, 8001: {"--metrics-address", "[::]:8001"}} {
		args, ports, err := program.adapt(append(given, "--source=ingress"), nil, "/config", "dns")
		require.NoError(t, err)
		require.Contains(t, ports, declared)
		assert.Equal(t, []string{"--source=ingress", "--metrics-address=" + proc.Loopback(ports[declared]), "--kubeconfig=/config"}, args)
	}
	_, _, err := program.adapt([]string{"--metrics-address=nowhere"}, nil, "/config", "dns")
	require.ErrorContains(t, err, "--metrics-address=nowhere does not end in a port number")
}

// Karpenter's chart gives its ports as variables, and it refuses a flag that it does not know.
func TestKarpenterGetsItsKubeconfigAsAVariable(t *testing.T) {
	env := map[string]string{"METRICS_PORT": "9000"}
	args, ports, err := programFor(corev1.Container{Image: "public.ecr.aws/karpenter/controller:1.14.1@sha256:0a"}, "/bin/any").adapt(nil, env, "/config", "nodes")
	require.NoError(t, err)
	assert.Equal(t, []string{fmt.Sprint("--metrics-port=", ports[9000]), fmt.Sprint("--health-probe-port=", ports[8081]), "--leader-election-namespace=nodes"}, args)
	assert.Equal(t, "/config", env["KUBECONFIG"])
}

func TestOnlyTheKnownProgramsGetFlags(t *testing.T) {
	assert.Nil(t, programFor(corev1.Container{Image: "external-dns", Args: []string{"--provider", "rfc2136"}}, "/bin/any"))
	assert.Equal(t, &program{binary: "/bin/ui"}, programFor(corev1.Container{Image: "external-dns/my-external-dns-ui:1"}, "/bin/ui"))
}

func TestPreStopCommandsThatSleep(t *testing.T) {
	for want, command := range map[time.Duration][]string{
		5 * time.Second:         {"sleep", "5"},
		1500 * time.Millisecond: {"/bin/sleep", "1.5"},
		2 * time.Minute:         {"/bin/sh", "-c", "sleep 2m"},
		0:                       {"echo", "5"},
	} {
		hook := &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: command}}}
		assert.Equal(t, want, preStopPause(hook), command)
	}
}
