package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const mirrorCertificate = "mirror.pem"

// inherited are the only variables that commands get from the user's environment, besides PATH and goSettings.
var inherited = []string{"CI", "COLORTERM", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "NO_COLOR", "SHELL", "TERM", "TZ", "USER"}

// goSettings let go work offline from the user's caches.
var goSettings = []string{"CGO_ENABLED", "GOCACHE", "GOFLAGS", "GOMODCACHE", "GOPATH", "GOTOOLCHAIN"}

// isolatedEnv has no credentials, sends AWS calls to the sandbox and everything else to the mirror, and trusts
// no public certificate authority.
func (s *Sandbox) isolatedEnv() []string {
	env := []string{
		"HOME=" + s.path("empty"),
		"TMPDIR=" + s.path("tmp"),
		"AWS_ENDPOINT_URL=" + s.endpoint,
		"AWS_ENDPOINT_URL_STS=" + s.endpoint, // the Go SDK assumes roles before it reads the general setting
		"AWS_EC2_METADATA_DISABLED=true",
		"KUBERNETES_MASTER=" + s.noCluster, // client-go's default is localhost:8080, which no proxy catches
		"SSL_CERT_FILE=" + s.path(mirrorCertificate),
		"CURL_CA_BUNDLE=" + s.path(mirrorCertificate), // some versions of curl ignore the file if there is a folder
		"SSL_CERT_DIR=" + s.path("empty"),
	}
	return append(append(env, proxyEnv(s.mirror.URL())...), "NO_PROXY=127.0.0.1,localhost", "no_proxy=127.0.0.1,localhost")
}

func proxyEnv(proxy string) []string {
	return []string{"HTTP_PROXY=" + proxy, "HTTPS_PROXY=" + proxy, "http_proxy=" + proxy, "https_proxy=" + proxy}
}

func (s *Sandbox) commandEnv(ctx context.Context) ([]string, error) {
	out, err := exec.CommandContext(ctx, "go", append([]string{"env", "-json"}, goSettings...)...).Output()
	if err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	var goEnv map[string]string
	if err := json.Unmarshal(out, &goEnv); err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	env := slices.DeleteFunc(s.isolatedEnv(), func(pair string) bool { return strings.HasPrefix(pair, "HOME=") })
	for _, name := range goSettings {
		env = append(env, name+"="+goEnv[name])
	}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return append(env,
		"HOME="+s.path("home"),
		"PATH="+s.path("bin")+string(filepath.ListSeparator)+os.Getenv("PATH"),
		"GOPROXY=off",
		// The CLI, its plugins and the compiler live for seconds, and would spend a good part of them collecting garbage.
		"GOGC=400", "GOMEMLIMIT=4GiB",
		"AWS_REGION="+s.Region(),
		"AWS_DEFAULT_REGION="+s.Region(),
		"AWS_CONFIG_FILE="+s.path("home", ".aws", "config"),
		"AWS_SHARED_CREDENTIALS_FILE="+s.credentialsFile(),
		"AWS_PAGER=",
		"KUBECONFIG="+s.path("home", ".kube", "config"),
		"CHECKPOINT_DISABLE=1",
		"PULUMI_HOME="+s.path("pulumi"),
		"PULUMI_BACKEND_URL=file://"+s.path("state"),
		"PULUMI_CONFIG_PASSPHRASE=sandbox",
		"PULUMI_SKIP_UPDATE_CHECK=true",
		"PULUMI_SUPPRESS_NEO_LINK=true",
		"PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true",
		"PULUMI_IGNORE_AMBIENT_PLUGINS=true",
		"PULUMI_DIY_BACKEND_DISABLE_CHECKPOINT_BACKUPS=true",
		// A program on an older SDK takes the plugin that is here.
		"PULUMI_ENABLE_LEGACY_PLUGIN_SEARCH=true",
		// The default follows the number of cores, but most steps only wait.
		"PULUMI_PARALLEL=32",
	), nil
}

// Env is the whole environment for a command in the sandbox, acting as the deployer. Never add os.Environ to it.
func (s *Sandbox) Env() []string { return slices.Clone(s.env) }

// Command prepares a command with Env. pulumi, aws and kubectl are the sandbox's own. It is killed at Close.
// pulumi run this way writes stack settings into its project; Stack and Project keep them apart.
func (s *Sandbox) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	if own := s.path("bin", name); filepath.Base(name) == name {
		if _, err := os.Stat(own); err == nil {
			name = own
		}
	}
	cmd := exec.CommandContext(s.bound(ctx), name, args...)
	cmd.Env = s.Env()
	return cmd
}
