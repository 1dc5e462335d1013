package v1alpha1

import (
	"bytes"
	"encoding/json"
)

// Number is a value as its author wrote it: 0.2, or text with a unit, such as 20%. Decoding accepts anything, so that
// validation can name the field and say how to fix it.
//
// +kubebuilder:validation:Type=""
// +kubebuilder:validation:XPreserveUnknownFields
type Number string

// UnmarshalJSON keeps a string's content, and any other value's text.
func (n *Number) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) || bytes.Equal(data, []byte("null")) {
		return json.Unmarshal(data, (*string)(n))
	}
	*n = Number(data)
	return nil
}

// MarshalJSON writes a bare number as a number, and anything else as a string.
func (n Number) MarshalJSON() ([]byte, error) {
	var bare float64
	if n != "null" && json.Unmarshal([]byte(n), &bare) == nil {
		return []byte(n), nil
	}
	return json.Marshal(string(n))
}

// Duration is a length of time with its unit, such as 90s, 5m or 1h30m. A template may write $(name) for an argument.
//
// +kubebuilder:validation:MaxLength=66
// +kubebuilder:validation:Pattern=`^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$`
type Duration string
