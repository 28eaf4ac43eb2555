package ingest

import (
	"fmt"
	"strings"
	"testing"

	"lakeio/native/cmd/lakeio/internal/ingest/records"
)

func TestJSONInAnyLayoutGivesTheSameTable(t *testing.T) {
	const (
		first  = `{"id":9007199254740993,"zip":"01234","at":"2024-01-15T10:30:00Z","tags":[1,2.5],"to":{"city":"Köln 😀"}}`
		second = `{"to":{"zip":7,"city":null},"id":2,"tags":[],"zip":"12"}`
	)
	for _, e := range []example{
		{name: "lines", text: first + "\n" + second + "\n"},
		{name: "mark, CRLF and empty lines", text: "\ufeff" + first + "\r\n\r\n  \r\n" + second},
		{name: "array", text: "[" + first + ",\n" + second + "]\n"},
		{name: "indented", text: strings.NewReplacer(`,"`, ",\n  \"", `":`, `" : `).Replace("[\n" + first + "," + second + "\n]")},
		{name: "escapes", text: strings.NewReplacer("ö", `\u00f6`, "😀", `\ud83d\ude00`, `"id"`, `"\u0069d"`).Replace(first + second)},
		{name: "offset", text: strings.Replace(first, "T10:30:00Z", " 16:00:00+0530", 1) + second},
		{name: "gzip", text: gzipped(first + second)},
		{name: "last key wins", text: `{"id":"x",` + first[1:] + second, options: Options{LastKeyWins: true}},
	} {
		e.columns = "id bigint, zip string, at timestamp(us, UTC), tags list<double>, to struct<city string, zip bigint>"
		e.rows = `9007199254740993,01234,2024-01-15T10:30:00Z,"[1.0,2.5]","{""city"":""Köln 😀"",""zip"":null}"` + "\n" +
			`2,12,,"[]","{""city"":null,""zip"":7}"`
		e.check(t, nil, "t", "events")
	}
}

func TestJSONValues(t *testing.T) {
	var manyKeys strings.Builder
	for i := range records.MaxColumns {
		fmt.Fprintf(&manyKeys, `"k%d":1,`, i)
	}
	for _, e := range []example{
		{name: "long integer", text: `{"a":123456789012345678901234567890}`, columns: "a decimal(38, 0)", rows: "123456789012345678901234567890"},
		{name: "Python's NaN", text: `{"a":NaN}{"a":"Infinity"}{"a":1}`, columns: "a double", rows: "NaN\nInfinity\n1.0"},
		{name: "strings stay", text: `{"a":"1","b":"true","c":" x ","d":""}`, columns: "a string, b string, c string, d string", rows: `1,true," x ",""`, note: "JSON string"},
		{name: "mixed", text: `{"a":1.50}` + "\n" + `{"a":"x"}`, columns: "a string", rows: "1.50\nx", note: "line 2"},
		{name: "nothing known", text: `{"a":null,"b":{},"c":[]}`, columns: "a string, b string, c list<string>", rows: `,{},"[]"`},
		{name: "as a map", text: `{"a":{"1":2}}`, options: Options{Types: types("a map<int, double>")}, rows: `"{""1"":2.0}"`},
		{name: "as text", text: `{"a":[1, 2]}{"a":3}`, options: Options{Types: types("a string")}, rows: "\"[1, 2]\"\n3"},
		{name: "skip a member", text: `{"a":{"b":1,"c":2}}`, options: Options{SkipColumns: []string{"a.b"}}, columns: "a struct<c bigint>", rows: `"{""c"":2}"`},
		{name: "key twice", text: "{}\n" + `{"a":{"b":1,"b":2}}`, refusal: refusal("line 2", `"a.b"`, "--last-key-wins")},
		{name: "two shapes", text: `{"a":1}` + "\n" + `{"a":[1]}`, refusal: refusal("line 2", "line 1", "--type a=string")},
		{name: "no object", text: "{}\r[1]", refusal: refusal("line 2", "must be an object")},
		{name: "syntax", text: "{}\n{\n'a':1}", refusal: refusal("line 3", "a key in double quotes")},
		{name: "last comma", text: `{"a":1,}`, refusal: refusal("line 1", "not JSON")},
		{name: "cut", text: `{"a":1}` + "\n" + `{"a":"x`, refusal: refusal("line 2", "cut short")},
		{name: "cut array", text: `[{"a":1},`, refusal: refusal("not closed")},
		{name: "half a character", text: `{"a":"\ud83d"}`, refusal: refusal("line 1", "whole character")},
		{name: "not UTF-8", text: "{\"a\":\"\xff\"}", refusal: refusal("line 1", "--encoding")},
		{name: "too deep", text: strings.Repeat(`{"a":`, 100_000), refusal: refusal("line 1", "64 levels")},
		{name: "too many keys", text: "{" + manyKeys.String() + `"z":1}`, refusal: refusal("16384", "map<")},
	} {
		e.check(t, nil, "t", "f.jsonl")
	}
}
