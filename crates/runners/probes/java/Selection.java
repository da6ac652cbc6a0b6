package faultloc;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * Names the tests, and says which are to run. A test's method is `package.Class#method`. That is also the id of its
 * first run, and `[n]` is added for the later ones.
 */
final class Selection {
  private final Config config;
  private final Recorder recorder;
  private final Set<String> wantedIds;
  private final Set<String> wantedMethods = new HashSet<>();
  /** By locator, so that a test which is tried again has the same id. */
  private final Map<String, String> ids = new HashMap<>();

  private final Map<String, Integer> runsOfMethod = new HashMap<>();

  Selection(Config config, Recorder recorder) {
    this.config = config;
    this.recorder = recorder;
    wantedIds = new HashSet<>(config.only.values());
    for (String id : wantedIds) {
      wantedMethods.add(withoutParameters(id));
    }
  }

  static String withoutParameters(String name) {
    for (int at = 0; at < name.length(); at++) {
      if (name.charAt(at) == '[' || name.charAt(at) == '(') {
        return name.substring(0, at).trim();
      }
    }
    return name;
  }

  /** Forgets the tests so far, which are about to run again. */
  synchronized void reset() {
    ids.clear();
    runsOfMethod.clear();
  }

  /** Ask for every run of a method in order, also for those that are not wanted. */
  synchronized String id(String method, Locator locator) {
    String key = locator.toString();
    if (!ids.containsKey(key)) {
      int run = runsOfMethod.getOrDefault(method, 0) + 1;
      runsOfMethod.put(method, run);
      ids.put(key, config.only.getOrDefault(key, run == 1 ? method : method + "[" + run + "]"));
    }
    return ids.get(key);
  }

  boolean isSkipped(String name) {
    return config.skip.contains(name) || config.stopsAtFailure && recorder.hasFailure();
  }

  /** `around` is the scope that the test would run in, or null. */
  boolean wants(String id, Scope around) {
    boolean isChosen = wantedIds.contains(id) || isInChosenGroup(id, around);
    for (String text : config.matching) {
      isChosen |= id.contains(text);
    }
    return isChosen && !isSkipped(id);
  }

  /** Whether any run of a method may be wanted, before those are known. */
  boolean mayWant(String method, Scope around) {
    boolean isChosen = wantedMethods.contains(withoutParameters(method)) || isInChosenGroup(method, around);
    for (String text : config.matching) {
      isChosen |= method.contains(withoutParameters(text));
    }
    return isChosen;
  }

  /** Whether a group is asked for as a whole. */
  boolean wantsGroup(String name) {
    return config.onlyGroups.contains(name);
  }

  private boolean isInChosenGroup(String id, Scope around) {
    boolean isInside = !config.chooses();
    for (Scope scope = around; scope != null; scope = scope.parent) {
      isInside |= wantsGroup(scope.name);
    }
    for (String group : config.onlyGroups) {
      String name = withoutParameters(group);
      isInside |= id.startsWith(name + "#") || id.startsWith(name + "$") || withoutParameters(id).equals(name);
    }
    return isInside;
  }
}
