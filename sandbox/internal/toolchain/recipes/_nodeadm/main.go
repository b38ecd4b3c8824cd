// Command nodeadm is upstream's without `init`, which would set up this machine as a node, and without a default source,
// which would be instance metadata. The recipe's module is named so that it may import upstream's internal packages.
package main

import (
	"github.com/awslabs/amazon-eks-ami/nodeadm/cmd/nodeadm/config"
	"github.com/awslabs/amazon-eks-ami/nodeadm/internal/cli"
	"github.com/integrii/flaggy"
)

func main() {
	options, command := cli.NewGlobalOptions(), config.NewConfigCommand()
	options.ConfigSource = ""
	flaggy.AttachSubcommand(command.Flaggy(), 1)
	flaggy.Parse()
	log := cli.NewLogger(options)
	if err := command.Run(log, options); err != nil {
		log.Fatal(err.Error())
	}
}
