package main

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed FlinkRollup.java
var flinkSource []byte

// flinkWarmUps is the number of runs that are not counted, while the JIT compiles.
const flinkWarmUps = 2

// flinkJob is a JVM that has the events, and runs FlinkRollup.java when asked.
type flinkJob struct {
	jvm      *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader
}

// startFlink returns nil unless FLINK_HOME is set. It needs java and javac on the PATH.
func startFlink(events []purchase) (_ *flinkJob, err error) {
	home := os.Getenv("FLINK_HOME")
	if home == "" {
		return nil, nil
	}
	dir, err := os.MkdirTemp("", "sawtile-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir) // by then the job has its classes and its events
	source, data := filepath.Join(dir, "FlinkRollup.java"), filepath.Join(dir, "events.csv")
	file, err := os.Create(data)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(writeCSV(file, events), file.Close(), os.WriteFile(source, flinkSource, 0o600)); err != nil {
		return nil, err
	}
	classes := filepath.Join(home, "lib", "*") + string(os.PathListSeparator) + dir
	if output, err := exec.Command("javac", "-proc:none", "-cp", classes, source).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("javac: %w\n%s", err, output)
	}
	job := &flinkJob{jvm: exec.Command("java", "--add-opens=java.base/java.util=ALL-UNNAMED", "-cp", classes, "FlinkRollup", data)}
	job.jvm.Stderr = os.Stderr
	if job.requests, err = job.jvm.StdinPipe(); err != nil {
		return nil, err
	}
	answers, err := job.jvm.StdoutPipe()
	if err != nil {
		return nil, err
	}
	job.answers, err = bufio.NewReader(answers), job.jvm.Start()
	for i := 0; i < flinkWarmUps && err == nil; i++ {
		_, err = job.run()
	}
	return job, err
}

func (j *flinkJob) run() (nanos float64, err error) {
	if _, err = fmt.Fprintln(j.requests); err == nil {
		_, err = fmt.Fscanln(j.answers, &nanos)
	}
	if err != nil {
		return 0, fmt.Errorf("the Flink job: %w", err)
	}
	return nanos, nil
}

func (j *flinkJob) stop() {
	if j == nil {
		return
	}
	j.requests.Close()
	_ = j.jvm.Wait() // a failure has shown in run
}
