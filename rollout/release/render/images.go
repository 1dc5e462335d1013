package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Images replaces containers' images by name, and knows which names it has met.
type Images struct {
	// Wanted gives the image for each name, which has no tag or digest.
	Wanted map[string]string
	met    map[string]bool
}

// ParseImages reads NAME=IMAGE, or IMAGE alone for the one of its own name.
func ParseImages(words []string) (*Images, error) {
	wanted := map[string]string{}
	for _, word := range words {
		name, image, named := strings.Cut(word, "=")
		if !named {
			image = name
		}
		if name = imageName(name); name == "" || image == "" || strings.HasSuffix(image, ":") || strings.ContainsFunc(word, unicode.IsSpace) {
			return nil, fmt.Errorf("%q is neither NAME=IMAGE nor an image; is a variable unset?", word)
		}
		if other, twice := wanted[name]; twice && other != image {
			return nil, fmt.Errorf("%s is specified twice, as %s and as %s; keep one", name, other, image)
		}
		wanted[name] = image
	}
	return &Images{Wanted: wanted}, nil
}

func imageName(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		return image[:colon]
	}
	return image
}

// Set changes every container in decoded JSON, in place.
func (i *Images) Set(value any) { i.set(value, "") }

func (i *Images) set(value any, within string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			i.set(item, within)
		}
	case map[string]any:
		image, _ := value["image"].(string)
		if wanted, named := i.Wanted[imageName(image)]; named && slices.Contains([]string{"container", "containers", "initContainers"}, within) {
			if i.met == nil {
				i.met = map[string]bool{}
			}
			value["image"], i.met[imageName(image)] = wanted, true
		}
		for key, inner := range value {
			i.set(inner, key)
		}
	}
}

// Unmet lists the names that no container has had.
func (i *Images) Unmet() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(i.Wanted)), func(name string) bool { return i.met[name] })
}
