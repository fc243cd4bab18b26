package jq

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/syncline/syncline/internal/format/numtext"
)

// numberForms gather the missing values, so that number(-9999, "M") has one result.
const numberForms = `
	def number(missing; $decimal): _number([missing] | flatten; $decimal);
	def number(missing): _number([missing] | flatten; null);
	def number: _number(null; null);`

var numberFunction = gojq.WithFunction("_number", 2, 2, func(input any, arguments []any) any {
	missing, _ := arguments[0].([]any) // null is none
	number, err := readNumber(input, missing, arguments[1])
	if err != nil {
		return fmt.Errorf("number: %w", err)
	}
	return number
})

// withNumber defines number ahead of a query's own functions, which may replace it.
func withNumber(q *gojq.Query) *gojq.Query {
	forms, _ := gojq.Parse(numberForms) // a constant
	with := *q
	with.FuncDefs = slices.Concat(forms.FuncDefs, q.FuncDefs)
	return &with
}

func readNumber(input any, missing []any, sign any) (any, error) {
	var decimal numtext.Decimal
	switch sign {
	case nil:
	case ".":
		decimal = numtext.Point
	case ",":
		decimal = numtext.Comma
	default:
		return nil, errors.New(`the decimal sign must be "." or ","`)
	}
	if text, isText := input.(string); isText {
		input = strings.TrimSpace(text)
	}
	if isAmong(input, missing) {
		return nil, nil
	}
	number, err := numberOf(input, decimal)
	if err != nil || isAmong(number, missing) {
		return nil, err
	}
	return number, nil
}

func isAmong(value any, values []any) bool {
	return slices.ContainsFunc(values, func(other any) bool { return gojq.Compare(value, other) == 0 })
}

func numberOf(value any, decimal numtext.Decimal) (any, error) {
	switch value := value.(type) {
	case bool, []any, map[string]any:
		return nil, fmt.Errorf("%s is not a number", gojq.Preview(value))
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, nil
		}
	case string:
		number, err := decimal.Read(value)
		switch {
		case err != nil:
			return nil, fmt.Errorf(`%w: give the decimal sign, as in number(null; ",") or number(null; ".")`, err)
		case number != "":
			return json.Number(number), nil
		case numtext.IsMissing(value):
			return nil, nil
		default:
			return nil, fmt.Errorf("%.40q is not a number: if it stands for none, write number(%.40[1]q)", value)
		}
	}
	return value, nil
}
