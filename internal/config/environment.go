package config

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
)

var variable = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*)(:-[^}]*)?\}`)

// expand replaces ${NAME} and ${NAME:-fallback} in one value; $${ stands for
// ${. It runs after parsing, so no variable can change the file's structure.
func (o *origin) expand(text string) (string, error) {
	var errs []error
	expanded := variable.ReplaceAllStringFunc(text, func(match string) string {
		parts := variable.FindStringSubmatch(match)
		name, fallback := parts[1], parts[2]
		if name == "" {
			return "${"
		}
		value, set := os.LookupEnv(name)
		switch {
		case value != "":
			o.fromEnvironment = append(o.fromEnvironment, value)
		case fallback != "":
			return strings.TrimPrefix(fallback, ":-")
		case !set:
			errs = append(errs, fmt.Errorf("the environment variable %s is not set (to keep the text as it is, write $${%[1]s})", name))
		}
		return value
	})
	return expanded, errors.Join(errs...)
}
