package peers;

import java.io.IOException;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/** Runs the script that weir runs, which ends in one INSERT. */
final class SqlJobs {
  private SqlJobs() {}

  static String run(Job job) throws Exception {
    StreamExecutionEnvironment env = Flink.environment(job);
    StreamTableEnvironment tables = StreamTableEnvironment.create(env);
    job.engineOptions().forEach(tables.getConfig()::set);
    String[] statements = Files.readString(Path.of(job.get("script"))).strip().split(";");
    for (int i = 0; i < statements.length - 1; i++) {
      tables.executeSql(statements[i]);
    }
    String insert = statements[statements.length - 1];
    if (!job.has("final-rows")) {
      return Flink.time(job, tables.executeSql(insert).getJobClient().orElseThrow());
    }
    Table query = tables.sqlQuery(insert.substring(insert.indexOf("SELECT")));
    List<String> columns = tables.from(insert.strip().split("\\s+")[2]).getResolvedSchema().getColumnNames();
    tables
        .toChangelogStream(query, Schema.derived(), ChangelogMode.upsert())
        .sinkTo(new FinalRows(job.get("to"), columns));
    return Flink.time(job, env.executeAsync());
  }

  /**
   * Flink's file sink refuses a result that updates, where weir writes the final rows. This sink
   * does as weir does, for rows that are keyed by their first column, and writes them as JSON.
   */
  private record FinalRows(String folder, List<String> columns) implements Sink<Row> {
    @Override
    public SinkWriter<Row> createWriter(WriterInitContext context) throws IOException {
      Path file =
          Files.createDirectories(Path.of(folder))
              .resolve("part-" + context.getTaskInfo().getIndexOfThisSubtask());
      Map<Object, Row> rows = new HashMap<>();
      return new SinkWriter<>() {
        @Override
        public void write(Row row, Context time) {
          if (row.getKind() == RowKind.DELETE) {
            rows.remove(row.getField(0));
          } else {
            rows.put(row.getField(0), row);
          }
        }

        @Override
        public void flush(boolean endOfInput) throws IOException {
          if (endOfInput) {
            save(rows.values(), file);
          }
        }

        @Override
        public void close() {}
      };
    }

    private void save(Iterable<Row> rows, Path file) throws IOException {
      try (PrintWriter out = new PrintWriter(file.toFile(), StandardCharsets.UTF_8)) {
        for (Row row : rows) {
          for (int i = 0; i < row.getArity(); i++) {
            Object value = row.getField(i);
            out.print((i == 0 ? "{\"" : ",\"") + columns.get(i) + "\":");
            out.print(value instanceof String text ? '"' + Json.escape(text) + '"' : value);
          }
          out.print("}\n");
        }
      }
    }
  }
}
