import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;

/**
 * The rollup benchmark's job at its cheapest in Flink: events already in memory, heap state, one
 * typed accumulator, each window emitted once, no checkpoints and no encoding.
 *
 * <p>It loads the CSV file that its argument names. Then for each line on standard input it runs
 * the job, and prints the nanoseconds an event from the first event on.
 */
public class FlinkRollup {
  public static class Purchase {
    public String card;
    public long ts;
    public double amount;
  }

  public static class Totals {
    public long count, lastTs;
    public double sum, min = Double.MAX_VALUE, max = -Double.MAX_VALUE, mean, m2, last;
  }

  static class Fold implements AggregateFunction<Purchase, Totals, Totals> {
    public Totals createAccumulator() {
      return new Totals();
    }

    public Totals add(Purchase p, Totals t) {
      t.count++;
      t.sum += p.amount;
      t.min = Math.min(t.min, p.amount);
      t.max = Math.max(t.max, p.amount);
      double delta = p.amount - t.mean;
      t.mean += delta / t.count;
      t.m2 += delta * (p.amount - t.mean);
      if (p.ts >= t.lastTs) {
        t.lastTs = p.ts;
        t.last = p.amount;
      }
      return t;
    }

    public Totals getResult(Totals t) {
      return t;
    }

    public Totals merge(Totals a, Totals b) {
      throw new UnsupportedOperationException("tumbling windows never merge");
    }
  }

  static List<Purchase> events;
  static volatile long firstEventAt;

  public static void main(String[] args) throws Exception {
    try (var lines = Files.lines(Path.of(args[0]))) {
      events = lines.skip(1).map(FlinkRollup::parse).toList();
    }
    var requests = new BufferedReader(new InputStreamReader(System.in));
    while (requests.readLine() != null) {
      run();
      System.out.println((System.nanoTime() - firstEventAt) / events.size());
    }
  }

  static void run() throws Exception {
    var config = new Configuration();
    for (String key : List.of("rest.address", "rest.bind-address", "jobmanager.rpc.address",
        "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host")) {
      config.setString(key, "127.0.0.1");
    }
    config.setString("pipeline.object-reuse", "true");
    config.setString("pipeline.auto-watermark-interval", "10ms");
    var env = StreamExecutionEnvironment.createLocalEnvironment(1, config);
    env.fromSequence(0, events.size() - 1)
        .map(i -> {
          if (i == 0) {
            firstEventAt = System.nanoTime();
          }
          return events.get(i.intValue());
        })
        .assignTimestampsAndWatermarks(WatermarkStrategy
            .<Purchase>forBoundedOutOfOrderness(Duration.ofSeconds(30))
            .withTimestampAssigner((p, unused) -> p.ts))
        .keyBy(p -> p.card)
        .window(TumblingEventTimeWindows.of(Duration.ofMinutes(5)))
        .aggregate(new Fold())
        .sinkTo(new DiscardingSink<>());
    env.execute();
  }

  static Purchase parse(String line) {
    String[] cells = line.split(",");
    var p = new Purchase();
    p.card = cells[0];
    p.ts = Long.parseLong(cells[1]);
    p.amount = Double.parseDouble(cells[2]);
    return p;
  }
}
