package statuspage

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
)

// A browser is one tab of headless Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context

	mu         sync.Mutex
	complaints []string
}

func startBrowser(t *testing.T) *browser {
	path, err := exec.LookPath(cmp.Or(os.Getenv("LAKEIO_TEST_CHROMIUM"), "chromium"))
	if err != nil {
		stop := t.Skipf
		if os.Getenv("CI") == "true" {
			stop = t.Fatalf
		}
		stop("%v: install Chromium (apt install chromium), or name it in LAKEIO_TEST_CHROMIUM", err)
	}
	// chromedp's defaults turn off background networking and sync, and the sandbox only for root.
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(3*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(quit)
	b := &browser{t: t}
	b.ctx, cancel = chromedp.NewContext(ctx, chromedp.WithListener(b.note))
	t.Cleanup(cancel)
	return b
}

// note collects what the console would show, and requests for anything but a page.
func (b *browser) note(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *log.EventEntryAdded:
		// The console repeats the status of a page, which open checks.
		if !strings.Contains(e.Entry.Text, "the server responded with a status of") {
			b.complaints = append(b.complaints, e.Entry.Text)
		}
	case *runtime.EventExceptionThrown:
		b.complaints = append(b.complaints, e.ExceptionDetails.Text)
	case *network.EventRequestWillBeSent:
		if e.Type != network.ResourceTypeDocument && !strings.HasPrefix(e.Request.URL, "data:") {
			b.complaints = append(b.complaints, "a request for "+e.Request.URL)
		}
	}
}

func (b *browser) takeComplaints() (complaints []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	complaints, b.complaints = b.complaints, nil
	return complaints
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, action)
	require.NoError(b.t, err)
	return value
}

// arrive takes a step that loads a page.
func (b *browser) arrive(status int, step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	response, err := chromedp.RunResponse(b.ctx, step)
	require.NoError(b.t, err)
	require.EqualValues(b.t, status, response.Status)
	require.NotContains(b.t, run(b, chromedp.Evaluate[string]("document.documentElement.outerHTML")), secret)
	require.Empty(b.t, b.texts("script, img"))
	require.Empty(b.t, b.takeComplaints())
}

func (b *browser) open(status int, address string) {
	b.t.Helper()
	b.arrive(status, chromedp.Navigate(address))
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.arrive(http.StatusOK, chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) texts(selector string) []string {
	b.t.Helper()
	return run(b, chromedp.Evaluate[[]string](
		fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => (e.innerText ?? e.textContent).replace(/\s+/g, " ").trim())`, selector)))
}

func (b *browser) shows(selector string, words ...string) {
	b.t.Helper()
	text := strings.Join(b.texts(selector), "\n")
	for _, word := range words {
		require.Contains(b.t, text, word)
	}
}

// flaws lists text that is too faint by WCAG's level AA, controls with no name, and what is too wide.
const flaws = `(() => {
	const luminance = colour => {
		const [r, g, b] = colour.match(/[\d.]+/g).map(v => v / 255).map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	const behind = e => {
		const colour = getComputedStyle(e).backgroundColor;
		return colour === "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : colour;
	};
	const found = [];
	for (const e of document.body.querySelectorAll("*:not(title)")) {
		if ([...e.childNodes].some(n => n.nodeType === Node.TEXT_NODE && n.data.trim())) {
			const style = getComputedStyle(e);
			const ratio = luminance(e instanceof SVGElement ? style.fill : style.color) / luminance(behind(e));
			if (Math.max(ratio, 1 / ratio) < 4.5) found.push("faint: " + e.outerHTML);
		}
		if (e.matches("a, button, input[type=search], svg:not([aria-hidden])") && !(e.ariaLabel ?? e.textContent).trim()) {
			found.push("no name: " + e.outerHTML);
		}
		if (e.matches(".card, .scroll") && e.scrollWidth > e.clientWidth) found.push("too wide: " + (e.id || e.ariaLabel));
	}
	if (document.documentElement.scrollWidth > innerWidth) found.push("the page is too wide");
	return found;
})()`

// inspect checks the page on a wide screen and a narrow one, light and dark. It saves pictures of
// them if LAKEIO_TEST_SCREENSHOTS names a folder.
func (b *browser) inspect(name string) {
	b.t.Helper()
	backgrounds := map[string]bool{}
	for _, scheme := range []string{"dark", "light"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		require.NoError(b.t, err)
		backgrounds[run(b, chromedp.Evaluate[string]("getComputedStyle(document.body).backgroundColor"))] = true
		for _, width := range []int64{360, 1280} {
			run(b, chromedp.EmulateViewport(width, 800))
			view := fmt.Sprintf("%s-%s-%d", name, scheme, width)
			if folder := os.Getenv("LAKEIO_TEST_SCREENSHOTS"); folder != "" {
				require.NoError(b.t, os.WriteFile(filepath.Join(folder, view+".png"), run(b, chromedp.FullScreenshot(100)), 0o600))
			}
			require.Empty(b.t, run(b, chromedp.Evaluate[[]string](flaws)), view)
		}
	}
	require.Len(b.t, backgrounds, 2, "the style sheet must apply, and follow the colour scheme")
}

// serve puts the page below the root, as a proxy might, and returns its address.
func serve(l testLake) string {
	server := httptest.NewServer(http.StripPrefix("/status", patientPage(l)))
	l.t.Cleanup(server.Close)
	return server.URL + "/status/"
}

func TestInBrowser(t *testing.T) {
	b := startBrowser(t)
	site := serve(busyLake(t))
	step := func(name string, test func(t *testing.T)) {
		t.Run(name, func(t *testing.T) {
			b.t = t
			test(t)
		})
	}

	step("overview", func(t *testing.T) {
		b.open(http.StatusOK, site)
		b.inspect("overview")
		require.Equal(t, []string{"shop.payments", "shop.orders"}, b.texts("#tables tbody a")[:2])
		require.Equal(t, []string{"Compaction fails", "Compaction due", "Healthy"}, b.texts("#tables .status")[:3])
		require.Equal(t, []string{"10", "1", "1", "1"}, b.texts(".tiles dt + dd"))
		b.shows("#failing", "shop.payments", "a data file is missing")
		b.shows("#failures", "shop.payments", "a data file is missing")
		b.shows("#work", "Compaction of shop.customers", "Compaction of shop.orders Running")
		b.shows("#instances", "host-1 instance-1")

		run(b, chromedp.SendKeys(chromedp.CSS("input[type=search]"), "SHOP."))
		b.click("form button")
		b.click("#tables th:first-child a")
		require.Equal(t, []string{"shop.customers", "shop.orders", "shop.payments", "shop.returns"}, b.texts("#tables tbody a"))
	})

	step("table", func(t *testing.T) {
		b.open(http.StatusOK, site+"table?name=shop.orders")
		b.inspect("table")
		require.Equal(t, []string{"1 run: 4", "3 runs: 4", "16–31 runs: 2"}, b.texts("#runs g:has(rect) title"))
		heights := run(b, chromedp.Evaluate[[]float64](`[...document.querySelectorAll("#runs rect")].map(r => r.getBoundingClientRect().height)`))
		require.InDeltaSlice(t, []float64{plotHeight, plotHeight, plotHeight / 2}, heights, 0.5)
		require.Equal(t, []string{"0", "1", "2", "3", "4"}, b.texts("#runs .tick"))
		require.Equal(t, []string{"0 B to 64 KiB: 46"}, b.texts("#sizes g:has(.marked) title"))
		require.Equal(t, []string{"64 KiB to 256 KiB: 4"}, b.texts("#sizes g:has(.plain) title"))
		b.shows("#buckets tbody tr:first-child", `region="eu"`, "17")
		b.shows("#schema", "id key int64 not null", "region key partition string", "With tax")
		b.shows("#layout", "region, id", "deduplicate")
		b.shows("#options", "target-file-size 1 MiB")
		b.shows("#consumers", "billing 14 commits", "search-index up to date")
		b.shows("#tags", "first-load snapshot 1")
		require.Len(t, b.texts("#history tbody th"), snapshotsPerPage)
		b.click("#history [rel=next]")
		require.Equal(t, []string{"3", "2", "1"}, b.texts("#history tbody th"))
	})

	step("odd names", func(t *testing.T) {
		for _, name := range slices.Backward(oddNames) {
			b.open(http.StatusOK, site+"?q="+url.QueryEscape(strings.TrimSpace(name)))
			b.click("#tables tbody a")
			require.Equal(t, []string{strings.NewReplacer("\u202e", `\u202e`, "\n", `\n`).Replace(name)}, b.texts("h1"))
		}
		b.inspect("odd")
		for _, place := range []string{".comment", "#schema .name", "#schema p", "#schema code", "#tags", "#consumers"} {
			b.shows(place, markup)
		}
		b.shows("#buckets", "<img src")
	})

	step("empty and broken", func(t *testing.T) {
		b.open(http.StatusOK, site+"table?name=shop.returns")
		b.inspect("empty-table")
		b.shows("main", "Empty", "Nothing has been committed yet")

		b.open(http.StatusNotFound, site+"table?name="+url.QueryEscape(markup))
		b.shows("main", "No such table", "<img src")
		b.click("main a")
		b.shows("h1", "Overview")
		b.open(http.StatusNotFound, site+"no/such/page")
		b.click("main a")
		b.shows("h1", "Overview")

		b.open(http.StatusOK, serve(connect(t, lakeio.Config{})))
		b.inspect("empty-lake")
		b.shows("main", "no tables yet", "No instance")

		b.open(http.StatusServiceUnavailable, serve(unreachableLake(t)))
		b.inspect("catalog-down")
		b.shows("h1", "The catalog does not answer")
	})

	step("the policy stops a script, and the test hears of it", func(t *testing.T) {
		b.open(http.StatusOK, site)
		require.False(t, run(b, chromedp.Evaluate[bool](
			`document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = true"})); "ran" in window`)))
		require.Eventually(t, func() bool {
			return strings.Contains(strings.Join(b.takeComplaints(), ""), "Content Security Policy")
		}, time.Minute, 10*time.Millisecond)
	})
}
