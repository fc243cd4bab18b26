package config

import _ "embed"

//go:generate go test -run TestSchemaIsCurrent -update

// Schema is the JSON Schema of the file, for editors. It is generated from this
// package's structs and the comments on their fields.
//
//go:embed syncline.schema.json
var Schema string
