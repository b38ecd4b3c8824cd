package kubelet

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"example.com/ekskit/sandbox/internal/proc"
	"example.com/ekskit/sandbox/internal/programs"
)

// program is a container's executable. One with no start is an app, which reads its ports from variables.
type program struct {
	binary string
	start  *programs.Start
}

// programFor returns nil for a known program that would leave the sandbox.
func programFor(spec corev1.Container, binary string) *program {
	known, _ := programs.For(spec.Image)
	if known == nil {
		return &program{binary: binary}
	}
	if flag := known.Start.ProviderFlag; flag != "" {
		if _, provider := takeFlag(slices.Concat(spec.Command, spec.Args), flag); provider != "" && provider != "aws" {
			return nil
		}
	}
	return &program{binary: binary, start: &known.Start}
}

// adapt returns the arguments to run with, and the loopback port that stands for each of the container's. It may add to env.
func (p *program) adapt(args []string, env map[string]string, kubeconfig, namespace string) ([]string, map[int]int, error) {
	ports := map[int]int{}
	for _, l := range p.start.Listeners {
		var value string
		args, value = takeFlag(args, l.Flag)
		declared := l.DefaultPort
		if value = cmp.Or(value, env[l.Variable]); value != "" {
			var err error
			if declared, err = strconv.Atoi(value[strings.LastIndex(value, ":")+1:]); err != nil {
				return nil, nil, fmt.Errorf("%s=%s does not end in a port number", l.Flag, value)
			}
		}
		local, err := proc.FreePort()
		if err != nil {
			return nil, nil, err
		}
		ports[declared] = local
		if value = proc.Loopback(local); l.PortOnly {
			value = strconv.Itoa(local)
		}
		args = append(args, l.Flag+"="+value)
	}
	if flag := p.start.NamespaceFlag; flag != "" {
		if _, given := takeFlag(args, flag); given == "" {
			args = append(args, flag+"="+namespace)
		}
	}
	if p.start.NoKubeconfigFlag {
		env["KUBECONFIG"] = kubeconfig
		return args, ports, nil
	}
	args, _ = takeFlag(args, "--kubeconfig")
	return append(args, "--kubeconfig="+kubeconfig), ports, nil
}

// takeFlag returns the arguments without a flag, in either spelling, and the flag's last value.
func takeFlag(args []string, flag string) (rest []string, value string) {
	for i := 0; i < len(args); i++ {
		if joined, ok := strings.CutPrefix(args[i], flag+"="); ok {
			value = joined
		} else if args[i] == flag && i+1 < len(args) {
			i++
			value = args[i]
		} else {
			rest = append(rest, args[i])
		}
	}
	return rest, value
}
