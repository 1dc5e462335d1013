package jobs

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestABodyAddsToTheFactsAndReplacesThem(t *testing.T) {
	body := &runtime.RawExtension{Raw: []byte(`{"phase": "Progressing", "metadata": {"cmd": "true"}}`)}
	text, err := json.Marshal(facts{Namespace: "prod", Phase: "canary-5"}.with(body))
	require.NoError(t, err)
	for _, want := range []string{`"namespace":"prod"`, `"phase":"Progressing"`, `"metadata":{"cmd":"true"}`} {
		assert.Contains(t, string(text), want)
	}
}
