package merge

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// The folders of this file compute a new value from the states that are not NULL.

// combining returns the states, and a result that is NULL where all of a group's states are.
func (j *columnFold) combining() (states, out *columnar.Column, err error) {
	if states, err = j.states(); err != nil {
		return nil, nil, err
	}
	out = &columnar.Column{Type: states.Type, Len: len(j.groups), Data: j.arena.Bytes(len(j.groups) * states.Type.Width())}
	if states.Valid != nil {
		out.Valid = j.arena.Zeroed(out.Len)
		for i, g := range j.groups {
			for _, valid := range states.Valid[g.start:g.end] {
				out.Valid[i] |= valid
			}
		}
	}
	return states, out, nil
}

// signs is, for each pick, 0 for a NULL, -1 where the state and its group's result lie on opposite
// sides of a retraction, and otherwise 1.
func (j *columnFold) signs(states *columnar.Column) []int8 {
	signs := j.temporary.Bytes(states.Len)
	if states.Valid == nil {
		columnar.Fill(signs, 1)
	} else {
		copy(signs, states.Valid)
	}
	if j.pickKinds != nil {
		for i, g := range j.groups {
			for at := g.start; at < g.end; at++ {
				if (j.pickKinds[at]^j.groupKinds[i])&Retraction != 0 {
					signs[at] = -signs[at]
				}
			}
		}
	}
	return offheap.Cast[int8](signs)
}

func sum(j *columnFold) (*columnar.Column, error) {
	states, out, err := j.combining()
	if err != nil {
		return nil, err
	}
	signs := j.signs(states)
	switch out.Type.Kind {
	case schema.Int8:
		sumIntegers[int8](j, states, out, signs)
	case schema.Int16:
		sumIntegers[int16](j, states, out, signs)
	case schema.Int32:
		sumIntegers[int32](j, states, out, signs)
	case schema.Int64:
		sumIntegers[int64](j, states, out, signs)
	case schema.Float32:
		sumFloats[float32](j, states, out, signs)
	case schema.Float64:
		sumFloats[float64](j, states, out, signs)
	default:
		sumDecimals(j, states, out, signs)
	}
	return out, nil
}

type integer interface{ int8 | int16 | int32 | int64 }

// sumIntegers takes differences of running totals, since groups are too short and too uneven for
// a loop over each. The halves of the values are totalled apart, so that nothing overflows.
func sumIntegers[T integer](j *columnFold, states, out *columnar.Column, signs []int8) {
	totals := offheap.Make[[2]int64](j.temporary, states.Len+1)
	var high, low int64
	totals[0] = [2]int64{}
	for at, v := range columnar.Values[T](states) {
		high += int64(v) >> 32 * int64(signs[at])
		low += int64(v) & math.MaxUint32 * int64(signs[at])
		totals[at+1] = [2]int64{high, low}
	}
	sums := columnar.Values[T](out)
	for i, g := range j.groups {
		low := totals[g.end][1] - totals[g.start][1]
		high := totals[g.end][0] - totals[g.start][0] + low>>32
		total := high<<32 | low&math.MaxUint32
		if sums[i] = T(total); int64(sums[i]) != total || total>>32 != high {
			j.inexact = append(j.inexact, i)
		}
	}
}

func sumFloats[T float32 | float64](j *columnFold, states, out *columnar.Column, signs []int8) {
	values, sums := columnar.Values[T](states), columnar.Values[T](out)
	negativeZero := math.Copysign(0, -1) // the identity: 0 would turn a lone -0 into 0
	for i, g := range j.groups {
		total := negativeZero
		for at := g.start; at < g.end; at++ {
			if signs[at] != 0 {
				total += float64(values[at]) * float64(signs[at])
			}
		}
		sums[i] = T(total)
	}
}

func sumDecimals(j *columnFold, states, out *columnar.Column, signs []int8) {
	values, sums := columnar.Values[columnar.Int128](states), columnar.Values[columnar.Int128](out)
	for i, g := range j.groups {
		var total columnar.Int128
		var wraps, wrapped int
		for at := g.start; at < g.end; at++ {
			switch signs[at] {
			case 1:
				total, wrapped = total.Add(values[at])
			case -1:
				total, wrapped = total.Add(values[at].Neg())
			default:
				wrapped = 0
			}
			wraps += wrapped
		}
		if sums[i] = total; wraps != 0 || !total.Fits(out.Type.Precision) {
			j.inexact = append(j.inexact, i)
		}
	}
}

func product(j *columnFold) (*columnar.Column, error) {
	states, out, err := j.combining()
	if err != nil {
		return nil, err
	}
	switch out.Type.Kind {
	case schema.Int8:
		multiplyIntegers[int8](j, states, out)
	case schema.Int16:
		multiplyIntegers[int16](j, states, out)
	case schema.Int32:
		multiplyIntegers[int32](j, states, out)
	case schema.Int64:
		multiplyIntegers[int64](j, states, out)
	case schema.Float32:
		multiplyFloats[float32](j, states, out)
	case schema.Float64:
		multiplyFloats[float64](j, states, out)
	default:
		multiplyDecimals(j, states, out)
	}
	return out, nil
}

func multiplyIntegers[T integer](j *columnFold, states, out *columnar.Column) {
	values, products := columnar.Values[T](states), columnar.Values[T](out)
	for i, g := range j.groups {
		// The magnitude saturates: only a later zero can bring it back.
		magnitude, sign := uint64(1), int64(1)
		for at := g.start; at < g.end; at++ {
			if states.IsNull(int(at)) {
				continue
			}
			factor := int64(values[at])
			if factor < 0 {
				factor, sign = -factor, -sign
			}
			var over uint64
			if over, magnitude = bits.Mul64(magnitude, uint64(factor)); over != 0 {
				magnitude = math.MaxUint64
			}
		}
		result := int64(magnitude) * sign
		if products[i] = T(result); int64(products[i]) != result || magnitude > math.MaxInt64+uint64(sign>>63&1) {
			j.inexact = append(j.inexact, i)
		}
	}
}

func multiplyFloats[T float32 | float64](j *columnFold, states, out *columnar.Column) {
	values, products := columnar.Values[T](states), columnar.Values[T](out)
	for i, g := range j.groups {
		result := 1.0
		for at := g.start; at < g.end; at++ {
			if !states.IsNull(int(at)) {
				result *= float64(values[at])
			}
		}
		products[i] = T(result)
	}
}

// multiplyDecimals rounds half away from zero after each factor. That depends on the order of the
// steps, so factors are multiplied only where nothing can come before them.
func multiplyDecimals(j *columnFold, states, out *columnar.Column) {
	values, products := columnar.Values[columnar.Int128](states), columnar.Values[columnar.Int128](out)
	power := func(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }
	one, limit := power(out.Type.Scale), power(out.Type.Precision)
	half := new(big.Int).Rsh(one, 1)
	var (
		magnitude, factor, exact, remainder big.Int
		buffer                              [16]byte
	)
	for i, g := range j.groups {
		magnitude.Set(one)
		factors, negative := 0, false
		for at := g.start; at < g.end; at++ {
			if states.IsNull(int(at)) {
				continue
			}
			v := values[at]
			if v.Hi < 0 {
				v, negative = v.Neg(), !negative
			}
			binary.BigEndian.PutUint64(buffer[:], uint64(v.Hi))
			binary.BigEndian.PutUint64(buffer[8:], v.Lo)
			exact.Mul(&magnitude, factor.SetBytes(buffer[:]))
			magnitude.QuoRem(exact.Add(&exact, half), one, &remainder)
			factors++
		}
		products[i] = columnar.Int128{}
		switch first := j.Goal != States || j.groupKinds[i]&Reset != 0; {
		case factors == 0:
		case factors > 1 && !first, magnitude.Cmp(limit) >= 0:
			j.inexact = append(j.inexact, i)
		default:
			magnitude.FillBytes(buffer[:])
			products[i] = columnar.Int128{Hi: int64(binary.BigEndian.Uint64(buffer[:])), Lo: binary.BigEndian.Uint64(buffer[8:])}
			if negative {
				products[i] = products[i].Neg()
			}
		}
	}
}

func listagg(j *columnFold) (*columnar.Column, error) {
	states, out, err := j.combining()
	if err != nil {
		return nil, err
	}
	delimiter := j.Rules.Aggregates[j.Fields[j.column].ID].Delimiter
	most := len(states.Data) + (states.Len-out.Len)*len(delimiter)
	if most > math.MaxInt32 {
		return nil, columnar.ErrTooLarge
	}
	out.Offsets, out.Data = offheap.Make[int32](j.arena, out.Len+1), j.arena.Bytes(most)[:0]
	out.Offsets[0] = 0
	for i, g := range j.groups {
		separator := ""
		for at := int(g.start); at < int(g.end); at++ {
			if !states.IsNull(at) {
				out.Data = append(append(out.Data, separator...), states.Value(at)...)
				separator = delimiter
			}
		}
		out.Offsets[i+1] = int32(len(out.Data))
	}
	return out, nil
}
