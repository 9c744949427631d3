package peers;

import com.fasterxml.jackson.databind.MappingIterator;
import java.io.IOException;
import java.util.Properties;
import org.apache.flink.api.common.serialization.AbstractDeserializationSchema;
import org.apache.flink.api.common.serialization.Encoder;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.reader.SimpleStreamFormat;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.functions.sink.filesystem.bucketassigners.BasePathBucketAssigner;
import peers.Json.Reading;

/** Sources and sinks of the DataStream jobs: topics if the job names brokers, else files. */
final class Endpoints {
  private Endpoints() {}

  static <T> Source<T, ?, ?> file(Job job, Class<T> type) {
    return FileSource.forRecordStreamFormat(new JsonLines<>(type), new Path(job.get("from")))
        .build();
  }

  static Source<Reading, ?, ?> readings(Job job) {
    if (!job.has("brokers")) {
      return file(job, Reading.class);
    }
    return KafkaSource.<Reading>builder()
        .setBootstrapServers(job.get("brokers"))
        .setTopics(job.get("from"))
        .setProperties(clientOptions(job, "consumer."))
        .setStartingOffsets(OffsetsInitializer.earliest())
        .setBounded(OffsetsInitializer.latest())
        .setValueOnlyDeserializer(new ReadingSchema())
        .build();
  }

  static Sink<byte[]> sink(Job job) {
    if (!job.has("brokers")) {
      Encoder<byte[]> lines =
          (row, out) -> {
            out.write(row);
            out.write('\n');
          };
      return FileSink.forRowFormat(new Path(job.get("to")), lines)
          .withBucketAssigner(new BasePathBucketAssigner<>())
          .build();
    }
    return KafkaSink.<byte[]>builder()
        .setBootstrapServers(job.get("brokers"))
        .setKafkaProducerConfig(clientOptions(job, "producer."))
        .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
        .setTransactionalIdPrefix(job.get("to"))
        .setRecordSerializer(
            KafkaRecordSerializationSchema.<byte[]>builder()
                .setTopic(job.get("to"))
                .setValueSerializationSchema(new AsIs())
                .build())
        .build();
  }

  private static Properties clientOptions(Job job, String prefix) {
    Properties options = new Properties();
    job.engineOptions()
        .forEach(
            (key, value) -> {
              if (key.startsWith(prefix)) {
                options.put(key.substring(prefix.length()), value);
              }
            });
    return options;
  }

  private static final class AsIs implements SerializationSchema<byte[]> {
    @Override
    public byte[] serialize(byte[] row) {
      return row;
    }
  }

  private static final class ReadingSchema extends AbstractDeserializationSchema<Reading> {
    @Override
    public Reading deserialize(byte[] message) {
      return Reading.parse(message);
    }
  }

  /** One parser runs over the file's bytes, which spares a String and a new parser per line. */
  private static final class JsonLines<T> extends SimpleStreamFormat<T> {
    private final Class<T> type;

    JsonLines(Class<T> type) {
      this.type = type;
    }

    @Override
    public Reader<T> createReader(Configuration config, FSDataInputStream in) throws IOException {
      MappingIterator<T> values = Json.reader(type).readValues(in);
      return new Reader<>() {
        @Override
        public T read() throws IOException {
          return values.hasNextValue() ? values.nextValue() : null;
        }

        @Override
        public void close() throws IOException {
          values.close();
        }
      };
    }

    @Override
    public TypeInformation<T> getProducedType() {
      return TypeInformation.of(type);
    }
  }
}
