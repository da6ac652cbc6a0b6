package faultloc;

import java.io.File;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** What the job asks of its probes. See `config.rs` in the harness. */
final class Config {
  /** Stands for no mutant, and for no site. */
  static final int NONE = -1;

  enum Mode {
    VERDICTS,
    COVER,
    COUNT,
    SAMPLE,
    TRACE
  }

  Mode mode = Mode.VERDICTS;
  int sites;
  long stepLimit = Long.MAX_VALUE;
  int mutant = NONE;
  final List<Integer> screened = new ArrayList<>();
  int flippedSite = NONE;
  long flippedEvaluation;
  /** The ids of the wanted tests, by their locators. */
  final Map<String, String> only = new HashMap<>();

  final Set<String> onlyGroups = new HashSet<>();
  final List<String> matching = new ArrayList<>();
  final Set<String> skip = new HashSet<>();
  boolean stopsAtFailure;

  Config(File file) {
    for (String[] fields : Protocol.read(file)) {
      set(fields);
    }
  }

  private void set(String[] fields) {
    switch (fields[0]) {
      case "mode":
        mode = Mode.valueOf(fields[1].toUpperCase(Locale.ROOT));
        break;
      case "sites":
        sites = Integer.parseInt(fields[1]);
        break;
      case "steps":
        stepLimit = Long.parseLong(fields[1]);
        break;
      case "mutant":
        mutant = Integer.parseInt(fields[1]);
        break;
      case "screen":
        for (int at = 1; at < fields.length; at++) {
          screened.add(Integer.parseInt(fields[at]));
        }
        break;
      case "flip":
        flippedSite = Integer.parseInt(fields[1]);
        flippedEvaluation = Long.parseLong(fields[2]);
        break;
      case "only":
        only.put(fields[2], fields[1]);
        break;
      case "only-group":
        onlyGroups.add(fields[1]);
        break;
      case "matching":
        matching.add(fields[1]);
        break;
      case "skip":
        skip.add(fields[1]);
        break;
      case "stop-at-failure":
        stopsAtFailure = true;
        break;
      default:
        break;
    }
  }

  /** Whether only tests that are asked for run, rather than all but those to skip. */
  boolean chooses() {
    return !only.isEmpty() || !onlyGroups.isEmpty() || !matching.isEmpty();
  }

  boolean leavesTestsOut() {
    return chooses() || !skip.isEmpty();
  }
}
