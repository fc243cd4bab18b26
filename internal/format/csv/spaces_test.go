package csv_test

import (
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/format/csv"
)

func TestColumnsPartedBySpaces(t *testing.T) {
	const day = "time|level / 2026-01-02|1.5"
	for text, want := range map[string]string{
		"  time\u00a0level \r\n 2026-01-02 \t 1.5\r\n":                               day,
		"The time of each level, for gauge 7\n\ntime level\n2026-01-02 1.5\n":        day,
		"# about time\n# more on the time\n#time level\n#UTC m\n2026-01-02 1.5\n#\n": day,
		strings.Repeat("# a b c\n", 300) + "# time level\n2026-01-02 1.5\n":          day,
		"Gauge 7\n# a \"quote\", left\ntime level\n2026-01-02 1.5\n":                 day,
		"time level\n2026-01-02 03:00 1.5\n":                                         "time|level / 2026-01-02 03:00|1.5",
		"date time site\n2026-01-02 03:00 \"Old Mill\"\n":                            "date|time|site / 2026-01-02|03:00|Old Mill",
		"#time level\n#UTC m\n":                                                      "time|level",
	} {
		if got, err := table(text, csv.Options{Spaces: true, Expect: []string{"time", "level"}}); got != want {
			t.Errorf("%.80q gives %q, %v", text, got, err)
		}
	}
}

func TestAGapBetweenSpacesShiftsNoCell(t *testing.T) {
	for _, text := range []string{
		"time a b\n2026-01-02   2\n2026-01-03 1 2\n", "time a b\n2026-01-02 03:00   2\n2026-01-03 03:00 1 2\n",
	} {
		got, err := table(text, csv.Options{Spaces: true})
		if err == nil || !strings.Contains(err.Error(), "line 2: 2 cells") {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	}
}

func TestUnitRowsAreSkippedButDataNever(t *testing.T) {
	for _, text := range []string{
		"time,level\nUTC,m\n2026-01-02,x\n", "time,level\n20d,14n\n,1\n2026-01-02,x\n", "time,level\n2026-01-02,x\n",
		"time,level\nUTC,m\ntime,level\nUTC,m\n,Avg\n2026-01-02,x\n",
	} {
		if got, err := table(text, csv.Options{UnitRows: 2}); got != "time|level / 2026-01-02|x" {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	}
}
