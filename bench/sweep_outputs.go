package main

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/ncruces/go-sqlite3/driver"
)

func init() {
	registerSweep("sinks", usualRecords/2, sweepSinks)
	registerSweep("flows", usualRecords/2, sweepFlows)
}

// A destination is a sink's keys, and a count of the records that have arrived.
type destination struct {
	name, keys string
	arrived    func() (int, error)
}

func (s *sweep) table(name, address, driver, source string) destination {
	keys := fmt.Sprintf(
		"sql: {url: %q, table: river, columns: {device: .device, time: {type: time}, level: {value: .values.level, type: float}}}",
		address,
	)
	return destination{name, keys, func() (rows int, err error) {
		db, err := sql.Open(driver, source)
		if err != nil {
			return 0, err
		}
		return rows, errors.Join(db.QueryRow("SELECT count(level) FROM river").Scan(&rows), db.Close())
	}}
}

func (s *sweep) webhook(name, format, keys string) destination {
	var mu sync.Mutex
	received := textCounter{text: []byte("firmware")}
	address := s.listen(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		_, _ = io.Copy(&received, r.Body) // a short body shows in the count
	}))
	return destination{
		name,
		fmt.Sprintf("http: {url: %q, format: %s}, %s", address, format, keys),
		func() (int, error) {
			mu.Lock()
			defer mu.Unlock()
			return received.count, nil
		},
	}
}

// mysqlTable makes a database that lasts until the size is done.
func (s *sweep) mysqlTable(server string) (destination, error) {
	address, err := url.Parse(server)
	if err != nil {
		return destination{}, err
	}
	login := mysql.NewConfig()
	login.Net, login.Addr, login.User = "tcp", address.Host, address.User.Username()
	login.Passwd, _ = address.User.Password()
	db, err := sql.Open("mysql", login.FormatDSN())
	if err != nil {
		return destination{}, err
	}
	login.DBName = fmt.Sprint("test_sweep_", os.Getpid())
	s.cleanups = append(s.cleanups, func() error {
		_, err := db.Exec("DROP DATABASE IF EXISTS " + login.DBName)
		return errors.Join(err, db.Close())
	})
	_, err = db.Exec("CREATE DATABASE " + login.DBName)
	address.Path = "/" + login.DBName
	return s.table("mysql", address.String(), "mysql", login.FormatDSN()), err
}

func (s *sweep) destinations() ([]destination, error) {
	file := filepath.Join(s.dir, "sink.db")
	all := []destination{
		s.webhook("json", "json", ""),
		s.webhook("ndjson", "ndjson", ""),
		s.webhook("influx", "influx", ""),
		s.webhook(
			"jq", "json", `rows: "select(.values.level > 0) | .values"`,
		),
		s.table("sqlite", "sqlite:"+file, "sqlite3", file),
	}
	database, err := s.newSchema()
	if database != "" {
		all = append(all, s.table("postgres", database, "pgx", database))
	}
	if broker := os.Getenv("SYNCLINE_TEST_MQTT"); broker == "" {
		fmt.Println("MQTT is absent; name a broker in SYNCLINE_TEST_MQTT")
	} else {
		// The broker's acknowledgements are what the sink counts as delivered.
		all = append(
			all, destination{name: "mqtt", keys: fmt.Sprintf(`mqtt: {url: %q, topic: "sweep/{device}"}`, broker)},
		)
	}
	if server := os.Getenv("SYNCLINE_TEST_MYSQL"); server == "" {
		fmt.Println("MySQL is absent; name a server in SYNCLINE_TEST_MYSQL")
	} else if err == nil {
		table, err := s.mysqlTable(server)
		return append(all, table), err
	}
	return all, err
}

func sweepSinks(s *sweep) {
	var all []destination
	all, s.err = s.destinations()
	config := "sinks:\n"
	for _, d := range all {
		config += fmt.Sprintf("  %s: {collection: river, %s}\n", d.name, d.keys)
	}
	n := s.newNode(config)
	n.fill("river", s.size, readingLine)
	n.time([]operation{{flat, "status --json # every sink is behind", fmt.Sprintf(`"backlog": %d,`, s.size), len(all)}})
	for _, d := range all {
		n.time([]operation{{linear, "sink deliver " + d.name, said(s.size, "record"), 1}})
		if d.arrived != nil {
			s.step(func() error {
				if arrived, err := d.arrived(); err != nil || arrived != s.size {
					return errors.Join(err, fmt.Errorf("%s got %d records", d.name, arrived))
				}
				return nil
			})
		}
	}
	n.time([]operation{
		{flat, "sink deliver # nothing to do", " 0 records delivered", len(all)},
		{linear, "sink replay sqlite", said(s.size, "record"), 1},
		{flat, "sink aside sqlite", "station", 0},
		{flat, "sink retry sqlite", " 0 set aside", 1},
	})
	n.serve(flat)
	n.time([]operation{
		{flat, "GET /-/status", `"backlog":0,`, len(all)},
		{flat, "GET /-/sinks/json", `"backlog":0,`, 1},
		{flat, "GET /-/sinks/json/aside", "station", 0},
	})
}

// sweepFlows has a flow of a service for each 100 records, beside those that read the records.
func sweepFlows(s *sweep) {
	services := max(1, s.size/100)
	n := s.newNode(layeredFlow(services, "jq: empty") + strings.TrimPrefix(`
  copy: {services: {a: {class: collect, reads: [river], writes: copied, run: [cat]}}}
  jq: {services: {a: {class: collect, reads: [river], writes: levels, jq: "{id, data: {level: .data.values.level}}"}}}
  recent: {services: {a: {class: collect, reads: [{collection: river, window: 1s}], jq: empty}}}
`, "\n"))
	n.fill("river", s.size, readingLine)
	n.time([]operation{
		{linear, "flow run copy", "succeeded", some},
		{linear, "export copied", "firmware", s.size},
		{linear, "flow run jq", "succeeded", some},
		{linear, "export levels", "level", s.size},
		{linear, "flow run copy # nothing new", "succeeded", some},
		{linear, "flow run recent # a window", "succeeded", some},
		{linear, "flow run recent # the window again", "succeeded", some},
		{linear, "flow plan f", "dataflow", some},
		{linear, "flow run f # a service for each 100", "succeeded", some},
		{linear, "flow show f", "analyze", some},
		{linear, "flow history f", "succeeded", 1},
		{linear, "status", "recent", some},
	})
	n.serve(linear)
	n.time([]operation{
		{flat, "GET /-/flows", `"recent"`, some},
		{flat, "GET /-/flows/f/runs", "succeeded", 1},
		{linear, "GET /-/flows/f/runs/last", `"s0"`, some},
		{linear, "GET /-/flows/f/runs/last?format=svg", "<svg", 1},
		{linear, "GET /-/flows/f/plan", `"s0"`, some},
		{flat, "POST /-/flows/copy/runs", "202 Accepted", 1},
	})
	n.timeViews([]view{{linear, "#/flows?name=f", "s0"}})
}
