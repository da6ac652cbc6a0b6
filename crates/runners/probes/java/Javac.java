package faultloc;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;

/** One run of the compiler. */
final class Javac {
  final boolean hasSucceeded;
  final String output;

  private Javac(int status, ByteArrayOutputStream output) {
    this.hasSucceeded = status == 0;
    this.output = output.toString();
  }

  /** In this JVM if it is that compiler's, where the build tool may have warmed it up. */
  static Javac run(File javac, List<String> arguments) throws IOException {
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    boolean isOwn = javac.getCanonicalFile().equals(Compilation.ownJavac().getCanonicalFile());
    return new Javac(isOwn ? runHere(arguments, output) : runElsewhere(javac, arguments, output), output);
  }

  /** By reflection, since the boot class path cannot see the compiler's module. */
  private static int runHere(List<String> arguments, OutputStream output) throws IOException {
    ClassLoader loader = ClassLoader.getSystemClassLoader();
    try {
      Object compiler = loader.loadClass("javax.tools.ToolProvider").getMethod("getSystemJavaCompiler").invoke(null);
      return (Integer)
          loader
              .loadClass("javax.tools.Tool")
              .getMethod("run", InputStream.class, OutputStream.class, OutputStream.class, String[].class)
              .invoke(compiler, null, output, output, arguments.toArray(new String[0]));
    } catch (ReflectiveOperationException error) {
      throw new IOException("cannot run javac", error);
    }
  }

  private static int runElsewhere(File javac, List<String> arguments, OutputStream output) throws IOException {
    List<String> command = new ArrayList<>(arguments);
    command.add(0, javac.getPath());
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().remove(Protocol.JOB);
    Process process = builder.start();
    try (InputStream printed = process.getInputStream()) {
      for (int next = printed.read(); next >= 0; next = printed.read()) {
        output.write(next);
      }
      return process.waitFor();
    } catch (InterruptedException error) {
      process.destroy();
      throw new IOException(error);
    }
  }
}
