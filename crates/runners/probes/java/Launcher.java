package faultloc;

import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.Enumeration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Runs some tests without the build tool, in a JVM that has been started as theirs was. */
public final class Launcher {
  private final Agent agent = Agent.instance;
  private final List<Locator> tests = new ArrayList<>();
  private final Map<String, String> parameters = new HashMap<>();
  /** The entries of the class path that hold the project's own classes. */
  private final List<URL> ownEntries = new ArrayList<>();

  /** Loads the project's classes anew, so that what one mutant leaves in a static field does not reach the next. */
  private static final class FreshLoader extends URLClassLoader {
    FreshLoader(List<URL> entries) {
      super(entries.toArray(new URL[0]), ClassLoader.getSystemClassLoader());
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
      synchronized (getClassLoadingLock(name)) {
        Class<?> loaded = findLoadedClass(name);
        if (loaded != null) {
          return loaded;
        }
        boolean isOwn = findResource(name.replace('.', '/') + ".class") != null;
        return isOwn ? findClass(name) : super.loadClass(name, resolve);
      }
    }

    /** The parent has the same entries, so each would come twice. */
    @Override
    public Enumeration<URL> getResources(String name) throws IOException {
      return getParent().getResources(name);
    }
  }

  private Launcher() {}

  /** The arguments come in pairs, each a kind and a value. */
  public static void main(String[] arguments) {
    int status = 0;
    try {
      Launcher launcher = new Launcher();
      for (int at = 0; at < arguments.length; at += 2) {
        launcher.take(arguments[at], arguments[at + 1]);
      }
      launcher.run();
    } catch (IOException | RuntimeException | Error error) {
      error.printStackTrace();
      status = 1;
    }
    // Tests may leave threads behind, which would keep the JVM alive.
    System.out.flush();
    Runtime.getRuntime().halt(status);
  }

  private void take(String kind, String value) throws IOException {
    if (kind.equals("test")) {
      tests.add(Locator.parse(value));
    } else if (kind.equals("own")) {
      ownEntries.add(new File(value).toURI().toURL());
    } else if (kind.startsWith("parameter:")) {
      parameters.put(kind.substring("parameter:".length()), value);
    } else {
      // The build tool sets these after the JVM has started, when some, such as the encoding, have no effect.
      System.setProperty(kind.substring("property:".length()), value);
    }
  }

  private void run() throws IOException {
    agent.launch.noteLauncher();
    if (agent.config.screened.isEmpty()) {
      runTests(ClassLoader.getSystemClassLoader());
    }
    for (int mutant : agent.config.screened) {
      agent.recorder.switchOn(mutant);
      agent.selection.reset();
      // What a round does outside its test must not be credited to later rounds, as the process's is.
      Scope round = agent.recorder.open(Scope.Kind.GROUP, null, "mutant " + mutant, new Locator("", "", ""));
      round.verdict = Scope.Verdict.UNWANTED;
      ClassLoader loader = new FreshLoader(ownEntries);
      Thread.currentThread().setContextClassLoader(loader);
      runTests(loader);
      agent.recorder.close(round);
    }
  }

  /** In their order, which matters to a test that depends on another. */
  private void runTests(ClassLoader loader) {
    int start = 0;
    for (int end = 1; end <= tests.size(); end++) {
      String name = tests.get(start).framework;
      if (end < tests.size() && tests.get(end).framework.equals(name)) {
        continue;
      }
      for (Framework framework : agent.frameworks) {
        if (framework.name().equals(name)) {
          framework.run(tests.subList(start, end), parameters, loader);
        }
      }
      start = end;
    }
  }
}
