name: ml-platform
description: Notebooks on GPUs, with homes on EFS and pods in a secondary range
runtime: go
requiredPulumiVersion: ">=3.226.0"

# pulumi config set aws:region eu-west-1
# pulumi config set --path 'zones[0]' eu-west-1a
# pulumi config set --path 'zones[1]' eu-west-1b
# pulumi config set --path 'admins[0]' arn:aws:iam::123456789012:role/deployer
# pulumi config set disposable true    # for a trial; without it, `pulumi destroy` is refused
