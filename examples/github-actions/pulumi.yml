# Previews pull requests, deploys on merge, and gives each pull request an app stack of its own.
# Copy this to .github/workflows/. ekskit's docs/guides/preview-pull-requests.md lists the roles and variables that it needs.
name: Pulumi

on:
  pull_request:
    types: [opened, reopened, synchronize, closed]
  push:
    branches: [main]
  # GitHub sends no event when a pull request closes with a merge conflict.
  workflow_dispatch:
    inputs:
      number:
        description: The pull request whose app stack to destroy
        type: number
        required: true

permissions: {}

env:
  # The folders of the Pulumi projects, in the order in which they deploy, and their shared stack name.
  # The preview role's Stacks must list each of these stacks, and each that they refer to.
  PROJECTS: platform app
  STACK: prod
  # The project that each pull request deploys, with the settings in its Pulumi.review.yaml.
  REVIEW_PROJECT: app
  PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
  PULUMI_SKIP_UPDATE_CHECK: "true"
  # The only thing that a step takes from a pull request.
  NUMBER: ${{ github.event.pull_request.number || inputs.number }}

defaults:
  run:
    shell: bash

jobs:
  preview:
    if: >-
      github.event_name == 'pull_request' && github.event.action != 'closed' &&
      github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    # No environment here: it would change the subject that the preview role trusts.
    permissions:
      contents: read
      id-token: write
      pull-requests: write
    concurrency:
      group: pulumi-preview-${{ github.event.pull_request.number }}
      cancel-in-progress: true
    env:
      ROLE_ARN: ${{ vars.PREVIEW_ROLE_ARN }}
    steps:
      - &checkout
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - &go
        uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with:
          go-version-file: go.mod
          # Its key is the same in every workflow with this go.sum, and the first to save wins. Pulumi builds with
          # -trimpath, so it could use nothing that a workflow of tests had compiled.
          cache: false
      # A pull request reads main's caches, and GitHub keeps what it saves from main and from other pull requests.
      - &downloads
        uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with: &downloads-cache
          path: |
            ~/go/pkg/mod
            ~/.pulumi/plugins
          key: pulumi-downloads-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('go.sum') }}
      # A saved cache never changes, so its key must, whenever there is more to compile than the repository's own code.
      - &imports
        name: List the imports
        id: imports
        run: |
          read -ra projects <<<"$PROJECTS"
          format='{{if and .Module (not .Module.Main)}}{{.ImportPath}} {{.Module}}{{end}}'
          sum=$(for project in "${projects[@]}"; do go -C "$project" list -e -deps -f "$format" ./...; done | sort -u | sha256sum)
          printf 'go=%s\nsum=%s\n' "$(go env GOVERSION)" "${sum%% *}" >>"$GITHUB_OUTPUT"
      - &compiled
        uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with: &compiled-cache
          # ekskit keeps CRDs in the second, and checks them on every read.
          path: |
            ~/.cache/go-build
            ~/.cache/ekskit
          key: pulumi-build-${{ runner.os }}-${{ runner.arch }}-${{ steps.imports.outputs.go }}-${{ steps.imports.outputs.sum }}
          restore-keys: pulumi-build-${{ runner.os }}-${{ runner.arch }}-${{ steps.imports.outputs.go }}-
      - &pulumi
        uses: pulumi/actions@8e5e406f4007fca908480587cb9893c07090f58d # v7.0.0
        with:
          pulumi-version: 3.277.0
      - &aws
        uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
        with:
          role-to-assume: ${{ env.ROLE_ARN }}
          role-session-name: ${{ github.job }}-${{ github.run_id }}
          aws-region: ${{ vars.AWS_REGION }}
          audience: ${{ startsWith(vars.AWS_REGION, 'cn-') && 'sts.amazonaws.com.cn' || 'sts.amazonaws.com' }}
      - name: Preview
        id: preview
        run: |
          read -ra projects <<<"$PROJECTS"
          # A comment holds 65,536 characters.
          room=$((60000 / ${#projects[@]}))
          log="$RUNNER_TEMP/preview.log" quoted="$RUNNER_TEMP/quoted.log" status=0
          echo '<!-- pulumi-preview -->' >"$RUNNER_TEMP/comment.md"
          for project in "${projects[@]}"; do
            outcome=preview
            pulumi preview --cwd "$project" --stack "$STACK" --diff --suppress-outputs --suppress-progress \
              --non-interactive --color never 2>&1 | tee "$log" || { outcome='preview failed' status=1; }
            # Indented, the output stays a code block whatever it holds.
            tr -d '\r' <"$log" | sed 's/^/    /' >"$quoted"
            {
              printf '\n### %s/%s: %s\n\n' "$project" "$STACK" "$outcome"
              if [ "$(wc -c <"$quoted")" -gt "$room" ]; then
                printf 'This is the end of the output, and then any errors. The log of the job has all of it.\n\n'
                { cat "$quoted"; grep -m 10 -A 4 --no-group-separator '^ *error:' "$quoted" || true; } | tail -c "$room" | tail -n +2
              else
                cat "$quoted"
              fi
            } >>"$RUNNER_TEMP/comment.md"
          done
          exit "$status"
      - name: Comment
        if: ${{ !cancelled() && steps.preview.outcome != 'skipped' }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          issues="repos/$GITHUB_REPOSITORY/issues"
          earlier=$(gh api --paginate "$issues/$NUMBER/comments" --jq \
            '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- pulumi-preview -->"))) | .id' | tail -n 1)
          if [ -n "$earlier" ]; then
            gh api --silent --method PATCH "$issues/comments/$earlier" --field "body=@$RUNNER_TEMP/comment.md"
          else
            gh api --silent --method POST "$issues/$NUMBER/comments" --field "body=@$RUNNER_TEMP/comment.md"
          fi

  # A preview runs the pull request's code, which could read the stacks' secrets. Never use pull_request_target for it.
  fork:
    if: >-
      github.event_name == 'pull_request' && github.event.action != 'closed' &&
      github.event.pull_request.head.repo.full_name != github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - run: echo '::notice::A fork gets no preview. Once its code has been read, push it to a branch of this repository.'

  deploy:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    # The role's session lasts an hour.
    timeout-minutes: 60
    environment: production
    permissions: &sign-in
      contents: read
      id-token: write
    # Cancelling an update would leave the stack locked.
    concurrency:
      group: pulumi-deploy
      cancel-in-progress: false
    env:
      ROLE_ARN: ${{ vars.DEPLOY_ROLE_ARN }}
    steps:
      - *checkout
      - *go
      - *downloads
      - *imports
      - *compiled
      - *pulumi
      - *aws
      - name: Deploy
        run: |
          read -ra projects <<<"$PROJECTS"
          for project in "${projects[@]}"; do
            pulumi up --cwd "$project" --stack "$STACK" --yes --diff --non-interactive
          done

  # This runs unmerged code with a role that can write. It is off until REVIEW_ROLE_ARN is set.
  review:
    if: >-
      vars.REVIEW_ROLE_ARN != '' && github.event_name == 'pull_request' && github.event.action != 'closed' &&
      github.event.pull_request.head.repo.full_name == github.repository && github.event.pull_request.user.type != 'Bot'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    environment:
      name: review
      url: https://pr-${{ github.event.pull_request.number }}.${{ vars.REVIEW_DOMAIN }}
    permissions: *sign-in
    # Shared with the next job, so that a destroy waits for a running update and replaces a waiting one.
    concurrency: &one-per-pull-request
      group: pulumi-review-${{ github.event.pull_request.number || inputs.number }}
      cancel-in-progress: false
    env:
      ROLE_ARN: ${{ vars.REVIEW_ROLE_ARN }}
      PULUMI_BACKEND_URL: ${{ vars.REVIEW_BACKEND_URL || vars.PULUMI_BACKEND_URL }}
      REVIEW_DOMAIN: ${{ vars.REVIEW_DOMAIN }}
    steps:
      - *checkout
      - *go
      # This job builds one project, so it must not save under the keys that stand for all of them.
      - uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with: *downloads-cache
      - *imports
      - uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with: *compiled-cache
      - *pulumi
      - *aws
      - name: Deploy the pull request's stack
        run: |
          cd "$REVIEW_PROJECT"
          cp Pulumi.review.yaml "Pulumi.pr-$NUMBER.yaml"
          secrets_provider=$(sed -n 's/^secretsprovider: //p' Pulumi.review.yaml)
          pulumi stack select "pr-$NUMBER" --create --secrets-provider "${secrets_provider:-default}" --non-interactive
          pulumi config set host "pr-$NUMBER.$REVIEW_DOMAIN"
          pulumi up --yes --diff --non-interactive

  destroy-review:
    if: >-
      vars.REVIEW_ROLE_ARN != '' && (github.event_name == 'workflow_dispatch' || (github.event.action == 'closed' &&
      github.event.pull_request.head.repo.full_name == github.repository && github.event.pull_request.user.type != 'Bot'))
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    environment: review
    permissions: *sign-in
    concurrency: *one-per-pull-request
    env:
      ROLE_ARN: ${{ vars.REVIEW_ROLE_ARN }}
      PULUMI_BACKEND_URL: ${{ vars.REVIEW_BACKEND_URL || vars.PULUMI_BACKEND_URL }}
    # A destroy runs no program, so it needs neither the pull request's branch, which may be gone, nor Go's cache,
    # which it would save empty.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: main
          persist-credentials: false
      - *pulumi
      - *aws
      - name: Destroy the pull request's stack
        run: |
          # A stack's state can name commands to run on deletion, and a job on main can write the caches that deployments read.
          if [ "$GITHUB_EVENT_NAME" = workflow_dispatch ] && [ "$GITHUB_REF" = refs/heads/main ]; then
            echo '::error::Unmerged code wrote this stack. Run the workflow from a branch other than main.'
            exit 1
          fi
          cd "$REVIEW_PROJECT"
          stacks=$(pulumi stack ls --json)
          if ! jq --exit-status --arg stack "pr-$NUMBER" 'any(.[]; .name | split("/") | last == $stack)' <<<"$stacks" >/dev/null; then
            echo 'This pull request has no stack.'
            exit 0
          fi
          cp Pulumi.review.yaml "Pulumi.pr-$NUMBER.yaml"
          pulumi destroy --stack "pr-$NUMBER" --yes --remove --non-interactive
