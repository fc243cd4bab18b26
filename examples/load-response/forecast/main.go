// Command forecast is the outside program of the load-response flow.
package main

import (
	"log"
	"os"

	loadresponse "github.com/syncline/syncline/examples/load-response"
)

func main() {
	if err := loadresponse.Forecast(os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}
