package peers;

import java.util.HashMap;
import java.util.Map;

/** Runs one job, given as KEY=VALUE arguments, and prints its timing as a line of JSON. */
final class Main {
  private Main() {}

  static void main(String[] args) {
    Map<String, String> settings = new HashMap<>();
    for (String arg : args) {
      String[] pair = arg.split("=", 2);
      settings.put(pair[0], pair[1]);
    }
    try {
      IO.println(run(new Job(settings)));
      System.exit(0);
    } catch (Exception e) {
      e.printStackTrace();
      System.exit(1); // The engines' own threads would keep the process alive.
    }
  }

  private static String run(Job job) throws Exception {
    return switch (job.get("api")) {
      case "datastream" -> DataStreamJobs.run(job);
      case "sql" -> SqlJobs.run(job);
      case "streams" -> StreamsJobs.run(job);
      default -> throw new IllegalArgumentException("api must be datastream, sql or streams");
    };
  }
}
