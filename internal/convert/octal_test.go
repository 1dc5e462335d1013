package convert

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/config/document"
)

// The other tool was sent 8, and its owner may believe that it has 10.
func TestANumberThatKubectlTookForOctalIsNotConverted(t *testing.T) {
	for field, text := range map[string]string{
		"spec.analysis.stepWeights[1]": `{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: shop},
			spec: {targetRef: {kind: Deployment, name: shop}, analysis: {stepWeights: [05, 010]}}}`,
		"spec.metrics[0].count": `{apiVersion: argoproj.io/v1alpha1, kind: AnalysisTemplate, metadata: {name: shop},
			spec: {metrics: [{name: a, count: 010, interval: 1m, successCondition: "result[0] < 1", provider: {prometheus: {query: up}}}]}}`,
	} {
		_, err := Convert([]*document.File{document.Parse("f", []byte(text))}, "")
		assert.ErrorContains(t, err, field+": 010 begins with a zero")
	}
}
