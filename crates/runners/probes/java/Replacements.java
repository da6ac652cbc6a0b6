package faultloc;

import java.io.File;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The classes of a side build. One replaces a class that is being loaded if that has the very bytes which the build
 * tool compiled. So it is also found in a sibling module's jar, and a library's class of the same name is left alone.
 */
final class Replacements {
  private static final class Replacement {
    final File original;
    final File changed;

    Replacement(File original, File changed) {
      this.original = original;
      this.changed = changed;
    }
  }

  private final SideBuild build;
  private volatile Map<String, List<Replacement>> byName;

  Replacements(SideBuild build) {
    this.build = build;
    refresh();
  }

  /** Takes in what has been compiled since. */
  void refresh() {
    Map<String, List<Replacement>> found = new HashMap<>();
    for (File layer : build.layers) {
      File index = new File(layer, SideCompiler.INDEX);
      for (String[] fields : index.exists() ? Protocol.read(index) : new ArrayList<String[]>()) {
        if (fields.length == 3) {
          found.putIfAbsent(fields[0], new ArrayList<>());
          found.get(fields[0]).add(new Replacement(new File(fields[1]), new File(fields[2])));
        }
      }
    }
    byName = found;
  }

  /** Gives `bytes` itself if nothing replaces it. */
  byte[] replace(String name, byte[] bytes) {
    List<Replacement> candidates = byName.get(name);
    if (candidates == null) {
      return bytes;
    }
    for (Replacement candidate : candidates) {
      if (candidate.original.length() == bytes.length && Arrays.equals(Protocol.bytes(candidate.original), bytes)) {
        return Protocol.bytes(candidate.changed);
      }
    }
    return bytes;
  }
}
