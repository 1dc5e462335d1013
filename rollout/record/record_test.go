package record

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

// fill gives every field a value of its own, so that one which is added and not stored fails the test.
func fill(value reflect.Value, next *int) {
	*next++
	switch value.Kind() {
	case reflect.String:
		value.SetString(strings.Repeat("x", *next))
	case reflect.Int, reflect.Int64:
		value.SetInt(int64(*next))
	case reflect.Uint8:
		value.SetUint(uint64(*next))
	case reflect.Bool:
		value.SetBool(true)
	case reflect.Map:
		value.Set(reflect.ValueOf(map[string]string{"shop-1": "east", "shop-2": "west", "shop-3": "east"}))
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 2, 2))
		fill(value.Index(0), next)
		fill(value.Index(1), next)
	default:
		if value.Type() == reflect.TypeFor[time.Time]() {
			value.Set(reflect.ValueOf(time.Unix(int64(*next), 0)))
			return
		}
		for _, field := range value.Fields() {
			fill(field, next)
		}
	}
}

func TestWholeStateSurvivesTheCluster(t *testing.T) {
	var state rollout.State
	fill(reflect.ValueOf(&state).Elem(), new(0))
	state.Phase = 1

	var stored, loaded v1alpha1.Rollout
	Store(state, &stored)
	text, err := json.Marshal(stored)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &loaded))
	assert.Equal(t, state, Load(&loaded))
}

func TestNameCanBeParsed(t *testing.T) {
	deployment, number := ParseName(Name("shop-2", 13))
	assert.Equal(t, []any{"shop-2", 13}, []any{deployment, number})
	_, number = ParseName("shop")
	assert.Zero(t, number)
}

func TestLongGroupNamesLeaveRoomInPodNames(t *testing.T) {
	const kept, hash = 58, "-0123456789-"
	long := strings.Repeat("a", 60)
	assert.Equal(t, "shop-canary", GroupName("shop", rollout.Canary))
	assert.LessOrEqual(t, len(GroupName(long, rollout.Control)+hash), kept)
	assert.NotEqual(t, GroupName(long, rollout.Canary), GroupName(long+"b", rollout.Canary))
}
