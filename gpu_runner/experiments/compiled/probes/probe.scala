
// Records a test's comparisons in place of checking them. It is appended to the test's file, so it has no imports.
object NumflakeProbe {
  val none: Double = Double.NaN
  private def setting(name: String): Double = sys.env.get(name).fold(0.0)(_.toDouble)
  private val perturb = setting("NUMFLAKE_PERTURB")
  private val salt = setting("NUMFLAKE_SALT").toLong
  private val relative = setting("NUMFLAKE_RELATIVE")
  private val absolute = setting("NUMFLAKE_ABSOLUTE")
  private val file = sys.env.get("NUMFLAKE_RECORDS").map(path => new java.io.FileOutputStream(path, true))
  private val results = new java.io.File(sys.env.getOrElse("NUMFLAKE_RESULTS", ""))
  private var trial, written, draws = 0L

  def see(site: Int, first: Any, second: Any, bound: Double, fraction: Double): Boolean = synchronized {
    (elements(first), elements(second)) match {
      case (Some(left), Some(right)) if left.size != right.size => see(site, left.size, right.size, 0, none)
      case (Some(left), Some(right)) => left.zip(right).forall(pair => see(site, pair._1, pair._2, bound, fraction))
      case _ =>
        val now = results.length
        written = if (now == trial) written + 1 else 1
        trial = now
        val types = 4.0 * typeOf(first) + typeOf(second)
        val bytes = java.nio.ByteBuffer.allocate(64)
        bytes.putDouble(now.toDouble).putDouble(site.toDouble).putDouble(valueOf(first)).putDouble(valueOf(second))
        bytes.putDouble(bound).putDouble(fraction).putDouble(types).putDouble(draws.toDouble)
        draws = 0
        if (written <= (1 << 20)) file.foreach(_.write(bytes.array))
        true
    }
  }

  private def elements(value: Any): Option[List[Any]] = value match {
    case values: Array[_] => Some(values.toList)
    case values: scala.collection.Seq[_] => Some(values.toList)
    case _ => None
  }

  private def typeOf(value: Any): Int = value match {
    case _: Int | _: Long | _: Short => 0
    case _: Float => 1
    case _: Double => 2
    case _ => 3
  }

  private def valueOf(value: Any): Double = value match {
    case number: java.lang.Number => number.doubleValue
    case _ => 0
  }

  // Equal values move alike, so ties survive; and towards zero, so that a draw stays under its upper limit.
  def perturbed(value: Double): Double = synchronized {
    draws += 1
    val bits = java.lang.Double.doubleToLongBits(value) + salt * 0x9e3779b97f4a7c15L
    value * (1 - 2 * perturb * new java.util.SplittableRandom(bits).nextDouble())
  }
  def perturbed(value: Float): Float = perturbed(value.toDouble).toFloat

  def injected(value: Double): Double = value * (1 + relative) + absolute
  def injected(value: Float): Float = injected(value.toDouble).toFloat
  def injected(values: Array[Double]): Array[Double] = values.map(value => injected(value))
  def injected(values: Array[Float]): Array[Float] = values.map(value => injected(value))
}
