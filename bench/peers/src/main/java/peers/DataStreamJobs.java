package peers;

import java.time.Duration;
import java.util.StringTokenizer;
import org.apache.flink.api.common.eventtime.SerializableTimestampAssigner;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.WindowAssigner;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;
import peers.Json.Line;
import peers.Json.Reading;
import peers.Json.WindowSums;

/** Flink DataStream jobs. Only tuples are shuffled: their serializer needs no reflection. */
final class DataStreamJobs {
  private static final TypeInformation<Tuple2<String, Long>> PAIR =
      Types.TUPLE(Types.STRING, Types.LONG);

  private DataStreamJobs() {}

  static String run(Job job) throws Exception {
    StreamExecutionEnvironment env = Flink.environment(job);
    DataStream<byte[]> results =
        switch (job.get("job")) {
          case "wordcount" -> wordCount(env, job);
          case "window" -> sensorSums(env, job);
          case "silence" -> silences(env, job);
          case "filter" -> highReadings(env, job);
          default -> throw new IllegalArgumentException("no DataStream job " + job.get("job"));
        };
    results.sinkTo(Endpoints.sink(job));
    return Flink.time(job, env.executeAsync());
  }

  private static DataStream<byte[]> wordCount(StreamExecutionEnvironment env, Job job) {
    DataStream<Tuple2<String, Long>> words =
        env.fromSource(Endpoints.file(job, Line.class), eventTime((line, _) -> line.ts), "lines")
            .flatMap(DataStreamJobs::split, PAIR);
    return windowSums(words, job, new WindowSums("word", "count"));
  }

  private static void split(Line line, Collector<Tuple2<String, Long>> out) {
    StringTokenizer words = new StringTokenizer(line.line, " ");
    while (words.hasMoreTokens()) {
      out.collect(Tuple2.of(words.nextToken(), 1L));
    }
  }

  private static DataStream<byte[]> sensorSums(StreamExecutionEnvironment env, Job job) {
    DataStream<Tuple2<String, Long>> values =
        env.fromSource(Endpoints.readings(job), eventTime((reading, _) -> reading.ts), "readings")
            .map(reading -> Tuple2.of(reading.id, reading.vc), PAIR);
    return windowSums(values, job, new WindowSums("id", "vc"));
  }

  private static DataStream<byte[]> silences(StreamExecutionEnvironment env, Job job) {
    return env.fromSource(Endpoints.readings(job), eventTime((reading, _) -> reading.ts), "readings")
        .map(reading -> Tuple2.of(reading.id, reading.ts), PAIR)
        .keyBy(pair -> pair.f0, Types.STRING)
        .process(new Silence());
  }

  private static DataStream<byte[]> highReadings(StreamExecutionEnvironment env, Job job) {
    return env.fromSource(Endpoints.readings(job), WatermarkStrategy.noWatermarks(), "readings")
        .filter(Reading::isHigh)
        .map(Reading::toJson);
  }

  private static <T> WatermarkStrategy<T> eventTime(SerializableTimestampAssigner<T> time) {
    return WatermarkStrategy.<T>forBoundedOutOfOrderness(Job.DELAY).withTimestampAssigner(time);
  }

  private static DataStream<byte[]> windowSums(
      DataStream<Tuple2<String, Long>> pairs, Job job, WindowSums json) {
    KeyedStream<Tuple2<String, Long>, String> keyed = pairs.keyBy(pair -> pair.f0, Types.STRING);
    WindowAssigner<Object, TimeWindow> windows;
    switch (job.get("window", "tumble:1m")) {
      case "tumble:1m" -> windows = TumblingEventTimeWindows.of(Job.WINDOW);
      case "hop:1m/1s" -> windows = SlidingEventTimeWindows.of(Job.WINDOW, Duration.ofSeconds(1));
      case "session:1m" -> windows = EventTimeSessionWindows.withGap(Job.WINDOW);
      case "count:100" -> {
        return keyed.countWindow(100).reduce(DataStreamJobs::add).map(sum -> json.toJson(sum.f0, sum.f1));
      }
      default -> throw new IllegalArgumentException("no window " + job.get("window"));
    }
    WindowFunction<Tuple2<String, Long>, byte[], String, TimeWindow> write =
        (key, window, sum, out) ->
            out.collect(json.toJson(key, sum.iterator().next().f1, window.getStart(), window.getEnd()));
    // Overlapping windows would share a first record, and so must not add to it in place.
    ReduceFunction<Tuple2<String, Long>> add =
        windows instanceof SlidingEventTimeWindows
            ? (sum, next) -> Tuple2.of(sum.f0, sum.f1 + next.f1)
            : DataStreamJobs::add;
    return keyed.window(windows).reduce(add, write, TypeInformation.of(byte[].class));
  }

  private static Tuple2<String, Long> add(Tuple2<String, Long> sum, Tuple2<String, Long> next) {
    sum.f1 += next.f1;
    return sum;
  }
}
