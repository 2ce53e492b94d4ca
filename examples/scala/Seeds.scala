package tinyops

import java.io.{FileWriter, PrintWriter}

import scala.io.Source
import scala.util.control.NonFatal

object Seeds {
  /** Runs a trial once. Under numflake, runs one for each seed that it offers, all in this JVM. */
  def each(trial: Long => Unit): Unit = sys.env.get("NUMFLAKE_SEEDS") match {
    case None =>
      val seed = sys.env.get("TEST_SEED").fold(System.nanoTime() & 0xffffffffL)(_.toLong)
      println(s"Use TEST_SEED=$seed to reproduce.")
      trial(seed)
    case Some(seeds) =>
      val results = new PrintWriter(new FileWriter(sys.env("NUMFLAKE_RESULTS"), true), true)
      for (seed <- Source.fromFile(seeds).getLines()) {
        try {
          trial(seed.toLong)
          results.println(s"passed $seed")
        } catch {
          case NonFatal(error) =>
            error.printStackTrace(results)
            results.println(s"failed $seed")
        }
      }
  }
}
