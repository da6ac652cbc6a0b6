package faultloc;

import java.io.File;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** In Maven's own JVM: notes how each module is compiled, and has the probed classes ready before its tests. */
final class Maven implements Interceptor {
  /** The phases that end with the tests, so that nothing is made of a module whose tests have failed. */
  private static final List<String> UP_TO_TESTS =
      Arrays.asList("clean", "validate", "compile", "test-compile", "test", "surefire:test");

  private static final List<String> PUBLISHING = Arrays.asList("install", "deploy", "site", "site-deploy");
  private static final List<String> BUILDING_PLUGINS =
      Arrays.asList("maven-resources-plugin", "maven-compiler-plugin", "maven-surefire-plugin", "maven-failsafe-plugin");

  private final Agent agent;

  Maven(Agent agent) {
    this.agent = agent;
  }

  @Override
  public String[] methods() {
    return new String[] {
      "org/apache/maven/plugin/DefaultBuildPluginManager.executeMojo",
      "org/apache/maven/plugin/compiler/AbstractCompilerMojo.execute",
      // Before version 3 of the plug-in.
      "org/apache/maven/plugin/AbstractCompilerMojo.execute"
    };
  }

  @Override
  public Object intercept(Call call) throws IOException {
    if (call.method.equals("AbstractCompilerMojo.execute")) {
      call.proceed();
      compilationOf(call.target).write(agent.build.compilations());
      return null;
    }
    Object execution = call.arguments[1];
    String plugin = (String) Reflect.call(execution, "getArtifactId");
    Object phase = Reflect.call(execution, "getLifecyclePhase");
    // With tests left out, Maven may get further than it would have. A goal that is called by name has no phase.
    if (agent.isPartial() && (PUBLISHING.contains(phase) || phase == null && !BUILDING_PLUGINS.contains(plugin))) {
      return null;
    }
    boolean runsTests = plugin.equals("maven-surefire-plugin") || plugin.equals("maven-failsafe-plugin");
    return runsTests ? runTests(call, call.arguments[0]) : call.proceed();
  }

  private Object runTests(Call call, Object session) throws IOException {
    SideCompiler.compileForTests(agent);
    agent.launch.noteNextModule();
    try {
      return call.proceed();
    } catch (Exception failure) {
      if (agent.isPartial() && String.valueOf(failure.getMessage()).startsWith("No tests")) {
        return null;
      }
      boolean isHarmless = UP_TO_TESTS.containsAll((List<?>) Reflect.call(session, "getGoals"));
      if (!isHarmless && agent.build.extent() != SideBuild.Extent.LAUNCHES) {
        throw failure;
      }
      // The other modules' tests run too, and then the build fails as it would have.
      Reflect.call(Reflect.call(session, "getResult"), "addException", failure);
      return null;
    }
  }

  /** Maven has filled in the mojo's fields, from the POM, its parents, profiles and properties. */
  private static Compilation compilationOf(Object mojo) {
    Compilation compilation = new Compilation();
    compilation.output = (File) Reflect.call(mojo, "getOutputDirectory");
    for (Object root : (List<?>) Reflect.call(mojo, "getCompileSourceRoots")) {
      compilation.roots.add(new File((String) root).getAbsoluteFile());
    }
    Object project = Reflect.call(Reflect.field(mojo, "session"), "getCurrentProject");
    boolean isForTests = mojo.getClass().getSimpleName().startsWith("Test");
    addAll(compilation.classPath, Reflect.call(project, isForTests ? "getTestClasspathElements" : "getCompileClasspathElements"));
    addAll(compilation.processorPath, Reflect.callIfPresent(mojo, "resolveProcessorPathEntries"));

    Object toolchain = Reflect.callIfPresent(mojo, "getToolchain");
    Object javac = toolchain == null ? null : Reflect.call(toolchain, "findTool", "javac");
    if (isSet(mojo, "fork") && Reflect.field(mojo, "executable") != null) {
      javac = Reflect.field(mojo, "executable");
    }
    if (javac != null) {
      compilation.javac = new File((String) javac);
    }

    addOwnArguments(compilation, mojo);
    compilation.addLanguageLevel(
        Reflect.callIfPresent(mojo, "getRelease"), Reflect.call(mojo, "getSource"), Reflect.call(mojo, "getTarget"));
    compilation.addOption("-encoding", Reflect.field(mojo, "encoding"));
    for (String[] flag : new String[][] {{"debug", "-g"}, {"parameters", "-parameters"}, {"enablePreview", "--enable-preview"}}) {
      if (isSet(mojo, flag[0])) {
        compilation.options.add(flag[1]);
      }
    }
    return compilation;
  }

  /** The plug-in has three ways to give them. */
  private static void addOwnArguments(Compilation compilation, Object mojo) {
    Object list = Reflect.field(mojo, "compilerArgs");
    if (list != null) {
      compilation.addArguments((List<?>) list);
    }
    Object line = Reflect.callIfPresent(mojo, "getCompilerArgument");
    if (line != null) {
      compilation.addArguments(Arrays.asList(line.toString().split("\\s+")));
    }
    Object map = Reflect.callIfPresent(mojo, "getCompilerArguments");
    if (map != null) {
      for (Map.Entry<?, ?> entry : ((Map<?, ?>) map).entrySet()) {
        String name = entry.getKey().toString();
        compilation.addArguments(Arrays.asList(name.startsWith("-") ? name : "-" + name, entry.getValue()));
      }
    }
  }

  private static boolean isSet(Object mojo, String flag) {
    return Boolean.TRUE.equals(Reflect.field(mojo, flag));
  }

  private static void addAll(List<String> path, Object entries) {
    if (entries != null) {
      for (Object entry : (List<?>) entries) {
        path.add(entry.toString());
      }
    }
  }
}
