package api

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/server/rest"
)

// serve carries one request through admission, its handler and, should either
// fail, the problem that says why.
func (s *Server) serve(route rest.Route, w http.ResponseWriter, r *http.Request) {
	a := &answer{ResponseWriter: w, control: http.NewResponseController(w)}
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	switch err := s.handle(route, a, r); {
	case err != nil && !a.begun:
		s.writeProblem(a, r, err)
	case err != nil:
		_ = s.problemFor(r, err) // for the log
		fallthrough
	// The server writes the end of the answer, perhaps long after the rest.
	case a.pace() != nil:
		// Only a cut connection tells the caller that what it has is not all.
		panic(http.ErrAbortHandler)
	}
}

func (s *Server) handle(route rest.Route, a *answer, r *http.Request) error {
	memory := reservation{total: &s.bodyBytes}
	defer memory.release()
	request := &rest.Request{BaseURL: s.baseURL(r), Reserve: memory.add}
	ctx := r.Context()
	if route.Access != rest.Public {
		t, err := bearerToken(r)
		if err != nil {
			return err
		}
		pass, err := s.options.Tokens.Admit(ctx, t)
		if err != nil {
			return err
		}
		defer pass.Release()
		ctx, request.Grant = pass.Context, pass.Grant
	}
	request.Request = r.WithContext(ctx)
	if err := authorize(route.Access, request); err != nil {
		return err
	}
	defer a.interruptWhenDone(ctx)()
	err := limitBody(a, request.Request)
	if err == nil {
		err = route.Handle(a, request)
	}
	// A stalled body ends the context too, but is the better explanation.
	if cause := context.Cause(ctx); cause != nil && (err != nil || !a.begun) && !errors.Is(err, errStalled) {
		return cause
	}
	return err
}

func bearerToken(r *http.Request) (auth.Token, error) {
	scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return auth.Token{}, rest.Errorf(http.StatusUnauthorized,
			`send the header "Authorization: Bearer TOKEN"; "syncline token create" on this node prints a token`)
	}
	return auth.Parse(text)
}

// authorize checks the route's demand, and sets the collection and the scope.
func authorize(access rest.Access, r *rest.Request) error {
	if access == rest.Admin && !r.Grant.Admin {
		return rest.Errorf(http.StatusForbidden, "token %q is not an admin token", r.Grant.Name)
	}
	if access == rest.Monitor && !r.Grant.Admin && !r.Grant.Monitor {
		return rest.Errorf(
			http.StatusForbidden,
			`token %q is not for monitoring; "syncline token create NAME --monitor" prints one that is`, r.Grant.Name,
		)
	}
	if access != rest.Read && access != rest.Write {
		return nil
	}
	r.Collection = r.PathValue("collection")
	if err := record.CheckCollection(r.Collection); err != nil {
		return rest.Errorf(http.StatusNotFound, "%v", err)
	}
	verb, scope := "read", r.Grant.Readable
	if access == rest.Write {
		verb, scope = "write", r.Grant.Writable
	}
	r.Scope = scope(r.Collection)
	if r.Scope.Empty() {
		return rest.Errorf(http.StatusForbidden, "token %q may not %s collection %q", r.Grant.Name, verb, r.Collection)
	}
	return nil
}

// checkID refuses an id that no record can have, or that is out of scope.
func checkID(r *rest.Request, id string) error {
	if err := record.CheckID(id); err != nil {
		return rest.BadRequest("%v", err)
	}
	if !r.Scope.Contains(id) {
		return rest.Errorf(
			http.StatusForbidden, "id %q is out of reach: here token %q covers the ids that start with %q", id,
			r.Grant.Name, []string(r.Scope),
		)
	}
	return nil
}
