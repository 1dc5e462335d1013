package config

import "strings"

// Suggest words the cure for a name that is not known: the one that was likely meant, or else all of them.
func Suggest(written string, names []string) string {
	if name := nearest(written, names); name != "" {
		return "did you mean " + name + "?"
	}
	return "the valid names are " + strings.Join(names, ", ")
}

// nearest returns the name that was likely meant, or none.
func nearest(written string, names []string) (best string) {
	written = strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(written))
	least := min(len(written)/3, 3) + 1
	for _, name := range names {
		lower := strings.ToLower(name)
		distance := editDistance(written, lower)
		if min(len(written), len(lower)) >= 4 && (strings.HasPrefix(written, lower) || strings.HasPrefix(lower, written)) {
			distance = min(distance, 1)
		}
		if distance < least {
			best, least = name, distance
		}
	}
	return best
}

// editDistance counts the insertions, deletions, changes and swaps that lead from a to b.
func editDistance(a, b string) int {
	const longerThanAnyName = 64
	if len(a) > longerThanAnyName {
		return len(a)
	}
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = min(d[i-1][j], d[i][j-1], d[i-2][j-2]) + 1
			default:
				d[i][j] = min(d[i-1][j], d[i][j-1], d[i-1][j-1]) + 1
			}
		}
	}
	return d[len(a)][len(b)]
}
