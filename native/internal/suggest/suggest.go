// Package suggest finds what a user probably meant.
package suggest

import "strings"

// Nearest returns the candidate with the least edit distance to word, ignoring case, or "" if
// there are no candidates.
func Nearest(word string, candidates []string) string {
	best, least := "", -1
	for _, candidate := range candidates {
		if d := distance(fold(word), fold(candidate)); least < 0 || d < least {
			best, least = candidate, d
		}
	}
	return best
}

// fold also bounds the quadratic cost of distance.
func fold(word string) string {
	return strings.ToLower(word[:min(len(word), 128)])
}

func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			substitute := diagonal
			if a[i] != b[j] {
				substitute++
			}
			diagonal = row[j+1]
			row[j+1] = min(substitute, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
