package faultloc;

/** What rewritten code calls. Such code is loaded only where the agent has started. */
public final class Probe {
  private static final Recorder RECORDER = Agent.instance.recorder;
  private static final boolean[] KNOWN = RECORDER.known;

  private Probe() {}

  /** A statement is about to run. */
  public static void hit(int site) {
    if (!KNOWN[site]) {
      RECORDER.hit(site);
    }
  }

  /** The same, where only an expression can stand. */
  public static boolean hitAsFalse(int site) {
    hit(site);
    return false;
  }

  /** Whether a mutant is switched on. */
  public static boolean isChosen(int mutant) {
    return RECORDER.isChosen(mutant);
  }

  /** Reports a condition's outcome, and gives the one to go on with. */
  public static boolean condition(int site, boolean outcome) {
    return RECORDER.condition(site, outcome);
  }

  /** A class's static initializer starts. */
  public static void initializing(String className) {
    RECORDER.initializing(className);
  }

  /** It has ended without an error. */
  public static void initialized(String className) {
    RECORDER.initialized(className);
  }
}
