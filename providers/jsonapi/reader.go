package jsonapi

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/util/jsonpath"
)

// path is a compiled JSONPath. It is not safe for concurrent use. The nil path finds what it is given.
type path struct {
	field, written string
	compiled       *jsonpath.JSONPath
}

// reader finds the points in an answer. Its errors never quote the answer, which may hold anything.
type reader struct {
	series, points, time, value, next *path
	labels                            map[string]*path
}

type addFunc func(labels map[string]string, at time.Time, value float64)

func newReader(q Query) (r *reader, err error) {
	compile := func(field, written string) *path {
		if written == "" {
			return nil
		}
		p := &path{field, written, jsonpath.New(field)}
		inner := strings.TrimSuffix(strings.TrimPrefix(written, "{"), "}")
		if !strings.ContainsAny(inner[:min(len(inner), 1)], "$.[") || strings.ContainsAny(inner, "{}") || p.compiled.Parse("{"+inner+"}") != nil {
			err = cmp.Or(err, fmt.Errorf("%s is not a JSONPath: write one such as .data[*] or .pod", field))
		}
		return p
	}
	r = &reader{
		series: compile("series", q.Series), points: compile("points", q.Points), time: compile("time", q.Time),
		value: compile("value", q.Value), next: compile("next", q.Next), labels: map[string]*path{},
	}
	for name, written := range q.Labels {
		r.labels[name] = compile("labels."+name, cmp.Or(written, "?"))
	}
	if r.next != nil {
		r.next.compiled.AllowMissingKeys(true)
	}
	return r, err
}

func (p *path) fault(problem string) error {
	return fmt.Errorf("in the answer, %s (%s) %s", p.field, p.written, problem)
}

func (p *path) all(in any) ([]any, error) {
	if p == nil {
		return []any{in}, nil
	}
	if in == nil {
		return nil, p.fault("is missing")
	}
	results, err := p.compiled.FindResults(in)
	if err != nil {
		return nil, p.fault("is missing")
	}
	var found []any
	for _, values := range results {
		for _, value := range values {
			found = append(found, value.Interface())
		}
	}
	return found, nil
}

// scalar finds one value, as text. Null is empty.
func (p *path) scalar(in any) (string, error) {
	found, err := p.all(in)
	if err != nil || len(found) == 0 {
		return "", err
	}
	value, ok := text(found[0])
	if !ok || len(found) > 1 {
		return "", p.fault("is not a single value")
	}
	return value, nil
}

func (r *reader) read(answer any, add addFunc) (cursor string, err error) {
	all, err := r.series.all(answer)
	if err != nil {
		return "", err
	}
	for _, series := range all {
		labels := map[string]string{}
		for name, p := range r.labels {
			if labels[name], err = p.scalar(series); err != nil {
				return "", err
			}
		}
		points, err := r.points.all(series)
		if err != nil {
			return "", err
		}
		for _, point := range points {
			if err := r.readPoint(point, labels, add); err != nil {
				return "", err
			}
		}
	}
	if r.next == nil {
		return "", nil
	}
	return r.next.scalar(answer)
}

func (r *reader) readPoint(point any, labels map[string]string, add addFunc) error {
	written, err := r.value.scalar(point)
	if err != nil || written == "" {
		return err
	}
	value, err := strconv.ParseFloat(written, 64)
	if err != nil {
		return r.value.fault("is not a number")
	}
	var at time.Time
	if r.time != nil {
		if written, err = r.time.scalar(point); err != nil {
			return err
		}
		if at = parseTime(written); at.IsZero() {
			return r.time.fault("is neither RFC 3339 nor Unix seconds or milliseconds")
		}
	}
	add(labels, at, value)
	return nil
}

// parseTime returns zero for what is no time. Seconds and milliseconds cannot be confused from 2001 to 2286.
func parseTime(written string) time.Time {
	number, err := strconv.ParseFloat(written, 64)
	switch {
	case err != nil:
		at, _ := time.Parse(time.RFC3339, written)
		return at
	case number >= 1e9 && number < 1e10:
		return time.UnixMilli(int64(number * 1000))
	case number >= 1e12 && number < 1e13:
		return time.UnixMilli(int64(number))
	}
	return time.Time{}
}
