// Package redisstore keeps rows in Redis or Valkey, on one node or a Cluster.
//
// [New] wraps a go-redis client that stays the caller's to configure and close.
// A row is a hash under the row's own key, and the server expires it. Each Read
// and Apply is one pipeline, so one round trip to each node involved, which must
// fit within the client's read and write timeouts.
//
// A change is as durable as the server makes it. To lose nothing, the server
// needs appendonly yes, appendfsync always and maxmemory-policy noeviction. A
// failover can still lose the latest changes, since replication is asynchronous.
package redisstore

import (
	"cmp"
	"context"
	_ "embed" // for the script
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sawtile/sawtile/kvstore"
)

// Store is a [kvstore.Store] and [kvstore.Lister] on a go-redis client.
type Store struct {
	client redis.UniversalClient
}

// New returns a store on the client. A client that writes must also read from
// primaries: a replica or a client-side cache can return an outdated row.
func New(client redis.UniversalClient) *Store {
	return &Store{client: client}
}

var errNoReply = errors.New("no reply from the server")

// Read implements [kvstore.Store].
func (s *Store) Read(ctx context.Context, keys []string) []kvstore.Row {
	if len(keys) == 1 {
		return []kvstore.Row{rowOf(s.client.HGetAll(ctx, keys[0]), nil)}
	}
	pipeline := s.client.Pipeline()
	replies := make([]*redis.MapStringStringCmd, len(keys))
	for i, key := range keys {
		replies[i] = pipeline.HGetAll(ctx, key)
	}
	_, pipelineErr := pipeline.Exec(ctx)
	rows := make([]kvstore.Row, len(keys))
	for i, reply := range replies {
		rows[i] = rowOf(reply, pipelineErr)
	}
	return rows
}

func rowOf(reply *redis.MapStringStringCmd, pipelineErr error) kvstore.Row {
	fields, err := reply.Result()
	if err == nil && fields == nil {
		// A command that was never answered must not pass for a missing row.
		err = pipelineErr
	}
	if err != nil {
		return kvstore.Row{Err: fmt.Errorf("redisstore: read: %w", err)}
	}
	if len(fields) == 0 {
		return kvstore.Row{}
	}
	cells := make([]kvstore.Cell, 0, len(fields))
	for name, value := range fields {
		cells = append(cells, kvstore.Cell{Name: name, Value: []byte(value)})
	}
	return kvstore.Row{Cells: cells}
}

var (
	//go:embed apply.lua
	applySource string
	applyDigest = redis.NewScript(applySource).Hash()
)

// The script's replies.
const (
	replyApplied  = 1
	replyConflict = 2
)

// Apply implements [kvstore.Store]. A node that has forgotten the script, after
// a restart or a failover, costs a second round trip.
func (s *Store) Apply(ctx context.Context, mutations []kvstore.Mutation) []error {
	errs := s.runScript(ctx, "evalsha", applyDigest, mutations)
	var places []int
	var again []kvstore.Mutation
	for i, err := range errs {
		if err != nil && redis.HasErrorPrefix(err, "NOSCRIPT") {
			places, again = append(places, i), append(again, mutations[i])
		}
	}
	if len(again) > 0 {
		// Unlike SCRIPT LOAD, EVAL reaches just the right nodes and cannot miss.
		for i, err := range s.runScript(ctx, "eval", applySource, again) {
			errs[places[i]] = err
		}
	}
	return errs
}

// runScript takes the command and script as interfaces to box them only once.
func (s *Store) runScript(ctx context.Context, command, script any, mutations []kvstore.Mutation) []error {
	pipeline := s.client.Pipeline()
	replies := make([]*redis.IntCmd, len(mutations))
	for i := range mutations {
		replies[i] = redis.NewIntCmd(ctx, scriptArguments(command, script, &mutations[i])...)
		_ = pipeline.Process(ctx, replies[i]) // only queues
	}
	_, pipelineErr := pipeline.Exec(ctx)
	errs := make([]error, len(mutations))
	for i, reply := range replies {
		switch code, err := reply.Result(); {
		case err == nil && code == replyApplied:
		case err == nil && code == replyConflict:
			errs[i] = kvstore.ErrConflict
		default:
			errs[i] = fmt.Errorf("redisstore: apply: %w", cmp.Or(err, pipelineErr, errNoReply))
		}
	}
	return errs
}

func scriptArguments(command, script any, m *kvstore.Mutation) []any {
	args := make([]any, 0, 7+2*len(m.Guards)+2*len(m.Puts)+len(m.Deletes))
	args = append(args, command, script, 1, m.Key, scriptTTL(m.TTL), len(m.Guards), len(m.Puts))
	for _, guard := range m.Guards {
		args = append(args, guard.Name, guard.Value)
	}
	for _, put := range m.Puts {
		args = append(args, put.Name, put.Value)
	}
	for _, name := range m.Deletes {
		args = append(args, name)
	}
	return args
}

// scriptTTL rounds up to milliseconds.
func scriptTTL(ttl time.Duration) int64 {
	switch {
	case ttl == kvstore.Forever:
		return -1
	case ttl <= 0:
		return 0
	}
	return (ttl - 1).Milliseconds() + 1
}
