package faultloc;

import java.lang.instrument.Instrumentation;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Uses the classes of JUnit, Maven and newer JDKs by name, since the probe is compiled against none of them. */
final class Reflect {
  /** Opens the packages of named modules to us. */
  static Instrumentation instrumentation;

  private static final ClassValue<Map<String, List<Method>>> METHODS =
      new ClassValue<Map<String, List<Method>>>() {
        @Override
        protected Map<String, List<Method>> computeValue(Class<?> type) {
          return methodsOf(type);
        }
      };

  private Reflect() {}

  /** Null if there is no such class. */
  static Class<?> find(String name, ClassLoader loader) {
    try {
      return Class.forName(name, false, loader);
    } catch (ClassNotFoundException missing) {
      return null;
    }
  }

  /** Calls a method of an object, or a static one of a class. What it throws is passed on as it is. */
  static Object call(Object target, String name, Object... arguments) {
    Method method = method(target, name, arguments);
    if (method == null) {
      throw new IllegalStateException("faultloc finds no method " + name + " in " + typeOf(target));
    }
    try {
      return accessible(method).invoke(target, arguments);
    } catch (ReflectiveOperationException error) {
      throw rethrow(error);
    }
  }

  /** Null where this version of the class has no such method. */
  static Object callIfPresent(Object target, String name) {
    return method(target, name) == null ? null : call(target, name);
  }

  static Object create(Class<?> type, Object... arguments) {
    for (Constructor<?> constructor : type.getConstructors()) {
      try {
        if (accepts(constructor, arguments)) {
          return constructor.newInstance(arguments);
        }
      } catch (ReflectiveOperationException error) {
        throw rethrow(error);
      }
    }
    throw new IllegalStateException("faultloc finds no constructor in " + type);
  }

  /** Null where this version of the class has no such field. */
  static Object field(Object target, String name) {
    for (Class<?> type = target.getClass(); type != null; type = type.getSuperclass()) {
      try {
        Field field = type.getDeclaredField(name);
        return accessible(field).get(target);
      } catch (NoSuchFieldException notInThisClass) {
        continue;
      } catch (IllegalAccessException error) {
        throw rethrow(error);
      }
    }
    return null;
  }

  private static Class<?> typeOf(Object target) {
    return target instanceof Class ? (Class<?>) target : target.getClass();
  }

  private static Method method(Object target, String name, Object... arguments) {
    for (Method method : METHODS.get(typeOf(target)).getOrDefault(name, Collections.emptyList())) {
      if (accepts(method, arguments)) {
        return method;
      }
    }
    return null;
  }

  private static Map<String, List<Method>> methodsOf(Class<?> type) {
    List<Method> all = new ArrayList<>(Arrays.asList(type.getMethods()));
    for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
      all.addAll(Arrays.asList(owner.getDeclaredMethods()));
    }
    Map<String, List<Method>> byName = new HashMap<>();
    for (Method method : all) {
      byName.putIfAbsent(method.getName(), new ArrayList<>());
      byName.get(method.getName()).add(method);
    }
    return byName;
  }

  private static boolean accepts(Executable code, Object[] arguments) {
    Class<?>[] types = code.getParameterTypes();
    boolean accepts = types.length == arguments.length;
    for (int at = 0; accepts && at < types.length; at++) {
      accepts = arguments[at] == null || types[at].isPrimitive() || types[at].isInstance(arguments[at]);
    }
    return accepts;
  }

  private static <T extends AccessibleObject & Member> T accessible(T member) throws IllegalAccessException {
    try {
      member.setAccessible(true);
    } catch (RuntimeException closedModule) {
      openPackageOf(member.getDeclaringClass());
      member.setAccessible(true);
    }
    return member;
  }

  private static void openPackageOf(Class<?> type) {
    try {
      Method getModule = Class.class.getMethod("getModule");
      Object module = getModule.invoke(type);
      Object opens =
          Collections.singletonMap(
              type.getPackage().getName(), Collections.singleton(getModule.invoke(Reflect.class)));
      Object noSet = Collections.emptySet();
      Object noMap = Collections.emptyMap();
      for (Method method : Instrumentation.class.getMethods()) {
        if (method.getName().equals("redefineModule")) {
          method.invoke(instrumentation, module, noSet, noMap, opens, noSet, noMap);
        }
      }
    } catch (ReflectiveOperationException error) {
      throw rethrow(error);
    }
  }

  /** Throws even a checked exception, which is the hooked method's own. */
  @SuppressWarnings("unchecked")
  private static <T extends Throwable> RuntimeException rethrow(Throwable error) throws T {
    throw (T) (error instanceof InvocationTargetException ? error.getCause() : error);
  }
}
