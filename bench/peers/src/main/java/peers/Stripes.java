package peers;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.net.URI;
import java.util.ArrayDeque;
import java.util.Queue;
import org.apache.flink.core.fs.BlockLocation;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.FileSystemFactory;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.fs.local.LocalFileSystem;

/**
 * Lets Flink read one file with every core. Its file source gives a local file to a single thread,
 * so stripes://N/FILE shows FILE as a folder of N parts that take turns at a megabyte of whole
 * lines. Like the partitions of a topic, the parts advance through event time together.
 */
public final class Stripes extends LocalFileSystem {
  private static final long STRIPE_BYTES = 1 << 20;
  private static final String PART = "stripe-";

  private final int parts;

  private Stripes(int parts) {
    this.parts = parts;
  }

  /** Registers the scheme. */
  public static final class Factory implements FileSystemFactory {
    @Override
    public String getScheme() {
      return "stripes";
    }

    @Override
    public FileSystem create(URI uri) {
      return new Stripes(Integer.parseInt(uri.getAuthority()));
    }
  }

  @Override
  public FileStatus getFileStatus(Path path) throws IOException {
    if (!path.getName().startsWith(PART)) {
      return new Status(path, 0, true);
    }
    try (Part part = open(path)) {
      return new Status(path, part.stripes.stream().mapToLong(s -> s.end - s.start).sum(), false);
    }
  }

  @Override
  public FileStatus[] listStatus(Path folder) throws IOException {
    FileStatus[] list = new FileStatus[parts];
    for (int i = 0; i < parts; i++) {
      list[i] = getFileStatus(new Path(folder, PART + i));
    }
    return list;
  }

  @Override
  public BlockLocation[] getFileBlockLocations(FileStatus file, long start, long length) {
    return new BlockLocation[0];
  }

  @Override
  public Part open(Path path) throws IOException {
    int index = Integer.parseInt(path.getName().substring(PART.length()));
    return new Part(new RandomAccessFile(path.getParent().getPath(), "r"), index, parts);
  }

  private record Stripe(long start, long end) {}

  private static final class Part extends FSDataInputStream {
    private final RandomAccessFile file;
    private final Queue<Stripe> stripes = new ArrayDeque<>();
    private long leftInStripe;
    private long position;

    Part(RandomAccessFile file, int index, int parts) throws IOException {
      this.file = file;
      for (long n = index; n * STRIPE_BYTES < file.length(); n += parts) {
        stripes.add(new Stripe(border(n), border(n + 1)));
      }
    }

    private long border(long stripe) throws IOException {
      if (stripe == 0) {
        return 0;
      }
      byte[] block = new byte[4096];
      long at = stripe * STRIPE_BYTES;
      file.seek(at);
      for (int n; (n = file.read(block)) > 0; at += n) {
        for (int i = 0; i < n; i++) {
          if (block[i] == '\n') {
            return at + i + 1;
          }
        }
      }
      return file.length();
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
      while (leftInStripe == 0) {
        Stripe next = stripes.poll();
        if (next == null) {
          return -1;
        }
        file.seek(next.start);
        leftInStripe = next.end - next.start;
      }
      int n = file.read(buffer, offset, (int) Math.min(length, leftInStripe));
      leftInStripe -= n;
      position += n;
      return n;
    }

    @Override
    public int read() throws IOException {
      byte[] one = new byte[1];
      return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }

    @Override
    public void seek(long target) throws IOException {
      if (target != position) {
        throw new IOException("a part is read once, from its start");
      }
    }

    @Override
    public long getPos() {
      return position;
    }

    @Override
    public void close() throws IOException {
      file.close();
    }
  }

  private record Status(Path getPath, long getLen, boolean isDir) implements FileStatus {
    @Override
    public long getBlockSize() {
      return getLen;
    }

    @Override
    public short getReplication() {
      return 1;
    }

    @Override
    public long getModificationTime() {
      return 0;
    }

    @Override
    public long getAccessTime() {
      return 0;
    }
  }
}
