package analysis

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAMessageLeavesOutTheRoutesOfProbes(t *testing.T) {
	const probes = `(?i).*/(healthz?|readyz?|livez?|metrics|ping|actuator/.*)(\\.json)?`
	assert.Equal(t, `requests_total{code!~"5..",path!~"...",pod="a"}`, abridged(`requests_total{code!~"5..",path!~"`+probes+`",pod="a"}`))
}
