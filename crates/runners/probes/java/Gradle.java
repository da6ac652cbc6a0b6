package faultloc;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** Adds `init.gradle` to Gradle's command line, whatever has started it, and serves that script. */
public final class Gradle implements Interceptor {
  /** A daemon from outside the workspace would write to the user's tree, and a cached build would skip our script. */
  private static final List<String> OVERRIDDEN = Arrays.asList("--daemon", "--no-daemon", "--configuration-cache");

  private static final String[] OWN_ARGUMENTS = {
    "--no-daemon",
    "-Dorg.gradle.configuration-cache=false",
    "-Dorg.gradle.unsafe.configuration-cache=false",
    "-Pkotlin.compiler.execution.strategy=in-process"
  };

  private final Agent agent;

  Gradle(Agent agent) {
    this.agent = agent;
  }

  @Override
  public String[] methods() {
    return new String[] {"org/gradle/launcher/GradleMain.main"};
  }

  @Override
  public Object intercept(Call call) {
    List<String> arguments = new ArrayList<>(Arrays.asList(OWN_ARGUMENTS));
    Collections.addAll(arguments, "--init-script", agent.build.gradleScript().getPath());
    String[] given = (String[]) call.arguments[0];
    if (agent.build.gradleHistory() != null && !String.join(" ", given).contains("--project-cache-dir")) {
      Collections.addAll(arguments, "--project-cache-dir", agent.build.gradleHistory());
    }
    for (String argument : given) {
      if (!OVERRIDDEN.contains(argument)) {
        arguments.add(argument);
      }
    }
    call.arguments[0] = arguments.toArray(new String[0]);
    return call.proceed();
  }

  /** See {@link Agent#isPartial}. */
  public static boolean isPartial() {
    return Agent.instance.isPartial();
  }

  /** Takes the settings of a task that compiles Java. */
  public static void noteCompilation(Map<String, Object> task) throws IOException {
    Compilation compilation = new Compilation();
    compilation.output = (File) task.get("output");
    if (task.get("javac") != null) {
      compilation.javac = (File) task.get("javac");
    }
    for (Object source : (Collection<?>) task.get("sources")) {
      compilation.roots.add((File) source);
    }
    for (Object entry : (Collection<?>) task.get("classPath")) {
      compilation.classPath.add(entry.toString());
    }
    for (Object entry : (Collection<?>) task.get("processorPath")) {
      compilation.processorPath.add(entry.toString());
    }
    compilation.addArguments((List<?>) task.get("arguments"));
    compilation.addLanguageLevel(task.get("release"), task.get("source"), task.get("target"));
    compilation.addOption("-encoding", task.get("encoding"));
    compilation.write(Agent.instance.build.compilations());
  }

  /** A task is about to run tests. */
  public static void compileForTests() throws IOException {
    SideCompiler.compileForTests(Agent.instance);
  }
}
