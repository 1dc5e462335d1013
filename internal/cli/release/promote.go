package release

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/release/render"
)

func (o *options) promote(ctx context.Context) error {
	p, err := o.readPipeline()
	if err != nil {
		return err
	}
	from, next, err := o.findNextStage(ctx, p)
	if err != nil {
		return err
	}
	j, err := o.renderJourney(p, &render.Images{Wanted: from.Spec.Images})
	if err != nil {
		return err
	}
	for _, target := range p.targets[next] {
		if stored := from.Spec.Stage.Digests[target.Name]; stored != j.digests[target.Name] && stored != j.plainDigests[target.Name] {
			return fmt.Errorf("the files no longer render the same manifests that release %s had for target %s; check out the files that it was created from, with the same --deploy-parameters, or create a new release",
				from.Spec.Name, target.Name)
		}
	}
	j.digests = from.Spec.Stage.Digests
	return o.enter(ctx, j, next, from.Spec.Name)
}

// findNextStage walks the pipeline only as far as it must, since the later clusters may be out of this user's reach.
func (o *options) findNextStage(ctx context.Context, p *pipeline) (from *v1alpha1.Release, next int, err error) {
	end := len(p.Stages)
	if o.toTarget != "" {
		if end, err = p.stageOf(o.toTarget); err != nil {
			return nil, 0, err
		}
	}
	name := o.name
	for next = range end {
		rows, err := o.stageRows(ctx, p, next, name)
		if err != nil {
			return nil, 0, err
		}
		for i, r := range rows {
			// A name can be used again for other manifests.
			if r.release != nil && (r.release.Spec.Stage == nil || from != nil && !maps.Equal(r.release.Spec.Stage.Digests, from.Spec.Stage.Digests)) {
				rows[i] = newRow(r.from, nil)
			}
		}
		unfinished := slices.IndexFunc(rows, func(r *row) bool { return r.State != string(v1alpha1.ReleasePromoted) || r.Release != rows[0].Release })
		switch {
		case unfinished < 0:
			from, name = rows[0].release, rows[0].Release
		case from != nil && o.toTarget == "":
			return from, next, nil
		case rows[unfinished].release != nil:
			r := rows[unfinished]
			return nil, 0, fmt.Errorf("release %s has not completed target %s: it is %s: %s", r.Release, r.Target, r.State, r.Message)
		}
	}
	switch {
	case from == nil:
		return nil, 0, fmt.Errorf("no earlier stage has completed %s; `haldane release status` shows the pipeline", cmp.Or(name, "a release"))
	case end == len(p.Stages):
		return nil, 0, fmt.Errorf("release %s has completed the pipeline's last stage", name)
	}
	return from, end, nil
}
