package config

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// shape is the part of JSON Schema that the generator uses.
type shape struct {
	Dialect     string            `json:"$schema,omitempty"`
	Title       string            `json:"title,omitempty"`
	Description string            `json:"description,omitempty"`
	Type        []string          `json:"type,omitempty"`
	Pattern     string            `json:"pattern,omitempty"`
	Examples    []string          `json:"examples,omitempty"`
	Items       *shape            `json:"items,omitempty"`
	Properties  map[string]*shape `json:"properties,omitempty"`
	Patterns    map[string]*shape `json:"patternProperties,omitempty"`
	// Others is false or a *shape.
	Others any `json:"additionalProperties,omitempty"`
}

// generator mirrors decoder.fill. It lives with the tests since it reads the source.
type generator struct {
	// comments are by "Type.Field", and constants by the name of their type.
	comments  map[string]string
	constants map[string][]string
	// definedAs holds B under A for each "type A B".
	definedAs map[string]string
}

func generateSchema() ([]byte, error) {
	g := generator{comments: map[string]string{}, constants: map[string][]string{}, definedAs: map[string]string{}}
	paths, _ := filepath.Glob("*.go") // the pattern is valid
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		ast.Inspect(file, g.note)
	}
	root := g.shapeOf(reflect.TypeFor[Config]())
	root.Dialect, root.Title = "http://json-schema.org/draft-07/schema#", "Syncline configuration"
	root.Patterns = map[string]*shape{"^x-": {Description: "Ignored: a place for YAML anchors."}}
	text, err := json.MarshalIndent(root, "", "  ")
	return append(
		wordList.ReplaceAllFunc(text, func(list []byte) []byte { return bytes.Join(bytes.Fields(list), nil) }), '\n',
	), err
}

// wordList matches a list that reads better on one line.
var wordList = regexp.MustCompile(`\[(\s+"[\w-]+",?)+\s+]`)

func (g generator) note(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.TypeSpec:
		if other, ok := n.Type.(*ast.Ident); ok {
			g.definedAs[n.Name.Name] = other.Name
		}
		if structure, ok := n.Type.(*ast.StructType); ok {
			for _, f := range structure.Fields.List {
				for _, name := range f.Names {
					g.comments[n.Name.Name+"."+name.Name] = strings.Join(strings.Fields(f.Doc.Text()), " ")
				}
			}
		}
	case *ast.ValueSpec:
		if kind, ok := n.Type.(*ast.Ident); ok && kind.IsExported() && len(n.Values) == 1 {
			if literal, ok := n.Values[0].(*ast.BasicLit); ok && literal.Kind == token.STRING {
				text, _ := strconv.Unquote(literal.Value) // it has been parsed
				g.constants[kind.Name] = append(g.constants[kind.Name], text)
			}
		}
	}
	return true
}

// shapeOf allows null everywhere, which stands for the default.
func (g generator) shapeOf(t reflect.Type) *shape {
	if t.Kind() == reflect.Pointer {
		return g.shapeOf(t.Elem())
	}
	text := &shape{Type: []string{"string", "number", "boolean", "null"}, Examples: g.constants[t.Name()]}
	switch reflect.New(t).Interface().(type) {
	case *JSON:
		return &shape{}
	case named:
		item, _ := t.Elem().FieldByName("Value")
		return &shape{Type: []string{"object", "array", "null"}, Others: g.shapeOf(item.Type), Items: text}
	case encoding.TextUnmarshaler:
		if t.Kind() != reflect.Struct || len(fieldsOf(t)) == 0 {
			return text
		}
		return g.structShape(t).or(text)
	}
	const variable = `\$\{`
	switch t.Kind() {
	case reflect.Struct:
		return g.structShape(t)
	case reflect.Map:
		return &shape{Type: []string{"object", "null"}, Others: g.shapeOf(t.Elem())}
	case reflect.Slice:
		return (&shape{Type: []string{"array", "null"}, Items: g.shapeOf(t.Elem())}).or(text)
	case reflect.String:
		return text
	case reflect.Bool:
		return &shape{Type: []string{"boolean", "string", "null"}, Pattern: `^(true|false|yes|no|on|off)$|` + variable}
	case reflect.Float32, reflect.Float64:
		return &shape{Type: []string{"number", "string", "null"}, Pattern: `^[-+]?[0-9.]+$|` + variable}
	}
	return &shape{Type: []string{"integer", "string", "null"}, Pattern: `^[-+]?[0-9_]+$|` + variable}
}

func (g generator) structShape(t reflect.Type) *shape {
	s := &shape{Type: []string{"object", "null"}, Properties: map[string]*shape{}, Others: false}
	for _, f := range fieldsOf(t) {
		value := g.shapeOf(f.Type)
		if f.shorthand {
			s.or(value)
		}
		value.Description = g.commentOn(t, f)
		s.Properties[f.key] = value
	}
	return s
}

// or widens a shape by the scalars and lists that another allows.
func (s *shape) or(other *shape) *shape {
	for _, name := range other.Type {
		if !slices.Contains(s.Type, name) {
			s.Type = append(s.Type, name)
		}
	}
	s.Items, s.Examples = cmp.Or(s.Items, other.Items), append(s.Examples, other.Examples...)
	return s
}

func (g generator) commentOn(t reflect.Type, f field) string {
	for _, i := range f.Index[:len(f.Index)-1] {
		t = t.Field(i).Type
	}
	return g.comments[cmp.Or(g.definedAs[t.Name()], t.Name())+"."+f.Name]
}
