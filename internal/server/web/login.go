package web

import (
	_ "embed"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/auth/keyring"
	"github.com/syncline/syncline/internal/server/rest"
)

//go:embed openapi.yaml
var openAPI []byte

// LoginLink returns the address that signs a browser in to the node at baseURL.
// The secret is in the fragment, which browsers send to no server or proxy.
func LoginLink(baseURL, secret string) string {
	return strings.TrimRight(baseURL, "/") + "/#login=" + secret
}

type session struct {
	Token     string    `json:"token"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// Login returns the routes that begin and end a browser's session.
func Login(logins *keyring.Logins, log *slog.Logger) rest.Feature {
	begin := func(w http.ResponseWriter, r *rest.Request) error {
		const largest = 1 << 10 // anyone may call this route
		r.Body = http.MaxBytesReader(nil, r.Body, largest)
		var body struct {
			Secret string `json:"secret"`
		}
		if r.ReadJSON(&body) != nil {
			return rest.BadRequest(`send {"secret":"..."}, with what follows "#login=" in the link`)
		}
		created, grant, err := logins.Redeem(r.Context(), body.Secret)
		if errors.Is(err, keyring.ErrLoginSpent) {
			return rest.Errorf(http.StatusForbidden, "%v", err)
		} else if err != nil {
			return err
		}
		log.Info("a login link was used", "token", grant.Name, "from", r.RemoteAddr)
		return rest.WriteJSON(w, http.StatusOK, session{created.Reveal(), grant.ExpiresAt})
	}
	end := func(w http.ResponseWriter, r *rest.Request) error {
		return rest.Answer(w, http.StatusNoContent, nil, logins.End(r.Context(), r.Grant))
	}
	return rest.Feature{OpenAPI: openAPI, Routes: []rest.Route{
		{Method: http.MethodPost, Path: "/-/login", Access: rest.Public, Handle: begin},
		{Method: http.MethodDelete, Path: "/-/login", Access: rest.AnyToken, Handle: end},
	}}
}
