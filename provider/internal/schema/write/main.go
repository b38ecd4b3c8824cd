// Command write rewrites schema.json. `make docs` runs it in the plugin's folder.
package main

import (
	"fmt"
	"os"

	"example.com/ekskit/provider/internal/schema"
)

func main() {
	content, err := schema.Generate("..")
	if err == nil {
		err = os.WriteFile("schema.json", content, 0o644)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
