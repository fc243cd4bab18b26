package config

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
)

// Limits of the tree, counted with its aliases expanded.
const (
	maxNodes = 1_000_000
	maxDepth = 100
)

type kind string

const (
	nothing kind = "nothing"
	scalar  kind = "a single value"
	list    kind = "a list"
	mapping kind = "keys and values"
)

// node is a YAML value with its aliases resolved. A scalar keeps its text as
// typed, so that the device 007 does not become the number 7.
type node struct {
	kind     kind
	key      string
	line     int
	text     string
	quoted   bool
	children []*node
	size     int // nodes in this subtree

	// The decoder notes the text with its variables replaced, and the file that it names.
	expanded, file string
}

func (n *node) child(key string) *node {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		if at := slices.IndexFunc(n.children, func(c *node) bool { return same(c.key, key) }); at >= 0 {
			return n.children[at]
		}
	}
	return nil
}

func parseYAML(path string, text []byte) (*node, error) {
	t := tree{path: path, anchors: map[string]*node{}}
	if !utf8.Valid(text) {
		line := slices.IndexFunc(bytes.Split(text, []byte("\n")), func(line []byte) bool { return !utf8.Valid(line) })
		return nil, &Error{File: path, Line: line + 1, Err: errors.New("is not UTF-8 text: save the file as UTF-8")}
	}
	file, err := parser.ParseBytes(text, 0)
	// The library's own message quotes the file, secrets and all.
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, &Error{File: path, Line: syntax.GetToken().Position.Line, Err: errors.New("not valid YAML: " + syntax.GetMessage())}
	} else if err != nil {
		return nil, &Error{File: path, Err: err}
	}
	documents := slices.DeleteFunc(file.Docs, func(doc *ast.DocumentNode) bool {
		return doc.Body == nil || doc.Body.Type() == ast.DirectiveType
	})
	switch len(documents) {
	case 0:
		return &node{kind: nothing}, nil
	case 1:
		return t.convert(documents[0].Body, 0)
	}
	return nil, t.mistake(documents[1].Body, "a second YAML document starts here: remove the --- before it")
}

type tree struct {
	path    string
	anchors map[string]*node
}

func (t tree) mistake(at ast.Node, format string, args ...any) error {
	return &Error{File: t.path, Line: at.GetToken().Position.Line, Err: fmt.Errorf(format, args...)}
}

func (t tree) convert(from ast.Node, depth int) (n *node, err error) {
	if depth > maxDepth {
		return nil, t.mistake(from, "nests deeper than the limit of %d levels", maxDepth)
	}
	n = &node{kind: scalar, line: from.GetToken().Position.Line, text: from.GetToken().Value}
	switch from := from.(type) {
	case *ast.NullNode:
		n.kind = nothing
	case *ast.StringNode:
		n.text, n.quoted = from.Value, true
	case *ast.LiteralNode:
		n.text, n.quoted = from.Value.Value, true
	case *ast.TagNode:
		return t.convert(from.Value, depth+1)
	case *ast.AnchorNode:
		if n, err = t.convert(from.Value, depth+1); err == nil {
			t.anchors[from.Name.GetToken().Value] = n
		}
		return n, err
	case *ast.AliasNode:
		target := t.anchors[from.Value.GetToken().Value]
		if target == nil {
			return nil, t.mistake(from, "no anchor for this alias; if the * is text, put it in quotes")
		}
		*n = *target
		return n, nil
	case *ast.SequenceNode:
		n.kind, err = list, t.addItems(n, from.Values, depth)
	case *ast.MappingNode:
		n.kind, err = mapping, t.addPairs(n, from.Values, depth)
	case *ast.MappingValueNode:
		n.kind, err = mapping, t.addPairs(n, []*ast.MappingValueNode{from}, depth)
	}
	for _, child := range n.children {
		if n.size += 1 + child.size; n.size > maxNodes {
			return nil, t.mistake(from, "holds more than the limit of %d values", maxNodes)
		}
	}
	return n, err
}

func (t tree) addItems(n *node, items []ast.Node, depth int) error {
	for i, item := range items {
		child, err := t.convert(item, depth+1)
		if err != nil {
			return err
		}
		child.key = strconv.Itoa(i)
		n.children = append(n.children, child)
	}
	return nil
}

func (t tree) addPairs(n *node, pairs []*ast.MappingValueNode, depth int) error {
	var merged []*node
	for _, pair := range pairs {
		child, err := t.convert(pair.Value, depth+1)
		switch {
		case err != nil:
			return err
		case !pair.Key.IsMergeKey():
			child.key, child.line = pair.Key.GetToken().Value, pair.Key.GetToken().Position.Line
			n.children = append(n.children, child)
		case child.kind == list:
			merged = append(merged, child.children...)
		default:
			merged = append(merged, child)
		}
	}
	for _, base := range merged {
		if base.kind != mapping {
			return t.mistake(pairs[0], "<< needs keys and values to merge")
		}
		for _, inherited := range base.children {
			if n.child(inherited.key) == nil {
				n.children = append(n.children, inherited)
			}
		}
	}
	return nil
}
