package v1alpha1

// Argument is a value that the user of a template fills in.
type Argument struct {
	// The name by which $(name) refers to it: letters, digits and _.
	//
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][A-Za-z0-9_]*$`
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// What its value must be: string (the default), regex, name, matchers, number or duration.
	Type ArgumentType `json:"type,omitempty"`

	// The value to use when none is set. An argument without a default is required.
	//
	// +kubebuilder:validation:MaxLength=1024
	Default *string `json:"default,omitempty"`

	// What the argument is for. It is shown in the error when a required value is missing.
	//
	// +kubebuilder:validation:MaxLength=256
	Description string `json:"description,omitempty"`
}

// ArgumentType says what an argument's value must be, which decides where in a query it can be used.
//
// +kubebuilder:validation:Enum=string;regex;name;matchers;number;duration
type ArgumentType string

// The types of argument. The empty ArgumentType is ArgumentString.
const (
	// ArgumentString is any text. It stands between quotes, and matches only itself, even after =~.
	ArgumentString ArgumentType = "string"
	// ArgumentRegex is a regular expression. It stands between the quotes after =~ or !~.
	ArgumentRegex ArgumentType = "regex"
	// ArgumentName is the name of a metric or a label.
	ArgumentName ArgumentType = "name"
	// ArgumentMatchers is a list such as handler="/cart",method!="HEAD", or none. It stands last between braces.
	ArgumentMatchers ArgumentType = "matchers"
	// ArgumentNumber is a number, with a unit or without.
	ArgumentNumber ArgumentType = "number"
	// ArgumentDuration is a length of time.
	ArgumentDuration ArgumentType = "duration"
)
