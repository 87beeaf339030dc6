import java.util.Objects;

/** What the Java programs share: MODE PORT PASSWORD, and a comparison. */
record Check(boolean cluster, int port, String password) {
  static final String HOST = "127.0.0.1";

  /** Reads the arguments, and makes a failure end the program in spite of a client's threads. */
  static Check start(String[] args) {
    Thread.currentThread().setUncaughtExceptionHandler((thread, failure) -> {
      failure.printStackTrace();
      System.exit(1);
    });
    return new Check(args[0].equals("cluster"), Integer.parseInt(args[1]), args[2].isEmpty() ? null : args[2]);
  }

  static void expect(Object got, Object want) {
    if (!Objects.deepEquals(got, want)) {
      throw new AssertionError("got " + got + ", want " + want);
    }
  }
}
