package columntext_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"lakeio/native/cmd/lakeio/internal/columntext"
	"lakeio/native/internal/columnar/columnartest"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/schema"
)

func TestSpellingsOfTypes(t *testing.T) {
	for text, want := range map[string]string{
		"INT64":                                "bigint",
		"double precision":                     "double",
		"numeric(5)":                           "decimal(5, 0)",
		"time(3)":                              "time(ms)",
		"timestamp":                            "timestamp(us)",
		"timestamp(9) without time zone":       "timestamp(ns)",
		"timestamptz(ms)":                      "timestamp(ms, UTC)",
		"TIMESTAMP WITH TIME ZONE":             "timestamp(us, UTC)",
		"timestamp(us, Europe/Oslo)":           "timestamp(us, Europe/Oslo)",
		"timestamp(ns,-03:30)":                 "timestamp(ns, -03:30)",
		"array<map<text,list<bool NOT NULL>>>": "list<map<string, list<boolean not null>>>",
		"row<a: int32, `b``c` date>":           "struct<a int, \"b`c\" date>",
	} {
		parsed, err := columntext.ParseType(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, columntext.Type(parsed))
	}
}

func TestColumns(t *testing.T) {
	fields, err := columntext.Parse(`id bigint not null,
		"unit ""price""" float null comment 'it''s, per kg', größe int`)
	require.NoError(t, err)
	assert.Equal(t, []arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64},
		{
			Name: `unit "price"`, Type: arrow.PrimitiveTypes.Float32, Nullable: true,
			Metadata: arrow.NewMetadata([]string{"comment"}, []string{"it's, per kg"}),
		},
		{Name: "größe", Type: arrow.PrimitiveTypes.Int32, Nullable: true},
	}, fields)
}

func TestEveryTypeReadsBack(t *testing.T) {
	for _, field := range schema.ToArrow(columnartest.Fields(rand.New(rand.NewPCG(1, 1)), 300, 3)).Fields() {
		text := columntext.Type(field.Type)
		parsed, err := columntext.ParseType(text)
		require.NoError(t, err, text)
		require.True(t, arrow.TypeEqual(field.Type, parsed), "%s gave %s", text, parsed)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "expected a name in the columns, and found the end",
		"id":                                   "expected a type",
		"id int,":                              "expected a name",
		"id int name string":                   `expected a comma in the columns, and found "name string"`,
		"id bigimt":                            "the nearest is bigint",
		"id int primary key":                   "--primary-key",
		"a varchar(20)":                        "write just string",
		"a decimal":                            "decimal(digits, scale)",
		"a decimal(4294967301, 2)":             "decimal(digits, scale)",
		"a fixed(1, 2)":                        "fixed(bytes)",
		"a list<int":                           `expected ">"`,
		"a map<int>":                           `expected ","`,
		"a map<":                               "expected a type",
		"a struct<b int, b int>":               `"b" appears twice`,
		"a time(s)":                            "write ms, us or ns",
		"a time(us, UTC)":                      "time(unit)",
		"a timestamp(us, Mars/Base)":           "no time zone",
		`"a int`:                               "is not closed",
		"a int comment none":                   "single quotes",
		"a " + strings.Repeat("list<", 99_999): "nested over 64 levels",
	} {
		_, err := columntext.Parse(text)
		require.ErrorIs(t, err, errs.InvalidInput, "%.50s", text)
		assert.ErrorContains(t, err, want)
	}
}

func TestSplitKeepsParenthesesWhole(t *testing.T) {
	assert.Equal(t, []string{"bucket(4, id)", "day(at)", "region"}, columntext.Split("bucket(4, id),day(at) , region"))
}
