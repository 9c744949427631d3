package peers;

import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.Future;
import java.util.function.LongSupplier;

/**
 * Times a job from the moment that it has read about a fifth of its input, which leaves out the start of
 * the JVM and the cluster, planning, and most of the JIT's work.
 */
final class Stopwatch {
  private Stopwatch() {}

  static String time(LongSupplier recordsRead, long total, Future<?> done) throws Exception {
    while (recordsRead.getAsLong() < total / 5 && !done.isDone()) {
      Thread.sleep(10);
    }
    long warmUp = recordsRead.getAsLong();
    long started = System.nanoTime();
    Duration cpuAtStart = cpu();
    done.get();
    double seconds = (System.nanoTime() - started) / 1e9;
    double cpuSeconds = cpu().minus(cpuAtStart).toNanos() / 1e9;
    long all = recordsRead.getAsLong(); // A change format makes two records of an update.
    if (warmUp == all) {
      throw new IllegalStateException("the input is too small to time; raise -scale");
    }
    return String.format(
        Locale.ROOT,
        "{\"share\":%f,\"seconds\":%f,\"cpu_seconds\":%f}",
        1 - (double) warmUp / all,
        seconds,
        cpuSeconds);
  }

  private static Duration cpu() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
  }
}
