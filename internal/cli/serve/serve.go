// Package serve is the command `haldane serve`.
package serve

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/haldane-dev/haldane/analysis/selection"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/api/analyses"
	"github.com/haldane-dev/haldane/internal/api/records"
	"github.com/haldane-dev/haldane/internal/server"
	"github.com/haldane-dev/haldane/providers/registry"
)

type options struct {
	api       server.Options
	providers registry.Flags
	data      string
	templates []string
}

// Command returns `haldane serve`.
func Command() *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:   "serve",
		Short: "Give verdicts over HTTP, with no Kubernetes",
		Long: `Give verdicts over HTTP, to the delivery tool that you already use.

  /              the console, with each analysis and its charts
  /v1/analyses   Haldane's own API; /openapi.yaml describes it
  /argo          Argo Rollouts' web provider
  /flagger/      Flagger's webhooks
  /kayenta/      Kayenta's API, for Spinnaker and for Argo's kayenta provider

Analyses and Kayenta's configs are kept under --data, and survive a restart.`,
		Example: `  haldane serve --prometheus http://localhost:9090 --data ./haldane-data

  curl localhost:8090/v1/analyses -d '{"templates": ["http"],
    "canary": "group=canary", "control": "group=control"}'

  # For other machines, with a token and your own templates
  haldane serve --prometheus http://localhost:9090 --listen :8090 \
    --token-file token.txt --template templates/`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return o.run(command) },
	}
	flags := command.Flags()
	o.api.AddFlags(flags)
	o.providers.AddFlags(flags)
	flags.StringVar(&o.data, "data", "haldane-data", "`FOLDER` to keep analyses and configs in")
	flags.StringArrayVar(&o.templates, "template", nil, "`FILE` or folder of templates that callers may use, in addition to the built-in ones; may be repeated")
	return command
}

func (o *options) run(command *cobra.Command) (err error) {
	listener, err := o.api.Open()
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	backend := server.Backend{Log: newLogger(command.ErrOrStderr())}
	defer zap.RedirectStdLog(backend.Log)() // where recovered panics are written
	if backend.Providers, err = o.providers.Open(command.Context()); err != nil {
		return err
	}
	if backend.Templates, err = readTemplates(o.templates, command.InOrStdin()); err != nil {
		return err
	}
	var file io.Closer
	if backend.Store, file, err = records.OpenFile(o.data, o.api.Limits()); err != nil {
		return fmt.Errorf("--data: %w", err)
	}
	return errors.Join(listener.Serve(command.Context(), backend), file.Close())
}

func readTemplates(paths []string, stdin io.Reader) (analyses.TemplateFinder, error) {
	byName := map[string]*v1alpha1.AnalysisTemplate{}
	for _, path := range paths {
		templates, err := selection.Read(path, stdin)
		if err != nil {
			return nil, err
		}
		for _, template := range templates {
			if byName[template.Name] != nil {
				return nil, fmt.Errorf("%s: there are two templates named %q: rename one, because callers select a template only by its name", path, template.Name)
			}
			byName[template.Name] = &template
		}
	}
	return func(_ context.Context, _, name string) (*v1alpha1.AnalysisTemplate, error) {
		return byName[name].DeepCopy(), nil
	}, nil
}

func newLogger(to io.Writer) *zap.Logger {
	config := zap.NewProductionEncoderConfig()
	config.EncodeTime = zapcore.ISO8601TimeEncoder
	core := zapcore.NewCore(zapcore.NewJSONEncoder(config), zapcore.Lock(zapcore.AddSync(to)), zap.InfoLevel)
	return zap.New(core)
}
