// Records a test's comparisons in place of checking them. It is put before the test's text, and must compile
// as C++11 under the project's own warnings.
#ifndef NUMFLAKE_PROBE
#define NUMFLAKE_PROBE
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wdouble-promotion"
#pragma GCC diagnostic ignored "-Wold-style-cast"
#pragma GCC diagnostic ignored "-Wshadow"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#pragma GCC diagnostic ignored "-Wunused-value"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <type_traits>

namespace numflake_probe {

constexpr double none = NAN;

inline double setting(const char* name) {
  const char* value = std::getenv(name);
  return value ? std::strtod(value, nullptr) : 0;
}

inline std::atomic<long>& draws() {
  static std::atomic<long> count(0);
  return count;
}

inline void record(double site, double first, double second, double bound, double fraction, double types) {
  static const char* path = std::getenv("NUMFLAKE_RECORDS");
  static const int file = path ? open(path, O_WRONLY | O_CREAT | O_APPEND, 0644) : -1;
  static const int results = path ? open(std::getenv("NUMFLAKE_RESULTS"), O_RDONLY | O_CREAT, 0644) : -1;
  static std::atomic<long> trial(0), written(0);
  const long now = lseek(results, 0, SEEK_END);
  if (trial.exchange(now) != now) written = 0;
  if (file < 0 || ++written > (1 << 20)) return;
  const double fields[] = {double(now), site, first, second, bound, fraction, types, double(draws().exchange(0))};
  unsigned char bytes[sizeof fields];
  for (int index = 0; index < 8; ++index) {
    std::uint64_t bits;
    std::memcpy(&bits, fields + index, 8);
    for (int byte = 0; byte < 8; ++byte) bytes[8 * index + byte] = bits >> (56 - 8 * byte);
  }
  if (write(file, bytes, sizeof bytes) < 0) std::abort();
}

template <class T>
constexpr int type_of() {
  return std::is_integral<T>::value ? 0 : std::is_same<T, float>::value ? 1 : std::is_same<T, double>::value ? 2 : 3;
}

template <class A, class B>
auto see(int site, const A& first, const B& second, double bound, double fraction)
    -> decltype(double(first) + double(second), true) {
  record(site, double(first), double(second), bound, fraction, 4 * type_of<A>() + type_of<B>());
  return true;
}

template <class A, class B>
auto see(int site, const A& first, const B& second, double bound, double fraction)
    -> decltype(std::begin(first), std::begin(second), true) {
  const auto left = std::distance(std::begin(first), std::end(first));
  const auto right = std::distance(std::begin(second), std::end(second));
  if (left != right) return see(site, left, right, 0, none);
  auto other = std::begin(second);
  for (const auto& value : first) see(site, value, *other++, bound, fraction);
  return true;
}

// Equal values move alike, so ties survive.
template <class T>
T perturbed(T value) {
  static const double amount = setting("NUMFLAKE_PERTURB"), salt = setting("NUMFLAKE_SALT");
  const double wide = value;
  std::uint64_t bits;
  std::memcpy(&bits, &wide, 8);
  bits += std::uint64_t(salt) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 32) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 29) * 0x94d049bb133111eb;
  ++draws();
  // Towards zero, so that a draw stays under its upper limit.
  return T(wide * (1 - 2 * amount * std::ldexp(double(bits >> 11), -53)));
}

template <class Distribution, class Result = typename Distribution::result_type>
struct Perturbd : Distribution {
  using Distribution::Distribution;
  Perturbd() = default;
  Perturbd(const Distribution& plain) : Distribution(plain) {}
  template <class... Arguments>
  Result operator()(Arguments&&... arguments) {
    return perturbed(Distribution::operator()(arguments...));
  }
};

template <class T>
auto injected(const T& value) -> typename std::enable_if<std::is_arithmetic<T>::value, T>::type {
  static const double relative = setting("NUMFLAKE_RELATIVE"), absolute = setting("NUMFLAKE_ABSOLUTE");
  return T(value * (1 + relative) + absolute);
}

template <class T>
auto injected(T values) -> decltype(std::begin(values), T(values)) {
  for (auto& value : values) value = injected(value);
  return values;
}

}  // namespace numflake_probe
#pragma GCC diagnostic pop
#endif
