package jq

import "encoding/json"

// treeOf builds the value that gojq works on, with numbers left as text.
func treeOf(valid []byte) any {
	tree, _ := treeReader{valid, string(valid)}.value(0)
	return tree
}

// A treeReader cuts all of a tree's strings from one copy of its JSON.
type treeReader struct {
	json []byte
	text string
}

// value returns the value that starts at i, and where it ends.
func (r treeReader) value(i int) (tree any, end int) {
	if i >= len(r.json) {
		return nil, i
	}
	switch r.json[i] {
	case '"':
		return r.string(i)
	case '[':
		return r.array(i)
	case '{':
		return r.object(i)
	}
	end = skipValue(r.json, i)
	switch r.json[i] {
	case 'n':
		return nil, end
	case 't', 'f':
		return r.json[i] == 't', end
	default:
		return json.Number(r.text[i:end]), end
	}
}

func (r treeReader) string(i int) (text string, end int) {
	end, escaped := skipString(r.json, i)
	if escaped {
		return string(unquote(r.json[i:end])), end
	}
	return r.text[i+1 : max(end-1, i+1)], end
}

func (r treeReader) array(i int) (array []any, end int) {
	array = []any{}
	for i = skipSpace(r.json, i+1); i < len(r.json) && r.json[i] != ']'; i = skipComma(r.json, end) {
		var element any
		element, end = r.value(i)
		array = append(array, element)
	}
	return array, i + 1
}

func (r treeReader) object(i int) (object map[string]any, end int) {
	object = map[string]any{}
	for i = skipSpace(r.json, i+1); i < len(r.json) && r.json[i] != '}'; i = skipComma(r.json, end) {
		var name string
		name, end = r.string(i)
		object[name], end = r.value(skipPunctuation(r.json, end))
	}
	return object, i + 1
}

func skipComma(b []byte, i int) int {
	i = skipSpace(b, i)
	if i < len(b) && b[i] == ',' {
		return skipSpace(b, i+1)
	}
	return i
}
