package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/haldane-dev/haldane/config/document"
)

// Origin is where an object was written, with the faults in its form.
type Origin struct {
	File                  string
	Document              int
	Kind, Namespace, Name string
	Faults                []document.Fault

	written *document.Value
	// lost names the fields that were written and could not be read.
	lost []string
}

// Fault places a message at one of the object's fields, such as spec.metrics[1].name.
func (o Origin) Fault(path, format string, args ...any) document.Fault {
	fault := o.written.Find(path).Remark(format, args...)
	fault.Document, fault.Object, fault.Field = o.Document, strings.TrimSpace(o.Kind+" "+o.Name), path
	return fault
}

// place gives faults their paths from the object, which may be an item of a list.
func (o Origin) place(faults []document.Fault) []document.Fault {
	for i, fault := range faults {
		faults[i] = o.Fault(strings.TrimPrefix(fault.Field, o.written.Path()+"."), "%s", fault.Message)
		faults[i].Line = fault.Line
	}
	return faults
}

// Check returns the faults in an object's form and metadata, and gives errs their places. It leaves out
// any that only follows from a field that could not be read.
func (o Origin) Check(meta *metav1.ObjectMeta, errs field.ErrorList) []document.Fault {
	faults := slices.Clone(o.Faults)
	for _, err := range slices.Concat(validateMeta(*meta), errs) {
		if !slices.ContainsFunc(o.lost, func(lost string) bool { return follows(err, lost) }) {
			faults = append(faults, o.Fault(err.Field, "%.500s", err.ErrorBody()))
		}
	}
	return faults
}

// Place names the object's document.
func (o Origin) Place() string { return fmt.Sprintf("document %d of %s", o.Document, o.File) }

func follows(err *field.Error, lost string) bool {
	within := func(inner, outer string) bool {
		return strings.HasPrefix(inner, outer+".") || strings.HasPrefix(inner, outer+"[")
	}
	return err.Field == lost || within(err.Field, lost) || (err.Type == field.ErrorTypeRequired && within(lost, err.Field))
}

func validateMeta(meta metav1.ObjectMeta) field.ErrorList {
	// The client and the server would fill these in.
	meta.Namespace = cmp.Or(meta.Namespace, metav1.NamespaceDefault)
	if meta.Name == "" && meta.GenerateName != "" {
		meta.Name = "generated"
	}
	return apivalidation.ValidateObjectMeta(&meta, true, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
}
