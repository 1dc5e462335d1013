package document

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// padded is a whole number that begins with a zero. YAML allows _ between its digits.
var padded = regexp.MustCompile(`^[-+]?0[0-9_]+$`)

// Octals lists the numbers within the value that YAML reads otherwise than a person would: 010 is 8, though 05 is 5
// and 09 is 9. Reading them as decimal is no cure, since kubectl would send the cluster another number.
func (v *Value) Octals() (faults []Fault) {
	for inner := range v.All {
		if len(faults) < MaxFaults && inner.misleads() {
			faults = append(faults, inner.Remark("%.40s begins with a zero, so YAML and kubectl read it as octal, which is %v; "+
				"remove the zero, or put it in quotes if it is text", inner.node.Value, inner.Peek()))
		}
	}
	return faults
}

// RefuseOctals records them as faults.
func (v *Value) RefuseOctals() {
	for _, fault := range v.Octals() {
		v.file.record(fault)
	}
}

func (v *Value) misleads() bool {
	// A volume's file mode is meant to be octal.
	if !v.Exists() || v.node.ShortTag() != "!!int" || !padded.MatchString(v.node.Value) || slices.Contains([]string{"mode", "defaultMode"}, v.key) {
		return false
	}
	var read float64
	decimal, _ := strconv.ParseFloat(strings.ReplaceAll(v.node.Value, "_", ""), 64) // it has only digits
	return v.node.Decode(&read) == nil && read != decimal
}
