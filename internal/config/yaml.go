package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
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
	// merged is set on what << brought in, which follows a mapping's own keys.
	merged bool

	// The decoder notes the text with its variables replaced, and the file that it names.
	expanded, file string
}

// child prefers the key as written to another spelling of it.
func (n *node) child(key string) *node {
	at := slices.IndexFunc(n.children, func(c *node) bool { return c.key == key })
	if at < 0 {
		at = slices.IndexFunc(n.children, func(c *node) bool { return sameKey(c.key, key) })
	}
	if at < 0 {
		return nil
	}
	return n.children[at]
}

// unquotedSign finds a value that YAML takes for structure where text was meant,
// such as {node}/ or .a + ": " + .b.
var unquotedSign = regexp.MustCompile(`^[\s-]*\w+: +([{[%@]|[^"'\s].*: )`)

// syntaxHint says what most often mends a line that is not valid YAML.
func syntaxHint(text []byte, number int) string {
	lines := bytes.Split(text, []byte("\n"))
	if number < 1 || number > len(lines) {
		return ""
	}
	switch line := bytes.TrimLeft(lines[number-1], " "); {
	case bytes.HasPrefix(line, []byte("\t")):
		return "; indent with spaces, not tabs"
	case bytes.HasPrefix(line, []byte("```")):
		return "; remove the ``` lines around the text"
	case unquotedSign.Match(line):
		return `; put text in quotes if it starts with {, [, % or @, or holds ": "`
	}
	return ""
}

func parseYAML(path string, text []byte) (*node, error) {
	t := tree{path: path, anchors: map[*yaml.Node]*node{}}
	if !utf8.Valid(text) {
		line := slices.IndexFunc(bytes.Split(text, []byte("\n")), func(line []byte) bool { return !utf8.Valid(line) })
		return nil, &Error{File: path, Line: line + 1, Err: errors.New("is not UTF-8 text: save the file as UTF-8")}
	}
	root := &node{kind: nothing}
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		err := documents.Decode(&document)
		if syntax, ok := errors.AsType[*yaml.LoadError](err); ok {
			return nil, &Error{
				File: path,
				Line: syntax.Mark.Line,
				Err:  errors.New("not valid YAML: " + syntax.Message + syntaxHint(text, syntax.Mark.Line)),
			}
		}
		switch {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, &Error{File: path, Err: err}
		case len(document.Content) == 0 || document.Content[0].Tag == "!!null":
			continue
		case root.kind != nothing:
			return nil, t.mistake(document.Content[0], "a second YAML document starts here: remove the --- before it")
		}
		root, err = t.convert(document.Content[0], 0)
		if err != nil {
			return nil, err
		}
	}
}

type tree struct {
	path    string
	anchors map[*yaml.Node]*node
}

func (t tree) mistake(at *yaml.Node, format string, args ...any) error {
	return &Error{File: t.path, Line: at.Line, Err: fmt.Errorf(format, args...)}
}

func (t tree) convert(from *yaml.Node, depth int) (n *node, err error) {
	if depth > maxDepth {
		return nil, t.mistake(from, "nests deeper than the limit of %d levels", maxDepth)
	}
	n = &node{kind: scalar, line: from.Line, text: from.Value, quoted: from.Tag == "!!str"}
	switch {
	case from.Kind == yaml.AliasNode:
		target := t.anchors[from.Alias]
		if target == nil {
			return nil, t.mistake(from, "this alias is inside its own anchor")
		}
		*n = *target
		return n, nil
	case from.Kind == yaml.SequenceNode:
		n.kind, err = list, t.addItems(n, from.Content, depth)
	case from.Kind == yaml.MappingNode:
		n.kind, err = mapping, t.addPairs(n, from.Content, depth)
	case from.Tag == "!!null":
		n.kind = nothing
	}
	if from.Anchor != "" {
		t.anchors[from] = n
	}
	for _, child := range n.children {
		n.size += 1 + child.size
		if n.size > maxNodes {
			return nil, t.mistake(from, "holds more than the limit of %d values", maxNodes)
		}
	}
	return n, err
}

func (t tree) addItems(n *node, items []*yaml.Node, depth int) error {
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

func (t tree) addPairs(n *node, pairs []*yaml.Node, depth int) error {
	var merged []*node
	lines := map[string]int{}
	for pair := range slices.Chunk(pairs, 2) {
		key := pair[0]
		child, err := t.convert(pair[1], depth+1)
		switch {
		case err != nil:
			return err
		case key.Kind != yaml.ScalarNode:
			return t.mistake(key, "a key must be text; put text that starts with { or [ in quotes")
		case lines[key.Value] > 0:
			return t.mistake(
				key, "not valid YAML: the key %q is already defined on line %d", key.Value, lines[key.Value],
			)
		case key.Tag != "!!merge":
			child.key, child.line, lines[key.Value] = key.Value, key.Line, key.Line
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
			if lines[inherited.key] == 0 {
				child := *inherited
				child.merged, lines[child.key] = true, child.line
				n.children = append(n.children, &child)
			}
		}
	}
	return nil
}
