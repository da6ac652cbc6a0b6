package faultloc;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The job's file of events, as this process writes to it. */
final class Events {
  /** The scope that stands for the process itself. */
  static final String PROCESS = "0";
  /** The scope that stands for whichever are running. */
  static final String RUNNING = "*";

  private final File file;
  private FileOutputStream stream;
  private String writer;

  Events(File file) {
    this.file = file;
  }

  /** Announces the process. One that never does so, such as the build tool's, writes nothing. */
  synchronized void start(String... role) {
    try {
      // A stream, since an interrupt would close a channel.
      stream = new FileOutputStream(file, true);
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
    String id = processId();
    writer = id + "-" + Long.toHexString(System.nanoTime() & 0xffffff);
    List<String> fields = new ArrayList<>(Arrays.asList(role));
    fields.add(0, id);
    write(PROCESS, "process", fields.toArray());
  }

  synchronized boolean isStarted() {
    return stream != null;
  }

  /** The word that tells this process's events from others'. */
  String writer() {
    return writer;
  }

  void write(String scope, String name, Object... fields) {
    append(line(scope, name, fields));
  }

  String line(String scope, String name, Object... fields) {
    List<Object> all = new ArrayList<>(Arrays.asList(writer, scope, name));
    all.addAll(Arrays.asList(fields));
    return Protocol.line(all);
  }

  /** Adds whole lines in one write. */
  synchronized void append(CharSequence lines) {
    try {
      if (stream != null) {
        stream.write(lines.toString().getBytes(StandardCharsets.UTF_8));
      }
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  private static String processId() {
    Class<?> handle = Reflect.find("java.lang.ProcessHandle", null);
    if (handle == null) {
      return ManagementFactory.getRuntimeMXBean().getName().split("@")[0];
    }
    try {
      return handle.getMethod("pid").invoke(handle.getMethod("current").invoke(null)).toString();
    } catch (ReflectiveOperationException error) {
      throw new IllegalStateException(error);
    }
  }
}
