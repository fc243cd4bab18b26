package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/syncline/syncline/client"
)

func Example() {
	ctx := context.Background()
	node, err := client.New(os.Getenv("SYNCLINE_URL"), os.Getenv("SYNCLINE_TOKEN"), client.Options{})
	if err != nil {
		log.Fatal(err)
	}

	if err := node.Put(ctx, "tariffs", "peak", json.RawMessage(`{"price": 0.31}`)); err != nil {
		log.Fatal(err)
	}

	// A change goes in only while the record is still what it was based on.
	_, base, err := node.Get(ctx, "tariffs", "peak")
	if err != nil {
		log.Fatal(err)
	}
	for _, data := range []string{`{"price":0.35}`, `{"price":0.29}`} {
		err := node.Apply(ctx, "tariffs", client.Change{ID: "peak", Base: base, Data: json.RawMessage(data)})
		if problem, refused := errors.AsType[*client.Problem](err); refused {
			fmt.Println(problem.Status, problem.Conflicts)
		} else if err != nil {
			log.Fatal(err)
		}
	}

	// To follow the collection, call Log again with After: page.Cursor.
	page, err := node.Log(ctx, "tariffs", client.LogQuery{Wait: time.Minute})
	if err != nil {
		log.Fatal(err)
	}
	for _, entry := range page.Entries {
		fmt.Printf("%s %s\n", entry.ID, entry.Data)
	}
	// Output:
	// 409 [peak]
	// peak {"price":0.35}
}
