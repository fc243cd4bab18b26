package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/syncline/syncline/client"
	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/auth/keyring"
	"github.com/syncline/syncline/internal/server/api"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/sqlite"
)

// TestMain starts the node that the tests and the examples find in the environment.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "client")
	if err != nil {
		log.Fatal(err)
	}
	s := store.New(sqlite.New(dir), store.Options{})
	tokens := keyring.New(s)
	admin, err := tokens.Create(context.Background(), auth.Grant{Name: "admin", Admin: true})
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	defer s.Close()
	node := httptest.NewServer(api.New(api.Options{Store: s, Tokens: tokens}))
	defer node.Close()
	err = errors.Join(os.Setenv("SYNCLINE_URL", node.URL), os.Setenv("SYNCLINE_TOKEN", admin.Reveal()))
	if err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// connect also names a collection that no earlier run has used.
func connect(t *testing.T) (node *client.Client, collection string) {
	node, err := client.New(os.Getenv("SYNCLINE_URL"), os.Getenv("SYNCLINE_TOKEN"), client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(node.Close)
	return node, fmt.Sprint("c", time.Now().UnixNano())
}

func TestIDsAndDataStayExact(t *testing.T) {
	node, c := connect(t)
	ids := []string{".", "..", "a b", "a+b", "a/b", "é"}
	dataOf := func(id string) json.RawMessage {
		return fmt.Appendf(nil, `{"n":9223372036854775807,"f":1.0,"s":"<\u00e9\/>","id":"%s"}`, id)
	}
	for _, id := range ids {
		if err := node.Put(t.Context(), c, id, dataOf(id)); err != nil {
			t.Fatal(err)
		}
	}
	for _, id := range ids {
		if data, _, err := node.Get(t.Context(), c, id); err != nil || !slices.Equal(data, dataOf(id)) {
			t.Errorf("%q holds %s, %v", id, data, err)
		}
	}
	if err := node.Delete(t.Context(), c, ".."); err != nil {
		t.Fatal(err)
	}
	_, _, err := node.Get(t.Context(), c, "..")
	if problem, ok := errors.AsType[*client.Problem](err); !ok || problem.Status != http.StatusNotFound {
		t.Errorf("the deleted record gave %v", err)
	}
	page, err := node.Log(t.Context(), c, client.LogQuery{Limit: 1, Earliest: time.Unix(0, 0)})
	if err != nil || !page.More || !slices.Equal(page.Entries[0].Data, dataOf(".")) {
		t.Errorf("got %+v, %v", page, err)
	}
}

func TestRecordsCrossesPages(t *testing.T) {
	node, c := connect(t)
	changes := make([]client.Change, 1500)
	for i := range changes {
		changes[i] = client.Change{ID: fmt.Sprintf("a+ %04d", i), Data: json.RawMessage("{}")}
	}
	if err := node.Apply(t.Context(), c, changes...); err != nil {
		t.Fatal(err)
	}
	next := 100
	for entry, err := range node.Records(t.Context(), c, client.Range{Prefix: "a+", From: "a+ 0100", To: "a+ 1400"}) {
		if err != nil || entry.ID != changes[next].ID {
			t.Fatalf("got %q, %v; want %q", entry.ID, err, changes[next].ID)
		}
		next++
	}
	if next != 1400 {
		t.Errorf("stopped before %d", next)
	}
}
