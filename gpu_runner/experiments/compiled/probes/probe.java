
// Records a test's comparisons in place of checking them. It is appended to the test's file, so it has no imports.
@SuppressWarnings("all")
final class NumflakeProbe {
  static final double none = Double.NaN;
  private static final double PERTURB = setting("NUMFLAKE_PERTURB"), SALT = setting("NUMFLAKE_SALT");
  private static final double RELATIVE = setting("NUMFLAKE_RELATIVE"), ABSOLUTE = setting("NUMFLAKE_ABSOLUTE");
  private static java.io.FileOutputStream file;
  private static java.io.File results;
  private static long trial, written, draws;

  private static double setting(String name) {
    return System.getenv(name) == null ? 0 : Double.parseDouble(System.getenv(name));
  }

  static synchronized boolean see(int site, Object first, Object second, double bound, double fraction) {
    if (first != null && second != null && first.getClass().isArray() && second.getClass().isArray()) {
      int left = java.lang.reflect.Array.getLength(first), right = java.lang.reflect.Array.getLength(second);
      if (left != right) return see(site, left, right, 0, none);
      for (int at = 0; at < left; at++) {
        see(site, java.lang.reflect.Array.get(first, at), java.lang.reflect.Array.get(second, at), bound, fraction);
      }
      return true;
    }
    try {
      if (System.getenv("NUMFLAKE_RECORDS") == null) return true;
      if (file == null) {
        file = new java.io.FileOutputStream(System.getenv("NUMFLAKE_RECORDS"), true);
        results = new java.io.File(System.getenv("NUMFLAKE_RESULTS"));
      }
      long now = results.length();
      written = now == trial ? written + 1 : 1;
      trial = now;
      if (written > 1 << 20) return true;
      double types = 4 * typeOf(first) + typeOf(second);
      java.nio.ByteBuffer bytes = java.nio.ByteBuffer.allocate(64);
      bytes.asDoubleBuffer().put(new double[] {now, site, valueOf(first), valueOf(second), bound, fraction, types, draws});
      draws = 0;
      file.write(bytes.array());
      return true;
    } catch (java.io.IOException error) {
      throw new IllegalStateException(error);
    }
  }

  private static int typeOf(Object value) {
    boolean isWhole = value instanceof Integer || value instanceof Long || value instanceof Short;
    return isWhole ? 0 : value instanceof Float ? 1 : value instanceof Double ? 2 : 3;
  }

  private static double valueOf(Object value) {
    return value instanceof Number ? ((Number) value).doubleValue() : 0;
  }

  // Equal values move alike, so ties survive; and towards zero, so that a draw stays under its upper limit.
  static synchronized double perturbed(double value) {
    draws++;
    long bits = Double.doubleToLongBits(value) + (long) SALT * 0x9e3779b97f4a7c15L;
    return value * (1 - 2 * PERTURB * new java.util.SplittableRandom(bits).nextDouble());
  }

  static float perturbed(float value) {
    return (float) perturbed((double) value);
  }

  static double injected(double value) {
    return value * (1 + RELATIVE) + ABSOLUTE;
  }

  static float injected(float value) {
    return (float) injected((double) value);
  }

  static double[] injected(double[] values) {
    double[] moved = values.clone();
    for (int at = 0; at < moved.length; at++) moved[at] = injected(moved[at]);
    return moved;
  }

  static float[] injected(float[] values) {
    float[] moved = values.clone();
    for (int at = 0; at < moved.length; at++) moved[at] = injected(moved[at]);
    return moved;
  }
}
