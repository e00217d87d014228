#pragma once

#include <span>

namespace edgewise {

/// Adds up how far numbers are from the expected ones. What is expected to be NaN or infinite is
/// left out.
struct Difference {
  double signal = 0;
  double noise = 0;
  double product = 0;  ///< Of the found and the expected numbers.
  double largest = 0;

  void add(double found, double expected);
  void add(std::span<const float> found, std::span<const float> expected);
  void merge(const Difference& other);

  /// Noise over signal, from 1e-20 to 1e20.
  double ratio() const;
  double snr_db() const;
  double cosine() const;
  /// Whatever the ratio: a sigmoid near zero has no signal to speak of.
  bool is_negligible() const { return largest < 1e-6; }
};

/// The mean of their ratios, so that each counts alike whatever its units.
double distortion_of(std::span<const Difference> parts);
double decibels(double distortion);

}  // namespace edgewise
