package ingest

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"lakeio/native/cmd/lakeio/internal/ingest/records"
)

const (
	orderHeader  = "id,zip,name,price,paid,day\n"
	orderRows    = "1,01234,Zoë,1234.5,true,2024-01-15\n2,94110,NA,-19.99,false,2024-02-03\n3,10001,,0.25,true,2024-12-31"
	orders       = orderHeader + orderRows + "\n"
	orderColumns = "id bigint, zip string, name string, price double, paid boolean, day date"
)

func encoded(e encoding.Encoding, text string) string {
	text, _ = e.NewEncoder().String(text)
	return text
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func TestFilesAsPeopleSaveThemGiveTheSameTable(t *testing.T) {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(orders) }
	zstdEncoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	for _, e := range []example{
		{name: "clean", text: orders},
		{name: "byte-order mark", text: "\ufeff" + orders},
		{name: "UTF-16LE", text: encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), replace(",", "\t", "\n", "\r\n"))},
		{name: "UTF-16BE", text: encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), orders)},
		{name: "UTF-16 unmarked", text: encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), orders), options: Options{Encoding: "utf-16le"}},
		{name: "Windows", text: encoded(charmap.Windows1252, orders), options: Options{Encoding: "cp1252"}},
		{name: "gzip in two members", text: gzipped(orders[:40]) + gzipped(orders[40:])},
		{name: "zstd", text: string(zstdEncoder.EncodeAll([]byte(orders), nil))},
		{name: "CRLF", text: replace("\n", "\r\n")},
		{name: "CR", text: replace("\n", "\r")},
		{name: "no last line end", text: orderHeader + orderRows},
		{name: "semicolons", text: replace(",", ";")},
		{name: "pipes", text: replace(",", " | ")},
		{name: "sep line", text: "sep=^\r\n" + replace(",", "^")},
		{name: "given delimiter", text: replace(",", "~"), options: Options{Delimiter: "~"}},
		{name: "empty rows", text: "\n" + replace("\n", "\n\n  \n,,,,,\n"), note: "line 5: this empty row is left out, of 4"},
		{name: "empty last columns", text: replace("\n", ",,\n")},
		{name: "empty first column", text: "," + strings.TrimSuffix(replace("\n", "\n,"), ",")},
		{name: "separator after rows only", text: orderHeader + strings.ReplaceAll(orderRows, "\n", ",\n") + ",\n"},
		{name: "padding", text: replace(",", " ,\t ")},
		{name: "all quoted", text: `"` + strings.TrimSuffix(replace(",", `","`, "\n", "\"\n\""), `"`)},
		{name: "title", text: "Orders of 2024\n" + orders, note: "the header is on line 2"},
		{name: "title from a spreadsheet", text: "Orders,,,,,\n,,,,,\n" + orders, note: "line 3"},
		{name: "title with a comma", text: "Orders, 2024\nExported,2025-01-01\n\n" + orders, note: "line 4"},
		{name: "comments", text: "# by a, b\n# v2\n" + orders, note: "line 3"},
		{name: "given header", text: "it's \"x\n" + orders, options: Options{HeaderLine: new(2)}},
		{name: "no header", text: orderRows, options: Options{HeaderLine: new(0), Columns: strings.Split("id,zip,name,price,paid,day", ",")}},
		{name: "units left out", text: orderHeader + ",,,EUR,,\n" + orderRows, options: Options{DataLine: 3}},
		{name: "footer", text: orders + "Total,,,1214.76,,\n\nPrinted today\n", options: Options{FooterRows: new(2)}},
		{name: "decimal comma", text: replace(",", ";", "1234.5", "1.234,50", ".", ","), note: "the comma is the decimal mark"},
		{name: "no-break thousands", text: replace(",", ";", "1234.5", "1\u00a0234,5", ".", ",")},
		{name: "thousands", text: replace("1234.5", `"1,234.50"`)},
		{name: "exponent", text: replace("1234.5", "1.2345E+03")},
		{name: "minus sign", text: replace("-19.99", "\u221219.99")},
		{name: "brackets", text: replace("-19.99", "(19.99)")},
		{name: "minus after", text: replace("-19.99", "19.99-")},
		{name: "TRUE", text: replace("true", "TRUE", "false", "False")},
		{name: "yes and no", text: replace("true", "yes", "false", "no")},
		{name: "day first", text: replace("2024-01-15", "15/01/2024", "2024-02-03", "03/02/2024", "2024-12-31", "31/12/2024"), note: "dmy"},
		{name: "month first", text: replace("2024-01-15", "1/15/2024", "2024-02-03", "2/3/2024", "2024-12-31", "12/31/2024"), note: "mdy"},
		{name: "month names", text: replace("2024-01-15", "15 Jan 2024", "2024-02-03", `"February 3, 2024"`, "2024-12-31", "31-DEC-2024")},
		{
			name: "short years", text: replace("2024-01-15", "15.01.24", "2024-02-03", "03.02.24", "2024-12-31", "31.12.24"),
			options: Options{DateOrder: "dmy", FirstYear: 1950},
		},
	} {
		e.columns, e.rows = orderColumns, strings.Replace(orderRows, "NA", `"NA"`, 1)
		e.check(t, nil, "t", "orders.txt")
	}
}

func TestAmbiguousFilesAreRefusedWithTheLineAndTheFlag(t *testing.T) {
	for _, e := range []example{
		{name: "date", text: "a,d\n1,01/01/2024\n2,01/02/2024\n", refusal: refusal("f.csv, line 3", `column "d"`, `"01/02/2024"`, "--date-order")},
		{name: "both orders", text: "a,d\n1,13/01/2024\n2,01/13/2024\n", refusal: refusal("line 3", `"01/13/2024"`, "line 2")},
		{name: "century", text: "a,d\n1,1/31/24\n", refusal: refusal("line 2", "--first-year")},
		{name: "1,234", text: "a,n\nx,\"1,234\"\n", refusal: refusal("line 2", `"1,234"`, "--decimal-mark")},
		{name: "1.234 among semicolons", text: "a;n\nx;12\ny;1.234\n", refusal: refusal("line 3", `"1.234"`, "--decimal-mark")},
		{name: "52.520 beside a list", text: "lat\ttags\n52.520\t1,2\n48.137\t3\n", refusal: refusal("line 2", `"52.520"`, "--decimal-mark")},
		{name: "both marks", text: "a;b\n1.5;2,5\n", refusal: refusal(`"2,5"`, `"1.5"`, "--decimal-mark")},
		{name: "list or number", text: "a,ids\nx,\"1,2\"\n", refusal: refusal("line 2", "--decimal-mark ,", "--type ids=string")},
		{name: "some offsets", text: "a,at\n1,2024-01-01T00:00:00Z\n2,2024-01-01 00:00\n", refusal: refusal("line 3", "--time-zone")},
		{name: "not UTF-8", text: "a,b\n1,\"x\ny\"\n2,Zo\xeb\n", refusal: refusal("line 4", `Zo\xeb`, "--encoding")},
		{name: "not in its encoding", text: "a\n\x82\n", options: Options{Encoding: "shift_jis"}, refusal: refusal("line 2", "--encoding")},
		{name: "unmarked UTF-16", text: "a\x00,\x00b\x00\n\x00", refusal: refusal("line 1", "utf-16le")},
		{name: "totals", text: orders + "Total,,,1214.76,,\n", refusal: refusal("line 5", `"Total"`, "--footer-rows 1")},
		{name: "totals and a remark", text: "a,b\nx,1\nSum:,1\nSource: us,\n", refusal: refusal("line 3", "--footer-rows 2")},
		{name: "units", text: orderHeader + ",,,EUR,,\n" + orderRows, refusal: refusal("line 2", "EUR", "--data-line 3")},
		{name: "groups above names", text: "Order,,Customer,,,\n" + orders, refusal: refusal("line 1", "line 2", "--header-line")},
		{name: "details as wide as the table", text: "Author,Bob\n\nid,name\n1,x\n2,y\n", refusal: refusal("line 3", "--header-line 3")},
		{name: "one column with commas", text: "name\nSmith, John\nDoe, Jane\n", refusal: refusal("line 1", "--header-line")},
		{name: "no header", text: orderRows, refusal: refusal("line 1", "--header-line 0")},
		{name: "no header, years", text: "Bob,1990\nAl,1985\n", refusal: refusal(`"1990"`, "--header-line 0")},
		{name: "short row", text: orders + "4,x\n", refusal: refusal("line 5", "2 cells", "--pad-rows")},
		{name: "long row", text: orders + "4,x,Doe, Jane,1,true,2024-01-01\n", refusal: refusal("line 5", "cell 7", "quotes")},
		{name: "too few names", text: "a,b\n1,2,3\n4,5,6\n", refusal: refusal("line 2", "--columns")},
		{name: "a column with no name", text: "a,,c\n1,2,3\n", refusal: refusal("line 2", "column 2", "--columns")},
		{name: "a name twice", text: "a,b, a\n1,2,3\n", refusal: refusal("line 1", `"a"`, "--columns")},
		{name: "joined files", text: orders + "\ufeff" + orders, refusal: refusal("line 5", "comes again")},
		{name: "two delimiters", text: "a,b;c\nx,y;z\n", refusal: refusal("line 1", "--delimiter")},
		{name: "open quote", text: "a,b\n1,2\n3,\"x\n4,y\n", refusal: refusal("line 3", "never closed", "--quoting none")},
		{name: "text after a quote", text: "a,b\n1,\"x\\\"y\"\n", refusal: refusal("line 2", "--quoting backslash")},
		{name: "empty", text: "", refusal: refusal("is empty")},
		{name: "only a header", text: orderHeader, refusal: refusal("no rows", "--type")},
		{name: "cut gzip", text: gzipped(orders)[:60], refusal: refusal("cut short")},
		{name: "workbook", text: "PK\x03\x04 and so on", refusal: refusal("Excel")},
		{name: "too wide", text: strings.Repeat("a,", records.MaxColumns+1), refusal: refusal("line 1", "16384")},
		{name: "unknown --type", text: orders, options: Options{Types: types("zap string")}, refusal: refusal(`"zap"`, `"zip"`)},
	} {
		e.check(t, nil, "t", "f.csv")
	}
}

func TestFlagsSettleAmbiguities(t *testing.T) {
	for _, e := range []example{
		{name: "dmy", text: "d\n01/02/2024\n", options: Options{DateOrder: "dmy"}, rows: "2024-02-01"},
		{name: "mdy", text: "d\n01/02/2024\n", options: Options{DateOrder: "mdy"}, rows: "2024-01-02"},
		{name: "ymd", text: "d\n49/02/03\n50/02/03\n", options: Options{DateOrder: "ymd", FirstYear: 1950}, rows: "2049-02-03\n1950-02-03"},
		{name: "order of another column", text: "a,b\n01/02/2024,13/02/2024\n", rows: "2024-02-01,2024-02-13", note: "dmy"},
		{name: "point", text: "a;b\n1.234;1,234\n", options: Options{DecimalMark: "."}, rows: "1.234,1234"},
		{name: "comma", text: "a;b\n1.234;1,234\n", options: Options{DecimalMark: ","}, rows: "1234,1.234"},
		{name: "mark of another column", text: "a;b\n1.234;0,5\n", rows: "1234,0.5"},
		{name: "1.234 among commas", text: "a,b\n1.234,x\n", rows: "1.234,x"},
		{name: "totals as data", text: "a,b\nShell,1\nTotal,2\n", options: Options{FooterRows: new(0)}, rows: "Shell,1\nTotal,2"},
		{name: "short rows", text: "a,b,c\n1,2,3\n4\n", options: Options{PadRows: true}, rows: "1,2,3\n4,,"},
		{name: "empty rows", text: "a,b\n,\n\nx,\n", options: Options{KeepEmptyRows: true}, rows: ",\nx,"},
		{name: "null", text: "a,b,c\nNA,\"NA\",-1\nx,y,2\n", options: Options{Nulls: []string{"NA", "-1"}}, rows: ",\"NA\",\nx,y,2"},
		{name: "spaces", text: "a,b\n x , 1 \n", options: Options{KeepSpaces: true}, rows: `" x ",1`},
		{name: "backslashes", text: `a,b` + "\n" + `1,"x\"y\\\n"`, options: Options{Quoting: "backslash"}, rows: `1,"x""y\\n"`},
		{name: "no quoting", text: "a\tb\n1\t\"Al\" B\n", options: Options{Quoting: "none"}, rows: `1,"""Al"" B"`},
		{name: "types", text: "a,b\n007,1\n", options: Options{Types: types("a int, b string")}, columns: "a int, b string", rows: "7,1"},
		{name: "serial dates", text: "day\n45306\n", rows: "45306", note: "spreadsheet's dates"},
		{name: "skip", text: "a,b\n1,2\n", options: Options{SkipColumns: []string{"a"}}, columns: "b bigint", rows: "2"},
		{name: "positions", text: "1,x\n", options: Options{HeaderLine: new(0)}, columns: "column_1 bigint, column_2 string", rows: "1,x"},
		{name: "index of pandas", text: ",a\n0,x\n1,y\n", columns: "column_1 bigint, a string", rows: "0,x\n1,y", note: "column_1"},
		{name: "years as names", text: "land,2023,2024\nx,1,2\n", columns: "land string, 2023 bigint, 2024 bigint", rows: "x,1,2"},
		{name: "quoted line ends", text: "a,b\r\n\"x\r\n\"\"y\"\"\",\"\"\r\n", rows: "\"x\r\n\"\"y\"\"\",\"\""},
		{
			name: "zone", text: "at\n2024-01-01 12:00\n2024-03-31 03:00\n2024-07-01T12:00Z\n", options: Options{TimeZone: "Europe/Paris"},
			rows: "2024-01-01T11:00:00Z\n2024-03-31T01:00:00Z\n2024-07-01T12:00:00Z",
		},
		{name: "skipped hour", text: "at\n2024-03-31 02:30\n", options: Options{TimeZone: "Europe/Paris"}, refusal: refusal("twice or never")},
		{name: "repeated hour", text: "at\n2024-10-27 02:30\n", options: Options{TimeZone: "Europe/Paris"}, refusal: refusal("twice or never")},
	} {
		e.check(t, nil, "t", "f.csv")
	}
}

func TestInferredTypesHoldEveryValue(t *testing.T) {
	for _, c := range []struct{ values, typ, want, note string }{
		{"1 -2 9223372036854775807 -9223372036854775808", "bigint", "", ""},
		{"1 9223372036854775808", "decimal(38, 0)", "", ""},
		{"1 " + strings.Repeat("9", 39), "string", "", "no type exactly"},
		{"12345 01234 54321", "string", "", `"01234"`},
		{"+442071234567 +15551234567", "string", "", ""},
		{"12E345 10E100", "string", "", ""},
		{"1.5 2 1e21 0.30000000000000004 5e-324 -0.0", "double", "1.5 2.0 1e+21 0.30000000000000004 5e-324 -0.0", ""},
		{"0.5 9007199254740993", "decimal(38, 1)", "0.5 9007199254740993.0", ""},
		{"3.141592653589793238 1", "decimal(38, 18)", "3.141592653589793238 1.000000000000000000", ""},
		{"1e400 1", "string", "", "no type exactly"},
		{"1 NaN -inf", "double", "1.0 NaN -Infinity", ""},
		{"Nan Inf", "string", "", ""},
		{"1 n/a 3", "bigint", "1  3", `"n/a"`},
		{"None nil", "string", "", ""},
		{"1 2 #DIV/0! 4", "string", "", `"#DIV/0!"`},
		{"$5 $6.50", "string", "", "has a unit"},
		{"1.0 2.0", "double", "", "--type v=bigint"},
		{"(1) (2)", "string", "", ""},
		{"192.168.100.200 10.100.100.100", "string", "", ""},
		{"1.2.10 2024.1.2", "string", "", ""},
		{"NO NO", "string", "", ""},
		{"Y F", "string", "", ""},
		{"t f", "boolean", "true false", ""},
		{"1 0", "bigint", "", ""},
		{"2024-02-29 2023-02-29 2024-03-01", "string", "", `"2023-02-29"`},
		{"2024/1/2 2024-01-02T03:04:05.678", "timestamp(us)", "2024-01-02T00:00:00 2024-01-02T03:04:05.678", ""},
		{"2024-01-02T03:04:05.123456789+05:30", "timestamp(ns, UTC)", "2024-01-01T21:34:05.123456789Z", ""},
		{"9999-01-02T03:04:05.123456789", "string", "", "nanoseconds"},
		{"12:05AM 3:04:05pm", "time(us)", "00:05:00 15:04:05", ""},
		{"3:45 4:10", "string", "", ""},
	} {
		rows := func(values string) string { return "x," + strings.ReplaceAll(values, " ", "\nx,") }
		if c.want == "" {
			c.want = c.values
		}
		e := example{name: c.values, text: "k,v\n" + rows(c.values), columns: "k string, v " + c.typ, rows: rows(c.want), note: c.note}
		e.check(t, nil, "t", "f.csv")
	}
}

// Blocks end inside quotes, between CR and LF, and before the footer.
func TestTheLastOfManyRowsDecidesTheType(t *testing.T) {
	const rows = 2500
	var text, want strings.Builder
	text.WriteString("n,text\r\n")
	for i := range rows {
		filler := `"""` + strings.Repeat("é", 400+i%97) + "\n\""
		fmt.Fprintf(&text, "%d,%s\r\n", i, filler)
		fmt.Fprintf(&want, "%d,%s\n", i, filler)
	}
	example{
		name: "text", text: text.String() + "007,x\r\nend\r\n", options: Options{FooterRows: new(1)},
		columns: "n string, text string", rows: want.String() + "007,x", note: fmt.Sprintf("line %d", 2*rows+2),
	}.check(t, nil, "t", "f.csv")
}

func TestATableThatExistsRefusesValuesThatWouldChange(t *testing.T) {
	lake := newLake(t)
	createTable(t, lake, "t", "order_id smallint not null, f float, d double, m decimal(5, 2), day date, ms timestamp(ms), tz timestamptz, b boolean, s string")
	for _, c := range []struct{ column, value, want, remedy string }{
		{"order_id", "12.0", "12", ""},
		{"order_id", "32768", "", "--evolve-schema"},
		{"order_id", "1.5", "", "finer"},
		{"order_id", "007", "", "--type order_id="},
		{"order_id", "NA", "", "NOT NULL"},
		{"f", "0.1", "0.1", ""},
		{"f", "16777217", "", "--type f=float"},
		{"f", "1e39", "", "range"},
		{"d", "0.10000000000000001", "0.1", ""},
		{"d", "9007199254740993", "", "--type d=double"},
		{"d", "$5", "", "--null"},
		{"d", "1,234", "", "--decimal-mark"},
		{"d", "1,234.5", "1234.5", ""},
		{"m", "1.5e1", "15.00", ""},
		{"m", "1.005", "", "finer"},
		{"m", "1000", "", "range"},
		{"day", "20240131", "2024-01-31", ""},
		{"day", "31.01.2024", "2024-01-31", ""},
		{"day", "01/02/2024", "", "--date-order"},
		{"day", "45322", "", "cannot be read as date"},
		{"day", "2024-01-31 10:00", "", "finer"},
		{"ms", "2024-01-31 10:00:00.0001", "", "finer"},
		{"ms", "2024-01-31 10:00:00Z", "", "--time-zone"},
		{"tz", "2024-01-31 10:00:00", "", "--time-zone"},
		{"tz", "Wed, 31 Jan 2024 10:00:00 -0100", "2024-01-31T11:00:00Z", ""},
		{"b", "0", "false", ""},
		{"b", "2", "", "boolean"},
		{"s", "1.50", "1.50", ""},
	} {
		cells := map[string]string{"order_id": "1", c.column: c.value}
		e := example{name: c.column + " " + c.value, text: "Order ID\n" + c.value + "\n"}
		if c.column != "order_id" {
			e.text = fmt.Sprintf("%s,Order ID\n%q,1\n", strings.ToUpper(c.column), c.value)
		}
		cells[c.column] = c.want
		for column := range strings.SplitSeq("order_id,f,d,m,day,ms,tz,b,s", ",") {
			e.rows += cells[column] + ","
		}
		if e.rows = strings.TrimSuffix(e.rows, ","); c.remedy != "" {
			e.refusal = refusal("f.csv, line 2", fmt.Sprintf("column %q", c.column), c.remedy)
		}
		e.check(t, lake, "t", "f.csv")
	}
	for _, e := range []example{
		{name: "unknown column", text: "order_id,dayy\n1,2\n", refusal: refusal("line 1", `"dayy"`, `"day"`, "--evolve-schema")},
		{name: "missing column", text: "s\nx\n", refusal: refusal("line 1", `"order_id"`)},
		{name: "title", text: "s,t,u\nmore\ns,order_id\nx,1\n", rows: "1,,,,,,,,x"},
		{name: "sorted with its header", text: "1,x\n2,y\norder_id,s\n", refusal: refusal("line 1", "line 3", "--header-line")},
		{name: "one column, sorted", text: "1\n2\norder_id\n", refusal: refusal("line 1", "line 3", "--header-line")},
		{name: "missing words", text: "order_id,f,s\n1,NA,None\n", rows: "1,,,,,,,,None", note: `column "f": "NA"`},
		{name: "rounding", text: "order_id,f\n1,16777217\n", options: Options{Types: types("f float")}, rows: "1,16777216.0,,,,,,,"},
		{name: "another type", text: "order_id\n1\n", options: Options{Types: types("f double")}, refusal: refusal("lakeio alter")},
		{name: "first bad line", text: "order_id,b\n1,maybe\nx,true\n", refusal: refusal("line 2", "maybe")},
	} {
		e.check(t, lake, "t", "f.csv")
	}
}
