// Package loadresponse is the example flow's outside program, and its files
// for the demo to carry.
package loadresponse

import _ "embed"

// Config is the flow's configuration.
//
//go:embed syncline.yaml
var Config string

// Tariffs holds a demand curve and a tariff, as lines for import.
//
//go:embed tariffs.ndjson
var Tariffs string
