package peers;

import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.Windowed;
import peers.Json.Reading;
import peers.Json.WindowSums;

/** Kafka Streams jobs. The input is keyed by sensor, so the window sum needs no repartitioning. */
final class StreamsJobs {
  private StreamsJobs() {}

  static String run(Job job) throws Exception {
    LongAdder read = new LongAdder();
    CountDownLatch openPartitions = new CountDownLatch(Integer.parseInt(job.get("partitions")));
    StreamsBuilder builder = new StreamsBuilder();
    KStream<String, Reading> readings =
        builder.stream(job.get("from"), jsonReadings())
            .peek(
                (id, _) -> {
                  read.increment();
                  if (id.equals("end")) { // The harness closes each partition with such a record.
                    openPartitions.countDown();
                  }
                });
    KStream<String, byte[]> results =
        switch (job.get("job")) {
          case "window" -> sensorSums(readings);
          case "filter" -> readings.filter((_, r) -> r.isHigh()).mapValues(Reading::toJson);
          default -> throw new IllegalArgumentException("no Streams job " + job.get("job"));
        };
    results
        .<String>selectKey((_, _) -> null) // The other sides write no keys either.
        .to(job.get("to"), Produced.with(Serdes.String(), Serdes.ByteArray()));

    KafkaStreams streams = new KafkaStreams(builder.build(), options(job));
    return Stopwatch.time(read::sum, job.records(), runUntil(openPartitions, streams));
  }

  private static Consumed<String, Reading> jsonReadings() {
    return Consumed.with(
            Serdes.String(),
            Serdes.<Reading>serdeFrom((_, r) -> r.toJson(), (_, json) -> Reading.parse(json)))
        .withTimestampExtractor((record, _) -> ((Reading) record.value()).ts);
  }

  private static KStream<String, byte[]> sensorSums(KStream<String, Reading> readings) {
    KTable<Windowed<String>, Long> sums =
        readings
            .mapValues(reading -> reading.vc)
            .groupByKey(Grouped.with(Serdes.String(), Serdes.Long()))
            .windowedBy(TimeWindows.ofSizeAndGrace(Job.WINDOW, Job.DELAY))
            .reduce(Long::sum, Materialized.with(Serdes.String(), Serdes.Long()))
            .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()));
    ThreadLocal<WindowSums> json = ThreadLocal.withInitial(() -> new WindowSums("id", "vc"));
    return sums.toStream()
        .map((w, sum) -> KeyValue.pair(w.key(), json.get().toJson(w.key(), sum, w.window().start(), w.window().end())));
  }

  private static Properties options(Job job) {
    Properties options = new Properties();
    options.put("application.id", job.get("to"));
    options.put("bootstrap.servers", job.get("brokers"));
    options.put("processing.guarantee", "exactly_once_v2");
    options.putAll(job.engineOptions());
    return options;
  }

  /** Streams has no end of input. Closing it commits all that it has read. */
  private static Future<Void> runUntil(CountDownLatch openPartitions, KafkaStreams streams) {
    FutureTask<Void> done =
        new FutureTask<>(
            () -> {
              while (!openPartitions.await(100, TimeUnit.MILLISECONDS)) {
                if (streams.state().hasStartedOrFinishedShuttingDown()) {
                  throw new IllegalStateException("Kafka Streams failed");
                }
              }
              streams.close();
              return null;
            });
    streams.start();
    new Thread(done).start();
    return done;
  }
}
