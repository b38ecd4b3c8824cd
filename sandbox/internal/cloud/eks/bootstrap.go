package eks

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"strings"

	"github.com/BurntSushi/toml"
	"sigs.k8s.io/yaml"

	"example.com/ekskit/sandbox/internal/plane"
)

// bootstrap is what user data says of the node that an instance is to be.
type bootstrap struct {
	cluster, endpoint string
	labels            map[string]string
	taints            []plane.Taint
	maxPods           int
}

// parseBootstrap reads a MIME archive as AL2023's nodeadm does, and anything else as Bottlerocket's settings.
func parseBootstrap(userData []byte) (bootstrap, error) {
	if message, err := mail.ReadMessage(bytes.NewReader(userData)); err == nil {
		if _, parameters, err := mime.ParseMediaType(message.Header.Get("Content-Type")); err == nil {
			return parseArchive(multipart.NewReader(message.Body, parameters["boundary"]))
		}
	}
	return parseBottlerocket(userData)
}

func parseArchive(parts *multipart.Reader) (bootstrap, error) {
	boot := bootstrap{labels: map[string]string{}}
	for {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			return boot, nil
		}
		if err == nil && strings.HasPrefix(part.Header.Get("Content-Type"), "application/node.eks.aws") {
			err = boot.addNodeConfig(part)
		}
		if err != nil {
			return bootstrap{}, fmt.Errorf("reading its user data: %w", err)
		}
	}
}

// addNodeConfig lets a later part win over an earlier one.
func (b *bootstrap) addNodeConfig(part io.Reader) error {
	var config struct {
		Kind string
		Spec struct {
			Cluster struct{ Name, APIServerEndpoint string }
			Kubelet struct {
				Flags  []string
				Config struct {
					MaxPods            int
					RegisterWithTaints []plane.Taint
				}
			}
		}
	}
	text, err := io.ReadAll(part)
	if err := cmp.Or(err, yaml.Unmarshal(text, &config)); err != nil {
		return err
	}
	if config.Kind != "NodeConfig" {
		return fmt.Errorf("a part for nodeadm has the kind %q, not NodeConfig", config.Kind)
	}
	cluster, kubelet := config.Spec.Cluster, config.Spec.Kubelet
	b.cluster, b.endpoint, b.maxPods = cmp.Or(cluster.Name, b.cluster), cmp.Or(cluster.APIServerEndpoint, b.endpoint), cmp.Or(kubelet.Config.MaxPods, b.maxPods)
	if kubelet.Config.RegisterWithTaints != nil {
		b.taints = kubelet.Config.RegisterWithTaints
	}
	for _, flag := range kubelet.Flags {
		if list, ok := strings.CutPrefix(flag, "--node-labels="); ok {
			for label := range strings.SplitSeq(strings.Trim(list, `"`), ",") {
				key, value, _ := strings.Cut(label, "=")
				b.labels[key] = value
			}
		}
	}
	return nil
}

func parseBottlerocket(userData []byte) (bootstrap, error) {
	var document struct {
		Settings struct {
			Kubernetes struct {
				Cluster  string              `toml:"cluster-name"`
				Endpoint string              `toml:"api-server"`
				Labels   map[string]string   `toml:"node-labels"`
				Taints   map[string][]string `toml:"node-taints"`
				MaxPods  int                 `toml:"max-pods"`
			}
		}
	}
	if err := toml.Unmarshal(userData, &document); err != nil {
		return bootstrap{}, fmt.Errorf("its user data is neither a MIME archive nor Bottlerocket's settings: %w", err)
	}
	settings := document.Settings.Kubernetes
	boot := bootstrap{cluster: settings.Cluster, endpoint: settings.Endpoint, labels: settings.Labels, maxPods: settings.MaxPods}
	for _, key := range sortedKeys(settings.Taints) {
		for _, taint := range settings.Taints[key] {
			value, effect, _ := strings.Cut(taint, ":")
			boot.taints = append(boot.taints, plane.Taint{Key: key, Value: value, Effect: effect})
		}
	}
	return boot, nil
}
