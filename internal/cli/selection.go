package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-dev/haldane/rollout/status"
)

// Selection is the apps that a command's flags pick, in place of names.
type Selection struct {
	// Selector is nil where no flag picks any.
	Selector   labels.Selector
	Everywhere bool
}

// SelectorFlags adds -l and -A, and returns what reads them.
func SelectorFlags(cmd *cobra.Command) func() (Selection, error) {
	text := cmd.Flags().StringP("selector", "l", "", "take the apps whose Deployment or Canary has these `LABELS`, such as tier=web")
	everywhere := cmd.Flags().BoolP("all-namespaces", "A", false, "take the apps of all namespaces")
	return func() (s Selection, err error) {
		if s.Everywhere = *everywhere; cmd.Flags().Changed("selector") && *text == "" {
			return s, UsageError(cmd, "--selector is empty; name a label, or leave the flag out")
		}
		if *text != "" || s.Everywhere {
			if s.Selector, err = labels.Parse(*text); err != nil {
				return s, UsageError(cmd, "--selector: "+err.Error())
			}
		}
		return s, nil
	}
}

// SelectionFlags adds --all too. What it returns refuses those flags beside names.
func SelectionFlags(cmd *cobra.Command) func(names []string) (Selection, error) {
	read, all := SelectorFlags(cmd), cmd.Flags().Bool("all", false, "take every app in the namespace")
	return func(names []string) (Selection, error) {
		s, err := read()
		if *all && s.Selector == nil {
			s.Selector = labels.Everything()
		}
		if err == nil && s.Selector != nil && len(names) > 0 {
			err = UsageError(cmd, "names cannot be used with --all, -A or --selector; give one or the other")
		}
		return s, err
	}
}

// Namespace is the one to list in, given the kubeconfig's.
func (s Selection) Namespace(own string) string {
	if s.Everywhere {
		return ""
	}
	return own
}

// Empty is the error for a selection that has found nothing of a kind.
func (s Selection) Empty(kind, namespace string) error {
	where, cure := "namespace "+namespace, "; name another namespace with -n, or use -A"
	if s.Everywhere {
		where, cure = "any namespace", ""
	}
	if s.Selector != nil && !s.Selector.Empty() {
		return fmt.Errorf("no %s in %s matches %s; check the labels of the Deployments", kind, where, s.Selector)
	}
	return fmt.Errorf("there is no %s in %s%s", kind, where, cure)
}

// ParseTargets reads each argument as ParseTarget does, and drops repeats.
func ParseTargets(cmd *cobra.Command, args []string) (targets []status.Target, err error) {
	for _, arg := range args {
		t, err := ParseTarget(cmd, []string{arg})
		if err != nil {
			return nil, err
		}
		if !slices.Contains(targets, t) {
			targets = append(targets, t)
		}
	}
	return targets, nil
}

// worse returns the exit code that matters more. A failure comes first, since that is certain.
func worse(a, b int) int {
	order := []int{exitDone, exitSuperseded, exitInconclusive, exitTimedOut, exitCouldNotRun, exitFailed}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}
