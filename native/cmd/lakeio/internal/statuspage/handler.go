// Package statuspage serves the read-only status page of a lake: an overview at /, and each table at
// /table?name=db.table.
//
// Invariants:
//   - It reads only the catalog, and shows neither the lake's options nor a table's properties, either
//     of which may hold a secret.
//   - A page is one response with no script, and its links are relative, so a proxy may move it.
//   - Every list on a page has a limit, and so has the time that a page waits.
package statuspage

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"errors"
	"html/template"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	lakeio "lakeio/native"
)

var (
	//go:embed templates/*.html
	templateFiles embed.FS
	//go:embed style.css
	style string

	templates = template.Must(template.New("").Funcs(functions).ParseFS(templateFiles, "templates/*.html"))

	styleHash = sha256.Sum256([]byte(style))
	policy    = "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(styleHash[:]) + "'; " +
		"img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

const (
	catalogTimeout = 10 * time.Second
	refreshSeconds = "15"

	// Links repeat the query. The longest name of a table, escaped, is well within this.
	maxQueryBytes = 4096
)

type handler struct {
	lake   *lakeio.Lake
	survey *survey
}

// New returns the page of a lake. It does nothing while nobody looks, and needs no closing.
func New(lake *lakeio.Lake) http.Handler {
	return &handler{lake, newSurvey(func(ctx context.Context, name string) (lakeio.Health, error) {
		table, err := lake.Table(ctx, name)
		if err != nil {
			return lakeio.Health{}, err
		}
		return table.Health(ctx)
	})}
}

// frame is what every page has.
type frame struct {
	Title string
	Now   time.Time
	// Root leads from this page to the overview.
	Root  string
	query url.Values
}

// With returns the address of this page with parameters set, or dropped if their value is empty.
func (f frame) With(namesAndValues ...string) string {
	query := maps.Clone(f.query)
	for i := 0; i < len(namesAndValues); i += 2 {
		if name, value := namesAndValues[i], namesAndValues[i+1]; value == "" {
			query.Del(name)
		} else {
			query.Set(name, value)
		}
	}
	return "?" + query.Encode()
}

// Param returns a parameter of the request.
func (f frame) Param(name string) string { return f.query.Get(name) }

type problem struct {
	frame
	Advice, Detail string
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), catalogTimeout)
	defer cancel()
	f := frame{Now: time.Now(), Root: "./" + strings.Repeat("../", max(0, strings.Count(r.URL.Path, "/")-1)), query: url.Values{}}
	if len(r.URL.RawQuery) > maxQueryBytes {
		f.Title = "The address is too long"
		render(w, http.StatusRequestURITooLong, "problem.html", problem{frame: f, Advice: "No table has so long a name."})
		return
	}
	f.query = r.URL.Query()
	if f.Param("refresh") != "" {
		w.Header().Set("Refresh", refreshSeconds)
	}
	var page any
	var name string
	var err error
	switch r.URL.Path {
	case "/":
		name = "overview.html"
		page, err = h.overview(ctx, f)
	case "/table":
		name = "table.html"
		page, err = h.table(ctx, f)
	default:
		f.Title = "No such page"
		render(w, http.StatusNotFound, "problem.html", problem{frame: f, Advice: "Check the address."})
		return
	}
	if err != nil {
		status, p := explain(f, err)
		render(w, status, "problem.html", p)
		return
	}
	render(w, http.StatusOK, name, page)
}

func explain(f frame, err error) (int, problem) {
	p, status := problem{frame: f, Detail: err.Error()}, http.StatusServiceUnavailable
	switch {
	case errors.Is(err, lakeio.ErrNotFound):
		status, p.Title, p.Advice = http.StatusNotFound, "No such table", "It may have been dropped or renamed."
	case errors.Is(err, lakeio.ErrInvalidInput):
		status, p.Title, p.Advice = http.StatusBadRequest, "This page cannot be shown", "The lake refused the request."
	case errors.Is(err, lakeio.ErrStorage), errors.Is(err, lakeio.ErrCancelled):
		p.Title, p.Advice = "The catalog does not answer", "Check that its database is running and can be reached from this host. Then reload."
	default:
		status, p.Title, p.Advice = http.StatusInternalServerError, "This page cannot be shown", "The catalog could not be read."
	}
	return status, p
}

func render(w http.ResponseWriter, status int, name string, page any) {
	var body bytes.Buffer
	if err := templates.ExecuteTemplate(&body, name, page); err != nil {
		slog.Error("the status page failed", "page", name, "error", err)
		http.Error(w, "The page failed, which is a bug in lakeio. The log has the cause.", http.StatusInternalServerError)
		return
	}
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // the visitor has left
}
