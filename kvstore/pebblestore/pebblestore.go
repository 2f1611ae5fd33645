// Package pebblestore keeps rows in a local directory, using Pebble.
//
// [Open] creates or opens a directory, and [OpenReadOnly] opens one that must
// exist. Either holds it against all other processes until [Store.Close].
// Every Apply is synced to disk before it returns. A writable store removes
// expired rows in the background.
//
// After a disk error every call fails, and nothing is printed. Close the store
// and open it again: it holds every change that was reported as applied.
package pebblestore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// ErrLocked reports that the directory is open elsewhere.
var ErrLocked = errors.New("the directory is in use: only one process at a time can open it, even to read")

var errClosed = errors.New("pebblestore: the store is closed")

// Store is a kvstore.Store and kvstore.Lister in a directory.
type Store struct {
	db       *pebble.DB
	dirLock  *pebble.Lock
	readOnly bool
	clock    func() time.Time
	latest   atomic.Int64 // the latest time seen, in Unix milliseconds
	failure  failureLatch

	lifecycle sync.RWMutex // shared by calls, exclusive to Close
	closed    bool

	writing sync.Mutex // held from reading a row to committing its change

	stopSweeping context.CancelFunc
	sweeper      sync.WaitGroup
}

// Open opens the store in dir, and creates it if there is none.
func Open(dir string) (*Store, error) {
	return open(dir, settings{files: vfs.Default, clock: time.Now, sweepEvery: time.Minute})
}

// OpenReadOnly opens the store in dir, whose Apply then fails. If there is no
// store, it creates nothing and the error wraps [fs.ErrNotExist].
func OpenReadOnly(dir string) (*Store, error) {
	return open(dir, settings{files: vfs.Default, clock: time.Now, readOnly: true})
}

type settings struct {
	files      vfs.FS
	clock      func() time.Time
	sweepEvery time.Duration // zero for no sweeping
	readOnly   bool
}

func open(dir string, with settings) (*Store, error) {
	s := &Store{readOnly: with.readOnly, clock: with.clock}
	if err := s.openDB(dir, with.files); err != nil {
		return nil, fmt.Errorf("pebblestore: open %q: %w", dir, err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.stopSweeping = cancel
	if err := cmp.Or(s.failure.get(), s.checkLayout()); err != nil {
		return nil, errors.Join(fmt.Errorf("pebblestore: open %q: %w", dir, err), s.Close())
	}
	if with.sweepEvery > 0 {
		s.sweeper.Go(func() { s.sweepUntilDone(ctx, with.sweepEvery) })
	}
	return s, nil
}

func (s *Store) openDB(dir string, files vfs.FS) (err error) {
	if dir, err = prepareDirectory(dir, files, s.readOnly); err != nil {
		return err
	}
	if s.dirLock, err = pebble.LockDirectory(dir, files); err != nil {
		if heldElsewhere(err) {
			return ErrLocked
		}
		return err
	}
	options := &pebble.Options{
		FS:       freezingDisk{files, &s.failure},
		Lock:     s.dirLock,
		ReadOnly: s.readOnly,
		Logger:   &s.failure,
		EventListener: &pebble.EventListener{
			// Otherwise a failing compaction would stall writes with no end and no error.
			BackgroundError: s.failure.set,
			// The read that met the damage returns it; other rows stay readable.
			DataCorruption: func(pebble.DataCorruptionInfo) {},
		},
		// Pinned, so that upgrading Pebble does not by itself rewrite a directory.
		FormatMajorVersion:          pebble.FormatTableFormatV6,
		CacheSize:                   192 << 20, // memtables are taken out of this
		MemTableSize:                32 << 20,
		MemTableStopWritesThreshold: 4,
		L0StopWritesThreshold:       48,
	}
	// The deeper levels inherit these. Pebble makes a system call for each block.
	options.Levels[0] = pebble.LevelOptions{FilterPolicy: bloom.FilterPolicy(10), BlockSize: 32 << 10}
	if s.db, err = pebble.Open(dir, options); err != nil {
		return errors.Join(cmp.Or(s.failure.get(), err), s.dirLock.Close())
	}
	return nil
}

// heldElsewhere tells a lock that is taken from one that cannot be had at all.
// Pebble has no error value for it.
func heldElsewhere(lockErr error) bool {
	if _, onFile := errors.AsType[*fs.PathError](lockErr); onFile {
		return false
	}
	errno, fromSystem := errors.AsType[syscall.Errno](lockErr)
	return !fromSystem || errno == syscall.EAGAIN || errno == syscall.EACCES
}

// prepareDirectory returns the directory's one true name: within a process,
// Pebble's lock goes by name.
func prepareDirectory(dir string, files vfs.FS, mustExist bool) (string, error) {
	if dir == "" {
		return "", errors.New("no directory given")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if mustExist {
		found, err := pebble.Peek(dir, files)
		if err != nil {
			return "", err
		}
		if !found.Exists {
			return "", fmt.Errorf("the directory holds no store: %w", fs.ErrNotExist)
		}
	} else if err := makeDurableDirectory(dir, files); err != nil {
		return "", err
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved, nil
	}
	return dir, nil
}

// makeDurableDirectory syncs the parent of each directory that it creates.
func makeDurableDirectory(dir string, files vfs.FS) error {
	parent := filepath.Dir(dir)
	if _, err := files.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeDurableDirectory(parent, files); err != nil {
		return err
	}
	if err := files.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	handle, err := files.OpenDir(parent)
	if err != nil {
		return err
	}
	return errors.Join(handle.Sync(), handle.Close())
}

// Close waits for calls in progress and releases the directory. Later calls
// fail, and a second Close does nothing.
func (s *Store) Close() error {
	s.stopSweeping()
	s.sweeper.Wait()
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	return errors.Join(s.db.Close(), s.dirLock.Close())
}

// use runs work unless the store is closed or has failed.
func (s *Store) use(ctx context.Context, work func() error) error {
	s.lifecycle.RLock()
	defer s.lifecycle.RUnlock()
	if s.closed {
		return errClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.failure.get(); err != nil {
		return err
	}
	// A read may have seen a change whose sync was failing meanwhile.
	return cmp.Or(work(), s.failure.get())
}

// now never goes back, so that setting the clock revives no row.
func (s *Store) now() int64 {
	now := s.clock().UnixMilli()
	for {
		latest := s.latest.Load()
		if now <= latest || s.latest.CompareAndSwap(latest, now) {
			return max(now, latest)
		}
	}
}
