package catalog

import (
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"lakeio/native/internal/errs"
)

const postgresConnectTimeout = 10 * time.Second

func connectPostgres(uri string) (_ driver.Connector, location string, err error) {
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
	address := net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))
	location = "postgresql://" + address + "/" + config.Database
	// A database may hold a catalog in each schema, and a restore must not take one for another.
	if path := config.RuntimeParams["search_path"]; path != "" {
		location += "?search_path=" + path
	}
	return stdlib.GetConnector(*config), location, nil
}

// hasStrayAt reports a URI in which part of an unescaped password could pass for the host or the
// database, which errors do show.
func hasStrayAt(uri string) bool {
	_, rest, _ := strings.Cut(uri, "://")
	at := strings.LastIndexByte(rest, '@')
	return at >= 0 && strings.ContainsAny(rest[:at], "@/?#")
}

var postgresHungUp = postgresCodeIn(
	"08000", // connection_exception
	"08003", // connection_does_not_exist
	"08006", // connection_failure
	"25P03", // idle_in_transaction_session_timeout
	"57P01", // admin_shutdown
	"57P02", // crash_shutdown
	"57P05", // idle_session_timeout
)

func postgresLost(err error) bool {
	if _, refused := errors.AsType[*pgconn.PgError](err); refused {
		return postgresHungUp(err)
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, driver.ErrBadConn) || errors.Is(err, pgconn.ErrConnClosed)
}
