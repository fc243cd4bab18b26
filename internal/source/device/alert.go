package device

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/store"
)

// StatusCollection gets a record for each change of a device's state.
const StatusCollection = "device-status"

// An Alert is the data of a record in StatusCollection.
type Alert struct {
	Node   string    `json:"node"`
	Source string    `json:"source"`
	Device string    `json:"device"`
	Time   time.Time `json:"time"`
	State  State     `json:"state"`
	// Previous is empty in a device's first record.
	Previous State `json:"previous,omitempty"`
	// Newest is zero for a device that has never reported.
	Newest time.Time `json:"newest,omitzero"`
	Error  string    `json:"error,omitempty"`
}

// id starts with the node's name, so that gateways can share a hub's collection.
func (a *Alert) id() string {
	const longest = 100
	device := a.Device
	if len(device) > longest {
		device = fmt.Sprintf("%s~%08x", strings.ToValidUTF8(device[:longest], ""), crc32.ChecksumIEEE([]byte(device)))
	}
	return string(reading.AppendInstant([]byte(a.Node+"/"+a.Source+"/"), device, a.Time))
}

// alertCursor holds a device's last recorded state. It does not name the node, so
// one that takes the device over from another repeats nothing.
func alertCursor(source, device string) string { return "poll/" + source + "/state/" + device }

// Recorded returns the last recorded state of each of a source's devices.
func Recorded(ctx context.Context, st *store.Store, source string) (map[string]State, error) {
	states, prefix := map[string]State{}, alertCursor(source, "")
	return states, st.View(ctx, StatusCollection, func(snap *store.Snapshot) error {
		for cursor, err := range snap.Cursors(store.Range{Prefix: prefix}) {
			if err != nil {
				return err
			}
			states[strings.TrimPrefix(cursor.Name, prefix)] = State(cursor.Value)
		}
		return nil
	})
}

// record stores alerts together with the states that they lead to.
func record(ctx context.Context, st *store.Store, alerts []Alert) error {
	if len(alerts) == 0 {
		return nil
	}
	changes := make([]store.Change, len(alerts))
	for i := range alerts {
		data, err := json.Marshal(&alerts[i])
		if err != nil {
			return err
		}
		changes[i] = store.Change{ID: alerts[i].id(), Data: data}
	}
	return st.Update(ctx, StatusCollection, func(tx *store.Tx) error {
		for _, alert := range alerts {
			tx.SetCursor(alertCursor(alert.Source, alert.Device), []byte(alert.State))
		}
		_, err := tx.Write(changes...)
		return err
	})
}
