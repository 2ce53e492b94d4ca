package tinyops

object Ranges {
  /** The values from start up to stop, each rounded once. */
  def arange(start: Float, stop: Float, step: Float): Array[Float] = {
    val count = math.ceil((stop.toDouble - start) / step).toInt
    Array.tabulate(count)(i => (start + i * step.toDouble).toFloat)
  }
}
