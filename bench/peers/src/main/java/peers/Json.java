package peers;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.temporal.ChronoField;

/** The records of the hand-written jobs. Results are spelled as Flink's JSON format spells them. */
public final class Json {
  private static final ObjectMapper MAPPER =
      new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);
  private static final ObjectReader READINGS = reader(Reading.class);
  private static final DateTimeFormatter TIME =
      new DateTimeFormatterBuilder()
          .appendPattern("yyyy-MM-dd HH:mm:ss")
          .appendFraction(ChronoField.NANO_OF_SECOND, 0, 9, true)
          .toFormatter()
          .withZone(ZoneOffset.UTC);

  private Json() {}

  static ObjectReader reader(Class<?> type) {
    return MAPPER.readerFor(type);
  }

  /** A line of the dictionary. */
  public static final class Line {
    public long ts;
    public String line;
  }

  /** A sensor's reading. */
  public static final class Reading {
    public String id;
    public long ts;
    public long vc;

    static Reading parse(byte[] json) {
      try {
        return READINGS.readValue(json);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    boolean isHigh() {
      return vc >= 80;
    }

    byte[] toJson() {
      return ("{\"id\":\"" + escape(id) + "\",\"ts\":" + ts + ",\"vc\":" + vc + "}").getBytes(UTF_8);
    }
  }

  /** Writes a key's sum in a window. It formats each window's bounds once. */
  static final class WindowSums implements Serializable {
    private final String beforeKey;
    private final String beforeSum;
    private long lastStart = Long.MIN_VALUE;
    private long lastEnd;
    private String bounds;

    WindowSums(String keyField, String sumField) {
      beforeKey = "{\"" + keyField + "\":\"";
      beforeSum = "\",\"" + sumField + "\":";
    }

    byte[] toJson(String key, long sum) {
      return (beforeKey + escape(key) + beforeSum + sum + "}").getBytes(UTF_8);
    }

    byte[] toJson(String key, long sum, long start, long end) {
      if (start != lastStart || end != lastEnd) {
        lastStart = start;
        lastEnd = end;
        bounds = ",\"window_start\":\"" + time(start) + "\",\"window_end\":\"" + time(end) + "\"}";
      }
      return (beforeKey + escape(key) + beforeSum + sum + bounds).getBytes(UTF_8);
    }
  }

  static String time(long millis) {
    return TIME.format(Instant.ofEpochMilli(millis));
  }

  static String escape(String text) {
    StringBuilder escaped = new StringBuilder();
    JsonStringEncoder.getInstance().quoteAsString(text, escaped);
    return escaped.toString();
  }
}
