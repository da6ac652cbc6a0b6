package faultloc;

import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Subclasses of `TestCase`, under JUnit 3 itself or under a later one. */
final class JUnit3 implements Framework {
  private final Agent agent;
  private final Recorder recorder;
  /** The tests that are running, by their instances. */
  private final Map<Object, Scope> tests = Collections.synchronizedMap(new IdentityHashMap<>());
  /** How often each method has come up. A suite may hold it many times, with different data. */
  private final Map<String, Integer> runs = new ConcurrentHashMap<>();

  JUnit3(Agent agent) {
    this.agent = agent;
    this.recorder = agent.recorder;
  }

  @Override
  public String name() {
    return "junit3";
  }

  @Override
  public String[] methods() {
    return new String[] {
      "junit/framework/TestSuite.run",
      "junit/extensions/TestSetup.run",
      "junit/framework/TestResult.run",
      "junit/framework/TestResult.addError",
      "junit/framework/TestResult.addFailure"
    };
  }

  @Override
  public Object intercept(Call call) {
    if (call.method.startsWith("TestResult.add")) {
      return failed(call, call.arguments[0], (Throwable) call.arguments[1]);
    }
    if (recorder.isInTest()) {
      return call.proceed();
    }
    agent.launch.noteFramework();
    return call.method.equals("TestResult.run") ? runTest(call, call.arguments[0]) : runGroup(call);
  }

  private Object runGroup(Call call) {
    // By convention, and by default, a suite has the name of its class.
    String name = call.target.toString();
    if (agent.selection.isSkipped(name)) {
      return null;
    }
    return runIn(recorder.open(Scope.Kind.GROUP, recorder.current(), name, new Locator(name(), name, "")), call);
  }

  private Object runTest(Call call, Object test) {
    String className = test.getClass().getName();
    String method = className + "#" + Selection.withoutParameters(String.valueOf(Reflect.call(test, "getName")));
    int earlier = runs.getOrDefault(method, 0);
    runs.put(method, earlier + 1);
    Locator locator = new Locator(name(), className, earlier + " " + method);
    String id = agent.selection.id(method, locator);
    if (!agent.selection.wants(id, recorder.current())) {
      return null;
    }
    Scope scope = recorder.open(Scope.Kind.TEST, recorder.current(), id, locator);
    tests.put(test, scope);
    try {
      return runIn(scope, call);
    } finally {
      tests.remove(test);
    }
  }

  private Object runIn(Scope scope, Call call) {
    try {
      return call.proceed();
    } finally {
      recorder.close(scope);
    }
  }

  private Object failed(Call call, Object test, Throwable error) {
    Scope scope = recorder.isInTest() ? tests.get(test) : recorder.current();
    if (scope == null) {
      return call.proceed();
    }
    recorder.fail(scope, error);
    try {
      return call.proceed();
    } finally {
      recorder.unmute();
    }
  }

  @Override
  public void run(List<Locator> wanted, Map<String, String> parameters, ClassLoader loader) {
    runs.clear();
    Set<String> classes = new HashSet<>();
    for (Locator test : wanted) {
      Class<?> type = classes.add(test.className) ? Reflect.find(test.className, loader) : null;
      if (type != null) {
        Object suite = Reflect.callIfPresent(type, "suite");
        if (suite == null) {
          suite = Reflect.create(Reflect.find("junit.framework.TestSuite", loader), type);
        }
        Reflect.call(suite, "run", Reflect.create(Reflect.find("junit.framework.TestResult", loader)));
      }
    }
  }
}
