package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var variable = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*)(:-[^}]*)?\}`)

// expand replaces ${NAME} and ${NAME:-fallback} in one value; $${ stands for
// ${. It runs after parsing, so no variable can change the file's structure.
func (o *origin) expand(text string) (string, error) {
	if !strings.Contains(text, "${") {
		return text, nil
	}
	var errs []error
	expanded := variable.ReplaceAllStringFunc(text, func(match string) string {
		parts := variable.FindStringSubmatch(match)
		name, fallback := parts[1], parts[2]
		if name == "" {
			return "${"
		}
		value, set := o.lookUp(name)
		switch {
		case value != "":
			o.fromEnvironment = append(o.fromEnvironment, value)
		case fallback != "":
			return strings.TrimPrefix(fallback, ":-")
		case !set:
			errs = append(
				errs,
				fmt.Errorf("the environment variable %s is not set (to keep the text as it is, write $${%[1]s})", name),
			)
		}
		return value
	})
	return expanded, errors.Join(errs...)
}

func (o *origin) lookUp(name string) (value string, set bool) {
	value, set = os.LookupEnv(name)
	if !set {
		value, set = o.variables[name]
	}
	return value, set
}

var assignment = regexp.MustCompile(`^(?:export\s+)?([A-Za-z_]\w*)\s*=\s*(?:"(.*)"|'(.*)'|(.*))$`)

// readVariables reads NAME.env beside NAME.yaml, if there is one, so that a
// service and its operator's commands see the same secrets. Values are literal.
func readVariables(configPath string) (map[string]string, error) {
	path := strings.TrimSuffix(configPath, filepath.Ext(configPath)) + ".env"
	text, err := readText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return parseVariables(path, string(text))
}

func parseVariables(path, text string) (map[string]string, error) {
	variables := map[string]string{}
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if parts := assignment.FindStringSubmatch(line); parts != nil {
			variables[parts[1]] = parts[2] + parts[3] + parts[4]
		} else if line != "" && line[0] != '#' {
			return nil, &Error{File: path, Line: i + 1, Err: errors.New("expected NAME=VALUE")}
		}
	}
	return variables, nil
}
