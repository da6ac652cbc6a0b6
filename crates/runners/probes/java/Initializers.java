package faultloc;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Static initializers run once, for whichever test comes first. Each is credited to every test that runs code in a
 * file which holds its class, extends it or uses its fields.
 */
final class Initializers {
  static final class Initializer {
    final String className;
    final BitSet covered = new BitSet();
    /** The group under which its statements have been reported. */
    Scope group;

    Initializer(String className) {
      this.className = className;
    }
  }

  /** By the outermost class. */
  private final Map<String, SideBuild.Source> sources = new HashMap<>();
  /** For each class, the outermost classes that rely on it. Loading a class must not wait for a lock of ours. */
  private final Map<String, Set<String>> users = new ConcurrentHashMap<>();
  /** The latest first, so that each comes before those that it may have relied on. */
  private final Deque<Initializer> ended = new ArrayDeque<>();

  Initializers(SideBuild build) {
    for (SideBuild.Source source : build.sources) {
      sources.put(source.className, source);
    }
  }

  void noteLoaded(String className, Set<String> reliedOn) {
    reliedOn.add(className);
    for (String other : reliedOn) {
      users.putIfAbsent(other, ConcurrentHashMap.newKeySet());
      users.get(other).add(outermost(className));
    }
  }

  void noteEnded(Initializer initializer) {
    ended.addFirst(initializer);
  }

  /** The groups of the initializers that a test relies on. */
  List<Scope> usedBy(Scope test) {
    List<Scope> used = new ArrayList<>();
    BitSet covered = new BitSet();
    for (Scope scope : test.withSetUp()) {
      covered.or(scope.covered);
    }
    String testClass = outermost(test.name.split("#")[0].replace('.', '/'));
    for (Initializer initializer : ended) {
      for (String user : users.getOrDefault(initializer.className, Collections.emptySet())) {
        if (user.equals(testClass) || hasRun(sources.get(user), covered)) {
          used.add(initializer.group);
          covered.or(initializer.covered);
          break;
        }
      }
    }
    return used;
  }

  private static boolean hasRun(SideBuild.Source source, BitSet covered) {
    int next = source == null ? -1 : covered.nextSetBit(source.firstSite);
    return next >= 0 && next < source.endSite;
  }

  private static String outermost(String className) {
    int inner = className.indexOf('$');
    return inner < 0 ? className : className.substring(0, inner);
  }
}
