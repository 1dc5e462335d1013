// Package page turns rollouts and analyses into HTML: the console's pages, and the same evidence as one file.
// It does no I/O, and a page refers to nothing outside itself.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	htmltext "html"
	"html/template"
	"io"
	"regexp"
	"strings"
	"sync"
)

//go:embed assets
var assets embed.FS

// Frame is what every page has around its content.
type Frame struct {
	// Sections are the links in the header. A page with none is a file: it has no script, no link and no button.
	Sections []Link
	// Path is the page's own address, to come back to after signing in.
	Path string
	// User is who is signed in. CanSignIn and CanSignOut say which is offered.
	User                  string
	CanSignIn, CanSignOut bool
	// Place names the cluster, where it is known.
	Place string
	// Runnable, if set, completes each command that the page suggests.
	Runnable func(command string) string
}

// Link is a label with an address.
type Link struct {
	Label, URL string
	Current    bool
}

// Content is the middle of a page.
type Content interface {
	// head names the template, and the page.
	head() (template, title string)
}

// kit is what is made from the assets, on first use.
type kit struct {
	templates     *template.Template
	style, script string
	// The Content-Security-Policy of a file, and of a served page.
	filePolicy, policy string
}

var loadKit = sync.OnceValue(func() kit {
	read := func(name string) string {
		text, _ := assets.ReadFile("assets/" + name) // it is embedded
		// A browser hashes the text with its line ends mended.
		return strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	k := kit{templates: template.Must(template.New("").Funcs(functions()).ParseFS(assets, "assets/*.html")), style: read("console.css"), script: read("console.js")}
	k.filePolicy = "default-src 'none'; base-uri 'none'; img-src data:; style-src " + hashSource(k.style)
	k.policy = k.filePolicy + "; script-src " + hashSource(k.script) + "; connect-src 'self'; form-action 'self'; frame-ancestors 'none'"
	return k
})

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Policy is the Content-Security-Policy of a served page: its own style and script, and nothing from elsewhere.
func Policy() string { return loadKit().policy }

// Write writes a whole page.
func Write(w io.Writer, frame Frame, content Content) error {
	k := loadKit()
	name, title := content.head()
	var body strings.Builder
	if err := k.templates.ExecuteTemplate(&body, name, content); err != nil {
		return fmt.Errorf("drawing the page: %w", err)
	}
	return k.templates.ExecuteTemplate(w, "frame", struct {
		Frame
		Title, FilePolicy string
		Style             template.CSS
		Script            template.JS
		Body              template.HTML
	}{frame, title, k.filePolicy, template.CSS(k.style), template.JS(k.script), template.HTML(frame.withRunnable(body.String()))})
}

var suggested = regexp.MustCompile(`<code class="command">([^<]*)</code>`)

func (f Frame) withRunnable(body string) string {
	if f.Runnable == nil {
		return body
	}
	return suggested.ReplaceAllStringFunc(body, func(code string) string {
		command := htmltext.UnescapeString(suggested.FindStringSubmatch(code)[1])
		return `<code class="command">` + htmltext.EscapeString(f.Runnable(command)) + "</code>"
	})
}

// WriteFile writes a page that needs no server.
func WriteFile(w io.Writer, content Content) error { return Write(w, Frame{}, content) }

// Notice is a page that says one thing.
type Notice struct {
	Mark
	Message string
	Back    Link
}

func (n Notice) head() (string, string) { return "notice", n.Label }

// SignIn asks for a token.
type SignIn struct {
	// Kubernetes and APIToken say which kinds are of use.
	Kubernetes, APIToken bool
	// Local says that a link with a key signs in, and no token.
	Local         bool
	Problem, Next string
}

func (SignIn) head() (string, string) { return "sign-in", "Sign in" }
