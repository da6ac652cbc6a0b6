package faultloc;

import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLClassLoader;
import java.security.CodeSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.jar.JarFile;
import java.util.jar.Manifest;

/** Notes how a JVM for tests was started, so that {@link Launcher} can be started alike. See `relaunch.rs`. */
final class LaunchRecord {
  private final SideBuild build;
  private final Events events;
  private final Recorder recorder;
  /** From before the build tool's own code in this JVM has set any. */
  private final Properties initialProperties = (Properties) System.getProperties().clone();

  private final Set<String> classPath = new LinkedHashSet<>();
  private final Map<String, String> parameters = new HashMap<>();
  private boolean isRecorded;
  private boolean isOurLauncher;

  LaunchRecord(SideBuild build, Events events, Recorder recorder) {
    this.build = build;
    this.events = events;
    this.recorder = recorder;
  }

  /** This JVM has itself been started from a record. */
  synchronized void noteLauncher() {
    isOurLauncher = true;
    announce();
  }

  /** Maven can run the tests of several modules in its own JVM. */
  synchronized void noteNextModule() {
    isRecorded = false;
    classPath.clear();
    parameters.clear();
  }

  /** Tests are about to run. They need the jars of `needed`, which a build tool may keep off their class path. */
  synchronized void noteFramework(Class<?>... needed) {
    if (isOurLauncher) {
      return;
    }
    announce();
    int known = classPath.size();
    if (!isRecorded) {
      isRecorded = true;
      record();
    }
    for (Class<?> type : needed) {
      CodeSource source = type == null ? null : type.getProtectionDomain().getCodeSource();
      // A jar on the module path must not be on the class path too.
      if (source != null && !System.getProperty("jdk.module.path", "").contains(pathOf(source.getLocation()))) {
        classPath.add(pathOf(source.getLocation()));
      }
    }
    if (classPath.size() > known) {
      detail("class-path", String.join(File.pathSeparator, classPath));
    }
    if (build.extent() == SideBuild.Extent.LAUNCHES) {
      Runtime.getRuntime().halt(0);
    }
  }

  /** The build tool has given the framework a setting. */
  synchronized void noteParameter(String name, String value) {
    if (!recorder.hasOpenScope() && value != null && !value.equals(parameters.put(name, value)) && isRecorded) {
      detail("parameter:" + name, value);
    }
  }

  private void announce() {
    if (!events.isStarted()) {
      events.start("runner");
      recorder.start();
      Processes.describeHangs(events, recorder);
    }
  }

  private void detail(String key, String value) {
    events.write(Events.PROCESS, "detail", key, value);
  }

  private void record() {
    List<String> words = new ArrayList<>();
    words.add(System.getProperty("user.dir"));
    words.add(initialProperties.getProperty("java.home") + "/bin/java");
    words.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
    events.write(Events.PROCESS, "launch", words.toArray());
    events.write(Events.PROCESS, "variables", System.getenv().entrySet().toArray());
    detail("root", build.root());
    for (String name : System.getProperties().stringPropertyNames()) {
      String value = System.getProperty(name);
      if (value != null && !value.equals(initialProperties.get(name))) {
        detail("property:" + name, value);
      }
    }
    for (Map.Entry<String, String> parameter : parameters.entrySet()) {
      detail("parameter:" + parameter.getKey(), parameter.getValue());
    }

    addEntriesOf(Thread.currentThread().getContextClassLoader());
    String[] entries = initialProperties.getProperty("java.class.path", "").split(File.pathSeparator);
    for (int at = 0; at < entries.length; at++) {
      if (!entries[at].isEmpty()) {
        classPath.add(new File(entries[at]).getAbsolutePath());
      }
      // Java 8 lists the jars of agents after the one that was started.
      if (at == 0) {
        addManifestEntries(new File(entries[at]));
      }
    }
    classPath.remove(build.probeJar().getPath());
  }

  /** Those of the loaders that a build tool has made or added to. */
  private void addEntriesOf(ClassLoader loader) {
    if (loader == null || loader == ClassLoader.getSystemClassLoader().getParent()) {
      return;
    }
    addEntriesOf(loader.getParent());
    if (loader instanceof URLClassLoader) {
      for (URL entry : ((URLClassLoader) loader).getURLs()) {
        classPath.add(pathOf(entry));
      }
    }
  }

  /** Surefire puts the class path into the manifest of a jar, which it removes afterwards. */
  private void addManifestEntries(File file) {
    try (JarFile jar = new JarFile(file)) {
      Manifest manifest = jar.getManifest();
      String entries = manifest == null ? null : manifest.getMainAttributes().getValue("Class-Path");
      for (String entry : entries == null ? new String[0] : entries.trim().split(" +")) {
        classPath.add(pathOf(file.getAbsoluteFile().toURI().resolve(entry).toURL()));
      }
    } catch (IOException notAJar) {
      return;
    }
  }

  private static String pathOf(URL url) {
    try {
      return new File(url.toURI()).getPath();
    } catch (URISyntaxException | IllegalArgumentException unescaped) {
      return url.getPath();
    }
  }
}
