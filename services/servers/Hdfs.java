import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;

/** Runs a name node and a data node in one JVM. The arguments are settings, as NAME=VALUE. */
public final class Hdfs {
  public static void main(String[] settings) throws Exception {
    Configuration conf = new HdfsConfiguration();
    for (String setting : settings) {
      String[] parts = setting.split("=", 2);
      conf.set(parts[0], parts[1]);
    }
    DefaultMetricsSystem.setMiniClusterMode(true);
    if (!Files.exists(Path.of(conf.get("hadoop.tmp.dir"), "dfs", "name", "current"))) {
      NameNode.format(conf);
    }
    NameNode names = NameNode.createNameNode(new String[0], conf);
    DataNode data = DataNode.createDataNode(new String[0], conf);
    while (names.isInSafeMode() || !data.isDatanodeFullyStarted()) {
      Thread.sleep(50);
    }
    System.out.println("HDFS is ready");
    names.join();
  }
}
