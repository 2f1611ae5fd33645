//go:build !linux

package main

import "os"

// peakResidentBytes is measured only on Linux.
func peakResidentBytes(*os.ProcessState) int64 { return 0 }
