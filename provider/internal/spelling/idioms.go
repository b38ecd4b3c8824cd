package spelling

import (
	"regexp"
	"slices"
	"sync"
)

type idiom struct {
	pattern *regexp.Regexp
	instead string
}

// idioms are the ways of Go that messages recommend, each with what stands for it elsewhere. Earlier ones go first.
var idioms = sync.OnceValue(func() (all []idiom) {
	for pair := range slices.Chunk([]string{
		`([\d.]*\d) ?\* ?time\.Second`, `"${1}s"`,
		`([\d.]*\d) ?\* ?time\.Minute`, `"${1}m"`,
		`([\d.]*\d) ?\* ?time\.Hour`, `"${1}h"`,
		`\btime\.Minute`, `"1m"`,

		`pulumi\.Aliases\(\[\]pulumi\.Alias\{\{Name: pulumi\.String\(("[^"]*")\)\}\}\)`, "the option aliases with the name $1",
		`pulumi\.(?:String|Int)\(("[^"]*"|[^()]*)\)`, "$1",
		`pulumi\.StringMap\{`, "{",
		`\bpulumi\.StringArray\b`, "list",
		`\bpulumi\.String\b`, "plain text",
		`\bpulumi\.Int\b`, "number",
		`\bpulumi\.Bool\b`, "boolean",
		`\bpulumi\.Map\b`, "plain map",
		`\bpulumi\.Unsecret\b`, "Pulumi's unsecret",
		`\bpulumi\.Provider\b`, "the option providers",
		`\bpulumi\.Aliases\b`, "the option aliases",
		`\bleave (?:the field|it) nil\b`, "leave it out",
		`\bor nil for\b`, "or leave it out for",
		`\bto nil\b`, "to null",

		`pass policies\.Allow\(…\)\.On\(…\) to policies\.New`, "add one",
		`start it with policies\.Allow\(("[^"]*")\)`, "list one in Allow, such as $1",
		`with On, or all with OnMatching\("\*"\)`, `in Resources, or all with "*" in Patterns`,
		`with policies\.Allow\(…\)\.OnMatching`, "in a statement's Patterns",
		`with policies\.Allow\b`, "in a statement",

		`\bmove this call above that one`, "list this component in that one's After, and not the other way round",
		`\bpass it that one's Options\b`, "list that one in its DependsOn",
		`\bpass this call the Options or a DependsOn of whatever does\b`, "list whatever does in its DependsOn",
		`\b(?:call|move) (it|\w+\.\w+) (?:above this(?: one| call)?|first)\b`, "list $1 in this one's After",
		`\bthe result of (\w+\.[A-Z]\w*)`, "the $1",
	}, 2) {
		all = append(all, idiom{regexp.MustCompile(pair[0]), pair[1]})
	}
	return all
})
