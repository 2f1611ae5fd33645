// Apirecord keeps a record of the module's exported API, and finds changes that would break a caller.
//
//	go run ./internal/apirecord          fails on an incompatible change; additions pass
//	go run ./internal/apirecord -renew   records the API as it now stands
//
// The record is Go declarations without bodies, so a change to it can be reviewed. apidiff is the judge.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"

	"golang.org/x/tools/txtar"

	"github.com/sawtile/sawtile/internal/compiled"
)

const recordPath = ".ci/api.txt"

func main() {
	renew := flag.Bool("renew", false, "rewrite "+recordPath)
	flag.Parse()
	log.SetFlags(0)
	if err := run(*renew); err != nil {
		log.Fatal(err)
	}
}

func run(renew bool) error {
	public, imports, err := compiled.Load(".")
	if err != nil {
		return err
	}
	current := record(public)
	if renew {
		return os.WriteFile(recordPath, txtar.Format(current), 0o644)
	}
	recorded, err := txtar.ParseFile(recordPath)
	if err != nil {
		return err
	}
	broken, err := breaks(recorded, current, imports)
	if err != nil {
		return err
	}
	if len(broken) > 0 {
		return errors.New("these changes break callers of the API in " + recordPath + ":\n" + strings.Join(broken, "\n"))
	}
	fmt.Printf("%d packages keep the API in %s\n", len(public), recordPath)
	return nil
}
