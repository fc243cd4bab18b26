package docs

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/syncline/syncline/test/e2e"
)

var (
	inlineCode  = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestRelativeLinksAndAnchorsResolve(t *testing.T) {
	project := os.DirFS(e2e.Root)
	for _, page := range pages(t, "*.md", "*/*.md", "*/*/*.md") {
		for _, target := range linksIn(t, page) {
			file, anchor, _ := strings.Cut(target, "#")
			if _, err := fs.Stat(project, file); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, file)
			} else if anchor != "" && !slices.Contains(anchorsIn(t, file), anchor) {
				t.Errorf("%s links to %s, which has no heading #%s", page, file, anchor)
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	listed := linksIn(t, "README.md")
	for _, page := range pages(t, "docs/*.md") {
		if !slices.Contains(listed, page) {
			t.Errorf("README.md does not list %s", page)
		}
	}
}

func pages(t *testing.T, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, err := fs.Glob(os.DirFS(e2e.Root), pattern)
		if err != nil || len(found) == 0 {
			t.Fatalf("no page matches %s: %v", pattern, err)
		}
		paths = append(paths, found...)
	}
	return paths
}

// linksIn returns a page's links within the project, as paths from its root.
func linksIn(t *testing.T, page string) (targets []string) {
	t.Helper()
	for _, match := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(e2e.ReadPage(t, page).Prose(), ""), -1) {
		switch target := match[1]; {
		case strings.HasPrefix(target, "#"):
			targets = append(targets, page+target)
		case !strings.Contains(target, "://"):
			targets = append(targets, path.Join(path.Dir(page), target))
		}
	}
	return targets
}

// anchorsIn returns a page's headings as GitHub spells them in a link.
func anchorsIn(t *testing.T, page string) (anchors []string) {
	t.Helper()
	for _, match := range heading.FindAllStringSubmatch(e2e.ReadPage(t, page).Prose(), -1) {
		anchors = append(
			anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"),
		)
	}
	return anchors
}
