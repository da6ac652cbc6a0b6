package faultloc;

import java.io.File;
import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.CodeSource;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Starts in every JVM of a job. It attaches to the build tool or the test framework that it finds there, and swaps
 * changed classes in as they load. It is on the boot class path, where all class loaders find the same one.
 */
public final class Agent implements ClassFileTransformer {
  /** Null in a JVM that belongs to no job. */
  static Agent instance;

  final Config config;
  final SideBuild build;
  final Events events;
  final Recorder recorder;
  final Selection selection;
  final LaunchRecord launch;
  final Replacements replacements;
  final List<Framework> frameworks = new ArrayList<>();

  private final Set<String> interceptedClasses = new HashSet<>();

  private Agent(File job, SideBuild build) {
    this.build = build;
    config = new Config(new File(job, "config"));
    events = new Events(new File(job, "events"));
    recorder = new Recorder(config, events, new Initializers(build));
    selection = new Selection(config, recorder);
    launch = new LaunchRecord(build, events, recorder);
    replacements = new Replacements(build);
    frameworks.add(new JUnitPlatform(this));
    frameworks.add(new JUnit4(this));
    frameworks.add(new JUnit3(this));
    frameworks.add(new TestNg(this));
  }

  /** `folder` is that of the {@link SideBuild}. */
  public static void premain(String folder, Instrumentation instrumentation) {
    String job = System.getenv(Protocol.JOB);
    // A test may pass its own options on to a child, which then has the agent twice.
    if (job == null || instance != null) {
      return;
    }
    Reflect.instrumentation = instrumentation;
    instance = new Agent(new File(job), new SideBuild(new File(folder)));
    instance.attach();
    instrumentation.addTransformer(instance);
  }

  private void attach() {
    List<Interceptor> interceptors = new ArrayList<>();
    interceptors.add(new Processes(this));
    String owner = System.getenv(Protocol.OWNER);
    if (owner == null) {
      interceptors.addAll(frameworks);
      interceptors.add(new Maven(this));
      interceptors.add(new Gradle(this));
    } else {
      events.start("child", owner);
      recorder.start();
      recorder.switchOn(Processes.inheritedMutant(config));
    }
    for (Interceptor interceptor : interceptors) {
      for (String method : interceptor.methods()) {
        Call.INTERCEPTORS.put(method, interceptor);
        interceptedClasses.add(method.substring(0, method.indexOf('.')));
      }
    }
  }

  /** Whether the user's command runs with less than all its tests or on other code, so that it must publish nothing. */
  boolean isPartial() {
    return config.leavesTestsOut() || build.extent() != SideBuild.Extent.WHOLE;
  }

  @Override
  public byte[] transform(ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
    if (name == null || redefined != null) {
      return null;
    }
    try {
      byte[] changed = loader == null ? bytes : projectClass(name, domain, bytes);
      if (interceptedClasses.contains(name)) {
        ClassFile type = new ClassFile(changed);
        Patches.intercept(type);
        changed = type.toBytes();
      }
      return changed == bytes ? null : changed;
    } catch (IOException | RuntimeException error) {
      // The JVM would drop it in silence.
      System.err.println("faultloc cannot attach to " + name + ": " + error);
      return null;
    }
  }

  /** The bytes to load for a class that may be the project's. */
  private byte[] projectClass(String name, ProtectionDomain domain, byte[] original) throws IOException {
    byte[] bytes = replacements.replace(name, original);
    // Tests have no probes, but their initializers run code that has.
    if (config.mode == Config.Mode.VERDICTS || bytes == original && !isFromFolder(domain)) {
      return bytes;
    }
    ClassFile type = new ClassFile(bytes);
    if (config.mode == Config.Mode.COVER) {
      recorder.initializers.noteLoaded(name, type.classesReliedOn());
    }
    return Patches.watchInitializer(type) ? type.toBytes() : bytes;
  }

  private static boolean isFromFolder(ProtectionDomain domain) {
    CodeSource source = domain == null ? null : domain.getCodeSource();
    return source != null
        && source.getLocation() != null
        && source.getLocation().getProtocol().equals("file")
        && source.getLocation().getPath().endsWith("/");
  }
}
