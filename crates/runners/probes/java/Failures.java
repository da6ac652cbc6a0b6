package faultloc;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The events that describe a failure. */
final class Failures {
  private static final Pattern COMPARISON = Pattern.compile("(?s)expected: ?<(.*)> but was: ?<(.*)>");

  private Failures() {}

  static boolean isTimeout(Throwable error) {
    String kind = error.getClass().getSimpleName();
    return kind.equals("TestTimedOutException") || kind.equals("TimeoutException");
  }

  static String describe(Events events, Scope scope, Throwable error) {
    try {
      StringWriter text = new StringWriter();
      error.printStackTrace(new PrintWriter(text));
      return events.line(scope.number, "error", text) + comparison(events, scope, error);
    } catch (RuntimeException | Error unprintable) {
      // The project's own exception may be as faulty as the rest of it.
      return events.line(scope.number, "error", error.getClass().getName());
    }
  }

  private static String comparison(Events events, Scope scope, Throwable error) {
    // Its message leaves out what the two have in common.
    if (error.getClass().getName().endsWith("ComparisonFailure")) {
      Object actual = Reflect.callIfPresent(error, "getActual");
      Object expected = Reflect.callIfPresent(error, "getExpected");
      return actual == null && expected == null ? "" : events.line(scope.number, "compared", actual, expected);
    }
    Matcher found = COMPARISON.matcher(String.valueOf(error.getMessage()));
    return found.find() ? events.line(scope.number, "compared", found.group(2), found.group(1)) : "";
  }

  /** The frames of a thread that has hung, or that is ending the JVM. */
  static String frames(Events events, Scope scope, StackTraceElement[] stack) {
    StringBuilder lines = new StringBuilder();
    for (StackTraceElement frame : stack) {
      String owner = frame.getClassName();
      if (frame.getFileName() != null && frame.getLineNumber() > 0 && !isPlumbing(owner)) {
        String folder = owner.substring(0, owner.lastIndexOf('.') + 1).replace('.', '/');
        String function = owner + "." + frame.getMethodName();
        lines.append(events.line(scope.number, "frame", folder + frame.getFileName(), frame.getLineNumber(), function));
      }
    }
    return lines.toString();
  }

  private static boolean isPlumbing(String className) {
    return className.matches("(faultloc|java|jdk|sun|junit|org\\.junit|org\\.apache\\.maven\\.surefire|(worker\\.)?org\\.gradle)\\..*");
  }
}
