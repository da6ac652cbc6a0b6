package faultloc;

import java.util.ArrayDeque;
import java.util.Deque;

/** What one thread is doing. */
final class Strand {
  /** The innermost scope that it has opened. */
  volatile Scope scope;
  /** It is describing a failure, which may call the project's code. */
  boolean isMuted;
  /** The static initializers that it is in, the innermost first. */
  final Deque<Initializers.Initializer> initializers = new ArrayDeque<>();

  Thread thread;
  /** The scope of the thread that started it. */
  private Scope origin;

  /** Gives each thread its own. */
  static final class OfThread extends InheritableThreadLocal<Strand> {
    @Override
    protected Strand initialValue() {
      return new Strand();
    }

    @Override
    protected Strand childValue(Strand parent) {
      Strand child = new Strand();
      child.origin = parent.scope;
      return child;
    }

    @Override
    public Strand get() {
      Strand strand = super.get();
      if (strand.thread == null) {
        strand.thread = Thread.currentThread();
        // Any other thread may be a pool's, and go on to work for other tests.
        String name = strand.thread.getName();
        if (!name.equals("Time-limited test") && !name.startsWith("junit-timeout-thread")) {
          strand.origin = null;
        }
      }
      return strand;
    }
  }

  /** The scope that it works for, or null if that is not known. JUnit runs a test with a timeout on a new thread. */
  Scope owner() {
    Scope own = scope;
    return own == null ? origin : own;
  }
}
