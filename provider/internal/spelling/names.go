// Package spelling turns the library's Go names, alone or within a message, into those of other languages.
package spelling

import (
	"regexp"
	"strings"
)

// compounds are the names in which no change of case marks where a word ends, or in which one misleads.
var compounds = strings.NewReplacer(
	"EBSCSI", "EbsCsi", "EFSCSI", "EfsCsi", "ZFSCSI", "ZfsCsi", "VPCCNI", "VpcCni", "ACLARN", "AclArn", "FSx", "Fsx",
	"IPv4", "Ipv4", "IPv6", "Ipv6", "GiB", "Gib", "MiB", "Mib", "GitHub", "Github",
)

// word is an initialism, perhaps in the plural, or a capitalised word. The initialism takes the next word's capital with it.
var word = regexp.MustCompile(`[A-Z]{2,}s(?:[A-Z]|$)|[A-Z]{2,}[a-z]|[A-Z]{2,}`)

// Pascal writes an initialism as any other word: "OIDCProviderARN" becomes "OidcProviderArn".
func Pascal(name string) string {
	return word.ReplaceAllStringFunc(compounds.Replace(name), func(run string) string {
		last := len(run) - 1
		switch {
		case run[last] == 's':
			return run[:1] + strings.ToLower(run[1:])
		case run[last-1] == 's':
			return run[:1] + strings.ToLower(run[1:last]) + run[last:]
		case run[last] >= 'a':
			return run[:1] + strings.ToLower(run[1:last-1]) + run[last-1:]
		}
		return run[:1] + strings.ToLower(run[1:])
	})
}

// Camel is a field's name in the schema, in TypeScript and in YAML: "SubnetIDs" becomes "subnetIds".
func Camel(name string) string {
	name = Pascal(name)
	return strings.ToLower(name[:1]) + name[1:]
}

var capital = regexp.MustCompile(`[A-Z]`)

// Snake is a field's name in Python: "SubnetIDs" becomes "subnet_ids".
func Snake(name string) string {
	if name == "Class" {
		// The SDK keeps clear of Python's keywords.
		return "class_"
	}
	return strings.ToLower(capital.ReplaceAllString(Camel(name), "_$0"))
}
