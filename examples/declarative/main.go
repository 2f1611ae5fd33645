// Command declarative takes the YAML in deploy through plan, apply, run, a read over HTTP, a changed
// definition and the deletion of one of two pipelines. It needs no server: the broker and the
// registry run in this process, and the store is a temporary folder.
//
//	go run ./examples/declarative
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/sawtile/sawtile/pipeline/manifest"
)

func main() {
	if err := tour(); err != nil {
		log.Fatal(err)
	}
}

func tour() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	s, err := newSandbox()
	if err != nil {
		return err
	}
	defer s.close()

	// command does what the sawtile command of that name does, to one pipeline or to all.
	command := func(line, pipeline string, call func(*manifest.Manifest, context.Context) ([]manifest.Change, error)) func() error {
		return func() error {
			fmt.Println("$ sawtile", line)
			m, err := manifest.Load(ctx, s.folder, pipeline, s.options())
			if err != nil {
				return err
			}
			changes, err := call(m, ctx)
			printChanges(changes)
			return err
		}
	}
	apply := command("apply --spec deploy", "", (*manifest.Manifest).Apply)
	for _, step := range []func() error{
		command("plan --spec deploy --name payments", "payments", (*manifest.Manifest).Plan),
		apply,
		apply,
		func() error { return s.produce(ctx, 1250, 750, 500) },
		func() error { return s.runAndRead(ctx, "payments", "/v1/features/spend?card=c42") },
		s.printRollup,
		func() error { return s.edit("payments.yaml", "windows: [1d]", "windows: [1d, 7d]") },
		apply,
		command("delete --spec deploy --name payments --yes", "payments", (*manifest.Manifest).Delete),
		func() error { return s.runAndRead(ctx, "fraud", "/v1/features/velocity?card=c42") },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func printChanges(changes []manifest.Change) {
	kept := 0
	for _, c := range changes {
		if c.Action == manifest.Keep {
			kept++
		} else {
			fmt.Printf("  %s: %s %s %s (%s)\n", c.Pipeline, c.Action, c.Kind, c.Name, c.Reason)
		}
	}
	if kept > 0 {
		fmt.Printf("  %d resources stay as they are\n", kept)
	}
}
