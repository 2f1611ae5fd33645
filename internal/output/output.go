// Package output writes the command's files, which appear only once they are complete.
package output

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sawtile/sawtile/event"
)

// File buffers what is written to it. Call [File.Discard] in any case, after [File.Commit] or not.
type File struct {
	*bufio.Writer
	file *os.File
	// path is where the file goes on Commit. It is empty if the file is there already.
	path string
}

const bufferSize = 64 << 10

// Stream writes to w, such as standard output.
func Stream(w io.Writer) *File { return &File{Writer: bufio.NewWriterSize(w, bufferSize)} }

// Create starts a file beside its path. A file that is replaced keeps its permissions.
func Create(path string) (*File, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	name, flags, mode := filepath.Join(filepath.Dir(path), ".sawtile-"+rand.Text()), os.O_CREATE|os.O_EXCL, fs.FileMode(0o666)
	final := path
	if old, err := os.Stat(path); err == nil && old.Mode().IsRegular() {
		mode = old.Mode().Perm()
	} else if err == nil { // a device or a pipe must not be replaced
		name, flags, final = path, 0, ""
	}
	file, err := os.OpenFile(name, os.O_WRONLY|flags, mode)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot write %s: %w", path, cause.Err)
	}
	return &File{bufio.NewWriterSize(file, bufferSize), file, final}, err
}

// WriteRow writes one line of JSON.
func (f *File) WriteRow(row []event.Entry) error {
	_, err := f.Write(append(event.MapValue(row).AppendJSON(f.AvailableBuffer()), '\n'))
	return err
}

// Commit puts the file in its place.
func (f *File) Commit() error {
	if err := f.Flush(); err != nil || f.path == "" {
		return err
	}
	if err := errors.Join(f.file.Sync(), f.file.Close()); err != nil {
		return err
	}
	return os.Rename(f.file.Name(), f.path)
}

// Discard removes what has not been committed.
func (f *File) Discard() {
	if f.file != nil {
		f.file.Close()
	}
	if f.path != "" {
		os.Remove(f.file.Name())
	}
}
