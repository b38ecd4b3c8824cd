#!/bin/sh
# The steps of `make demo` and `make demo-shell`. From the repository's root:
#   sandbox run -zone example.com -- sh sandbox/demo.sh LOG [shell]
set -eu

# Anywhere else, these commands would deploy to a real account and overwrite a real kubeconfig.
: "${EKSKIT_SANDBOX_SOCKET:?this script runs only inside a sandbox; use make demo or make demo-shell}"
log=${1:?name a file for the full output}
mode=${2:-}

number=0
steps=5
[ "$mode" != shell ] || steps=3
running=

# Pulumi answers a signal by finishing its operations, which nobody needs in a sandbox that is about to go.
stop() {
	if [ -n "$running" ]; then
		kill -s KILL "$running" 2>/dev/null || true
		wait "$running" 2>/dev/null || true
	fi
	printf '\nThe demo was interrupted. Its output so far is in %s.\n' "$log" >&2
	exit "$1"
}
trap 'stop 129' HUP
trap 'stop 130' INT
trap 'stop 143' TERM

step() {
	number=$((number + 1))
	started=$(date +%s)
	printf '[%s/%s] %s\n' "$number" "$steps" "$1"
	printf '\n==> %s\n' "$1" >>"$log"
}

result() { printf '      %s (%s s)\n' "$1" "$(($(date +%s) - started))"; }

# run sends a command's output to the log. It is in the background, because a trap waits for a command in the foreground.
run() {
	printf '$ %s\n' "$*" >>"$log"
	first_line=$(($(wc -l <"$log") + 1))
	"$@" >>"$log" 2>&1 &
	running=$!
	status=0
	wait "$running" || status=$?
	running=
	[ "$status" = 0 ] || fail "$* ended with status $status."
}

# output is what the last command wrote.
output() { tail -n "+$first_line" "$log"; }

# fail shows the end of that. Pulumi gives its reasons under "Diagnostics:", after a line for every resource.
fail() {
	reasons=$(output | sed -n '/^Diagnostics:/,$p')
	{
		printf '\nThe demo failed: %s\n\n' "$1"
		printf '%s\n' "${reasons:-$(output)}" | tail -n 30 | sed 's/^/    /'
		printf '\nThe full output is in %s.\n' "$log"
	} >&2
	exit 1
}

# engine runs a Pulumi operation, and keeps its count of resources, such as "75 created".
engine() {
	run pulumi "$@" --non-interactive --suppress-outputs
	resources=$(output | sed -n '/^Resources:/{n;s/^[ +-]*//p;}')
}

: >"$log"
printf '\nThis deploys a web app on EKS to the sandbox, a local imitation of AWS.\nThe full output goes to %s.\n\n' "$log"

step "Compile the program and preview it. The first compilation takes some minutes"
run pulumi stack init demo
run pulumi config set-all \
	--plaintext aws:region="$AWS_REGION" \
	--plaintext kubernetesVersion=1.35 \
	--plaintext zones="${AWS_REGION}a,${AWS_REGION}b" \
	--plaintext admins="$SANDBOX_DEPLOYER_ARN" \
	--plaintext domain=example.com \
	--plaintext disposable=true
engine preview --suppress-progress
result "Resources: $resources"

step "Deploy a VPC, a cluster, the load balancer controller, ExternalDNS and the app"
engine up --yes --skip-preview
result "Resources: $resources"

step "Ask for the app's URL"
run sandbox status
run pulumi stack output url
url=$(output)
run curl --silent --show-error --max-time 30 --write-out 'status %{http_code}\n' "$url"
answer=$(output)
case $answer in
"pod "*"status 200") result "A pod answered with status 200" ;;
*) fail "$url did not give 200 and a pod's answer." ;;
esac

show_answer() { printf '\n$ curl %s\n%s\n' "$url" "${answer%?status 200}"; }

if [ "$mode" = shell ]; then
	mkdir -p "$(dirname "$KUBECONFIG")"
	run pulumi stack output kubeconfig
	(umask 077 && output >"$KUBECONFIG")
	run kubectl --kubeconfig "$KUBECONFIG" get ingress --output 'jsonpath={.items[0].metadata.name}{"\n"}'
	ingress=default/$(output)
	show_answer
	cat <<SUGGESTIONS

The demo runs until you leave this shell with "exit". Nothing in it reaches AWS.

Look around:
  curl $url
  kubectl get pods --all-namespaces
  sandbox status
  sandbox status -mermaid

Break a link, wait a few seconds, and ask what is wrong:
  kubectl set selector service app app=typo
  curl $url
  eksdoctor ingress $ingress

Mend it:
  kubectl set selector service app app.kubernetes.io/name=app

Join from a second terminal, in this folder:
  bin/sandbox enter

SUGGESTIONS
	# A command that failed in the shell, as some above are meant to, is no failure of the demo.
	printf '%s\n' '. ~/.bashrc' 'trap "exit 0" EXIT' >"$HOME/demo.bashrc"
	exec bash --rcfile "$HOME/demo.bashrc"
fi

step "Preview again, expecting no change"
engine preview --expect-no-changes --suppress-progress
result "Resources: $resources"

step "Destroy the stack, and check that nothing is left"
engine destroy --yes --skip-preview
run sandbox status -expect-empty
result "Resources: $resources"

printf '\nTo keep the app running and look around, use "make demo-shell".\nThis was the request, and the answer of the pod, which repeats what it was sent:\n'
show_answer
