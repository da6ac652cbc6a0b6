package faultloc;

/** The statements and conditions of one scope, in order. Of a long trace, only the start and the end are written. */
final class Trace {
  /** As many as the harness keeps. */
  private static final int MAX_EVENTS = 200_000;

  private static final int BATCH = 4096;
  /** In place of an evaluation's number, for a statement. */
  private static final long HIT = -1;

  private final Events events;
  private final String scope;
  private int[] sites = new int[BATCH];
  /** For a condition, twice the number of its evaluation, plus one if it was true. */
  private long[] details = new long[BATCH];
  /** How many have been added since the last write. In the ring, the later overwrite the earlier. */
  private long held;

  private long written;

  Trace(Events events, String scope) {
    this.events = events;
    this.scope = scope;
  }

  void hit(int site) {
    add(site, HIT);
  }

  void condition(int site, boolean outcome, long evaluation) {
    add(site, 2 * evaluation + (outcome ? 1 : 0));
  }

  private boolean isRing() {
    return sites.length == MAX_EVENTS;
  }

  private void add(int site, long detail) {
    if (isRing() && held == 0) {
      events.write(scope, "cut");
    }
    int at = (int) (held++ % sites.length);
    sites[at] = site;
    details[at] = detail;
    if (!isRing() && held >= BATCH) {
      flush();
    }
  }

  void flush() {
    if (held == 0) {
      return;
    }
    StringBuilder lines = new StringBuilder(isRing() ? events.line(scope, "uncut") : "");
    String start = events.writer() + "\t" + scope + "\t";
    for (long position = Math.max(0, held - sites.length); position < held; position++) {
      int at = (int) (position % sites.length);
      if (details[at] == HIT) {
        lines.append(start).append("hit\t").append(sites[at]);
      } else {
        lines.append(start).append("condition\t").append(sites[at]);
        lines.append('\t').append(details[at] % 2).append('\t').append(details[at] / 2);
      }
      lines.append('\n');
    }
    events.append(lines);
    written += held;
    held = 0;
    if (written >= MAX_EVENTS && !isRing()) {
      sites = new int[MAX_EVENTS];
      details = new long[MAX_EVENTS];
    }
  }
}
