package faultloc;

import java.io.File;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A folder beside the project, with changed sources and their classes. See `side_build.rs`, which lays it out. */
final class SideBuild {
  /** How much of the user's command is to run. */
  enum Extent {
    WHOLE,
    /** Nothing that installs or publishes. */
    TESTS,
    /** As TESTS, but each JVM for tests only says how it was started. */
    LAUNCHES
  }

  /** How a source differs from the one that the build tool has compiled. */
  enum Change {
    PROBED,
    /** It has probes, and the side build below has compiled it. */
    REUSED,
    /** It is another version's, with or without probes. */
    EDITED
  }

  /** A source that stands in for one of the project's. */
  static final class Source {
    /** Where the build tool finds the project's. */
    final File original;

    final File text;
    final Change change;
    /** The class that is named after it, with slashes. */
    final String className;
    /** The sites of its statements are from `firstSite` to before `endSite`. */
    final int firstSite;

    final int endSite;

    Source(String[] fields) {
      original = new File(fields[1]);
      text = new File(fields[2]);
      change = Change.valueOf(fields[3]);
      className = fields[4];
      firstSite = Integer.parseInt(fields[5]);
      endSite = Integer.parseInt(fields[6]);
    }
  }

  final File folder;
  final List<Source> sources = new ArrayList<>();
  /** This folder, and then the one whose classes it reuses, if there is one. */
  final List<File> layers = new ArrayList<>();

  private final Map<String, String> settings = new HashMap<>();

  SideBuild(File folder) {
    this.folder = folder;
    for (String[] fields : Protocol.read(new File(folder, "settings"))) {
      if (fields[0].equals("source")) {
        sources.add(new Source(fields));
      } else if (fields.length > 1) {
        settings.put(fields[0], fields[1]);
      }
    }
    layers.add(folder);
    if (settings.containsKey("below")) {
      layers.add(new File(settings.get("below")));
    }
  }

  Extent extent() {
    return Extent.valueOf(settings.get("extent"));
  }

  /** The folder with a file for each {@link Compilation}. */
  File compilations() {
    return new File(settings.get("compilations"));
  }

  File probeJar() {
    return new File(settings.get("jar"));
  }

  File gradleScript() {
    return new File(settings.get("gradle-script"));
  }

  /** Where Gradle is to keep its history of the project, if not in the usual place. */
  String gradleHistory() {
    return settings.get("gradle-history");
  }

  /** The project's root, as commands see it. */
  String root() {
    return settings.get("root");
  }
}
