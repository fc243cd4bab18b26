package flow_test

import "testing"

func TestMistakesAreRefusedWithTheirKey(t *testing.T) {
	const ok = `class: collect, jq: empty`
	r := newRig(t, idle)
	for flows, want := range map[string]string{
		`f: {services: {a: {after: [b], ` + ok + `}, b: {after: [a], ` + ok + `}}}`: ":1: flows.f.services.a.after: services wait for each other in a cycle: a -> b -> a",
		`f: {services: {a: {after: [x], ` + ok + `}}}`:                              `a.after: there is no service named "x"`,
		`f: {services: {a: {class: store, jq: .}}}`:                                 "a.class: the class must be collect, analyze or control",
		`f: {services: {a: {class: collect}}}`:                                      "a: needs exactly one of run, http and jq",
		`f: {services: {a: {class: collect, run: python a.py}}}`:                    "a.run: is a list of arguments",
		`f: {services: {a: {class: collect, jq: ".["}}}`:                            "a.jq: invalid jq",
		`f: {services: {a: {class: collect, http: "ftp://x"}}}`:                     "a.http.url:",
		`f: {services: {a/b: {` + ok + `}}}`:                                        "is not a service name",
		`f: {services: {a: {writes: _flows, ` + ok + `}}}`:                          "a.writes:",
		`f: {services: {a: {reads: [_tokens], ` + ok + `}}}`:                        "a.reads.0.collection:",
		`f: {services: {a: {reads: [x, x], ` + ok + `}}}`:                           "a.reads.1: repeats",
		`f: {services: {a: {reads: [{collection: x, mode: window}], ` + ok + `}}}`:  "a.reads.0.window: is required",
		`F: {services: {a: {` + ok + `}}}`:                                          "flows.F: a flow's name",
		`f: {}`:                                                                     "f.services: must name",
		`f: {mechanism: queue, services: {a: {` + ok + `}}}`:                        "can only be planned",
		`f: {speed: {read: fast}, services: {a: {` + ok + `}}}`:                     "f.speed.read:",
		`f: {trigger: {cron: "61 * * * *"}, services: {a: {` + ok + `}}}`:           "f.trigger.cron:",
		`f: {trigger: {cron: "0 0 30 2 *"}, services: {a: {` + ok + `}}}`:           "never comes",
		`f: {trigger: {change: x}, services: {a: {writes: y, ` + ok + `}}}, g: {trigger: {change: y}, services: {a: {writes: x, ` + ok + `}}}`: "cycle: f -> g -> f",
	} {
		if _, err := r.load("flows: {" + flows + "}"); err == nil {
			t.Errorf("accepted %s", flows)
		} else {
			r.contains(err.Error(), want)
		}
	}
}
