package expr

import (
	"fmt"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// takesZone reports whether n is a getter such as ts.getHours("Europe/Zurich").
func takesZone(n *node) bool { return strings.HasPrefix(n.op, "get") && len(n.args) == 2 }

// inZone applies the zone before a getter, because cel-go would read its file on every call.
func inZone(getter function) function {
	return func(args []ref.Val) ref.Val {
		zone, err := findZone(textOf(args[1]))
		if err != nil {
			return types.WrapErr(err)
		}
		t := args[0].(types.Timestamp).Time
		_, offset := t.In(zone).Zone()
		return getter([]ref.Val{types.Timestamp{Time: t.Add(time.Duration(offset) * time.Second)}, types.String("UTC")})
	}
}

// zones holds the zones in use, by name. Only valid names enter, so it stays small.
var zones sync.Map

func findZone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	var zone *time.Location
	if t, err := time.Parse("-07:00", name); err == nil {
		_, offset := t.Zone()
		zone = time.FixedZone(name, offset)
	} else if name != "Local" && name == path.Clean(name) { // an answer must not depend on the machine
		zone, _ = time.LoadLocation(name)
	}
	if zone == nil {
		return nil, fmt.Errorf(`%.60q is not a time zone such as "Europe/Zurich" or "+01:00"`, name)
	}
	zones.Store(strings.Clone(name), zone)
	return zone, nil
}
