package readers_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/syncline/syncline/test/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func TestAnExportPipesIntoAnotherNode(t *testing.T) {
	var logger strings.Builder
	logger.WriteString("Logger 7\nStation;Date;Level\n")
	for day := range 28 {
		for station := range 250 {
			fmt.Fprintf(&logger, "s%d;%02d/02/2024 08:00;%d,50\n", station, day+1, day)
		}
	}
	from, to := e2e.NewNode(t, ""), e2e.NewNode(t, "")
	from.WriteFile("logger.csv", logger.String())
	load := []string{"import", "river", "logger.csv", "--device", "station", "--time", "date", "--timezone", "+08:00"}
	if result := from.Fail("line 3", load...); !strings.Contains(result.Stderr, "nothing was stored") {
		t.Error(result)
	}
	if got := from.Run(append(load, "--time-format", "%d/%m/%Y %H:%M")...); !strings.Contains(got, "7,000 created") {
		t.Error(got)
	}

	sheet := from.Run(
		"export", "river", "--device", "s7", "--from", "2024-02-03", "--to", "2024-02-04", "--format", "csv",
	)
	if lines := strings.Split(
		sheet, "\n",
	); len(lines) != 2 ||
		!strings.HasSuffix(lines[1], ",s7,2024-02-03T00:00:00Z,s7,03/02/2024 08:00,2.50,") {
		t.Error(sheet)
	}
	whole := from.Run("export", "river")
	if result := to.Try(
		whole, "import", "river", "-",
	); result.Code != 0 || len(whole) < 1<<20 ||
		to.Run("export", "river") != whole {
		t.Errorf("the copy of %d bytes differs: %s", len(whole), result)
	}
}

func TestMistakesInTransferFlags(t *testing.T) {
	n := e2e.NewNode(t, "")
	n.Fail("--from", "export", "c", "--from", "01/02/2024")
	n.Fail("must be after", "export", "c", "--from", "2024-01-02", "--to", "2024-01-02")
	n.Fail("use ndjson or csv", "export", "c", "--format", "xlsx")
	n.Fail("missing.csv", "import", "c", "missing.csv")
}
