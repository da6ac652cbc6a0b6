package faultloc;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/**
 * Follows one run of TestNG, which may mix the tests of several classes. So no class is open around its tests. Each
 * method of set-up is a group of its own, which the tests that share it use.
 */
final class TestNgListener implements InvocationHandler {
  private static final int FAILURE = 2;

  private final Agent agent;
  private final Scope around;
  private final ClassLoader loader;
  /** The tests and the set-up that are running, by TestNG's results. */
  private final Map<Object, Scope> running = new IdentityHashMap<>();

  private final List<Scope> suiteSetUp = new ArrayList<>();
  private final Map<String, List<Scope>> classSetUp = new HashMap<>();
  /** What has been set up for the next test of each thread. */
  private final ThreadLocal<List<Scope>> methodSetUp = ThreadLocal.withInitial(ArrayList::new);

  private final Map<String, Integer> runsOfMethod = new HashMap<>();
  /** Whether a wanted test depends on others, which must then run although they are not wanted. */
  private boolean hasDependencies;

  /** `around` is the scope that the whole run is in, or null. */
  TestNgListener(Agent agent, Scope around, ClassLoader loader) {
    this.agent = agent;
    this.around = around;
    this.loader = loader;
  }

  @Override
  public synchronized Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
    int count = arguments == null ? 0 : arguments.length;
    switch (method.getName() + "/" + count) {
      case "intercept/2":
        return wantedOf((List<?>) arguments[0]);
      case "onStart/1":
        noteParameters(arguments[0]);
        return null;
      case "beforeInvocation/2":
        beforeInvocation(arguments[1]);
        return null;
      case "afterInvocation/2":
        afterInvocation(arguments[1]);
        return null;
      case "onTestStart/1":
        test(arguments[0]);
        return null;
      case "onTestSuccess/1":
      case "onTestFailedButWithinSuccessPercentage/1":
        endTest(arguments[0], Scope.Verdict.PASSED);
        return null;
      case "onTestFailure/1":
      case "onTestFailedWithTimeout/1":
        endTest(arguments[0], Scope.Verdict.FAILED);
        return null;
      case "onTestSkipped/1":
        endTest(arguments[0], Scope.Verdict.SKIPPED);
        return null;
      case "isEnabled/0":
        return true;
      case "equals/1":
        return proxy == arguments[0];
      default:
        return method.getDeclaringClass() == Object.class ? method.invoke(this) : null;
    }
  }

  private List<Object> wantedOf(List<?> instances) {
    List<Object> wanted = new ArrayList<>();
    for (Object instance : instances) {
      Object method = Reflect.call(instance, "getMethod");
      if (agent.selection.mayWant(nameOf(method), around) && !agent.selection.isSkipped(classOf(method))) {
        wanted.add(instance);
        hasDependencies |= ((String[]) Reflect.call(method, "getMethodsDependedUpon")).length > 0;
        hasDependencies |= ((String[]) Reflect.call(method, "getGroupsDependedUpon")).length > 0;
      }
    }
    return hasDependencies ? new ArrayList<>(instances) : wanted;
  }

  private void noteParameters(Object context) {
    Object parameters = Reflect.call(Reflect.call(context, "getCurrentXmlTest"), "getAllParameters");
    for (Map.Entry<?, ?> parameter : ((Map<?, ?>) parameters).entrySet()) {
      agent.launch.noteParameter(TestNg.OF_SUITE + parameter.getKey(), String.valueOf(parameter.getValue()));
    }
  }

  private void beforeInvocation(Object result) throws Throwable {
    Object method = Reflect.call(result, "getMethod");
    if (!is(method, "Test")) {
      Locator locator = new Locator(TestNg.NAME, classOf(method), "");
      running.put(result, agent.recorder.open(Scope.Kind.GROUP, around, classOf(method), locator));
      return;
    }
    Scope test = running.get(result);
    boolean isUnwanted = test != null && test.verdict == Scope.Verdict.UNWANTED;
    if (isUnwanted && (!hasDependencies || agent.selection.isSkipped(test.name))) {
      throw (Throwable) Reflect.create(Reflect.find("org.testng.SkipException", loader), "faultloc leaves it out");
    }
  }

  private void afterInvocation(Object result) {
    Object method = Reflect.call(result, "getMethod");
    Scope group = is(method, "Test") ? null : running.remove(result);
    if (group == null) {
      return;
    }
    Throwable error = (Throwable) Reflect.call(result, "getThrowable");
    boolean isSkip = Reflect.find("org.testng.SkipException", loader).isInstance(error);
    if (error != null && !isSkip && Reflect.call(result, "getStatus").equals(FAILURE)) {
      group.uses.addAll(setUpOf(method));
      agent.recorder.fail(group, error);
    }
    agent.recorder.close(group);
    if (is(method, "BeforeMethodConfiguration")) {
      methodSetUp.get().add(group);
    } else if (is(method, "BeforeClassConfiguration")) {
      classSetUp.computeIfAbsent(classOf(method), name -> new ArrayList<>()).add(group);
    } else if (is(method, "BeforeSuiteConfiguration") || is(method, "BeforeTestConfiguration")) {
      suiteSetUp.add(group);
      agent.launch.noteParameter(TestNg.SET_UP + classOf(method), "");
    }
  }

  /** The scope of a test. One that is skipped, or whose data provider fails, may end without having started. */
  private Scope test(Object result) {
    if (running.containsKey(result)) {
      return running.get(result);
    }
    Object method = Reflect.call(result, "getMethod");
    String name = nameOf(method);
    Locator locator = new Locator(TestNg.NAME, classOf(method), runsOfMethod.merge(name, 1, Integer::sum) + " " + name);
    String id = agent.selection.id(name, locator);
    Scope test = agent.recorder.open(Scope.Kind.TEST, around, id, locator);
    test.uses.addAll(setUpOf(method));
    test.uses.addAll(methodSetUp.get());
    methodSetUp.remove();
    if (!agent.selection.wants(id, around)) {
      test.verdict = Scope.Verdict.UNWANTED;
    }
    running.put(result, test);
    return test;
  }

  private void endTest(Object result, Scope.Verdict verdict) {
    // TestNG may end a test with a copy of the result that it started with.
    if (agent.recorder.isInTest() && running.values().remove(agent.recorder.current())) {
      running.put(result, agent.recorder.current());
    }
    Scope test = test(result);
    running.remove(result);
    if (test.verdict != Scope.Verdict.UNWANTED) {
      test.verdict = verdict;
      Throwable error = (Throwable) Reflect.call(result, "getThrowable");
      if (verdict == Scope.Verdict.FAILED && error != null) {
        agent.recorder.fail(test, error);
      }
    }
    agent.recorder.close(test);
    agent.recorder.unmute();
  }

  private List<Scope> setUpOf(Object method) {
    List<Scope> groups = new ArrayList<>(suiteSetUp);
    groups.addAll(classSetUp.getOrDefault(classOf(method), Collections.emptyList()));
    return groups;
  }

  private static boolean is(Object method, String kind) {
    return (Boolean) Reflect.call(method, "is" + kind);
  }

  /** That of its instance, which may have inherited it. */
  private static String classOf(Object method) {
    Object instance = Reflect.call(method, "getInstance");
    return (instance == null ? (Class<?>) Reflect.call(method, "getRealClass") : instance.getClass()).getName();
  }

  private static String nameOf(Object method) {
    return classOf(method) + "#" + Reflect.call(method, "getMethodName");
  }
}
