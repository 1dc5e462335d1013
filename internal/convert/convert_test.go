package convert

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/validate"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var fixtures = []string{"argo.yaml", "flagger.yaml", "kayenta.json"}

type converted struct {
	yaml, notes string
	templates   []v1alpha1.AnalysisTemplate
	canaries    []config.Manifest[v1alpha1.Canary]
}

func try(texts ...string) (got converted, err error) {
	var files []*document.File
	for _, text := range texts {
		files = append(files, document.Parse("in.yaml", []byte(text)))
	}
	result, err := Convert(files, "")
	for _, note := range result.Notes {
		got.notes += note.String() + "\n"
	}
	got.yaml = string(result.YAML)
	return got, err
}

func run(t *testing.T, texts ...string) converted {
	t.Helper()
	got, err := try(texts...)
	require.NoError(t, err)
	if got.yaml != "" {
		manifests := config.Load([]string{"-"}, strings.NewReader(got.yaml), false)
		require.Empty(t, validate.Manifests(manifests).Errors)
		got.templates, _ = template.FromManifests(manifests)
		got.canaries = manifests.Canaries
	}
	return got
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}

func TestFixtures(t *testing.T) {
	for _, name := range fixtures {
		input, golden := read(t, "testdata", name), filepath.Join("testdata", name+".golden")
		got := run(t, input)
		if *update {
			require.NoError(t, os.WriteFile(golden, []byte(got.yaml+"\n"+got.notes), 0o600))
		}
		assert.Equal(t, read(t, golden), got.yaml+"\n"+got.notes)
		require.Contains(t, input, "hunter2")
		assert.NotContains(t, got.yaml+got.notes, "hunter2", name)
	}
}

// eachNode visits the maps and values of each document in a fixture, and calls back with the documents as they then are.
func eachNode(t *testing.T, name string, visit func(node *yaml.Node, text func() []string)) {
	var documents []*yaml.Node
	for part := range strings.SplitSeq(read(t, "testdata", name), "\n---\n") {
		var document yaml.Node
		require.NoError(t, yaml.Unmarshal([]byte(strings.ReplaceAll(part, `\/`, "/")), &document))
		documents = append(documents, &document)
	}
	text := func() (texts []string) {
		for _, document := range documents {
			out, err := yaml.Marshal(document)
			require.NoError(t, err)
			texts = append(texts, string(out))
		}
		return []string{strings.Join(texts, "---\n")}
	}
	var walk func(*yaml.Node)
	walk = func(node *yaml.Node) {
		for i, child := range node.Content {
			if node.Kind != yaml.MappingNode || i%2 == 1 {
				visit(child, text)
				walk(child)
			}
		}
	}
	for _, document := range documents {
		walk(document)
	}
}

func TestAFieldAddedAnywhereIsCarriedOrReported(t *testing.T) {
	for _, name := range fixtures {
		added := 0
		var final func() []string
		eachNode(t, name, func(node *yaml.Node, text func() []string) {
			if final = text; node.Kind == yaml.MappingNode {
				added++
				value := &yaml.Node{Kind: yaml.ScalarNode, Value: "x"}
				if len(node.Content) > 0 && node.Content[1].Tag == "!!int" {
					value.Value = "1"
				}
				node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprintf("novel%dx", added)}, value)
			}
		})
		file := document.Parse("in.yaml", []byte(final()[0]))
		result, err := Convert([]*document.File{file}, "")
		require.NoError(t, err)
		for _, root := range file.Documents {
			assertAccountedFor(t, root, result, false)
		}
		assert.Greater(t, added, 10)
	}
}

// assertAccountedFor looks for each added field in the output, or for a loss of it or of something that holds it.
func assertAccountedFor(t *testing.T, v *document.Value, result Result, covered bool) {
	at := v.Remark("")
	for _, note := range result.Notes {
		gone := note.Level == Lost || note.Level == Skipped || strings.Contains(note.At.Message, "left out") || strings.Contains(note.At.Message, "is removed, because no converted")
		// A job that is not valid is reported where the Rollout uses it.
		covered = covered || strings.Contains(note.At.Message, "would not be valid") && strings.Contains(at.Field, ".job.spec.template.spec.")
		covered = covered || gone && note.At.Line == at.Line && note.At.Field == at.Field
	}
	if strings.HasPrefix(v.Key(), "novel") {
		assert.True(t, covered || strings.Contains(string(result.YAML), v.Key()), "%s is dropped in silence", at.Error())
	}
	children := v.Fields
	if v.IsList() {
		children = v.Items
	} else if !v.IsMap() {
		return
	}
	for _, child := range children() {
		assertAccountedFor(t, child, result, covered)
	}
}

func TestAValueOfTheWrongTypeIsRefusedInPlaceOrConverts(t *testing.T) {
	for _, name := range fixtures {
		n := 0
		eachNode(t, name, func(node *yaml.Node, text func() []string) {
			var wrong yaml.Node
			wrongs := []string{"null", "[[]]", "{a: []}", "-1", "''"}
			if n++; n%*stride != 0 {
				return
			}
			require.NoError(t, yaml.Unmarshal([]byte(wrongs[n / *stride % len(wrongs)]), &wrong))
			saved := *node
			*node = *wrong.Content[0]
			if _, err := try(text()...); err != nil {
				assert.Regexp(t, `^in\.yaml:\d+: `, err.Error())
			}
			*node = saved
		})
	}
}

var stride = flag.Int("stride", 23, "spoil every so-manieth value of the fixtures")

func TestRouters(t *testing.T) {
	const argo = "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: a, namespace: prod}, spec: {strategy: {canary: {steps: [{setWeight: 5}], trafficRouting: %s}}}}"
	const flagger = "{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: a}, spec: {targetRef: {name: a}, provider: %s, analysis: {%s}}}"
	for _, c := range []struct{ input, traffic, phase, note string }{
		{fmt.Sprintf(argo, "{istio: {virtualService: {name: v.prod, routes: [x]}}}"), `{"istio": {"virtualService": "v"}}`, "5", "routes: every HTTP route"},
		{fmt.Sprintf(argo, "{istio: {virtualServices: [{name: v}, {name: w}, {name: x.edge}]}}"), `{"istio": {"virtualServices": ["v", "w"]}}`, "5", "own namespace"},
		{fmt.Sprintf(argo, "{traefik: {weightedTraefikServiceName: w}, smi: {}}"), `{"traefik": {"traefikService": "w"}}`, "5", "smi: Haldane does not support"},
		{fmt.Sprintf(argo, "{nginx: {stableIngresses: [i, j]}, istio: {virtualService: {name: v}, destinationRule: {name: d}}}"),
			`{"nginx": {"ingresses": ["i", "j"]}, "istio": {"virtualService": "v"}}`, "5", "the stable subset"},
		{fmt.Sprintf(argo, "{alb: {ingress: i, servicePort: 80, stickinessConfig: {enabled: true}}}"), `{"alb": {"ingress": "i"}, "stickyCookie": "haldane"}`, "5", "stickyCookie"},
		{strings.Replace(fmt.Sprintf(argo, "{nginx: {stableIngress: i, additionalIngressAnnotations: {canary-by-header: X-Try}}}"), "steps: [", "steps: [{setCanaryScale: {}}, ", 1),
			`{"nginx": {"ingress": "i"}, "header": {"name": "X-Try", "value": "always"}}`, "0", "only in the phase at 0%"},
		{fmt.Sprintf(flagger, "nginx, ingressRef: {name: i}", "iterations: 5, match: [{headers: {cookie: {exact: try}}}]"),
			`{"nginx": {"ingress": "i"}, "cookie": {"name": "try", "value": "always"}}`, "0", "canary Ingress"},
		{fmt.Sprintf(flagger, "istio", `iterations: 5, match: [{headers: {cookie: {regex: '^(.*?;)?(try=yes)(;.*)?$'}}}]`),
			`{"istio": {"virtualService": "a"}, "cookie": {"name": "try", "value": "yes"}}`, "0", ""},
		{fmt.Sprintf(flagger, "kubernetes", "iterations: 5"), `{"switch": true}`, "0", ""},
		{fmt.Sprintf(argo, "{plugins: {argoproj-labs/gatewayAPI: {grpcRoutes: [{name: g}], tcpRoute: t}}}"), `{"gatewayAPI": {"grpcRoute": "g"}}`, "5", "tcpRoute: only HTTPRoutes"},
		{fmt.Sprintf(argo, "{plugins: {argoproj-labs/gatewayAPI: {httpRoute: h, namespace: edge}}}"), `null`, "5", "own namespace"},
		{fmt.Sprintf(flagger, "traefik", "iterations: 5, mirror: true, mirrorWeight: 30"), `{"traefik": {"traefikService": "a"}, "mirror": 30, "switch": true}`, "0", "created the TraefikService a"},
		{fmt.Sprintf(flagger, "istio", "iterations: 5, match: [{headers: {x-try: {exact: beta}}}, {headers: {cookie: {regex: a}}}]"),
			`{"istio": {"virtualService": "a"}, "header": {"name": "x-try", "value": "beta"}}`, "0", "match[1]: these requests no longer"},
		{fmt.Sprintf(flagger, "istio", "iterations: 5, match: [{headers: {x-token: {exact: hunter2}}}]"), `{"istio": {"virtualService": "a"}}`, "0", "match[0]: these requests no longer"},
		{fmt.Sprintf(flagger, "contour", "stepWeights: [5]"), `null`, "5", "provider: Haldane does not support"},
	} {
		got := run(t, c.input)
		spec := got.canaries[0].Object.Spec
		traffic, err := json.Marshal(spec.Traffic)
		require.NoError(t, err)
		assert.JSONEq(t, c.traffic, string(traffic), c.input)
		assert.Equal(t, v1alpha1.Number(c.phase), spec.Phases[0].Percent, c.input)
		assert.Contains(t, got.notes, c.note, c.input)
	}
}

func TestManyStepsAreSpreadOverTwentyPhases(t *testing.T) {
	got := run(t, "{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: a}, spec: {targetRef: {name: a}, analysis: {stepWeight: 1, maxWeight: 50}}}")
	phases := got.canaries[0].Object.Spec.Phases
	require.Len(t, phases, 21)
	assert.Equal(t, []v1alpha1.Number{"1", "50"}, []v1alpha1.Number{phases[0].Percent, phases[19].Percent})
	var total time.Duration
	for _, phase := range phases {
		wait, _ := parseDuration(phase.Gate)
		total += wait
	}
	assert.Equal(t, 50*time.Minute, total)
	assert.Contains(t, got.notes, "at most 20 phases")
}

func TestAProviderThatIsNotSetIsTakenFromFlaggersOwnRoute(t *testing.T) {
	got := run(t, "{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: a}, spec: {targetRef: {name: a}, analysis: {stepWeights: [5]}}}",
		"{apiVersion: networking.istio.io/v1, kind: VirtualService, metadata: {name: a, ownerReferences: [{kind: Canary}]}}")
	assert.Equal(t, &v1alpha1.Istio{VirtualService: "a"}, got.canaries[0].Object.Spec.Traffic.Istio)
}

func TestKayentasPodLabelCarriesOver(t *testing.T) {
	got := run(t, `{"name": "a", "metrics": [{"name": "m", "query": {"type": "prometheus", "customInlineTemplate": "PromQL:avg(x{kubernetes_pod_name=~'${scope}'})"}}]}`)
	assert.Equal(t, "kubernetes_pod_name", got.templates[0].Spec.Labels.Pod)
}

func TestResultsNeverOverwriteEachOther(t *testing.T) {
	flagger, kayenta := read(t, "testdata", "flagger.yaml"), read(t, "testdata", "kayenta.json")
	got := run(t, flagger, flagger, kayenta, kayenta)
	assert.Len(t, got.canaries, 2)
	assert.Contains(t, got.notes, "the Deployment cart already has a Canary")
	assert.Contains(t, got.yaml, "name: shop-canary-2")
}

func TestAnArgumentWithNoValueGetsOneThatMatchesNothing(t *testing.T) {
	got := run(t, strings.Replace(read(t, "testdata", "argo.yaml"), ", region: eu", "", 1))
	assert.Equal(t, map[string]string{"region": "CHANGE-ME"}, got.canaries[0].Object.Spec.Phases[1].Analysis.Args)
	assert.Contains(t, got.notes, "the value of region is a secret or is not known here")
}

func TestIncludedTemplatesAreFollowedEvenInACircle(t *testing.T) {
	const template = "{apiVersion: argoproj.io/v1alpha1, kind: AnalysisTemplate, metadata: {name: %s}, spec: {templates: [{templateName: %s}], metrics: [{name: m, provider: {prometheus: {query: x}}}]}}"
	got := run(t, fmt.Sprintf(template, "a", "b"), fmt.Sprintf(template, "b", "a"),
		"{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: r}, spec: {strategy: {canary: {analysis: {templateName: a}}}}}")
	assert.Equal(t, []string{"a", "b"}, got.canaries[0].Object.Spec.Analysis.Templates)
}

func TestPeersOwnFiles(t *testing.T) {
	const folder = "../../../shared/data/peers"
	if _, err := os.Stat(folder); err != nil {
		t.Skip("the other tools' own files are not part of this repository")
	}
	var all []string
	for _, tool := range []string{"argo-rollouts", "flagger", "kayenta"} {
		paths, err := filepath.Glob(filepath.Join(folder, tool, "*"))
		require.NoError(t, err)
		for _, path := range paths {
			all = append(all, read(t, path))
			got := run(t, all[len(all)-1])
			assert.NotContains(t, got.notes, "is not valid", path)
			assert.True(t, got.yaml != "" || strings.Contains(got.notes, "it runs a Job"), path)
		}
	}
	assert.NotEmpty(t, run(t, all...).canaries)
}
