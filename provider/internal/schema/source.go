package schema

import (
	"cmp"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"example.com/ekskit/provider/internal/shape"
)

// source has what reflection lacks: comments, constants and the list of all that is public.
type source struct {
	repository string
	positions  *token.FileSet
	packages   map[string]*types.Package
	// comments are by the position of the declared name.
	comments map[token.Pos]string
	err      error
}

// Import type-checks the declarations of one of the repository's packages. Others stay empty, which is quick,
// and costs only errors about types that reflection knows anyway.
func (s *source) Import(importPath string) (*types.Package, error) {
	folder, isOwn := strings.CutPrefix(importPath, shape.Module+"/")
	if !isOwn {
		return types.NewPackage(importPath, path.Base(importPath)), nil
	}
	if s.packages[importPath] == nil {
		names, _ := filepath.Glob(filepath.Join(s.repository, folder, "*.go"))
		var files []*ast.File
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			file, err := parser.ParseFile(s.positions, name, nil, parser.ParseComments|parser.SkipObjectResolution)
			if err != nil {
				s.err = err
				continue
			}
			ast.Inspect(file, s.noteComments)
			files = append(files, file)
		}
		config := types.Config{Importer: s, IgnoreFuncBodies: true, Error: func(error) {}}
		s.packages[importPath], _ = config.Check(importPath, s.positions, files, nil)
	}
	return s.packages[importPath], nil
}

func (s *source) noteComments(node ast.Node) bool {
	note := func(comment *ast.CommentGroup, names ...*ast.Ident) {
		for _, name := range names {
			s.comments[name.Pos()] = comment.Text()
		}
	}
	switch node := node.(type) {
	case *ast.FuncDecl:
		note(node.Doc, node.Name)
	case *ast.StructType:
		// A field without a comment is named in the one above it.
		var above *ast.CommentGroup
		for _, field := range node.Fields.List {
			above = cmp.Or(field.Doc, field.Comment, above)
			note(above, field.Names...)
		}
	case *ast.GenDecl:
		for _, spec := range node.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				note(cmp.Or(spec.Doc, node.Doc), spec.Name)
			case *ast.ValueSpec:
				note(cmp.Or(spec.Doc, spec.Comment), spec.Names...)
			}
		}
	}
	return true
}

// lookUp finds a name such as "Args", or a member such as "Args.Zones". It returns nil if there is none.
func (s *source) lookUp(importPath, name string) types.Object {
	pkg, _ := s.Import(importPath)
	outer, member, isMember := strings.Cut(name, ".")
	object := pkg.Scope().Lookup(outer)
	if object != nil && isMember {
		object, _, _ = types.LookupFieldOrMethod(object.Type(), true, pkg, member)
	}
	return object
}

func (s *source) comment(object types.Object) string {
	if object == nil {
		return ""
	}
	return s.comments[object.Pos()]
}

// public returns the packages that users import.
func (s *source) public() (packages []*types.Package) {
	files, _ := filepath.Glob(filepath.Join(s.repository, "components", "*", "*.go"))
	folders := []string{"components"}
	for _, file := range files {
		folders = append(folders, "components/"+filepath.Base(filepath.Dir(file)))
	}
	for _, folder := range slices.Compact(folders) {
		pkg, _ := s.Import(shape.Module + "/" + folder)
		packages = append(packages, pkg)
	}
	return packages
}

// constants lists those of a string type, in the order of the source. A value that several packages name comes once.
func (s *source) constants(t reflect.Type) (all []*types.Const) {
	named := s.lookUp(t.PkgPath(), t.Name())
	for _, pkg := range s.public() {
		var own []*types.Const
		for _, name := range pkg.Scope().Names() {
			c, isConstant := pkg.Scope().Lookup(name).(*types.Const)
			if isConstant && c.Exported() && types.Identical(c.Type(), named.Type()) &&
				!slices.ContainsFunc(all, func(known *types.Const) bool { return textOf(known) == textOf(c) }) {
				own = append(own, c)
			}
		}
		slices.SortFunc(own, func(a, b *types.Const) int { return cmp.Compare(a.Pos(), b.Pos()) })
		all = append(all, own...)
	}
	return all
}

func textOf(c *types.Const) string { return constant.StringVal(c.Val()) }
