package peers;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/** A job's settings. A key with a dot in it is an option of the engine itself. */
record Job(Map<String, String> settings) {
  static final Duration WINDOW = Duration.ofMinutes(1);
  static final Duration DELAY = Duration.ofSeconds(1);

  String get(String key, String fallback) {
    return settings.getOrDefault(key, fallback);
  }

  String get(String key) {
    String value = settings.get(key);
    if (value == null) {
      throw new IllegalArgumentException("missing argument " + key + "=VALUE");
    }
    return value;
  }

  boolean has(String key) {
    return settings.containsKey(key);
  }

  long records() {
    return Long.parseLong(get("records"));
  }

  Map<String, String> engineOptions() {
    Map<String, String> options = new HashMap<>(settings);
    options.keySet().removeIf(key -> !key.contains("."));
    return options;
  }
}
