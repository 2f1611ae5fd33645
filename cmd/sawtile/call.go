package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sawtile/sawtile/internal/output"
)

// call is one run of a command: its flags, and the files that it reads and writes.
type call struct {
	args           []string
	flags          *flag.FlagSet
	stdout, stderr io.Writer
	// paths holds the files that are read or written so far.
	paths []string
	files []*output.File
}

type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func newCall(args []string, stdout, stderr io.Writer) *call {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	return &call{args: args, flags: flags, stdout: stdout, stderr: stderr}
}

// flag declares a flag that may be given once.
func (c *call) flag(name, usage string) *string {
	value := new(string)
	c.flags.Func(name, usage, func(given string) error {
		switch {
		case given == "":
			return errors.New("it is empty")
		case *value != "":
			return errors.New("it was given before")
		}
		*value = given
		return nil
	})
	return value
}

func (c *call) specFlag() *string { return c.flag("spec", "the definition, a YAML `FILE`") }

func (c *call) eventsFlag() *string {
	return c.flag("events", "the events, a CSV or JSON Lines `FILE`")
}

func (c *call) outFlag() *string {
	return c.flag("out", "write the rows to this JSON Lines `FILE`, not to standard output")
}

// parse reads the command line, which must have the required flags. It returns the other arguments.
func (c *call) parse(required ...string) (arguments []string, _ error) {
	for rest := c.args; len(rest) > 0; rest = c.flags.Args()[1:] {
		if err := c.flags.Parse(rest); errors.Is(err, flag.ErrHelp) {
			return nil, err
		} else if err != nil {
			return nil, usageError{err}
		}
		if used := len(rest) - c.flags.NArg(); c.flags.NArg() == 0 || used > 0 && rest[used-1] == "--" {
			arguments = append(arguments, c.flags.Args()...)
			break
		}
		arguments = append(arguments, c.flags.Arg(0))
	}
	c.flags.Visit(func(f *flag.Flag) {
		required = slices.DeleteFunc(required, func(name string) bool { return name == f.Name })
	})
	if len(required) > 0 {
		return nil, usagef("--%s is missing", strings.Join(required, " and --"))
	}
	return arguments, nil
}

// parseFlags is parse for a command that takes only flags.
func (c *call) parseFlags(required ...string) error {
	arguments, err := c.parse(required...)
	if len(arguments) > 0 {
		return usagef("unexpected argument %q", arguments[0])
	}
	return err
}

// reads notes files that no output may replace.
func (c *call) reads(paths ...string) { c.paths = append(c.paths, paths...) }

// create starts an output file. It appears on [call.commitFiles].
func (c *call) create(path string) (*output.File, error) {
	if slices.ContainsFunc(c.paths, func(other string) bool { return other != "" && sameFile(path, other) }) {
		return nil, usagef("%s is named twice, and writing it would overwrite the other", path)
	}
	file, err := output.Create(path)
	if err == nil {
		c.paths, c.files = append(c.paths, path), append(c.files, file)
	}
	return file, err
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
	}
	absoluteA, _ := filepath.Abs(a)
	absoluteB, _ := filepath.Abs(b)
	return absoluteA == absoluteB
}

// createRows starts the output of rows: to a file, or to standard output if path is empty.
func (c *call) createRows(path string) (*output.File, error) {
	if path == "" {
		c.files = append(c.files, output.Stream(c.stdout))
		return c.files[len(c.files)-1], nil
	}
	if extension := strings.ToLower(filepath.Ext(path)); extension != ".jsonl" && extension != ".ndjson" {
		return nil, usagef("cannot write %s: rows are written as JSON Lines, so its name must end in .jsonl or .ndjson", path)
	}
	return c.create(path)
}

func (c *call) commitFiles() error {
	for _, file := range c.files {
		if err := file.Commit(); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) discardFiles() {
	for _, file := range c.files {
		file.Discard()
	}
}
