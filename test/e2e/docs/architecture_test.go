package docs

import (
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/syncline/syncline/test/e2e"
)

var (
	layerRow  = regexp.MustCompile(`(?m)^\| (.+?) \| (.+) \|$`)
	inProject = regexp.MustCompile(`github\.com/syncline/syncline/(?:internal/)?(\S+)`)
)

type layer struct {
	name  string
	depth int
}

func (l layer) isFeature() bool {
	return slices.Contains([]string{"Sources", "Flows", "Sync", "Delivery"}, l.name)
}

func TestImportsFollowTheTableOfPackages(t *testing.T) {
	named := map[string]layer{}
	for depth, row := range layerRow.FindAllStringSubmatch(string(e2e.ReadPage(t, "docs/architecture.md").Section("Packages")), -1) {
		for _, code := range inlineCode.FindAllString(row[2], -1) {
			named[strings.Trim(code, "`")] = layer{row[1], depth}
		}
	}
	layerOf := func(pkg string) layer {
		for name := pkg; name != "."; name = path.Dir(name) {
			if found, ok := named[name]; ok {
				return found
			}
		}
		t.Fatalf("the table lacks %s", pkg)
		return layer{}
	}

	imports := importsInProject(t)
	for pkg := range named {
		if _, exists := imports[pkg]; !exists {
			t.Errorf("the table names %s, which is no package", pkg)
		}
	}
	for pkg, all := range imports {
		from := layerOf(pkg)
		for _, imported := range all {
			if strings.HasPrefix(imported, "examples/") {
				continue
			}
			if to := layerOf(imported); to.depth < from.depth || to != from && to.isFeature() && from.isFeature() {
				t.Errorf("%s (%s) imports %s (%s)", pkg, from.name, imported, to.name)
			}
		}
	}
}

func TestConfigImportsOnlyWhatChecksAValue(t *testing.T) {
	for _, imported := range importsInProject(t)["config"] {
		if imported != "record" && path.Dir(imported) != "format" {
			t.Errorf("config imports %s", imported)
		}
	}
}

// importsInProject names packages as the table does.
func importsInProject(t *testing.T) map[string][]string {
	list := exec.Command(
		"go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./internal/...", "./client", "./filelock",
	)
	list.Dir = e2e.Root
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	imports := map[string][]string{}
	for line := range strings.Lines(string(output)) {
		var names []string
		for _, match := range inProject.FindAllStringSubmatch(line, -1) {
			names = append(names, match[1])
		}
		imports[names[0]] = names[1:]
	}
	return imports
}
