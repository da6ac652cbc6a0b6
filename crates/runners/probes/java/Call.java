package faultloc;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** One call of a method that an {@link Interceptor} has taken over. */
public final class Call {
  /** By the methods that they take over. */
  static final Map<String, Interceptor> INTERCEPTORS = new ConcurrentHashMap<>();

  /** Without its package: `Class.method`. */
  final String method;
  /** For a static method, its class. */
  final Object target;

  final Object[] arguments;
  private final String originalName;

  private Call(String method, String originalName, Object target, Object[] arguments) {
    this.method = method.substring(method.lastIndexOf('/') + 1);
    this.originalName = originalName;
    this.target = target;
    this.arguments = arguments;
  }

  /** All that is left in such a method is a call of this one. Its own code is now in `originalName`. */
  public static Object dispatch(String method, String originalName, Object target, Object[] arguments)
      throws Exception {
    return INTERCEPTORS.get(method).intercept(new Call(method, originalName, target, arguments));
  }

  /** Runs the method's own code. */
  Object proceed() {
    return Reflect.call(target, originalName, arguments);
  }
}
