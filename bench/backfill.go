package main

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

//go:embed backfill_peer.py
var backfillPeers string

// backfillBench times whole processes, from CSV to Parquet, in a folder of its own.
type backfillBench struct {
	settings
	folder string
}

// backfillRuns is what some runs of one program took.
type backfillRuns struct {
	seconds   []float64
	peakBytes int64
}

func (r *backfillRuns) median() float64 { return quantile(r.seconds, 0.5) }

func (r *backfillRuns) String() string {
	return fmt.Sprintf("%7.2f s (%.2f to %.2f), peak RSS %d MB", r.median(), quantile(r.seconds, 0), quantile(r.seconds, 1), r.peakBytes/1e6)
}

func (r *backfillRuns) run(cmd *exec.Cmd) error {
	start := time.Now()
	if _, err := outputOf(cmd); err != nil {
		return err
	}
	r.seconds, r.peakBytes = append(r.seconds, time.Since(start).Seconds()), max(r.peakBytes, peakResidentBytes(cmd.ProcessState))
	return nil
}

func outputOf(cmd *exec.Cmd) (string, error) {
	var stdout, stderr strings.Builder
	if cmd.Stderr = &stderr; cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd.Path, err, &stderr)
	}
	return strings.TrimSpace(stdout.String()), nil
}

// benchBackfill runs Polars and DuckDB too if $PYTHON, or else python3, has them.
func benchBackfill(s settings) error {
	folder, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	b := backfillBench{s, folder}
	_, err = outputOf(exec.Command("go", "build", "-o", b.path("sawtile"), "github.com/sawtile/sawtile/cmd/sawtile"))
	err = errors.Join(err, os.WriteFile(b.path("spec.yaml"), definition, 0o600), b.generate("small.csv", s.events), b.generate("large.csv", 10*s.events))
	if err != nil {
		return err
	}
	if err := b.againstPeers(); err != nil {
		return err
	}
	return b.scaling()
}

func (b backfillBench) path(name string) string { return filepath.Join(b.folder, name) }

// generate uses another process, since a child's peak memory starts from its parent's.
func (b backfillBench) generate(name string, events int) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	file, err := os.Create(b.path(name))
	if err != nil {
		return err
	}
	cmd := exec.Command(self, "-events", strconv.Itoa(events), "-keys", strconv.Itoa(b.keys), "csv")
	cmd.Stdout = file
	_, err = outputOf(cmd)
	return errors.Join(err, file.Sync(), file.Close())
}

// fresh keeps the removal of an earlier output out of a run's time.
func (b backfillBench) fresh(name string) string {
	os.Remove(b.path(name))
	return b.path(name)
}

func (b backfillBench) sawtile(events string, flags ...string) *exec.Cmd {
	args := []string{"backfill", "--spec", b.path("spec.yaml"), "--events", b.path(events), "--out", b.fresh("sawtile.parquet")}
	return exec.Command(b.path("sawtile"), append(args, flags...)...)
}

func backfillPeer(args ...string) *exec.Cmd {
	return exec.Command(cmp.Or(os.Getenv("PYTHON"), "python3"), append([]string{"-c", backfillPeers}, args...)...)
}

func (b backfillBench) againstPeers() error {
	type peer struct {
		name, version string
		rounds        int
		backfillRuns
	}
	var ours backfillRuns
	duckDB := &peer{name: "duckdb", rounds: 1}
	peers := []*peer{{name: "polars", rounds: b.rounds}, duckDB}
	for _, p := range peers {
		p.version, _ = outputOf(backfillPeer("version", p.name))
	}
	for round := range b.rounds {
		err := ours.run(b.sawtile("small.csv"))
		for _, p := range peers {
			if err == nil && p.version != "" && round < p.rounds {
				err = p.run(backfillPeer(p.name, b.path("small.csv"), b.fresh(p.name+".parquet")))
			}
		}
		if err != nil {
			return err
		}
	}
	fmt.Printf("%d events, a row of 28 features for each, from CSV to Parquet\n  %-16s %s\n", b.events, "sawtile", &ours)
	for _, p := range peers {
		if p.version == "" {
			fmt.Printf("  %-16s is not installed\n", p.name)
		} else {
			fmt.Printf("  %-16s %s; sawtile takes %.3f of its time\n", p.name+" "+p.version, &p.backfillRuns, ours.median()/p.median())
		}
	}
	if duckDB.version == "" {
		return nil
	}
	differing, err := outputOf(backfillPeer("compare", b.path("sawtile.parquet"), b.path("duckdb.parquet")))
	if err != nil || differing != "0" {
		return cmp.Or(err, fmt.Errorf("%s rows differ from DuckDB's", differing))
	}
	fmt.Println("  every row agrees with DuckDB's")
	return nil
}

func (b backfillBench) scaling() error {
	var small, large backfillRuns
	for range min(b.rounds, 3) {
		if err := errors.Join(small.run(b.sawtile("small.csv", "--memory", "512MB")), large.run(b.sawtile("large.csv", "--memory", "512MB"))); err != nil {
			return err
		}
	}
	fmt.Printf("with --memory 512MB\n  %9d events %s\n  %9d events %s; %.1f times as long\n",
		b.events, &small, 10*b.events, &large, large.median()/small.median())
	return nil
}
