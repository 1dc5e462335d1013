package admission

import (
	"context"
	"encoding/json"
)

// dropUnchecked takes the mark off an object that was written with no webhook, as it is applied again. The webhooks
// that follow see it go, and check the rights of whoever applies it.
func dropUnchecked(_ context.Context, request Request, object map[string]json.RawMessage) Response {
	delete(object, "unchecked")
	return Patched(request.Object.Raw, object)
}
