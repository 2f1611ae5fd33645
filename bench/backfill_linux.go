package main

import (
	"os"
	"syscall"
)

func peakResidentBytes(state *os.ProcessState) int64 {
	return int64(state.SysUsage().(*syscall.Rusage).Maxrss) << 10 //nolint:unconvert // it has 32 bits on some processors
}
