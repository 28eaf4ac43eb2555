package statuspage

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
)

// patientPage waits for every measurement, however busy the machine.
func patientPage(l testLake) *handler {
	h := New(l.Lake).(*handler)
	h.survey.patience = time.Hour
	return h
}

func get(t *testing.T, h http.Handler, status int, address string) string {
	t.Helper()
	response := httptest.NewRecorder()
	h.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, address, nil))
	require.Equal(t, status, response.Code, response.Body.String())
	require.Contains(t, response.Header().Get("Content-Security-Policy"), "default-src 'none'")
	return response.Body.String()
}

func TestTheNeediestOfManyTablesComesFirst(t *testing.T) {
	l := connect(t, lakeio.Config{})
	for i := range tablesPerPage + 2 {
		l.create(fmt.Sprintf("a.t%02d", i), lakeio.TableSpec{})
	}
	l.write(l.create("z.needy", lakeio.TableSpec{}), 8, 1, "eu")
	h := patientPage(l)
	rows := func(address string) []string {
		return strings.Split(get(t, h, http.StatusOK, address), `href="table?name=`)[1:]
	}
	require.Len(t, rows("/"), tablesPerPage)
	require.Regexp(t, `(?s)^z\.needy.*Compaction due`, rows("/")[0])
	require.Len(t, rows("/?page=2"), 3)
	require.Regexp(t, `^z\.needy`, rows("/?page=99999&sort=name")[2])
	require.Len(t, rows("/?page=-1&sort=nonsense"), tablesPerPage)
	require.Contains(t, get(t, h, http.StatusOK, "/?q=nothing&page=2"), "No table has")
}

func TestBadAddressesAreExplained(t *testing.T) {
	h := patientPage(connect(t, lakeio.Config{}))
	require.Contains(t, get(t, h, http.StatusNotFound, "/nothing"), "No such page")
	require.Contains(t, get(t, h, http.StatusBadRequest, "/table"), "is not a table name")
	require.Less(t, len(get(t, h, http.StatusRequestURITooLong, "/table?name="+strings.Repeat("x.", 1<<16))), 20<<10)
}

func TestAPageDoesNotWaitForAHugeTable(t *testing.T) {
	l := connect(t, lakeio.Config{})
	l.create("a.huge", lakeio.TableSpec{})
	h, release := patientPage(l), make(chan struct{})
	defer close(release)
	h.survey.patience = time.Millisecond
	h.survey.health = func(context.Context, string) (lakeio.Health, error) {
		<-release
		return lakeio.Health{}, nil
	}
	require.Contains(t, get(t, h, http.StatusOK, "/"), "Still measuring 1 table,")
	page := get(t, h, http.StatusOK, "/table?name=a.huge")
	require.Contains(t, page, "Still measuring")
	require.Contains(t, page, "With tax")
}

func TestConstantVisitsCostTheCatalogLittle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const each, visits = 10 * time.Millisecond, 600
		var measured atomic.Int64
		s := newSurvey(func(context.Context, string) (lakeio.Health, error) {
			measured.Add(1)
			time.Sleep(each)
			return lakeio.Health{}, nil
		})
		tables := make([]string, 1000)
		for i := range tables {
			tables[i] = fmt.Sprint("a.t", i)
		}
		start := time.Now()
		require.InDelta(t, int(s.patience/each), len(s.all(t.Context(), tables)), 1)
		for range visits {
			time.Sleep(time.Second)
			s.all(t.Context(), tables)
		}
		require.Less(t, time.Duration(measured.Load())*each, time.Since(start)/8)
		known := s.all(t.Context(), tables)
		require.Len(t, known, len(tables))
		require.WithinDuration(t, time.Now(), known[tables[999]].At, 3*time.Minute)
		time.Sleep(time.Hour) // for the last sweep to end
	})
}

func TestASweepStopsAtAnOutageAndLaterRecovers(t *testing.T) {
	outage, tables := lakeio.Errorf(lakeio.ErrStorage, "down"), []string{"a.a", "a.b", "a.c"}
	s := newSurvey(func(context.Context, string) (lakeio.Health, error) { return lakeio.Health{Files: 1}, outage })
	s.patience = time.Hour
	known := s.all(t.Context(), tables)
	require.Len(t, known, 1)
	require.Equal(t, failing, conditionOf("a.a", known["a.a"], nil).Level)
	outage = nil
	known = s.all(t.Context(), tables)
	for _, name := range tables {
		require.Equal(t, "Healthy", conditionOf(name, known[name], nil).Label)
	}
}

func TestAConsumerIsBehindAfterAQuarterOfAnHour(t *testing.T) {
	for lag, label := range map[time.Duration]string{14 * time.Minute: "Healthy", 16 * time.Minute: "Consumer behind"} {
		health := lakeio.Health{Files: 1, Consumers: []lakeio.ConsumerLag{{}, {Behind: lag}}}
		require.Equal(t, label, conditionOf("a.b", &measurement{Health: health}, nil).Label)
	}
}

func TestSmallFilesAreMarkedAcrossClasses(t *testing.T) {
	c := sizesChart(lakeio.Health{SmallFiles: 1_200_001, FileSizes: []lakeio.SizeClass{
		{Below: 64 << 10, Files: 1_200_000}, {Below: 1 << 20, Files: 4}, {Below: 4 << 20, Files: 1},
	}})
	var bars, ticks []string
	for _, b := range c.Bars {
		bars = append(bars, fmt.Sprint(b.Label, " ", b.Marked, " ", b.Height))
	}
	for _, mark := range c.Ticks {
		ticks = append(ticks, brief(mark.Count))
	}
	require.Equal(t, []string{"64K 1200000 112", "1M 1 2", "4M 0 2"}, bars)
	require.Equal(t, []string{"0", "500k", "1M", "1.5M"}, ticks)
}

func TestRepeatsOfAFailureTakeOneLine(t *testing.T) {
	again, other := lakeio.Work{Table: "a.a", Error: "no room"}, lakeio.Work{Table: "a.b", Error: "no room"}
	shown := activityOf(lakeio.Activity{Failed: []lakeio.Work{again, again, other, again}})
	require.Equal(t, []failure{{again, 2}, {other, 0}}, shown.Failed)
}

func TestRefreshingIsAskedFor(t *testing.T) {
	h := patientPage(connect(t, lakeio.Config{}))
	for address, header := range map[string]string{"/": "", "/?refresh=on": refreshSeconds} {
		response := httptest.NewRecorder()
		h.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, address, nil))
		require.Equal(t, header, response.Header().Get("Refresh"))
	}
}
