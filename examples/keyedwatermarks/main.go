// Keyedwatermarks compares three ways to close windows when some data is delayed: one clock, a
// clock per key, and a clock per key with revisions.
//
// It follows the comparison in "Keyed Watermarks: A Fine-grained Tracking of Event-time in Apache
// Flink" (Yasser et al., NILES 2023). The data and the delays are generated here, so it is no
// reproduction of that paper's figures.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"text/tabwriter"
	"time"
)

func main() {
	chartPath := flag.String("chart", "", "write an SVG chart to this file")
	flag.Parse()
	results, err := compare(context.Background(), time.Hour)
	if err == nil {
		err = printTable(os.Stdout, results)
	}
	if err == nil && *chartPath != "" {
		err = os.WriteFile(*chartPath, chart(results), 0o666)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// compare returns a result for each scenario and strategy.
func compare(ctx context.Context, length time.Duration) ([][]result, error) {
	results := make([][]result, len(scenarios))
	for i, scenario := range scenarios {
		readings := scenario.generate(length)
		for _, strategy := range strategies {
			r, err := strategy.run(ctx, readings)
			if err != nil {
				return nil, err
			}
			results[i] = append(results[i], r)
		}
	}
	return results, nil
}

func printTable(w io.Writer, results [][]result) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "delayed\tstrategy\tcounted\tcloses after\tbytes a key")
	for i, row := range results {
		for j, r := range row {
			fmt.Fprintf(table, "%s\t%s\t%.1f%%\t%.1f s\t%.0f\n", scenarios[i].name, strategies[j].name, 100*r.counted, r.closing.Seconds(), r.bytesAKey)
		}
	}
	return table.Flush()
}
