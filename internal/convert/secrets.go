package convert

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/config/document"
)

const (
	secretWords = `(?:passw(?:or)?d|passphrase|pwd|secret|token|credentials?|authorization|cookie|(?:api|app|access|private|secret|signing|encryption|license)[-_.]?key)`
	redacted    = "REDACTED"
)

var (
	secretName = regexp.MustCompile(`(?i)` + secretWords + `|(?:^|[-_.])(?:pass|auth|key|dsn)$`)
	// pointerName says where a secret is, or how it is used, and is not one.
	pointerName = regexp.MustCompile(`(?i)(?:name|file|path|dir|ref|url|uri|endpoint|ttl|type|enabled)$`)
	// secretInText is a URL's password, the value of a flag or setting that names a secret, a bearer token, or a private key.
	secretInText = regexp.MustCompile(`(?i)(://[^/\s:@]*:)[^/\s$][^/\s]*(@)` +
		`|(` + secretWords + `["']?\s*[=:]\s*["']?(?:(?:bearer|basic)\s+)?|--?[\w-]*` + secretWords + `\s+|\bbearer\s+)[^\s"'&;$/][^\s"'&;]*` +
		`|(-----BEGIN [A-Z ]*PRIVATE KEY-----)[^-]+`)
	secretFlag = regexp.MustCompile(`(?i)^--?[\w-]*` + secretWords + `$`)
	envPath    = regexp.MustCompile(`\.env\[\d+\]$`)
)

func namesSecret(name string) bool {
	return secretName.MatchString(name) && !pointerName.MatchString(name)
}

func redact(text string) string {
	return secretInText.ReplaceAllString(text, "${1}${3}${4}"+redacted+"${2}")
}

// withoutSecrets copies part of a pod template, less the secrets that are written out in it.
func (o *object) withoutSecrets(at *document.Value) any {
	switch {
	case at.IsList():
		items, secretNext := []any{}, false
		for _, item := range at.Items() {
			value := o.withoutSecrets(item)
			text, isText := value.(string)
			if secretNext && isText && !strings.HasPrefix(text, "-") && !strings.HasPrefix(text, "$") {
				value = o.redacted(item, redacted)
			}
			items, secretNext = append(items, value), secretFlag.MatchString(text)
		}
		return items
	case at.IsMap():
		return o.fieldsWithoutSecrets(at)
	}
	value := at.Plain()
	if text, isText := value.(string); isText && redact(text) != text {
		return o.redacted(at, redact(text))
	}
	return value
}

// loseSecret reports a secret in a pod. A live app that is moved keeps its own pod template, but not its jobs' pods.
func (o *object) loseSecret(at *document.Value, format string, args ...any) {
	at.Skip()
	o.record(Note{Level: Lost, At: at.Remark(format, args...), Moving: o.origin == argoRollout})
}

func (o *object) redacted(at *document.Value, text string) string {
	o.loseSecret(at, "seems to contain a secret, which is replaced by %s. Put it in a Secret, and refer to it", redacted)
	return text
}

func (o *object) fieldsWithoutSecrets(at *document.Value) map[string]any {
	fields := map[string]any{}
	name, _ := plainText(at.Get("name"))
	for _, field := range at.Fields() {
		text, isText := plainText(field)
		isSetting := !slices.Contains([]string{"", "true", "false"}, text) && !strings.HasPrefix(text, "$(")
		switch secret := field.Key() == "value" && isSetting && (namesSecret(name) || redact(text) != text); {
		case secret && envPath.MatchString(at.Path()):
			o.loseSecret(field, "looks like a secret, and is not copied: put it in the Secret %s-secrets, under the key %.100s", o.name, name)
			fields["valueFrom"] = map[string]any{"secretKeyRef": map[string]any{"name": o.name + "-secrets", "key": name}}
		case secret || isText && isSetting && at.Key() == "annotations" && namesSecret(path.Base(field.Key())) && !strings.Contains(text, "/"):
			fields[field.Key()] = o.redacted(field, redacted)
		default:
			fields[field.Key()] = o.withoutSecrets(field)
		}
	}
	return fields
}

// plainText reads a single value, and takes no offence at another.
func plainText(at *document.Value) (text string, ok bool) {
	if !at.Exists() || at.IsMap() || at.IsList() {
		return "", false
	}
	return at.Text(), true
}
