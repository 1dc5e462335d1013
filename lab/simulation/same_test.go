package simulation

import (
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/rollout"
)

func TestSameStateMissesNoField(t *testing.T) {
	var a, b rollout.State
	var visit func(path string, x, y reflect.Value)
	visit = func(path string, x, y reflect.Value) {
		switch {
		case x.Type() == reflect.TypeFor[time.Time]():
			x.Set(reflect.ValueOf(time.Unix(1, 0)))
		case x.Kind() == reflect.Struct:
			for i := range x.NumField() {
				visit(path+"."+x.Type().Field(i).Name, x.Field(i), y.Field(i))
			}
			return
		case x.Kind() == reflect.Slice:
			x.Set(reflect.MakeSlice(x.Type(), 1, 1))
			y.Set(reflect.MakeSlice(x.Type(), 1, 1))
			visit(path, x.Index(0), y.Index(0))
			return
		case x.Kind() == reflect.String:
			x.SetString("x")
		case x.CanUint():
			x.SetUint(1)
		case x.Kind() == reflect.Bool:
			x.SetBool(true)
		case x.Kind() == reflect.Map:
			x.Set(reflect.ValueOf(map[string]string{"shop-1": "east"}))
		default:
			x.SetInt(1)
		}
		assert.False(t, sameState(&a, &b), path)
		y.Set(x)
		assert.True(t, sameState(&a, &b), path)
	}
	visit("State", reflect.ValueOf(&a).Elem(), reflect.ValueOf(&b).Elem())
}
