import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;

/** Records what Flink answers to each case: its columns and rows, or why it was refused or failed. */
public class Record {
    static final Pattern SET = Pattern.compile("SET '(.*)' = '(.*)'");

    public static void main(String[] topics) throws Exception {
        String tables = Files.readString(Path.of("tables.sql"));
        for (String topic : topics) {
            String name = Path.of(topic).getFileName().toString().replace(".sql", "");
            StringBuilder answers = new StringBuilder();
            for (String script : Files.readString(Path.of("cases", name + ".sql")).split("(?m)^(?=-- case: )")) {
                String title = script.lines().findFirst().orElseThrow();
                System.err.println(name + " " + title);
                answers.append(title).append('\n').append(answer(tables + script)).append('\n');
            }
            Files.writeString(Path.of("answers", name + ".txt"), answers);
        }
        System.exit(0);
    }

    static String answer(String script) {
        Configuration settings = new Configuration();
        settings.setString("parallelism.default", "1");
        List<String> statements = new ArrayList<>();
        for (String statement : script.replaceAll("(?m)^--.*\n", "").split("(?m);$")) {
            Matcher set = SET.matcher(statement.strip());
            if (set.matches()) {
                settings.setString(set.group(1), set.group(2));
            } else if (!statement.isBlank()) {
                statements.add(statement.strip().replace("'data/", "'" + Path.of("data").toAbsolutePath() + "/"));
            }
        }
        PrintStream console = System.out;
        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        System.setOut(new PrintStream(printed, true, StandardCharsets.UTF_8));
        String stage = "refused";
        try {
            TableEnvironment flink = TableEnvironment.create(settings);
            TableResult result = null;
            for (String statement : statements) {
                result = flink.executeSql(statement);
            }
            stage = "failed";
            if (statements.getLast().startsWith("INSERT")) {
                result.await();
            } else {
                print(result);
            }
            return printed.toString(StandardCharsets.UTF_8);
        } catch (Exception | AssertionError e) {
            return stage + ": " + rootCause(e).toString().lines().findFirst().orElseThrow() + "\n";
        } finally {
            System.setOut(console);
        }
    }

    static void print(TableResult result) throws Exception {
        System.out.println(result.getResolvedSchema().getColumns().stream()
                .map(column -> column.getName() + " " + column.getDataType())
                .collect(Collectors.joining("; ", "columns: ", "")));
        try (CloseableIterator<Row> rows = result.collect()) {
            rows.forEachRemaining(System.out::println);
        }
    }

    static Throwable rootCause(Throwable e) {
        return e.getCause() == null ? e : rootCause(e.getCause());
    }
}
