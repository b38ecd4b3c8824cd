name: python-app
description: A web app with its own role and HTTPS host, on the cluster of examples/two-stacks/platform
runtime:
  name: python
  options:
    virtualenv: venv
requiredPulumiVersion: ">=3.226.0"

# Install the plugin and run `make sdks` first, as docs/guides/use-another-language.md shows. Then:
# pulumi install
# pulumi config set aws:region eu-west-1
# pulumi config set platformStack organization/platform/prod
# pulumi config set host shop.example.com    # in the platform's domain
