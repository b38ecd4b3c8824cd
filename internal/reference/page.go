package main

import (
	"fmt"
	"go/ast"
	"go/doc"
	"go/token"
	"regexp"
	"slices"
	"strings"
)

func generatedFrom(source, path string) string {
	return fmt.Sprintf("*`make docs` generates this page from %s %s. Make changes there.*", source, link(code(path), "../../"+path))
}

func indexPage(lib *library) string {
	var rows [][]string
	for _, p := range lib.public {
		rows = append(rows, []string{link(code(p.name), p.page), prose(synopsis(p))})
	}
	var page document
	page.add("# Reference", generatedFrom("the Go comments in", "components"),
		table([]string{"Package", "Purpose"}, rows),
		link("The ready-made program's settings", rootProgramFile)+" are the keys of its stack configuration.")
	return page.String()
}

var brackets = regexp.MustCompile(`\[([A-Za-z][\w.]*)\]`)

// synopsis returns the first sentence of a package's comment, without the words "Package name".
func synopsis(p *pkg) string {
	first := new(doc.Package).Synopsis(p.doc.comment.Text())
	if rest, found := strings.CutPrefix(first, "Package "+p.name+" "); found {
		first = strings.ToUpper(rest[:1]) + rest[1:]
	}
	return brackets.ReplaceAllString(first, "$1")
}

func packagePage(lib *library, p *pkg) string {
	w := writer{lib, p}
	var page document
	page.add("# Package "+p.name, generatedFrom("the Go comments in", p.dir), code(fmt.Sprintf("import %q", p.importPath)))
	page.add(w.blocks(p.doc, false)...)
	page.add(w.contents())
	for _, d := range p.sections {
		page.add("## " + escape(d.name))
		if d.kind == token.FUNC {
			w.requireSpellable(d.file, d.typ.(*ast.FuncType).Params, p.name+"."+d.name)
			page.add(w.typeOf(d.file, "func "+d.name, d.typ))
			page.add(w.blocks(d.note, false)...)
		} else {
			page.add(w.typeSection(d)...)
		}
	}
	for _, kind := range []token.Token{token.CONST, token.VAR} {
		if values := w.loose(kind); len(values) > 0 {
			page.add("## " + looseHeadings[kind])
			page.add(w.valueTables(values, true)...)
		}
	}
	return page.String()
}

// exported returns those of the page's names that pass a test, in the order of the source.
func (w writer) exported(keep func(*decl) bool) []*decl {
	return slices.DeleteFunc(slices.Clone(w.on.decls), func(d *decl) bool { return d.hidden() || !keep(d) })
}

// loose returns the constants or variables that no type's section shows.
func (w writer) loose(kind token.Token) []*decl {
	return w.exported(func(d *decl) bool {
		return d.kind == kind && !slices.ContainsFunc(w.on.sections, func(section *decl) bool { return section.anchor == d.anchor })
	})
}

func (w writer) contents() string {
	var lines []string
	list := func(title string, decls []*decl) {
		var links []string
		for _, d := range decls {
			links = append(links, link(code(d.name), w.href(d)))
		}
		if links != nil {
			lines = append(lines, "- "+title+": "+strings.Join(links, ", "))
		}
	}
	list("Functions", slices.DeleteFunc(slices.Clone(w.on.sections), func(d *decl) bool { return d.kind != token.FUNC }))
	list("Types", slices.DeleteFunc(slices.Clone(w.on.sections), func(d *decl) bool { return d.kind != token.TYPE }))
	list(looseHeadings[token.CONST], w.loose(token.CONST))
	list(looseHeadings[token.VAR], w.loose(token.VAR))
	return strings.Join(lines, "\n")
}

func (w writer) typeSection(d *decl) document {
	var section document
	section.add(w.blocks(d.note, false)...)
	section.add(w.definition(d))

	title := "Field"
	if isComponent(w.real(d)) {
		title = "Exposes"
	}
	fields, methods := w.members(d)
	var fieldEntries, methodEntries []entry
	for _, m := range fields {
		if !isComponent(w.real(d)) {
			w.requireSpellable(m.file, m.typ, w.on.name+"."+d.name+"."+m.name)
		}
		e := entry{note: m.note, name: m.name, cells: []string{code(m.name), w.typeOf(m.file, "", m.typ)}}
		if m.embedded {
			e.cells[1] += ", embedded"
		}
		fieldEntries = append(fieldEntries, e)
	}
	for _, m := range methods {
		e := entry{note: m.note, name: m.name, cells: []string{w.typeOf(m.file, "", m.typ) + ", embedded"}}
		if signature, ok := m.typ.(*ast.FuncType); ok {
			w.requireSpellable(m.file, signature.Params, w.on.name+"."+d.name+"."+m.name)
			e.cells[0] = w.typeOf(m.file, m.name, m.typ)
		}
		methodEntries = append(methodEntries, e)
	}
	section.add(w.entryTable(fieldEntries, title, "Type"))
	section.add(w.valueTables(w.exported(func(c *decl) bool { return c.kind == token.CONST && c.anchor == d.anchor }), false)...)
	section.add(w.entryTable(methodEntries, "Method"))
	return section
}

// definition says what a type is, where its tables do not and a user can name the answer.
func (w writer) definition(d *decl) string {
	if target := w.real(d); target.hidden() {
		d = target
	}
	named := w.lookUp(d.file, d.typ)
	_, isStruct := d.typ.(*ast.StructType)
	switch {
	case isStruct || named != nil && named.hidden():
		return ""
	case isInterface(d):
		return "It is an interface."
	case d.alias:
		return "It is another name for " + w.typeOf(d.file, "", d.typ) + "."
	}
	return "Its underlying type is " + w.typeOf(d.file, "", d.typ) + "."
}

// valueTables starts a new table at each bracketed group that has a comment, and after it.
func (w writer) valueTables(values []*decl, withTypes bool) document {
	heading := func(d *decl) *ast.CommentGroup {
		if d.group.Lparen.IsValid() {
			return d.group.Doc
		}
		return nil
	}
	var out document
	var entries []entry
	for i, d := range values {
		e := entry{note: d.note, name: d.name, cells: []string{code(d.name), "", code(w.valueOf(d.file, d.value))}}
		if withTypes {
			e.cells[1] = w.typeOf(d.file, "", d.typ)
		}
		if entries = append(entries, e); i+1 == len(values) || heading(values[i+1]) != heading(d) {
			out.add(w.blocks(note{d.file, heading(d)}, false)...)
			out.add(w.entryTable(entries, strings.TrimSuffix(looseHeadings[d.kind], "s"), "Type", "Value"))
			entries = nil
		}
	}
	return out
}

// An entry is a field, a method or a constant, with the cells that stand before its meaning.
type entry struct {
	note
	name  string
	cells []string
}

var word = regexp.MustCompile(`\w+`)

// explains reports whether e's comment is also that of a later entry: they share it, or it names one that has none.
func (e entry) explains(later entry) bool {
	if later.comment != nil {
		return later.comment == e.comment
	}
	return slices.Contains(word.FindAllString(e.comment.Text(), -1), later.name[strings.LastIndex(later.name, ".")+1:])
}

// entryTable gives the entries that one comment explains one row, with a line for each.
func (w writer) entryTable(entries []entry, header ...string) string {
	var rows [][]string
	for len(entries) > 0 {
		count := 1
		for count < len(entries) && entries[0].explains(entries[count]) {
			count++
		}
		var row []string
		for column := range header {
			var lines []string
			for _, e := range entries[:count] {
				lines = append(lines, e.cells[column])
			}
			if len(slices.Compact(slices.Clone(lines))) == 1 {
				lines = lines[:1]
			}
			row = append(row, strings.Join(lines, "\n"))
		}
		rows = append(rows, append(row, w.cell(entries[0].note)))
		entries = entries[count:]
	}
	return table(append(header, "Meaning"), rows)
}
