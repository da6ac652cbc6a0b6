package faultloc;

import faultloc.Config.Mode;
import faultloc.Initializers.Initializer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Keeps the open scopes, and credits what the code does to the scope of the thread that does it. */
final class Recorder {
  /** The sites that need not be reported, since the only running scope has them. Probes look here first. */
  final boolean[] known;

  final Initializers initializers;

  private final Config config;
  private final Events events;
  private final Strand.OfThread strands = new Strand.OfThread();
  private final List<Scope> open = new ArrayList<>();
  private final Scope process;
  /** How often each condition has been evaluated since the last test ended. */
  private final Map<Integer, Long> evaluations = new HashMap<>();
  /** The threads that cannot just be credited to the innermost scope, at least for now. */
  private final List<Strand> exceptional = new ArrayList<>();

  /** The scope for a thread that has none of its own. Null until the process has announced itself. */
  private volatile Scope fallback;
  /** The same if it is right for every thread, which spares each probe a look at its thread. Otherwise null. */
  private volatile Scope sole;

  private int mutant;
  private int lastNumber;
  private boolean isParallel;
  private volatile boolean hasAbandonedThread;
  private volatile boolean hasFailure;

  Recorder(Config config, Events events, Initializers initializers) {
    this.config = config;
    this.events = events;
    this.initializers = initializers;
    process = unnamedGroup(Events.PROCESS);
    mutant = config.mutant;
    known = new boolean[config.sites];
    Arrays.fill(known, true);
  }

  private Scope unnamedGroup(String number) {
    return new Scope(number, Scope.Kind.GROUP, "", null, null, config.sites);
  }

  /** Until this is called, as in the build tool's own JVM, nothing is recorded. */
  synchronized void start() {
    fallback = process;
    noteChange();
  }

  synchronized void switchOn(int chosen) {
    mutant = chosen;
    hasFailure = false;
  }

  int mutant() {
    return mutant;
  }

  boolean hasFailure() {
    return hasFailure;
  }

  /** The scope that this thread is known to work for, or null. */
  Scope current() {
    return strands.get().owner();
  }

  /** A test may run tests of its own, which are no part of the suite. */
  boolean isInTest() {
    Scope scope = current();
    return scope != null && scope.kind == Scope.Kind.TEST;
  }

  synchronized boolean hasOpenScope() {
    return !open.isEmpty();
  }

  /** The open scopes with none open inside them. */
  synchronized List<Scope> running() {
    List<Scope> running = new ArrayList<>(open);
    for (Scope scope : open) {
      running.remove(scope.parent);
    }
    return running;
  }

  /** This thread works for the new scope until that is closed. */
  synchronized Scope open(Scope.Kind kind, Scope parent, String name, Locator locator) {
    flush();
    Scope scope = new Scope(String.valueOf(++lastNumber), kind, name, locator, parent, config.sites);
    for (Scope other : open) {
      if (!isParallel && kind == Scope.Kind.TEST && other.kind == kind && other != parent) {
        isParallel = true;
        events.write(Events.PROCESS, "parallel");
      }
    }
    String around = parent == null ? Events.PROCESS : parent.number;
    events.write(scope.number, kind == Scope.Kind.TEST ? "test" : "group", around, name, locator);
    scope.strand = strands.get();
    scope.strand.isMuted = false;
    scope.previous = scope.strand.scope;
    scope.strand.scope = scope;
    open.add(scope);
    noteChange();
    return scope;
  }

  /** Gives a scope a failure. What this thread runs from now until the next scope only describes that. */
  void fail(Scope scope, Throwable error) {
    // JUnit cannot stop a test that has passed its own timeout, so its thread may still be running.
    hasAbandonedThread |= Failures.isTimeout(error);
    mute();
    scope.verdict = Scope.Verdict.FAILED;
    hasFailure = true;
    events.append(Failures.describe(events, scope, error));
  }

  private synchronized void mute() {
    strands.get().isMuted = true;
    exceptional.add(strands.get());
    noteChange();
  }

  /** For a framework that goes on with the test, or with its tear-down, after it has reported a failure. */
  synchronized void unmute() {
    strands.get().isMuted = false;
    noteChange();
  }

  synchronized void close(Scope scope) {
    if (!open.remove(scope)) {
      return;
    }
    // One that has thrown has not said that it ended.
    while (scope.strand == strands.get() && !scope.strand.initializers.isEmpty()) {
      initialized(scope.strand.initializers.peek().className);
    }
    flush();
    flush(scope);
    if (scope.kind == Scope.Kind.TEST || scope.verdict == Scope.Verdict.FAILED) {
      creditSetUp(scope);
      evaluations.clear();
    }
    events.write(scope.number, "end", scope.verdict.name().toLowerCase(Locale.ROOT));
    scope.isClosed = true;
    if (scope.kind == Scope.Kind.GROUP) {
      scope.strand.isMuted = false;
    }
    if (scope.strand.scope == scope) {
      scope.strand.scope = scope.previous;
    }
    noteChange();
  }

  private void creditSetUp(Scope scope) {
    long steps = 0;
    for (Scope part : scope.withSetUp()) {
      steps += part.steps;
    }
    scope.uses.addAll(initializers.usedBy(scope));
    StringBuilder lines = new StringBuilder(steps == 0 ? "" : events.line(scope.number, "steps", steps));
    for (Scope group : scope.uses) {
      lines.append(events.line(scope.number, "uses", group.number));
    }
    events.append(lines);
  }

  private void noteChange() {
    if (fallback == null) {
      return;
    }
    boolean isSerial = true;
    for (Scope scope : open) {
      isSerial &= scope.strand == open.get(0).strand;
    }
    for (int at = exceptional.size() - 1; at >= 0; at--) {
      Strand strand = exceptional.get(at);
      if (!strand.isMuted && strand.initializers.isEmpty()) {
        exceptional.remove(at);
      }
    }
    if (isSerial) {
      fallback = open.isEmpty() ? process : open.get(open.size() - 1);
    } else {
      fallback = unnamedGroup(Events.RUNNING);
    }
    sole = isSerial && exceptional.isEmpty() && !hasAbandonedThread ? fallback : null;
    Arrays.fill(known, false);
  }

  /** Writes the traces that are held back. */
  synchronized void flush() {
    flush(process);
    flush(fallback);
    for (Scope scope : open) {
      flush(scope);
    }
  }

  private static void flush(Scope scope) {
    if (scope != null && scope.trace != null) {
      scope.trace.flush();
    }
  }

  /** The scope that gets what this thread does, or null if none does. */
  private Scope target() {
    Scope scope = sole;
    if (scope != null) {
      return scope;
    }
    Strand strand = strands.get();
    Scope owner = strand.owner();
    if (owner != null && owner.isClosed && strand.scope == null) {
      throw new Error("faultloc: this thread's test has timed out");
    }
    if (strand.isMuted) {
      return null;
    }
    return owner == null ? fallback : owner;
  }

  void hit(int site) {
    Scope scope = target();
    if (scope == null) {
      return;
    }
    boolean isInitializing = scope != sole && !strands.get().initializers.isEmpty();
    if (config.mode == Mode.COVER) {
      cover(scope, site, isInitializing ? strands.get().initializers : Collections.emptyList());
      return;
    }
    if (config.mode == Mode.TRACE) {
      trace(scope, site);
    }
    // Which test runs an initializer depends on which others run, so it counts for none.
    if (!isInitializing && ++scope.steps > config.stepLimit) {
      stopRunaway(scope);
    }
  }

  private void cover(Scope scope, int site, Iterable<Initializer> underway) {
    for (Initializer initializer : underway) {
      initializer.covered.set(site);
    }
    if (!scope.covered.get(site)) {
      events.write(scope.number, "hit", site);
      synchronized (scope) {
        scope.covered.set(site);
      }
    }
    if (scope == sole) {
      remember(scope, site);
    }
  }

  private synchronized void remember(Scope scope, int site) {
    known[site] = scope == sole;
  }

  private synchronized void trace(Scope scope, int site) {
    traceOf(scope).hit(site);
  }

  private Trace traceOf(Scope scope) {
    if (scope.trace == null) {
      scope.trace = new Trace(events, scope.number);
    }
    return scope.trace;
  }

  private void stopRunaway(Scope scope) {
    if (!scope.isRunaway) {
      scope.isRunaway = true;
      events.write(scope.number, "runaway");
    }
    throw new Error("faultloc: the test has run past its limit");
  }

  boolean isChosen(int candidate) {
    if (candidate != mutant) {
      return false;
    }
    noteReached();
    return true;
  }

  private void noteReached() {
    Scope scope = target();
    // What an initializer computes is there for all later tests.
    if (scope != sole && config.screened.isEmpty() && !strands.get().initializers.isEmpty()) {
      scope = process;
    }
    if (scope != null && !scope.hasReached) {
      scope.hasReached = true;
      events.write(scope.number, "reached");
    }
  }

  boolean condition(int site, boolean outcome) {
    boolean isWatched = config.mode == Mode.SAMPLE || config.mode == Mode.TRACE || site == config.flippedSite;
    Scope scope = isWatched ? target() : null;
    return scope == null ? outcome : decide(scope, site, outcome);
  }

  private synchronized boolean decide(Scope scope, int site, boolean given) {
    long evaluation = evaluations.getOrDefault(site, 0L);
    evaluations.put(site, evaluation + 1);
    boolean outcome = given;
    if (site == config.flippedSite && evaluation == config.flippedEvaluation) {
      outcome = !given;
      noteReached();
    }
    int bit = outcome ? 1 : 0;
    if (config.mode == Mode.TRACE) {
      traceOf(scope).condition(site, outcome, evaluation);
    } else if (config.mode == Mode.SAMPLE && !scope.outcomes.get(2 * site + bit)) {
      scope.outcomes.set(2 * site + bit);
      events.write(scope.number, "condition", site, bit, evaluation);
    }
    return outcome;
  }

  synchronized void initializing(String className) {
    strands.get().initializers.push(new Initializer(className));
    exceptional.add(strands.get());
    noteChange();
  }

  synchronized void initialized(String className) {
    Strand strand = strands.get();
    while (!strand.initializers.isEmpty()) {
      Initializer initializer = strand.initializers.pop();
      if (!initializer.covered.isEmpty()) {
        report(initializer);
      }
      if (initializer.className.equals(className)) {
        break;
      }
    }
    noteChange();
  }

  /** Reports its statements again, as a group that later tests can use. */
  private void report(Initializer initializer) {
    String number = String.valueOf(++lastNumber);
    initializer.group = unnamedGroup(number);
    events.append(
        events.line(number, "group", Events.PROCESS, initializer.className)
            + events.line(number, "hit", initializer.covered.stream().boxed().toArray())
            + events.line(number, "end", "unwanted"));
    initializers.noteEnded(initializer);
  }
}
