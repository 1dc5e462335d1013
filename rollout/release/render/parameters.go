package render

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/haldane-dev/haldane/config/document"
)

// marker begins the comment by which Cloud Deploy's parameters are placed, as in `replicas: 1 # from-param: ${count}`.
const marker = "from-param:"

var placeholder = regexp.MustCompile(`\$\{([^}]*)\}`)

// setParameters replaces each value that is marked for parameters which are given. It records its faults in the file.
func setParameters(file *document.File, parameters map[string]string) {
	for _, root := range file.Documents {
		for v := range root.All {
			if pattern, marked := strings.CutPrefix(v.Comment(), marker); marked {
				fill(v, strings.TrimSpace(pattern), parameters)
			}
		}
	}
}

func fill(v *document.Value, pattern string, parameters map[string]string) {
	var given, lacking []string
	text := placeholder.ReplaceAllStringFunc(pattern, func(found string) string {
		value, known := parameters[found[2:len(found)-1]]
		if known {
			given = append(given, found)
		} else {
			lacking = append(lacking, found)
		}
		return value
	})
	switch {
	case len(given) == 0:
	case len(lacking) > 0:
		v.Fail("%s has a value, and %s has none; set both or neither", given[0], lacking[0])
	case !utf8.ValidString(text):
		v.Fail("its parameter is not text; encode it as UTF-8")
	default:
		v.Set(text)
		v.RefuseOctals()
	}
}
