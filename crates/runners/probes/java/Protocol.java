package faultloc;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;

/** The lines of fields that all of faultloc's files consist of. See `protocol.rs` in the harness. */
final class Protocol {
  static final String JOB = "FAULTLOC_JOB";
  static final String OWNER = "FAULTLOC_OWNER";

  private Protocol() {}

  /** One line, with its line break. */
  static String line(Iterable<?> fields) {
    StringBuilder line = new StringBuilder();
    for (Object field : fields) {
      for (char letter : String.valueOf(field).toCharArray()) {
        int special = "\\\t\n\r".indexOf(letter);
        if (special < 0) {
          line.append(letter);
        } else {
          line.append('\\').append("\\tnr".charAt(special));
        }
      }
      line.append('\t');
    }
    line.setCharAt(line.length() - 1, '\n');
    return line.toString();
  }

  /** The fields of each line of a file. */
  static List<String[]> read(File file) {
    List<String[]> lines = new ArrayList<>();
    for (String line : new String(bytes(file), StandardCharsets.UTF_8).split("\n")) {
      String[] fields = line.split("\t", -1);
      for (int at = 0; at < fields.length; at++) {
        fields[at] = unescape(fields[at]);
      }
      lines.add(fields);
    }
    return lines;
  }

  static byte[] bytes(File file) {
    try {
      return Files.readAllBytes(file.toPath());
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  private static String unescape(String field) {
    // Every JVM reads thousands of fields before any of its code is compiled.
    if (field.indexOf('\\') < 0) {
      return field;
    }
    StringBuilder text = new StringBuilder();
    for (int at = 0; at < field.length(); at++) {
      char letter = field.charAt(at);
      if (letter == '\\' && at + 1 < field.length()) {
        int special = "tnr".indexOf(field.charAt(++at));
        letter = special < 0 ? field.charAt(at) : "\t\n\r".charAt(special);
      }
      text.append(letter);
    }
    return text.toString();
  }
}
