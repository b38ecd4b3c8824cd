package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	documentKeys  = []string{"Id", "Statement", "Version"}
	statementKeys = []string{"Action", "Condition", "Effect", "NotAction", "NotResource", "Resource", "Sid"}
	sidPattern    = regexp.MustCompile(`^[0-9A-Za-z]*$`)
	unstorable    = regexp.MustCompile(`[^\t\n\r\x20-\x{ff}]`)

	// targets are the two things that every statement names, each under its key or that key after "Not".
	targets = []struct {
		key, example string
		pattern      *regexp.Regexp
	}{
		{"Action", `"s3:GetObject"`, regexp.MustCompile(`^(\*|[^:]+:[^:]*)$`)},
		{"Resource", `"*" or an ARN`, regexp.MustCompile(`^(\*$|arn:)`)},
	}
)

// ValidTrust is [Valid] for a trust policy, whose statements name principals in place of resources.
func ValidTrust(document string) (string, error) {
	return valid(document, func(statement map[string]any, sids map[string]bool) error {
		if principals, _ := statement["Principal"].(map[string]any); len(principals) == 0 {
			return errors.New(`has no "Principal" such as {"AWS": "<ARN>"}; name whom it trusts`)
		}
		if statement["Resource"] != nil || statement["NotResource"] != nil {
			return errors.New("names a resource, which a trust policy cannot; remove it")
		}
		delete(statement, "Principal")
		statement["Resource"] = "*"
		return validStatement(statement, sids)
	})
}

// Valid accepts a user's document if it follows IAM's grammar for a role's policy. It does not know services' actions or keys.
func Valid(document string) (string, error) { return valid(document, validStatement) }

func valid(document string, checkStatement func(statement map[string]any, sids map[string]bool) error) (string, error) {
	// The AWS provider refuses leading white space, which a Go raw string often has.
	document = strings.TrimSpace(document)
	var parsed map[string]any
	if err := json.Unmarshal([]byte(document), &parsed); err != nil {
		return "", fmt.Errorf("is not a JSON object (%w); give an IAM policy document", err)
	}
	statements := oneOrMore(parsed["Statement"])
	if len(statements) == 0 {
		return "", errors.New(`has no "Statement"; give a whole IAM policy document`)
	}
	if found := unstorable.FindString(document); found != "" {
		return "", fmt.Errorf("has %q, but an IAM policy can hold only the characters U+0020 to U+00FF; leave it out", found)
	}
	if version, given := parsed["Version"]; given && version != "2012-10-17" && version != "2008-10-17" {
		return "", fmt.Errorf(`has the Version %q, which names IAM's language and is no date of yours; write "2012-10-17"`, fmt.Sprint(version))
	}
	if err := onlyKeys(parsed, documentKeys); err != nil {
		return "", err
	}
	sids := map[string]bool{}
	for i, statement := range statements {
		fields, _ := statement.(map[string]any)
		if err := checkStatement(fields, sids); err != nil {
			return "", fmt.Errorf("in its statement %d %w", i+1, err)
		}
	}
	return document, nil
}

func validStatement(statement map[string]any, sids map[string]bool) error {
	if err := onlyKeys(statement, statementKeys); err != nil {
		return err
	}
	if effect, _ := statement["Effect"].(string); effect != "Allow" && effect != "Deny" {
		return fmt.Errorf(`has the Effect %q; write "Allow" or "Deny"`, effect)
	}
	sid, _ := statement["Sid"].(string)
	if !sidPattern.MatchString(sid) || sid != "" && sids[sid] {
		return fmt.Errorf("has the Sid %q; give each statement its own, of letters and digits only", sid)
	}
	sids[sid] = true
	for _, target := range targets {
		named, excepted := oneOrMore(statement[target.key]), oneOrMore(statement["Not"+target.key])
		if (len(named) == 0) == (len(excepted) == 0) {
			return fmt.Errorf(`needs either %q or "Not%[1]s"; give one of them`, target.key)
		}
		for _, entry := range slices.Concat(named, excepted) {
			if text, _ := entry.(string); !target.pattern.MatchString(text) {
				return fmt.Errorf("has the %s %q; give one such as %s", target.key, fmt.Sprint(entry), target.example)
			}
		}
	}
	return nil
}

func onlyKeys(object map[string]any, known []string) error {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if !slices.Contains(known, key) {
			return fmt.Errorf("has the key %q, which a role's policy cannot have; use only %q", key, known)
		}
	}
	return nil
}

// oneOrMore reads a list, which IAM lets a single item stand for.
func oneOrMore(value any) []any {
	if list, isList := value.([]any); isList || value == nil {
		return list
	}
	return []any{value}
}
