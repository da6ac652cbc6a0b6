package faultloc;

import java.util.List;
import java.util.Map;

/**
 * A test framework. Wherever it runs, it calls {@link LaunchRecord#noteFramework} first, opens and closes the {@link
 * Recorder}'s scopes, and leaves out the tests that the {@link Selection} does not want.
 */
interface Framework extends Interceptor {
  /** The first part of its locators. */
  String name();

  /** Runs the classes of these tests, with the parameters that it has given to {@link LaunchRecord#noteParameter}. */
  void run(List<Locator> tests, Map<String, String> parameters, ClassLoader loader);
}
