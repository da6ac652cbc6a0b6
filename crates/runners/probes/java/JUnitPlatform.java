package faultloc;

import java.lang.reflect.Array;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;

/** JUnit 5 and 6, and the other engines of their platform. The vintage engine's tests are left to {@link JUnit4}. */
final class JUnitPlatform implements Framework, InvocationHandler {
  private static final String PACKAGE = "org.junit.platform.";
  private static final String LISTENER = PACKAGE + "launcher.TestExecutionListener";

  /** An engine, a container or a test of the plan. */
  private static final class Node {
    Node parent;
    final List<Node> children = new ArrayList<>();
    boolean isTest;
    boolean isContainer;
    /** Its own class, or the nearest around it. */
    String className;
    /** The method that it is, or that has made it. Null for a class. */
    String method;

    String name;
    Locator locator;
    /** The scope that the launcher was called in. */
    Scope outside;

    /** The group around a test in which its instance is made. */
    Scope preparation;

    volatile Scope scope;
  }

  private final Agent agent;
  private final Recorder recorder;
  private final Set<Object> launchers = Collections.newSetFromMap(new WeakHashMap<>());
  /** By their unique ids. */
  private final Map<String, Node> nodes = new ConcurrentHashMap<>();

  JUnitPlatform(Agent agent) {
    this.agent = agent;
    this.recorder = agent.recorder;
  }

  @Override
  public String name() {
    return "platform";
  }

  @Override
  public String[] methods() {
    return new String[] {
      "org/junit/platform/launcher/core/LauncherDiscoveryRequestBuilder.configurationParameter",
      "org/junit/platform/launcher/core/DefaultLauncher.discover",
      "org/junit/platform/launcher/core/DefaultLauncher.execute",
      "org/junit/platform/engine/support/hierarchical/NodeTestTask.execute"
    };
  }

  @Override
  public Object intercept(Call call) {
    if (call.method.equals("NodeTestTask.execute")) {
      return executeNode(call);
    }
    if (recorder.isInTest()) {
      return call.proceed();
    }
    if (call.method.endsWith(".configurationParameter")) {
      agent.launch.noteParameter((String) call.arguments[0], (String) call.arguments[1]);
    } else {
      attachTo(call.target);
    }
    return call.proceed();
  }

  private synchronized void attachTo(Object launcher) {
    if (!launchers.add(launcher)) {
      return;
    }
    ClassLoader loader = launcher.getClass().getClassLoader();
    agent.launch.noteFramework(
        launcher.getClass(),
        Reflect.find(PACKAGE + "engine.TestEngine", loader),
        Reflect.find(PACKAGE + "commons.JUnitException", loader));
    Class<?> type = Reflect.find(LISTENER, loader);
    Object listener = Proxy.newProxyInstance(loader, new Class<?>[] {type}, this);
    Reflect.call(launcher, "registerTestExecutionListeners", arrayOf(type, listener));
  }

  /** A listener cannot leave a test out, and hears of it only after its instance has been made. */
  private Object executeNode(Call call) {
    Node node = nodeOf(Reflect.field(call.target, "testDescriptor"));
    if (node == null || node.parent == null || recorder.isInTest() && recorder.current() != node.parent.scope) {
      return call.proceed();
    }
    if (!isWanted(node)) {
      return null;
    }
    if (!node.isTest) {
      open(node);
    } else {
      // Making the instance may start a whole application, so it has the time limit of a set-up.
      node.preparation = recorder.open(Scope.Kind.GROUP, around(node), node.name, node.locator);
      node.preparation.verdict = Scope.Verdict.UNWANTED;
    }
    try {
      return call.proceed();
    } finally {
      close(node);
      if (node.preparation != null) {
        recorder.close(node.preparation);
        node.preparation = null;
      }
    }
  }

  /** The methods of `TestExecutionListener`. */
  @Override
  public Object invoke(Object proxy, Method method, Object[] arguments) {
    switch (method.getName()) {
      case "testPlanExecutionStarted":
        addAll(arguments[0], Reflect.call(arguments[0], "getRoots"));
        return null;
      case "dynamicTestRegistered":
        add(arguments[0]);
        return null;
      case "executionStarted":
        started(nodeOf(arguments[0]));
        return null;
      case "executionSkipped":
        skipped(nodeOf(arguments[0]));
        return null;
      case "executionFinished":
        finished(nodeOf(arguments[0]), arguments[1]);
        return null;
      case "equals":
        return proxy == arguments[0];
      case "hashCode":
        return System.identityHashCode(proxy);
      case "toString":
        return "faultloc";
      default:
        return null;
    }
  }

  /** Takes an identifier or a descriptor. */
  private Node nodeOf(Object described) {
    return nodes.get(Reflect.call(described, "getUniqueId").toString());
  }

  private void addAll(Object plan, Object identifiers) {
    for (Object identifier : (Collection<?>) identifiers) {
      add(identifier);
      addAll(plan, Reflect.call(plan, "getChildren", identifier));
    }
  }

  private void add(Object identifier) {
    String uniqueId = (String) Reflect.call(identifier, "getUniqueId");
    if (uniqueId.contains("[engine:junit-vintage]/")) {
      return;
    }
    Node node = new Node();
    Object parentId = present(Reflect.call(identifier, "getParentId"));
    node.parent = parentId == null ? null : nodes.get(parentId);
    node.isTest = (Boolean) Reflect.call(identifier, "isTest");
    node.isContainer = (Boolean) Reflect.call(identifier, "isContainer");
    String outermostClass = "";
    if (node.parent == null) {
      node.outside = recorder.current();
    } else {
      synchronized (node.parent) {
        node.parent.children.add(node);
      }
      node.className = node.parent.className;
      node.method = node.parent.method;
      outermostClass = node.parent.locator.className;
    }

    // A dynamic test may give any source, and is named after its factory.
    Object source = node.method == null ? present(Reflect.call(identifier, "getSource")) : null;
    Object ownClass = source == null ? null : Reflect.callIfPresent(source, "getClassName");
    Object ownMethod = source == null ? null : Reflect.callIfPresent(source, "getMethodName");
    String displayName = (String) Reflect.call(identifier, "getDisplayName");
    if (ownClass != null) {
      node.className = (String) ownClass;
    }
    if (node.method == null && (ownMethod != null || node.isTest)) {
      String owner = node.className == null && node.parent != null ? node.parent.name : node.className;
      node.method = owner + "#" + (ownMethod == null ? displayName : ownMethod);
    }
    node.locator = new Locator(name(), outermostClass.isEmpty() && ownClass != null ? node.className : outermostClass, uniqueId);
    if (node.isTest) {
      node.name = agent.selection.id(node.method, node.locator);
    } else if (node.method != null) {
      // Without the brackets it would be the id of its first test.
      node.name = node.method + "()";
    } else {
      node.name = ownClass == null ? displayName : node.className;
    }
    nodes.put(uniqueId, node);
  }

  private static Object present(Object optional) {
    return ((Optional<?>) optional).orElse(null);
  }

  private static Scope around(Node node) {
    if (node.preparation != null) {
      return node.preparation;
    }
    if (node.parent == null) {
      return node.outside;
    }
    Scope scope = node.parent.scope;
    return scope == null ? around(node.parent) : scope;
  }

  private boolean isWanted(Node node) {
    Selection selection = agent.selection;
    if (!node.isContainer) {
      return selection.wants(node.name, around(node));
    }
    if (selection.isSkipped(node.name)) {
      return false;
    }
    if (node.method != null) {
      return selection.mayWant(node.method, around(node));
    }
    // The tests of a vintage engine in a suite, or of a class template, are not among its children.
    boolean isWanted = selection.wantsGroup(node.name) || node.children.isEmpty();
    for (Node child : node.children) {
      isWanted = isWanted || isWanted(child);
    }
    return isWanted;
  }

  private void open(Node node) {
    if (node.scope == null) {
      Scope.Kind kind = node.isTest ? Scope.Kind.TEST : Scope.Kind.GROUP;
      node.scope = recorder.open(kind, around(node), node.name, node.locator);
    }
  }

  private void close(Node node) {
    if (node.scope != null) {
      recorder.close(node.scope);
      node.scope = null;
    }
  }

  private void started(Node node) {
    if (node != null && node.parent != null) {
      boolean isUnwanted = node.scope == null && node.preparation == null && !isWanted(node);
      open(node);
      // Some engines run their tests in a way that we cannot stop.
      if (isUnwanted) {
        node.scope.verdict = Scope.Verdict.UNWANTED;
      }
    }
  }

  private void skipped(Node node) {
    if (node == null || !isWanted(node)) {
      return;
    }
    open(node);
    for (Node child : node.children) {
      skipped(child);
    }
    if (!node.isTest && node.method != null && node.children.isEmpty()) {
      String id = agent.selection.id(node.method, node.locator);
      Scope test = recorder.open(Scope.Kind.TEST, node.scope, id, node.locator);
      test.verdict = Scope.Verdict.SKIPPED;
      recorder.close(test);
    }
    node.scope.verdict = Scope.Verdict.SKIPPED;
    close(node);
  }

  private void finished(Node node, Object result) {
    if (node == null) {
      return;
    }
    String status = Reflect.call(result, "getStatus").toString();
    if (status.equals("FAILED")) {
      // An engine has a scope only now.
      open(node);
    }
    if (node.scope != null && node.scope.verdict != Scope.Verdict.UNWANTED) {
      if (status.equals("FAILED")) {
        Object error = present(Reflect.call(result, "getThrowable"));
        recorder.fail(node.scope, error == null ? new AssertionError("failed") : (Throwable) error);
      } else if (status.equals("ABORTED")) {
        node.scope.verdict = Scope.Verdict.SKIPPED;
      }
    }
    close(node);
  }

  @Override
  public void run(List<Locator> tests, Map<String, String> parameters, ClassLoader loader) {
    Class<?> selectorFactory = Reflect.find(PACKAGE + "engine.discovery.DiscoverySelectors", loader);
    List<Object> selectors = new ArrayList<>();
    Set<String> classes = new HashSet<>();
    for (Locator test : tests) {
      if (test.className.isEmpty()) {
        selectors.add(Reflect.call(selectorFactory, "selectUniqueId", test.key));
      } else if (classes.add(test.className) && Reflect.find(test.className, loader) != null) {
        selectors.add(Reflect.call(selectorFactory, "selectClass", Reflect.find(test.className, loader)));
      }
    }
    Class<?> engineFilter = Reflect.find(PACKAGE + "launcher.EngineFilter", loader);
    Object noVintage = Reflect.call(engineFilter, "excludeEngines", Collections.singletonList("junit-vintage"));

    Object request = Reflect.call(Reflect.find(PACKAGE + "launcher.core.LauncherDiscoveryRequestBuilder", loader), "request");
    Reflect.call(request, "selectors", selectors);
    Reflect.call(request, "filters", arrayOf(Reflect.find(PACKAGE + "engine.Filter", loader), noVintage));
    Reflect.call(request, "configurationParameters", parameters);
    Object launcher = Reflect.call(Reflect.find(PACKAGE + "launcher.core.LauncherFactory", loader), "create");
    Reflect.call(launcher, "execute", Reflect.call(request, "build"), arrayOf(Reflect.find(LISTENER, loader)));
  }

  private static Object arrayOf(Class<?> type, Object... items) {
    Object array = Array.newInstance(type, items.length);
    System.arraycopy(items, 0, array, 0, items.length);
    return array;
  }
}
