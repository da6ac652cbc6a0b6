package faultloc;

import java.io.File;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The processes that tests start, and the end of this one. */
final class Processes implements Interceptor {
  static final String TOOL_OPTIONS = "JAVA_TOOL_OPTIONS";
  /** The part of {@link #TOOL_OPTIONS} that is ours. */
  private static final String OUR_OPTIONS = "FAULTLOC_JAVA_OPTIONS";
  /** The mutant that is on, where one process tries several. */
  private static final String MUTANT = "FAULTLOC_MUTANT";

  /** The status that a shell gives for SIGABRT. */
  private static final int ABORTED = 134;

  private final Agent agent;

  Processes(Agent agent) {
    this.agent = agent;
  }

  static int inheritedMutant(Config config) {
    String mutant = System.getenv(MUTANT);
    return mutant == null ? config.mutant : Integer.parseInt(mutant);
  }

  @Override
  public String[] methods() {
    return new String[] {"java/lang/ProcessBuilder.start", "java/lang/Shutdown.exit", "java/lang/Shutdown.halt"};
  }

  @Override
  public Object intercept(Call call) {
    if (call.target instanceof ProcessBuilder) {
      return agent.recorder.hasOpenScope() ? startChild(call, (ProcessBuilder) call.target) : call.proceed();
    }
    try {
      describeExit(call.arguments[0]);
    } catch (RuntimeException | Error error) {
      // Nothing may keep the JVM from ending.
      error.printStackTrace();
    }
    return call.proceed();
  }

  private Object startChild(Call call, ProcessBuilder builder) {
    List<String> command = builder.command();
    Map<String, String> variables = builder.environment();
    Map<String, String> given = new HashMap<>(variables);
    if (!variables.containsKey(Protocol.JOB) || command.isEmpty()) {
      return call.proceed();
    }
    variables.put(Protocol.OWNER, agent.events.writer());
    variables.put(MUTANT, String.valueOf(agent.recorder.mutant()));
    if (new File(command.get(0)).getName().equals("java")) {
      moveOptionsToCommand(builder);
    }
    try {
      return call.proceed();
    } finally {
      builder.command(command);
      for (String name : new String[] {Protocol.OWNER, MUTANT, TOOL_OPTIONS}) {
        if (given.containsKey(name)) {
          variables.put(name, given.get(name));
        } else {
          variables.remove(name);
        }
      }
    }
  }

  /** A JVM prints the options that it finds in its environment, and the test may be reading what it prints. */
  private void moveOptionsToCommand(ProcessBuilder builder) {
    Map<String, String> variables = builder.environment();
    String ours = variables.get(OUR_OPTIONS);
    String all = variables.getOrDefault(TOOL_OPTIONS, "");
    if (ours == null || !all.contains(ours)) {
      return;
    }
    variables.put(TOOL_OPTIONS, all.replace(ours, "").trim());
    variables.remove(TOOL_OPTIONS, "");
    List<String> command = new ArrayList<>(builder.command());
    command.add(1, "-Xbootclasspath/a:" + agent.build.probeJar());
    command.add(2, "-javaagent:" + agent.build.probeJar() + "=" + agent.build.folder);
    builder.command(command);
  }

  private void describeExit(Object status) {
    Recorder recorder = agent.recorder;
    recorder.flush();
    Scope own = recorder.current();
    for (Scope scope : recorder.running()) {
      if (!scope.isDescribed && (own == null || own == scope)) {
        scope.isDescribed = true;
        agent.events.write(scope.number, "error", "The JVM was ended with status " + status);
        agent.events.append(Failures.frames(agent.events, scope, new Throwable().getStackTrace()));
      }
    }
  }

  /** faultloc sends SIGABRT to a JVM whose tests hang, which then says where they are. */
  static void describeHangs(Events events, Recorder recorder) {
    Class<?> signal = Reflect.find("sun.misc.Signal", null);
    Class<?> handlerType = Reflect.find("sun.misc.SignalHandler", null);
    if (signal == null || handlerType == null) {
      return;
    }
    InvocationHandler handler =
        new InvocationHandler() {
          @Override
          public Object invoke(Object proxy, Method method, Object[] arguments) {
            recorder.flush();
            for (Scope scope : recorder.running()) {
              scope.isDescribed = true;
              events.append(Failures.frames(events, scope, scope.strand.thread.getStackTrace()));
            }
            Runtime.getRuntime().halt(ABORTED);
            return null;
          }
        };
    try {
      Object proxy = Proxy.newProxyInstance(ClassLoader.getSystemClassLoader(), new Class<?>[] {handlerType}, handler);
      Reflect.call(signal, "handle", Reflect.create(signal, "ABRT"), proxy);
    } catch (IllegalArgumentException reservedSignal) {
      // A hang then has no frames.
      return;
    }
  }
}
