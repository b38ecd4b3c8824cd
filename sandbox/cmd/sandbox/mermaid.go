package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// box is a node of a flowchart. It is broken if it has a fault.
type box struct {
	lines []string
	fault string
}

// frame is a titled group of boxes and further frames.
type frame struct {
	title  string
	boxes  []*box
	frames []*frame
}

type arrow struct {
	from, to *box
	label    string
}

func (f *frame) add(boxes ...*box) { f.boxes = append(f.boxes, boxes...) }

func (f *frame) nest(title string) *frame {
	inner := &frame{title: title}
	f.frames = append(f.frames, inner)
	return inner
}

// flowchart writes Mermaid. A broken box says so in words, so that the text shows it as well as the picture does.
func flowchart(all *frame, arrows []arrow) string {
	var out strings.Builder
	out.WriteString("flowchart TB\n")
	ids, frames := map[*box]string{}, 0
	var write func(f *frame, indent string)
	write = func(f *frame, indent string) {
		for _, b := range f.boxes {
			ids[b] = fmt.Sprintf("n%d", len(ids)+1)
			lines, class := b.lines, ""
			if b.fault != "" {
				lines, class = append(slices.Clone(lines), "BROKEN: "+b.fault), ":::broken"
			}
			fmt.Fprintf(&out, "%s%s[%s]%s\n", indent, ids[b], label(lines...), class)
		}
		for _, inner := range f.frames {
			frames++
			fmt.Fprintf(&out, "%ssubgraph g%d[%s]\n", indent, frames, label(inner.title))
			write(inner, indent+"  ")
			fmt.Fprintf(&out, "%send\n", indent)
		}
	}
	write(all, "  ")
	for _, a := range arrows {
		line := "-->"
		if a.to.fault != "" {
			line = "-.-x"
		}
		if a.label != "" {
			line += "|" + label(a.label) + "|"
		}
		fmt.Fprintf(&out, "  %s %s %s\n", ids[a.from], line, ids[a.to])
	}
	out.WriteString("  classDef broken fill:#fdd,stroke:#c00,stroke-width:2px,color:#600\n")
	return out.String()
}

// markup matches what Mermaid could take for its own syntax, for HTML or for Markdown, which makes links of addresses.
var markup = regexp.MustCompile(`[^\pL\pN .,:/()=+?'-]|://|www\.`)

// label quotes lines so that they stay text.
func label(lines ...string) string {
	escaped := make([]string, len(lines))
	for i, line := range lines {
		escaped[i] = markup.ReplaceAllStringFunc(line, func(match string) string {
			runes := []rune(match)
			return fmt.Sprintf("#%d;%s", runes[0], string(runes[1:]))
		})
	}
	return `"` + strings.Join(escaped, "<br>") + `"`
}
