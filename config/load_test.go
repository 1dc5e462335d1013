package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/config/document"
)

func load(text string) *Manifests { return Load([]string{"-"}, strings.NewReader(text), false) }

func TestAnItemOfAListHasItsOwnFieldsAndLines(t *testing.T) {
	m := load(`# A list.
---
apiVersion: haldane.dev/v1alpha1
kind: CanaryList
items:
- metadata: {name: first}
- metadata: {name: second}
  spec:
    service: a
    service: b
    colour: blue
`)
	require.Empty(t, m.Unreadable)
	require.Len(t, m.Canaries, 2)
	assert.Empty(t, m.Canaries[0].Faults)
	assert.Regexp(t, `^standard input:10: document 1, Canary second: spec.service: is a duplicate field; keep one
standard input:11: document 1, Canary second: spec.colour: is an unknown field`, document.Join(m.Canaries[1].Faults).Error())
}

func TestAnotherKindsObjectIsReadAsKubectlWouldAndNotFaulted(t *testing.T) {
	m := load("{apiVersion: apps/v1, kind: Deployment, spec: {replicas: 1, replicas: 010, paused: no, <<: {paused: yes}}}")
	require.Empty(t, m.Unreadable)
	require.Len(t, m.Deployments, 1)
	assert.Empty(t, m.Deployments[0].Faults)
	assert.EqualValues(t, 8, *m.Deployments[0].Object.Spec.Replicas)
	assert.True(t, m.Deployments[0].Object.Spec.Paused)
}

func TestJSONObjectsInARowKeepTheirLines(t *testing.T) {
	m := load("{\"apiVersion\": \"v1\", \"kind\": \"A\"}\n\n{\n\"apiVersion\": \"v1\"\n}")
	assert.ErrorContains(t, document.Join(m.Unreadable), "standard input:3: document 2: kind: is missing")
}

func TestOurOwnKindsRefuseWhatKubectlWouldTakeForOctal(t *testing.T) {
	m := load(`apiVersion: haldane.dev/v1alpha1
kind: Canary
metadata: {name: shop}
spec:
  percentages: [05, 010]
  jobs:
  - pod: {volumes: [{secret: {defaultMode: 0440}}]}
`)
	require.Len(t, m.Canaries, 1)
	assert.EqualError(t, document.Join(m.Canaries[0].Faults), "standard input:5: document 1, Canary shop: spec.percentages[1]: "+
		"010 begins with a zero, so YAML and kubectl read it as octal, which is 8; remove the zero, or put it in quotes if it is text")
}

func TestAValueOfTheWrongTypeIsQuotedAsItWasWritten(t *testing.T) {
	for written, want := range map[string]string{
		"no": "is no, which YAML reads as false;", "1.10": "is 1.10, which YAML reads as 1.1;", "1e3": "is 1e3, which YAML reads as 1000;", "7": "is 7;",
	} {
		m := load("{apiVersion: haldane.dev/v1alpha1, kind: Canary, spec: {analysis: {args: {version: " + written + "}}}}")
		assert.ErrorContains(t, document.Join(m.Canaries[0].Faults), want+" write text, in quotes")
	}
	m := load("{apiVersion: haldane.dev/v1alpha1, kind: Canary, metadata: {labels: {app: shop, app.kubernetes.io/version: 2}}}")
	assert.ErrorContains(t, document.Join(m.Canaries[0].Faults), ": is 2; write text")
}
