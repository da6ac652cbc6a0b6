package faultloc;

/** Takes over some methods of a tool, where that has no extension point which the environment can reach. */
interface Interceptor {
  /** Each is written `package/Class.method`, and stands for all its overloads. */
  String[] methods();

  /** Runs in place of one of them, and gives its result. */
  Object intercept(Call call) throws Exception;
}
