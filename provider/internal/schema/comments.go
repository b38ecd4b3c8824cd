package schema

import (
	"go/constant"
	"go/types"
	"path"
	"regexp"
	"strings"

	"example.com/ekskit/provider/internal/shape"
)

var docLink = regexp.MustCompile(`\[((?:[a-z]+\.)?[A-Z]\w*(?:\.\w+)?)\]`)

// describe turns a declaration's comment into one paragraph, with the names and values that other languages have.
func (g *generator) describe(declared types.Object) string {
	comment := docLink.ReplaceAllStringFunc(g.comment(declared), func(link string) string {
		importPath, name := declared.Pkg().Path(), strings.Trim(link, "[]")
		if pkg, rest, _ := strings.Cut(name, "."); pkg == strings.ToLower(pkg) {
			importPath, name = strings.TrimSuffix(shape.Module+"/components/"+pkg, "/components"), rest
		}
		switch target := g.lookUp(importPath, name).(type) {
		case *types.Const:
			if written, special := g.speller.Constant(name); special {
				return written
			}
			if target.Val().Kind() != constant.Unknown {
				return target.Val().ExactString()
			}
		case *types.Func:
			return path.Base(importPath) + "." + name
		}
		return name[strings.LastIndex(name, ".")+1:]
	})
	text := g.speller.Spell(strings.Join(strings.Fields(comment), " "))
	// A comment starts with its own name, which is no property if it is a type's or a constant's.
	if first, rest, _ := strings.Cut(text, " "); first != "" && strings.HasPrefix(comment, declared.Name()+" ") {
		if _, isField := declared.(*types.Var); isField {
			return g.speller.Property(declared.Name()) + " " + rest
		}
		return declared.Name() + " " + rest
	}
	return text
}
