package faultloc;

import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** JUnit 4, whoever starts it: a provider of Surefire or Gradle, or the platform's vintage engine. */
final class JUnit4 implements Framework {
  private final Agent agent;
  private final Recorder recorder;
  /** The tests that have started, by their descriptions. */
  private final Map<Object, Scope> tests = new ConcurrentHashMap<>();
  /** The same by identity, since rows of one name have equal descriptions and may run side by side. */
  private final Map<Object, Scope> exactTests = Collections.synchronizedMap(new IdentityHashMap<>());
  /** For the runner of each row of a parameterized class, the row's position. */
  private final Map<Object, String> rows = Collections.synchronizedMap(new IdentityHashMap<>());
  /** The group around each description, for tests that run on other threads than their class. */
  private final Map<Object, Scope> parents = new ConcurrentHashMap<>();
  /** By class, the group in which its runner was made. That is when the rows of parameterized tests are computed. */
  private final Map<String, Scope> preparations = new ConcurrentHashMap<>();
  /** By outermost class, how many tests of each name have ended. Names of rows need not be unique. */
  private final Map<String, Map<String, Integer>> namesakes = new ConcurrentHashMap<>();

  JUnit4(Agent agent) {
    this.agent = agent;
    this.recorder = agent.recorder;
  }

  @Override
  public String name() {
    return "junit4";
  }

  @Override
  public String[] methods() {
    return new String[] {
      "org/junit/runners/model/RunnerBuilder.safeRunnerForClass",
      "org/junit/runners/ParentRunner.run",
      "org/junit/runners/ParentRunner.runLeaf",
      "org/junit/runner/notification/RunNotifier.fireTestStarted",
      "org/junit/runner/notification/RunNotifier.fireTestFailure",
      "org/junit/runner/notification/RunNotifier.fireTestAssumptionFailed",
      "org/junit/runner/notification/RunNotifier.fireTestIgnored",
      "org/junit/runner/notification/RunNotifier.fireTestFinished"
    };
  }

  @Override
  public Object intercept(Call call) {
    Object subject = call.arguments[0];
    switch (call.method) {
      case "RunNotifier.fireTestFailure":
        return failed(call, Reflect.call(subject, "getDescription"), (Throwable) Reflect.call(subject, "getException"));
      case "RunNotifier.fireTestAssumptionFailed":
        assumptionFailed(startedTest(Reflect.call(subject, "getDescription")));
        return call.proceed();
      case "RunNotifier.fireTestFinished":
        finished(subject);
        return call.proceed();
      default:
        return recorder.isInTest() ? call.proceed() : interceptStart(call, subject);
    }
  }

  private Object interceptStart(Call call, Object subject) {
    agent.launch.noteFramework();
    switch (call.method) {
      case "RunnerBuilder.safeRunnerForClass":
        return prepare(call, ((Class<?>) subject).getName());
      case "ParentRunner.run":
        return runGroup(call, Reflect.call(call.target, "getDescription"));
      case "ParentRunner.runLeaf":
        return runLeaf(call, call.arguments[1]);
      case "RunNotifier.fireTestStarted":
        // A listener may refuse, to stop the run.
        call.proceed();
        started(subject);
        return null;
      default:
        ignored(subject);
        return call.proceed();
    }
  }

  private Object prepare(Call call, String className) {
    Scope current = recorder.current();
    if (current != null && current == preparations.get(className)) {
      // One builder asks the others in turn, and makes a runner that only reports what they throw.
      if (agent.config.skip.contains(className)) {
        throw new IllegalStateException("faultloc leaves out " + className);
      }
      return call.proceed();
    }
    Scope group = recorder.open(Scope.Kind.GROUP, current, className, new Locator(name(), className, ""));
    group.verdict = agent.selection.wantsGroup(className) ? Scope.Verdict.PASSED : Scope.Verdict.UNWANTED;
    preparations.put(className, group);
    try {
      return call.proceed();
    } finally {
      recorder.close(group);
    }
  }

  private Object runGroup(Call call, Object description) {
    Scope parent = parentOf(description);
    // The description could give the class too, but would initialize it.
    Class<?> type = (Class<?>) Reflect.call(Reflect.call(call.target, "getTestClass"), "getJavaClass");
    // Surefire may put all classes into a suite of its own.
    if (type == null) {
      return call.proceed();
    }
    boolean isOutermost = !isOurs(parent);
    boolean isRow = !isOutermost && displayName(description).startsWith("[");
    String name = isRow ? type.getName() + displayName(description) : type.getName();
    if (agent.selection.isSkipped(name) || !agent.selection.wantsGroup(name) && !mayWant(description, parent)) {
      return null;
    }
    if (isOutermost) {
      namesakes.remove(name);
    }
    String outermost = isOutermost ? name : parent.locator.className;
    Locator locator = new Locator(name(), outermost, rows.getOrDefault(call.target, ""));
    numberRows(call.target, description, outermost);
    Scope group = open(Scope.Kind.GROUP, description, name, locator);
    for (Object child : children(description)) {
      parents.put(child, group);
    }
    try {
      return call.proceed();
    } finally {
      recorder.close(group);
      parents.keySet().removeAll(new HashSet<>(children(description)));
    }
  }

  /** Names the tests of a parameterized class in the order of its rows, which need not be the order they start in. */
  private void numberRows(Object runner, Object description, String outermost) {
    boolean hasRows = false;
    for (Object child : children(description)) {
      hasRows |= displayName(child).startsWith("[") && !children(child).isEmpty();
    }
    if (!hasRows) {
      return;
    }
    int position = 0;
    for (Object row : (Collection<?>) Reflect.call(runner, "getChildren")) {
      Object described = Reflect.callIfPresent(row, "getDescription");
      if (described == null) {
        continue;
      }
      String key = "row" + position++;
      rows.put(row, key);
      for (Object test : children(described)) {
        agent.selection.id(method(test), new Locator(name(), outermost, key + " " + displayName(test)));
      }
    }
  }

  private boolean mayWant(Object description, Scope around) {
    Object method = Reflect.call(description, "getMethodName");
    if (method != null) {
      boolean isDone = !method.toString().contains("[") && agent.selection.isSkipped(method(description));
      return !isDone && agent.selection.mayWant(method(description), around);
    }
    boolean mayWant = children(description).isEmpty();
    for (Object child : children(description)) {
      mayWant = mayWant || mayWant(child, around);
    }
    return mayWant;
  }

  private Object runLeaf(Call call, Object description) {
    if (isWanted(description)) {
      return call.proceed();
    }
    countNamesake(description);
    return null;
  }

  private boolean isWanted(Object description) {
    return agent.selection.wants(id(description), parentOf(description))
        && !agent.selection.isSkipped(className(description));
  }

  private void started(Object description) {
    boolean isWanted = isWanted(description);
    Scope test = open(Scope.Kind.TEST, description, id(description), locator(description));
    // Some runners start their tests in a way that we cannot stop.
    if (!isWanted) {
      test.verdict = Scope.Verdict.UNWANTED;
    }
    countNamesake(description);
    tests.put(description, test);
    exactTests.put(description, test);
  }

  private Scope startedTest(Object description) {
    Scope exact = exactTests.get(description);
    return exact == null ? tests.get(description) : exact;
  }

  private void ignored(Object description) {
    started(description);
    assumptionFailed(startedTest(description));
    finished(description);
  }

  private static void assumptionFailed(Scope test) {
    if (test != null && test.verdict == Scope.Verdict.PASSED) {
      test.verdict = Scope.Verdict.SKIPPED;
    }
  }

  private Object failed(Call call, Object description, Throwable error) {
    Scope scope = startedTest(description);
    if (scope == null && recorder.isInTest()) {
      return call.proceed();
    }
    if (scope == null && recorder.current() == null) {
      // The set-up of a class whose runner is of no kind that we know.
      agent.launch.noteFramework();
      Scope group = open(Scope.Kind.GROUP, description, className(description), locator(description));
      recorder.fail(group, error);
      recorder.close(group);
    } else if (scope == null || scope.verdict != Scope.Verdict.UNWANTED) {
      recorder.fail(scope == null ? recorder.current() : scope, error);
    }
    try {
      return call.proceed();
    } finally {
      recorder.unmute();
    }
  }

  private void finished(Object description) {
    Scope test = startedTest(description);
    if (test != null) {
      tests.remove(description, test);
      exactTests.values().remove(test);
      recorder.close(test);
    }
  }

  private Scope open(Scope.Kind kind, Object description, String name, Locator locator) {
    Scope scope = recorder.open(kind, parentOf(description), name, locator);
    Scope preparation = preparations.get(className(description));
    if (preparation != null) {
      scope.uses.add(preparation);
    }
    return scope;
  }

  private Scope parentOf(Object description) {
    Scope current = recorder.current();
    return current == null ? parents.get(description) : current;
  }

  private boolean isOurs(Scope scope) {
    return scope != null && scope.locator.framework.equals(name());
  }

  private String outermostClass(Object description) {
    Scope parent = parentOf(description);
    return isOurs(parent) ? parent.locator.className : className(description);
  }

  private Map<String, Integer> namesakesOf(Object description) {
    namesakes.putIfAbsent(outermostClass(description), new ConcurrentHashMap<>());
    return namesakes.get(outermostClass(description));
  }

  private void countNamesake(Object description) {
    Map<String, Integer> counts = namesakesOf(description);
    counts.put(displayName(description), counts.getOrDefault(displayName(description), 0) + 1);
  }

  private Locator locator(Object description) {
    Scope parent = parentOf(description);
    if (isOurs(parent) && parent.locator.key.startsWith("row")) {
      return new Locator(name(), parent.locator.className, parent.locator.key + " " + displayName(description));
    }
    int earlier = namesakesOf(description).getOrDefault(displayName(description), 0);
    return new Locator(name(), outermostClass(description), earlier + " " + displayName(description));
  }

  private String id(Object description) {
    return agent.selection.id(method(description), locator(description));
  }

  private static String method(Object description) {
    Object method = Reflect.call(description, "getMethodName");
    return className(description) + (method == null ? "" : "#" + Selection.withoutParameters((String) method));
  }

  private static String className(Object description) {
    return (String) Reflect.call(description, "getClassName");
  }

  private static String displayName(Object description) {
    return (String) Reflect.call(description, "getDisplayName");
  }

  private static Collection<?> children(Object description) {
    return (Collection<?>) Reflect.call(description, "getChildren");
  }

  @Override
  public void run(List<Locator> wanted, Map<String, String> parameters, ClassLoader loader) {
    namesakes.clear();
    Set<String> classes = new HashSet<>();
    for (Locator test : wanted) {
      Class<?> type = classes.add(test.className) ? Reflect.find(test.className, loader) : null;
      if (type != null) {
        Object request = Reflect.call(Reflect.find("org.junit.runner.Request", loader), "aClass", type);
        Reflect.call(Reflect.create(Reflect.find("org.junit.runner.JUnitCore", loader)), "run", request);
      }
    }
  }
}
