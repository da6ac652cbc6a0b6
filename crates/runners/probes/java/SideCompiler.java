package faultloc;

import faultloc.SideBuild.Change;
import faultloc.SideBuild.Source;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Compiles the sources of a {@link SideBuild} as the build tool has compiled the project's, against its classes. */
public final class SideCompiler {
  // What it leaves in the side build's folder.
  /** A line for each class that replaces one of the project's: its name, that one's file, and its own. */
  static final String INDEX = "index";
  /** The classes that replace none, for the class path. */
  private static final String ADDED = "added";
  /** The compiler's errors. */
  private static final String REJECTED = "rejected";
  /** A line for each part of the project that has to do without probes. */
  private static final String WARNINGS = "warnings";
  /** Names an edited file that is in no compilation, such as a template. Only the build tool knows what to do. */
  private static final String UNCLAIMED = "unclaimed";

  private final SideBuild build;
  /** By the project's file. */
  private final Map<File, Source> sources = new HashMap<>();
  /** The simple names of the classes that an edit has changed for those who use them. */
  private final Set<String> changedTypes = new HashSet<>();
  /** The folders that have been compiled to, which later compilations must see first. */
  private final List<String> outputs = new ArrayList<>();

  SideCompiler(SideBuild build) {
    this.build = build;
    for (Source source : build.sources) {
      sources.put(source.original, source);
    }
  }

  /** The argument is the side build's folder. */
  public static void main(String[] arguments) throws IOException {
    new SideCompiler(new SideBuild(new File(arguments[0]))).compileAll();
  }

  /** Before tests start in the user's command. It throws if the compiler refuses, which ends that command. */
  static synchronized void compileForTests(Agent agent) throws IOException {
    if (!new SideCompiler(agent.build).compileAll()) {
      throw new IllegalStateException("faultloc's probes do not compile");
    }
    agent.replacements.refresh();
  }

  /** Catches up with the build tool, and says whether all went well. */
  private boolean compileAll() throws IOException {
    List<Compilation> compilations = Compilation.readAll(build.compilations());
    for (Source source : build.sources) {
      if (source.change == Change.EDITED && compilations.stream().noneMatch(each -> each.holds(source.original))) {
        note(UNCLAIMED, source.original + "\n");
        return false;
      }
    }
    for (Compilation compilation : compilations) {
      File classes = new File(build.folder, "classes/" + compilation.name);
      File done = new File(classes + ".done");
      if (!done.exists()) {
        Files.createDirectories(classes.toPath());
        if (!compile(compilation, classes)) {
          return false;
        }
        index(compilation, classes);
        Files.createFile(done.toPath());
      }
      outputs.add(classes.getPath());
    }
    return true;
  }

  private boolean compile(Compilation compilation, File classes) throws IOException {
    Set<File> files = new LinkedHashSet<>();
    for (Source source : build.sources) {
      // The build may exclude a file, which then has no class.
      boolean isBuilt = new File(compilation.output, source.className + ".class").exists();
      boolean isDue = source.change == Change.EDITED || source.change == Change.PROBED && isBuilt;
      if (isDue && compilation.holds(source.original)) {
        files.add(source.original);
      }
    }
    files.addAll(dependents(compilation));
    while (!files.isEmpty()) {
      List<File> texts = new ArrayList<>();
      for (File file : files) {
        texts.add(sources.containsKey(file) ? sources.get(file).text : file);
      }
      Javac javac = javac(compilation, texts, classes);
      if (!javac.hasSucceeded) {
        return explain(compilation, files, javac.output);
      }
      if (!hasEdits()) {
        dropProcessedClasses(compilation, classes);
        break;
      }
      noteChangedTypes(compilation, classes);
      if (!files.addAll(dependents(compilation))) {
        break;
      }
    }
    return true;
  }

  private boolean hasEdits() {
    return build.sources.stream().anyMatch(source -> source.change == Change.EDITED);
  }

  private Javac javac(Compilation compilation, Collection<File> files, File output) throws IOException {
    List<String> classPath = new ArrayList<>(outputs);
    classPath.add(compilation.output.getPath());
    classPath.addAll(compilation.classPath);
    classPath.add(build.probeJar().getPath());
    List<String> arguments = new ArrayList<>(compilation.options);
    arguments.addAll(compilation.processorOptions());
    // All errors at once, since each further build costs a run of the user's command.
    Collections.addAll(arguments, "-nowarn", "-Xmaxerrs", "10000", "-XDshould-stop.ifError=FLOW", "-XDshouldStopPolicyIfError=FLOW");
    Collections.addAll(arguments, "-implicit:none", "-sourcepath", output.getPath(), "-d", output.getPath());
    Collections.addAll(arguments, "-classpath", String.join(File.pathSeparator, classPath));
    for (File file : files) {
      arguments.add(file.getPath());
    }
    return Javac.run(compilation.javac, arguments);
  }

  /** Errors are no reason to stop if the project's own text has them too, as under a compiler plug-in. */
  private boolean explain(Compilation compilation, Set<File> files, String errors) throws IOException {
    List<File> blamed = new ArrayList<>();
    for (File file : files) {
      if (sources.containsKey(file) && errors.contains(sources.get(file).text + ":")) {
        blamed.add(file);
      }
    }
    File unused = Files.createTempDirectory(build.folder.toPath(), "unprobed").toFile();
    Javac unprobed = hasEdits() ? null : javac(compilation, blamed.isEmpty() ? files : blamed, unused);
    if (unprobed == null || unprobed.hasSucceeded) {
      note(REJECTED, errors);
      return false;
    }
    String why = unprobed.output.trim().split("\n")[0];
    note(WARNINGS, "the sources of " + compilation.output + " compile only in their own build, and are not ranked: " + why + "\n");
    return true;
  }

  /** A class to which a later step of the build has added members would lose them. */
  private void dropProcessedClasses(Compilation compilation, File classes) throws IOException {
    List<String> dropped = new ArrayList<>();
    for (String name : namedClasses(compilation, classes)) {
      if (!signature(classes, name).containsAll(signature(compilation.output, name))) {
        Files.delete(new File(classes, name).toPath());
        dropped.add(name);
      }
    }
    if (!dropped.isEmpty()) {
      note(WARNINGS, "classes that the build changes after compiling them are not ranked, such as " + dropped.get(0) + "\n");
    }
  }

  /** A member with a new name changes nothing for the code that there is, but a new overload may. */
  private void noteChangedTypes(Compilation compilation, File classes) throws IOException {
    for (String name : namedClasses(compilation, classes)) {
      Set<String> before = signature(compilation.output, name);
      Set<String> after = signature(classes, name);
      boolean isChanged = !after.containsAll(before);
      after.removeAll(before);
      for (String added : after) {
        String start = added.substring(0, added.indexOf(' ') + 1);
        isChanged |= before.stream().anyMatch(member -> member.startsWith(start));
      }
      if (isChanged) {
        changedTypes.add(new File(name).getName().split("[$.]")[0]);
      }
    }
  }

  /** The files that name a changed type, or one that does: a subclass passes its constants on. */
  private Set<File> dependents(Compilation compilation) {
    Set<File> dependents = new LinkedHashSet<>();
    if (changedTypes.isEmpty()) {
      return dependents;
    }
    Map<File, String> texts = new HashMap<>();
    for (File root : compilation.roots) {
      for (File file : filesIn(root)) {
        if (file.getName().endsWith(".java") && !file.getName().endsWith("-info.java")) {
          texts.put(file, new String(Protocol.bytes(file), StandardCharsets.ISO_8859_1));
        }
      }
    }
    for (int known = -1; known < dependents.size(); ) {
      known = dependents.size();
      for (Map.Entry<File, String> file : texts.entrySet()) {
        if (!dependents.contains(file.getKey()) && changedTypes.stream().anyMatch(file.getValue()::contains)) {
          dependents.add(file.getKey());
          changedTypes.add(file.getKey().getName().replace(".java", ""));
        }
      }
    }
    return dependents;
  }

  /** Those that the project has too, but for anonymous and local ones, which a mutant can renumber. */
  private static List<String> namedClasses(Compilation compilation, File classes) {
    List<String> names = new ArrayList<>();
    for (File file : filesIn(classes)) {
      String name = classes.toPath().relativize(file.toPath()).toString();
      if (name.endsWith(".class") && !name.matches(".*\\$\\d.*") && new File(compilation.output, name).exists()) {
        names.add(name);
      }
    }
    return names;
  }

  private static Set<String> signature(File folder, String name) throws IOException {
    return new ClassFile(Protocol.bytes(new File(folder, name))).signature();
  }

  private void index(Compilation compilation, File classes) throws IOException {
    StringBuilder lines = new StringBuilder();
    for (File file : filesIn(classes)) {
      String name = classes.toPath().relativize(file.toPath()).toString();
      File original = new File(compilation.output, name);
      if (original.exists()) {
        lines.append(Protocol.line(Arrays.asList(name.replaceFirst("\\.class$", ""), original, file)));
      } else {
        File added = new File(new File(build.folder, ADDED), name);
        Files.createDirectories(added.getParentFile().toPath());
        Files.copy(file.toPath(), added.toPath(), StandardCopyOption.REPLACE_EXISTING);
      }
    }
    note(INDEX, lines.toString());
  }

  private static List<File> filesIn(File root) {
    File[] entries = root.listFiles();
    if (entries == null) {
      return root.isFile() ? Collections.singletonList(root) : Collections.emptyList();
    }
    List<File> files = new ArrayList<>();
    for (File entry : entries) {
      files.addAll(filesIn(entry));
    }
    return files;
  }

  private void note(String name, String text) throws IOException {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    Files.write(new File(build.folder, name).toPath(), bytes, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
  }
}
