package rollout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

// A state holds pointers, so the compiler cannot tell that it is only read.
func TestQuestionsAndPartsWriteNothingThroughTheirState(t *testing.T) {
	eachFunction(t, func(fn *ast.FuncDecl) {
		shared := namesOfType(fn, "state")
		if len(shared) == 0 {
			return
		}
		eachAssignment(fn, func(to, from ast.Expr) {
			name, isName := to.(*ast.Ident)
			switch {
			case !isName && slices.Contains(shared, rootOf(to)):
				t.Errorf("%s writes to %s: return the new value instead", fn.Name, types.ExprString(to))
			case isName && slices.Contains(shared, rootOf(from)):
				shared = append(shared, name.Name)
			}
		})
	})
}

func TestOnlySetWeightWritesTheRoutedWeight(t *testing.T) {
	var writers []string
	eachFunction(t, func(fn *ast.FuncDecl) {
		eachAssignment(fn, func(to, _ ast.Expr) {
			if strings.HasSuffix(types.ExprString(to), ".RoutedWeight") {
				writers = append(writers, fn.Name.Name)
			}
		})
	})
	if !slices.Equal(writers, []string{"setWeight"}) {
		t.Errorf("status.routedWeight is written by %v", writers)
	}
}

func eachFunction(t *testing.T, visit func(*ast.FuncDecl)) {
	t.Helper()
	paths, _ := filepath.Glob("*.go") // the pattern is valid
	for _, path := range slices.DeleteFunc(paths, func(p string) bool { return strings.HasSuffix(p, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		assert.Must(t, err)
		for _, declaration := range file.Decls {
			if fn, ok := declaration.(*ast.FuncDecl); ok {
				visit(fn)
			}
		}
	}
}

// namesOfType returns the receiver and the parameters that have a type.
func namesOfType(fn *ast.FuncDecl, typeName string) (names []string) {
	fields := fn.Type.Params.List
	if fn.Recv != nil {
		fields = slices.Concat(fn.Recv.List, fields)
	}
	for _, field := range fields {
		if types.ExprString(field.Type) == typeName && len(field.Names) > 0 {
			names = append(names, field.Names[0].Name)
		}
	}
	return names
}

// eachAssignment gives from as nil where one expression has several values.
func eachAssignment(fn *ast.FuncDecl, visit func(to, from ast.Expr)) {
	ast.Inspect(fn, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.IncDecStmt:
			visit(n.X, nil)
		case *ast.AssignStmt:
			from := make([]ast.Expr, len(n.Lhs))
			if len(n.Rhs) == len(n.Lhs) {
				from = n.Rhs
			}
			for i, to := range n.Lhs {
				visit(to, from[i])
			}
		}
		return true
	})
}

// rootOf returns the variable that a chain of fields and indexes starts from.
func rootOf(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return rootOf(e.X)
	case *ast.IndexExpr:
		return rootOf(e.X)
	case *ast.UnaryExpr:
		return rootOf(e.X)
	default:
		return ""
	}
}
