name: https-app
description: A web app on EKS with a load balancer, a certificate and DNS records, in TypeScript
runtime: nodejs
requiredPulumiVersion: ">=3.226.0"

# Install the plugin and run `make sdks` first, as docs/guides/use-another-language.md shows. Then:
# npm install
# pulumi config set aws:region eu-west-1
# pulumi config set --path 'zones[0]' eu-west-1a
# pulumi config set --path 'zones[1]' eu-west-1b
# pulumi config set --path 'admins[0]' arn:aws:iam::123456789012:role/deployer
# pulumi config set disposable true    # for a trial; without it, `pulumi destroy` is refused
# pulumi config set domain example.com    # an existing public hosted zone
