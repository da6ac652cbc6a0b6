package faultloc;

import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** TestNG, as Surefire or Gradle starts it. Each of its runs gets a {@link TestNgListener}. */
final class TestNg implements Framework {
  static final String NAME = "testng";
  /** Starts the names of the parameters that stand for classes with a set-up for the whole suite. */
  static final String SET_UP = "set-up ";
  /** Starts the names of the suite's own parameters. */
  static final String OF_SUITE = "suite ";

  private final Agent agent;

  TestNg(Agent agent) {
    this.agent = agent;
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public String[] methods() {
    return new String[] {"org/testng/TestNG.run"};
  }

  @Override
  public Object intercept(Call call) {
    Scope around = agent.recorder.current();
    // A test may run TestNG, and so does the JUnit Platform's engine for it, first without running any test.
    boolean isAnothers = around != null && !around.locator.framework.isEmpty();
    if (isAnothers || Boolean.getBoolean("testng.mode.dryrun")) {
      return call.proceed();
    }
    agent.launch.noteFramework();
    ClassLoader loader = call.target.getClass().getClassLoader();
    List<Class<?>> roles = new ArrayList<>();
    roles.add(Reflect.find("org.testng.ITestListener", loader));
    roles.add(Reflect.find("org.testng.IInvokedMethodListener", loader));
    // With one of these TestNG may order the tests otherwise, so the whole suite runs without.
    if (agent.config.leavesTestsOut()) {
      roles.add(Reflect.find("org.testng.IMethodInterceptor", loader));
    }
    TestNgListener listener = new TestNgListener(agent, around, loader);
    Reflect.call(call.target, "addListener", Proxy.newProxyInstance(loader, roles.toArray(new Class<?>[0]), listener));
    return call.proceed();
  }

  @Override
  public void run(List<Locator> wanted, Map<String, String> parameters, ClassLoader loader) {
    Set<Class<?>> classes = new LinkedHashSet<>();
    for (Locator test : wanted) {
      classes.add(Reflect.find(test.className, loader));
    }
    for (Map.Entry<String, String> parameter : parameters.entrySet()) {
      String key = parameter.getKey();
      if (key.startsWith(SET_UP)) {
        classes.add(Reflect.find(key.substring(SET_UP.length()), loader));
      } else if (key.startsWith(OF_SUITE)) {
        // TestNG looks here for what no suite's file has set.
        System.setProperty(key.substring(OF_SUITE.length()), parameter.getValue());
      }
    }
    classes.removeAll(Arrays.asList((Class<?>) null));
    Object testNg = Reflect.create(Reflect.find("org.testng.TestNG", loader));
    Reflect.call(testNg, "setUseDefaultListeners", false);
    Reflect.call(testNg, "setVerbose", 0);
    Reflect.call(testNg, "setTestClasses", (Object) classes.toArray(new Class<?>[0]));
    Reflect.call(testNg, "run");
  }
}
