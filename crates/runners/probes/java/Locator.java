package faultloc;

/** What a test is found by. It is written `framework:class:key`. */
final class Locator {
  /** The {@link Framework#name} of the framework that runs it. */
  final String framework;
  /** The class that was given to the framework, which may be a suite. Empty for a test that no class holds. */
  final String className;
  /** Tells it from the other tests of that class. */
  final String key;

  Locator(String framework, String className, String key) {
    this.framework = framework;
    this.className = className;
    this.key = key;
  }

  static Locator parse(String text) {
    String[] parts = text.split(":", 3);
    return new Locator(parts[0], parts[1], parts[2]);
  }

  @Override
  public String toString() {
    return framework + ":" + className + ":" + key;
  }
}
