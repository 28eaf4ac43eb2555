// Package backup writes and reads the backup of a catalog, which docs/recovery.md specifies: gzip of
// JSON Lines, with a header, the rows of each SQL table after a line that names it, and a trailer.
//
// The trailer's digest covers the rows and not the header, so it also tells whether a catalog has
// changed since a backup. gzip's own checksum covers the header.
package backup

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"hash"
	"io"
	"strconv"
	"time"

	"github.com/klauspost/compress/gzip"

	"lakeio/native/internal/catalog"
)

const (
	signature = "lakeio-catalog-backup"
	version   = 1
	// bufferBytes is also the size of a request to the store.
	bufferBytes = 1 << 20
)

// Header says whose backup it is.
type Header struct {
	Signature     string    `json:"format"`
	Version       int       `json:"version"`
	CatalogFormat int       `json:"catalog_format"`
	Release       string    `json:"release"`
	Time          time.Time `json:"time"`

	// The ids are those of the warehouse's marker. The locations hold no secret.
	Warehouse         string `json:"warehouse"`
	Catalog           string `json:"catalog"`
	WarehouseLocation string `json:"warehouse_location"`
	CatalogLocation   string `json:"catalog_location"`
}

// Trailer totals the rows.
type Trailer struct {
	// Tables counts the lake's tables, and Rows the rows of all SQL tables.
	Tables int    `json:"tables"`
	Rows   int64  `json:"rows"`
	SHA256 string `json:"sha256"`
}

type section struct {
	Table   string   `json:"table"`
	Columns []string `json:"columns"`
}

// tally makes a trailer from the lines between it and the header.
type tally struct {
	Trailer
	digest hash.Hash
}

func newTally() *tally { return &tally{digest: sha256.New()} }

func (t *tally) countRow(table *catalog.Layout) {
	if t.Rows++; table.Name == "lakeio_tables" {
		t.Tables++
	}
}

func (t *tally) trailer() Trailer {
	t.SHA256 = hex.EncodeToString(t.digest.Sum(nil))
	return t.Trailer
}

// Write streams a backup of the catalog, from one consistent read. It calls wrote after each row.
func Write(ctx context.Context, out io.Writer, header Header, c *catalog.Catalog, wrote func()) (Trailer, error) {
	header.Signature, header.Version, header.CatalogFormat = signature, version, catalog.FormatVersion
	compressed, err := gzip.NewWriterLevel(out, gzip.BestSpeed)
	if err != nil {
		return Trailer{}, err
	}
	lines := bufio.NewWriterSize(compressed, bufferBytes)
	if err := json.NewEncoder(lines).Encode(header); err != nil {
		return Trailer{}, err
	}
	trailer, err := writeRows(ctx, lines, c, wrote)
	if err == nil {
		err = json.NewEncoder(lines).Encode(trailer)
	}
	if err == nil {
		err = lines.Flush()
	}
	if err == nil {
		err = compressed.Close()
	}
	return trailer, err
}

// Fingerprint returns the trailer that a backup of the catalog would have.
func Fingerprint(ctx context.Context, c *catalog.Catalog) (Trailer, error) {
	return writeRows(ctx, io.Discard, c, func() {})
}

func writeRows(ctx context.Context, out io.Writer, c *catalog.Catalog, wrote func()) (Trailer, error) {
	t := newTally()
	out = io.MultiWriter(out, t.digest)
	var current *catalog.Layout
	var line []byte
	err := c.Dump(ctx, func(table *catalog.Layout, row []any) error {
		if table != current {
			current = table
			if err := json.NewEncoder(out).Encode(section{table.Name, table.Columns}); err != nil {
				return err
			}
		}
		t.countRow(table)
		wrote()
		line = appendRow(line[:0], row)
		_, err := out.Write(line)
		return err
	})
	return t.trailer(), err
}

func appendRow(line []byte, row []any) []byte {
	separator := byte('[')
	for _, value := range row {
		line, separator = append(line, separator), ','
		switch value := value.(type) {
		case int64:
			line = strconv.AppendInt(line, value, 10)
		case string:
			quoted, _ := json.Marshal(value) // every string has a JSON form
			line = append(line, quoted...)
		case []byte:
			line = append(base64.StdEncoding.AppendEncode(append(line, '"'), value), '"')
		default:
			line = append(line, "null"...)
		}
	}
	return append(line, "]\n"...)
}
