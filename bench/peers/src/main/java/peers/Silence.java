package peers;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/** Alerts when a sensor has sent nothing for a minute, as udfs/silence does. */
final class Silence extends KeyedProcessFunction<String, Tuple2<String, Long>, byte[]> {
  private static final long AFTER = Job.WINDOW.toMillis();

  private transient ValueState<Long> lastSeen;

  @Override
  public void open(OpenContext context) {
    lastSeen = getRuntimeContext().getState(new ValueStateDescriptor<>("last seen", Types.LONG));
  }

  @Override
  public void processElement(Tuple2<String, Long> reading, Context context, Collector<byte[]> out)
      throws Exception {
    Long before = lastSeen.value();
    if (before != null && before >= reading.f1) {
      return;
    }
    if (before != null) {
      context.timerService().deleteEventTimeTimer(before + AFTER);
    }
    lastSeen.update(reading.f1);
    context.timerService().registerEventTimeTimer(reading.f1 + AFTER);
  }

  @Override
  public void onTimer(long time, OnTimerContext context, Collector<byte[]> out) {
    String since = Json.time(time - AFTER) + "Z";
    out.collect(
        ("{\"id\":\"" + Json.escape(context.getCurrentKey()) + "\",\"since\":\"" + since + "\"}")
            .getBytes(UTF_8));
    lastSeen.clear();
  }
}
