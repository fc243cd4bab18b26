package config

import (
	"iter"
	"reflect"
)

// Named is a mapping from names that the user chooses, in the order written.
type Named[T any] []Item[T]

// Item is one entry of a Named.
type Item[T any] struct {
	Name  string
	Value T
}

// Get returns the value with the given name.
func (n Named[T]) Get(name string) (value T, ok bool) {
	for i := range n {
		if n[i].Name == name {
			return n[i].Value, true
		}
	}
	return value, false
}

// All yields the names and values in order.
func (n Named[T]) All() iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for _, item := range n {
			if !yield(item.Name, item.Value) {
				return
			}
		}
	}
}

// Names returns the names in order.
func (n Named[T]) Names() []string {
	names := make([]string, len(n))
	for i := range n {
		names[i] = n[i].Name
	}
	return names
}

// named lets the loader fill a Named of any type.
type named interface {
	add(name string) reflect.Value
}

func (n *Named[T]) add(name string) reflect.Value {
	*n = append(*n, Item[T]{Name: name})
	return reflect.ValueOf(&(*n)[len(*n)-1].Value).Elem()
}
