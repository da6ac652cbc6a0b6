package faultloc;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;

/** How the build tool compiles one set of sources. It is noted also when the classes are up to date. */
final class Compilation {
  /** The options that change what the classes do, or whether they compile. The others are checks and paths. */
  private static final List<String> WITH_VALUE =
      Arrays.asList("-source", "--source", "-target", "--target", "--release", "-encoding", "-bootclasspath", "--add-exports", "--add-modules");

  private static final List<String> WITHOUT_VALUE = Arrays.asList("-parameters", "--enable-preview", "-g", "-XDignore.symbol.file");

  /** Unique among the project's. Those that others depend on sort first. */
  String name;

  File javac = ownJavac();
  File output;
  /** Folders of sources, or single files. */
  final List<File> roots = new ArrayList<>();

  final List<String> options = new ArrayList<>();
  /** With the module path: classes come out the same without their module. */
  final List<String> classPath = new ArrayList<>();

  final List<String> processorPath = new ArrayList<>();

  static File ownJavac() {
    File home = new File(System.getProperty("java.home"));
    // Up to Java 8, the runtime is a folder inside the JDK.
    return new File(home.getName().equals("jre") ? home.getParentFile() : home, "bin/javac");
  }

  static List<Compilation> readAll(File folder) {
    File[] files = folder.listFiles();
    Arrays.sort(files);
    List<Compilation> all = new ArrayList<>();
    for (File file : files) {
      all.add(read(file));
    }
    return all;
  }

  private static Compilation read(File file) {
    List<String[]> lines = Protocol.read(file);
    Compilation compilation = new Compilation();
    compilation.name = file.getName();
    compilation.javac = new File(lines.get(0)[1]);
    compilation.output = new File(lines.get(1)[1]);
    for (String root : values(lines.get(2))) {
      compilation.roots.add(new File(root));
    }
    compilation.options.addAll(values(lines.get(3)));
    compilation.classPath.addAll(values(lines.get(4)));
    compilation.processorPath.addAll(values(lines.get(5)));
    return compilation;
  }

  private static List<String> values(String[] line) {
    return Arrays.asList(line).subList(1, line.length);
  }

  /** Does nothing if an earlier run of the command has noted the same. */
  void write(File folder) throws IOException {
    String text =
        line("javac", Collections.singleton(javac))
            + line("output", Collections.singleton(output))
            + line("roots", roots)
            + line("options", options)
            + line("class-path", classPath)
            + line("processor-path", processorPath);
    String ending = String.format("-%08x", text.hashCode());
    synchronized (Compilation.class) {
      String[] known = folder.list();
      for (String other : known) {
        if (other.endsWith(ending)) {
          return;
        }
      }
      File draft = new File(folder.getParentFile(), "compilation" + ending);
      Files.write(draft.toPath(), text.getBytes(StandardCharsets.UTF_8));
      File file = new File(folder, (100_000 + known.length) + ending);
      Files.move(draft.toPath(), file.toPath(), StandardCopyOption.ATOMIC_MOVE);
    }
  }

  private static String line(String name, Collection<?> values) {
    List<Object> fields = new ArrayList<>(values);
    fields.add(0, name);
    return Protocol.line(fields);
  }

  /** Does nothing for a value that is not set. */
  void addOption(String option, Object value) {
    if (value != null && !value.toString().isEmpty()) {
      Collections.addAll(options, option, value.toString());
    }
  }

  /** Adds those of the user's own arguments that matter. */
  void addArguments(List<?> arguments) {
    for (int at = 0; at < arguments.size(); at++) {
      String[] parts = String.valueOf(arguments.get(at)).trim().split("=", 2);
      if (WITHOUT_VALUE.contains(parts[0]) || parts[0].startsWith("-g:")) {
        options.add(parts[0]);
      } else if (WITH_VALUE.contains(parts[0]) && (parts.length == 2 || at + 1 < arguments.size())) {
        addWithValue(parts[0], parts.length == 2 ? parts[1] : String.valueOf(arguments.get(++at)));
      }
    }
  }

  /** We compile outside any module, and see only the JDK's. */
  private void addWithValue(String option, String value) {
    boolean isOfJdk = value.startsWith("java.") || value.startsWith("jdk.");
    if (option.equals("--add-exports") && isOfJdk) {
      addOption(option, value.split("=")[0] + "=ALL-UNNAMED");
    } else if (isOfJdk || !option.startsWith("--add-")) {
      addOption(option, value);
    }
  }

  /** `--release` takes the place of the other two, which javac then refuses. */
  void addLanguageLevel(Object release, Object source, Object target) {
    addOption("--release", options.contains("--release") ? null : release);
    if (!options.contains("--release")) {
      addOption("-source", source);
      addOption("-target", target);
    }
  }

  boolean holds(File source) {
    for (File root : roots) {
      if (source.toPath().startsWith(root.toPath().normalize())) {
        return true;
      }
    }
    return false;
  }

  /** Lombok changes the classes that it sees. What other processors make is in the output already. */
  List<String> processorOptions() {
    List<String> lombok = new ArrayList<>();
    for (String entry : processorPath.isEmpty() ? classPath : processorPath) {
      if (new File(entry).getName().matches("lombok(-\\d.*)?\\.jar")) {
        lombok.add(entry);
      }
    }
    return lombok.isEmpty() ? Arrays.asList("-proc:none") : Arrays.asList("-processorpath", lombok.get(0));
  }
}
