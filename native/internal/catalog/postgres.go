package catalog

import (
	"database/sql"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"lakeio/native/internal/errs"
)

const (
	postgresConnectTimeout = 10 * time.Second
	// A cluster's tasks connect only to register a write, and must not use up the server's slots.
	postgresIdleTime = 2 * time.Second
)

func connectPostgres(uri string) (db *sql.DB, location string, err error) {
	config, err := pgx.ParseConfig(uri)
	if err != nil || hasStrayAt(uri) {
		// The parser's message quotes the URI, and cannot find the password in a malformed one.
		return nil, "", errs.New(errs.InvalidInput,
			"the catalog is not a valid postgresql://user:password@host:port/database URI; "+
				"percent-encode any of @ / ? # %% in its parts, and check its parameters and the files they name")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = postgresConnectTimeout
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "lakeio"
	}
	db = stdlib.OpenDB(*config)
	db.SetConnMaxIdleTime(postgresIdleTime)
	address := net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))
	return db, "postgresql://" + address + "/" + config.Database, nil
}

// hasStrayAt reports a URI in which part of an unescaped password could pass for the host or the
// database, which errors do show.
func hasStrayAt(uri string) bool {
	_, rest, _ := strings.Cut(uri, "://")
	at := strings.LastIndexByte(rest, '@')
	return at >= 0 && strings.ContainsAny(rest[:at], "@/?#")
}
