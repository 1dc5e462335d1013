package document

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestANumberThatYAMLTakesForOctalIsRefused(t *testing.T) {
	for _, read := range []func(*Value){func(v *Value) { v.Number() }, func(v *Value) { v.Plain() }} {
		for _, text := range []string{"010", "-010", "+017", "0010", "0100"} {
			file := Parse("f", []byte("a: 1\nb: "+text))
			read(file.Documents[0].Get("b"))
			assert.ErrorContains(t, file.Err(), "f:2: b: "+text+" begins with a zero, so YAML and kubectl read it as octal")
		}
		for _, text := range []string{"0", "00", "05", "007", "08", "019", "010.5", "0.10", `"010"`, "10"} {
			file := Parse("f", []byte("b: "+text))
			read(file.Documents[0].Get("b"))
			assert.NoError(t, file.Err(), text)
		}
	}
}

func TestAFileModeMayBeOctal(t *testing.T) {
	faults := Parse("f", []byte("secret: {defaultMode: 0440, items: [{mode: 0400}]}\nports: [80, 0443]")).Documents[0].Octals()
	assert.Regexp(t, `^f:2: ports\[1\]: 0443 .* which is 291; [^\n]*$`, Join(faults).Error())
}
