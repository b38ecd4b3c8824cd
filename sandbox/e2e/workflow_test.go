package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
)

const usersWorkflow = "../../examples/github-actions/pulumi.yml"

type (
	workflow struct {
		On   map[string]any
		Env  map[string]string
		Jobs map[string]workflowJob
	}
	workflowJob struct {
		Env   map[string]string
		Steps []workflowStep
	}
	workflowStep struct {
		Name, Uses, Run string
		Env             map[string]string
	}
)

func readWorkflow(t *testing.T, path string) workflow {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	var parsed workflow
	require.NoError(t, yaml.Unmarshal(content, &parsed))
	require.NotEmpty(t, parsed.Jobs)
	return parsed
}

// actionlint knows only some of the fields that a pull request's author writes. This allows none.
func TestNoTextFromAPullRequestReachesAShell(t *testing.T) {
	const trusted = `^\$\{\{ (vars\.\w+( \|\| vars\.\w+)?|github\.token|github\.event\.pull_request\.number \|\| inputs\.number) \}\}$`
	expectTrusted := func(env map[string]string) {
		for name, value := range env {
			if strings.Contains(value, "${{") {
				assert.Regexp(t, trusted, value, name)
			}
		}
	}
	for _, path := range []string{usersWorkflow, "../../.github/workflows/check.yml"} {
		parsed := readWorkflow(t, path)
		assert.NotContains(t, parsed.On, "pull_request_target")
		expectTrusted(parsed.Env)
		for _, job := range parsed.Jobs {
			expectTrusted(job.Env)
			for _, step := range job.Steps {
				expectTrusted(step.Env)
				assert.NotRegexp(t, `\$\{\{|GITHUB_(HEAD_REF|EVENT_PATH)`, step.Run)
				assert.Regexp(t, `^$|@[0-9a-f]{40}$`, step.Uses, "a tag can be moved")
			}
		}
	}
}

// A destroy that looked in another backend would find no stack, and report success.
func TestAPullRequestsStackHasOneBackendOfItsOwn(t *testing.T) {
	jobs := readWorkflow(t, usersWorkflow).Jobs
	backend := jobs["review"].Env["PULUMI_BACKEND_URL"]
	assert.Contains(t, backend, "vars.REVIEW_BACKEND_URL")
	assert.Equal(t, backend, jobs["destroy-review"].Env["PULUMI_BACKEND_URL"])
}

// The scripts run with the real Pulumi CLI, an S3 backend and a KMS key. The actions between them do not run.
func TestTheWorkflowsScripts(t *testing.T) {
	onlyWithAll(t)
	if _, err := exec.LookPath("jq"); err != nil {
		t.Skip("needs jq, as GitHub's runners have it")
	}
	w := newWorld(t)
	repo := w.newRepository()
	key := "awskms://" + w.aws("kms", "create-key", "--query=KeyMetadata.KeyId", "--output=text") + "?region=" + w.Region()
	for _, stack := range [][2]string{{"platform", "prod"}, {"app", "prod"}, {"app", "review"}} {
		repo.pulumi(stack[0], "stack", "init", stack[1], "--secrets-provider", key)
		repo.pulumi(stack[0], "config", "set", "--secret", "password", "hunter2-"+stack[1])
	}
	repo.pulumi("app", "stack", "rm", "review", "--preserve-config", "--yes")

	require.NoError(t, repo.run("preview", "Preview"))
	method, body := repo.comment()
	assert.Equal(t, "POST repos/acme/shop/issues/7/comments", method)
	assert.Regexp(t, `(?s)### platform/prod: preview\n.*1 to create.*### app/prod: preview\n.*1 to create`, body)
	assert.NotContains(t, body, "hunter2")

	require.NoError(t, repo.run("deploy", "Deploy"))
	assert.Equal(t, "hunter2-prod", repo.pulumi("app", "stack", "output", "password", "--show-secrets", "--stack", "prod"))

	repo.pulumi("platform", "config", "set-all", "--stack", "prod", "--plaintext", "failure=out of cheese",
		"--plaintext", "lines=3000", "--plaintext", "line=``` @everyone\r<img src=x> $(date) é")
	repo.comments = []comment{newComment(1, "github-actions[bot]", body), newComment(2, "someone", body), newComment(3, "github-actions[bot]", "Another job's")}
	require.Error(t, repo.run("preview", "Preview"))
	method, body = repo.comment()
	assert.Equal(t, "PATCH repos/acme/shop/issues/comments/1", method)
	assert.Regexp(t, `(?s)### platform/prod: preview failed\n.*\$\(date\).*out of cheese.*### app/prod: preview\n.*1 unchanged`, body)
	assert.Less(t, len(body), 65536)
	for _, line := range strings.FieldsFunc(body, func(r rune) bool { return r == '\n' || r == '\r' }) {
		require.Regexp(t, `^(    |### |<!-- |This is the end)`, line, "a program's output must stay in the code block")
	}

	// Each job starts from a fresh checkout.
	settings := filepath.Join(repo.dir, "app", "Pulumi.pr-7.yaml")
	for range 2 {
		require.NoError(t, repo.run("review", "Deploy the pull request's stack"))
		assert.JSONEq(t, `{"host": "pr-7.review.example.com", "password": "hunter2-review"}`,
			repo.pulumi("app", "stack", "output", "--json", "--show-secrets", "--stack", "pr-7"))
		require.NoError(t, os.Remove(settings))
	}
	repo.env = append(repo.env, "GITHUB_EVENT_NAME=workflow_dispatch", "GITHUB_REF=refs/heads/main")
	require.ErrorContains(t, repo.run("destroy-review", "Destroy the pull request's stack"), "a branch other than main")
	repo.env = append(repo.env, "GITHUB_REF=refs/heads/tidy")
	for range 2 {
		require.NoError(t, repo.run("destroy-review", "Destroy the pull request's stack"))
		var stacks []struct{ Name string }
		require.NoError(t, json.Unmarshal([]byte(repo.pulumi("app", "stack", "ls", "--json")), &stacks))
		assert.Equal(t, "prod", only(t, stacks).Name)
	}
}

type comment struct {
	ID   int               `json:"id"`
	User map[string]string `json:"user"`
	Body string            `json:"body"`
}

func newComment(id int, author, body string) comment {
	return comment{id, map[string]string{"login": author}, body}
}

// fakeGH answers the two forms of `gh api` that the workflow uses, from and into files.
const fakeGH = `#!/bin/sh
case "$2" in
--paginate) jq --raw-output "$5" "$RUNNER_TEMP/comments.json" ;;
*) printf '%s %s' "$4" "$5" >"$RUNNER_TEMP/request" && cp "${7#body=@}" "$RUNNER_TEMP/body" ;;
esac
`

// repository is a checkout on a runner, for pull request 7, with the projects platform and app.
type repository struct {
	*folder
	w        *world
	workflow workflow
	comments []comment
}

func (w *world) newRepository() *repository {
	t := w.t
	program, err := w.NewProject(t.Context(), "programs/echo")
	require.NoError(t, err)
	require.NoError(t, program.Build(t.Context()))
	project, err := os.ReadFile(filepath.Join(program.Dir(), "Pulumi.yaml"))
	require.NoError(t, err)

	repo := &repository{folder: &folder{t: t, dir: t.TempDir()}, w: w, workflow: readWorkflow(t, usersWorkflow), comments: []comment{}}
	for _, name := range []string{"platform", "app"} {
		repo.write(name+"/Pulumi.yaml", strings.Replace(string(project), "name: app", "name: "+name, 1))
	}
	repo.write("bin/gh", fakeGH)
	require.NoError(t, os.Chmod(filepath.Join(repo.dir, "bin", "gh"), 0o700))
	w.aws("s3", "mb", "s3://"+stateBucket)

	repo.env = program.Env()
	for name, value := range repo.workflow.Env {
		repo.env = append(repo.env, name+"="+value)
	}
	repo.env = append(repo.env, "PULUMI_BACKEND_URL=s3://"+stateBucket, "NUMBER=7", "REVIEW_DOMAIN=review."+domain,
		"GITHUB_REPOSITORY=acme/shop", "RUNNER_TEMP="+repo.dir)
	return repo
}

func (r *repository) inSandbox(name string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := r.w.Command(r.t.Context(), name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = r.dir, slices.Concat(cmd.Env, r.env), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%w\n%s%s", err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

func (r *repository) pulumi(project string, args ...string) string {
	r.t.Helper()
	out, err := r.inSandbox("pulumi", append([]string{"--non-interactive", "--cwd", project}, args...)...)
	require.NoError(r.t, err)
	return out
}

// run runs a step's script with the options that GitHub gives bash.
func (r *repository) run(job, name string) error {
	step := only(r.t, where(r.workflow.Jobs[job].Steps, func(s workflowStep) bool { return s.Name == name }))
	_, err := r.inSandbox("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", "PATH=$PWD/bin:$PATH\n"+step.Run)
	return err
}

// comment runs the step that comments, and returns what it sent.
func (r *repository) comment() (request, body string) {
	r.t.Helper()
	existing, err := json.Marshal(r.comments)
	require.NoError(r.t, err)
	r.write("comments.json", string(existing))
	require.NoError(r.t, r.run("preview", "Comment"))
	return r.read("request"), r.read("body")
}
