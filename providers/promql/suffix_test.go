package promql

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAQueryForAServiceTakesItsNameWithTheSuffixToo(t *testing.T) {
	for query, want := range map[string]string{
		`hits{job="shop",code="500"}`:                     `hits{code="500",job=~"shop(-scrape)?"}`,
		`hits{job="prod/a.b"}`:                            `hits{job=~"prod/a\\.b(-scrape)?"}`,
		`rate(a{service=~"shop|api"}[1m]) / b{job="api"}`: `rate(a{service=~"(shop|api)(-scrape)?"}[1m]) / b{job=~"api(-scrape)?"}`,
		`hits{ app="shop", job!="a", service=~".+" }`:     `hits{ app="shop", job!="a", service=~".+" }`,
		`hits{job="shop"`:                                 `hits{job="shop"`,
	} {
		assert.Equal(t, want, WithServiceSuffix(query, "-scrape"))
	}
}
