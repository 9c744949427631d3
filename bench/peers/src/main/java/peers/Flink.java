package peers;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A Flink cluster inside this process, where subtasks exchange records without a network. */
final class Flink {
  private Flink() {}

  static StreamExecutionEnvironment environment(Job job) {
    Configuration config = new Configuration();
    config.setString("pipeline.object-reuse", "true");
    config.setString("pipeline.generic-types", "false"); // Fail rather than fall back to Kryo.
    config.setString("restart-strategy.type", "none");
    config.setString("table.local-time-zone", "UTC");
    config.setString("rest.bind-address", "127.0.0.1");
    config.setString("jobmanager.bind-host", "127.0.0.1");
    config.setString("taskmanager.bind-host", "127.0.0.1");
    config.setString("metrics.reporter.sources.factory.class", SourceCounter.class.getName());
    job.engineOptions().forEach(config::setString);
    return StreamExecutionEnvironment.getExecutionEnvironment(config);
  }

  static String time(Job job, JobClient client) throws Exception {
    return Stopwatch.time(
        SourceCounter::recordsRead, job.records(), client.getJobExecutionResult());
  }
}
