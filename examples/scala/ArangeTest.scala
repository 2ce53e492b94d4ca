// The operator is right. The test's reference adds up its steps in Float, and drifts on long ranges.
//
//   scalac -cp /usr/share/java/junit4.jar -d arange.jar *.scala
//   numflake rerun tinyops.ArangeTest.arange --seed-env TEST_SEED --command './junit {class}'

package tinyops

import org.junit.Assert.assertEquals
import org.junit.Test

import scala.util.Random

class ArangeTest {
  private def reference(start: Float, step: Float, count: Int): Array[Float] = {
    val values = new Array[Float](count)
    var value = start
    for (i <- 0 until count) {
      values(i) = value
      value += step
    }
    values
  }

  @Test def arange(): Unit = Seeds.each { seed =>
    // The first numbers from neighbouring seeds are nearly equal, so the seed is scrambled first.
    val random = new Random(new java.util.SplittableRandom(seed).nextLong())
    val start = 0.1f + 4.9f * random.nextFloat()
    val step = 0.1f + 4.9f * random.nextFloat()
    val count = 1 + random.nextInt(600)

    val result = Ranges.arange(start, start + (count - 0.5f) * step, step)

    val expected = reference(start, step, count)
    assertEquals(count, result.length)
    for (i <- 0 until count) assertEquals(expected(i), result(i), 7.5e-6f * expected(i))
  }
}
