package faultloc;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/** A test, a group or the process, with what the code has done in it. */
final class Scope {
  enum Kind {
    TEST,
    GROUP
  }

  /** The framework's verdict. */
  enum Verdict {
    PASSED,
    FAILED,
    SKIPPED,
    /** It is no part of the run. */
    UNWANTED
  }

  /** As events name it. */
  final String number;

  final Kind kind;
  final String name;
  final Locator locator;
  /** Null at the top. */
  final Scope parent;
  /** The groups that it is credited with, besides those around it. */
  final List<Scope> uses = new ArrayList<>();

  /** It never has to grow, so it can be read without a lock. */
  final BitSet covered;

  /** Two bits for each condition, one for each outcome. */
  final BitSet outcomes = new BitSet();

  Verdict verdict = Verdict.PASSED;
  volatile boolean isClosed;
  boolean hasReached;
  boolean isRunaway;
  /** It is ending with the JVM, and its frames have been written. */
  boolean isDescribed;

  long steps;
  Trace trace;
  /** The thread that opened it. */
  Strand strand;
  /** The scope that this thread was in before. */
  Scope previous;

  Scope(String number, Kind kind, String name, Locator locator, Scope parent, int sites) {
    this.number = number;
    this.kind = kind;
    this.name = name;
    this.locator = locator;
    this.parent = parent;
    this.covered = new BitSet(sites);
  }

  /** Itself, the groups that it uses, and the scopes around it. */
  List<Scope> withSetUp() {
    List<Scope> all = new ArrayList<>(uses);
    for (Scope scope = this; scope != null; scope = scope.parent) {
      all.add(scope);
    }
    return all;
  }
}
