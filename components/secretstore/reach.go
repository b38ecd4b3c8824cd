package secretstore

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/ledger"
)

// reach is claimed for each secret or parameter that a namespace may read, or for a prefix of their names.
type reach struct {
	namespace, by     string
	parameter, prefix bool
	// name is spelt so that a prefix is the start of all that it covers.
	name string
}

var (
	arnStart  = regexp.MustCompile(`^arn:([^:]*:){4}(secret:|parameter)`)
	endOfWord = regexp.MustCompile(`[A-Za-z0-9]$`)
)

func (r reach) named(text string) reach {
	r.name = arnStart.ReplaceAllString(strings.TrimSpace(text), "")
	if r.prefix {
		r.name = strings.TrimSuffix(r.name, "*")
	}
	if r.parameter {
		if r.name = "/" + strings.Trim(r.name, "/"); r.prefix {
			r.name += "/"
		}
	}
	return r
}

func (r reach) covers(other reach) bool {
	if !other.prefix && !other.parameter {
		// A secret's ARN goes on with a dash and six random characters.
		other.name += "-"
	}
	return r.prefix && r.parameter == other.parameter && strings.HasPrefix(other.name, r.name)
}

// claim returns the rule for a field's entries. Two teams may name the same secret, which no slip of a prefix does.
func (r reach) claim(book ledger.Book) check.Rule[string] {
	return func(text string) (string, error) {
		own := r.named(text)
		if strings.Trim(own.name, "/") == "" {
			// The policy reports it.
			return text, nil
		}
		if own.prefix && endOfWord.MatchString(own.name) {
			return "", fmt.Errorf("is %q, which also covers longer words, such as another team's name; end it in a separator, as in %q", text, own.name+"/")
		}
		book.Claim(own)
		rivals := slices.DeleteFunc(ledger.Claimed[reach](book), func(other reach) bool {
			return other.namespace == own.namespace || !own.covers(other) && !other.covers(own)
		})
		if len(rivals) == 0 {
			return text, nil
		}
		rival := slices.MinFunc(rivals, func(a, b reach) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.by, b.by)) })
		return "", fmt.Errorf("is %q, but %s gives %q to the namespace %q; give each team names of its own, or to share them, put policies.ExternalSecrets in Policies",
			text, rival.by, rival.name, rival.namespace)
	}
}
