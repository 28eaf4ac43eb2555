package scalar

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/stretchr/testify/require"
)

func TestNumbersAgreeWithTheStandardLibrary(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	digits := func(n int) (text string) {
		for range n {
			text += string("0001234567899"[rng.IntN(13)])
		}
		return text
	}
	for range 5000 {
		text := []string{"", "-"}[rng.IntN(2)] + digits(1+rng.IntN(1+rng.IntN(19)))
		if rng.IntN(3) > 0 {
			text += "." + digits(1+rng.IntN(1+rng.IntN(19)))
		}
		if rng.IntN(5) == 0 {
			text += "e" + strconv.Itoa(rng.IntN(40)-20)
		}
		var n Number
		require.True(t, n.Parse([]byte(text), '.'), text)
		want, _ := strconv.ParseFloat(text, 64)
		got, _ := n.Float(64)
		require.Equal(t, math.Float64bits(want), math.Float64bits(got), text)

		exact, _ := new(big.Rat).SetString(text)
		printed, _ := new(big.Rat).SetString(strconv.FormatFloat(want, 'e', -1, 64))
		require.Equal(t, exact.Cmp(printed) == 0, n.IsShort(64) || n.IsShortest(got, 64), text)

		integer, fits := n.Int64()
		require.Equal(t, exact.IsInt() && exact.Num().IsInt64(), fits, text)
		require.True(t, !fits || integer == exact.Num().Int64(), text)

		if whole, scale := n.Size(); whole+scale <= 38 {
			value, ok := n.Decimal(scale)
			require.True(t, ok && value.Fits(whole+scale), text)
			unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
			require.Zero(t, exact.Cmp(new(big.Rat).SetFrac(decimal128.New(value.Hi, value.Lo).BigInt(), unit)), text)
		}
	}
}

func TestWhatIsNoNumber(t *testing.T) {
	for _, text := range []string{"", "-", ".", "1,23", "1,2345", ",123", "0,123", "1234,567", "1,234 567", "1e", "e5", "0x10", "1_000", "--1", "(1", "1.2.3", "１２"} {
		require.False(t, new(Number).Parse([]byte(text), '.'), text)
	}
}

func TestMomentsAgreeWithTheStandardLibrary(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		want := time.Unix(rng.Int64N(300_000_000_000)-62_000_000_000, 0).In(time.FixedZone("", 900*(rng.IntN(97)-48)))
		for layout, order := range map[string]Order{
			time.RFC3339: "", time.RFC1123Z: "", "January 2, 2006, 3:04:05 PM -07:00": "", "2006/1/2 15:04:05 GMT-0700": "",
			"2.1.2006 15:04:05Z07:00": DayFirst, "01/02/2006 3:04:05pm -0700": MonthFirst,
		} {
			var m Moment
			text := want.Format(layout)
			require.True(t, m.Parse([]byte(text)), text)
			day, exists := m.Day(order, 0)
			require.True(t, exists, text)
			require.Equal(t, want.Unix(), day*SecondsPerDay+int64(m.Second-m.Offset), text)
		}
	}
}

func TestWhatIsNoMoment(t *testing.T) {
	for _, text := range []string{
		"", "May", "Mayday 1, 2024", "2024-01", "1900-02-29", "2024-13-01", "2024-01-01 24:00", "2024-01-01 10:00 CET", "2024-01-01x",
		"13:00 PM", "10:5", "10:00:60", "10:00:00.1234567891", "555-12-3456", "1.2.10", "Mon, Tue, 1 Jan 2024",
	} {
		var m Moment
		parsed := m.Parse([]byte(text))
		_, exists := m.Day(DayFirst, 2000)
		require.False(t, parsed && (exists || !m.HasDate), text)
	}
}
