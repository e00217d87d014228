#pragma once

#include "tasks/detect/output_table.h"

// What a decoder makes of a detector's heads if it is wrong about them. The results are to be
// decoded as NCHW, which takes their strips as they are.

namespace edgewise {

/// The same values in each order that a runtime may give them in: as they are, with the channels on
/// the other side, and as a row for each anchor.
std::vector<HeadValues> in_each_order(const HeadValues& right);

/// For a decoder that steps through the same memory with another number of classes.
HeadValues with_class_count(HeadValues values, int32_t classes);

/// With one more sigmoid on the scores, or on all values.
HeadValues with_extra_sigmoid(HeadValues values, bool on_all);

/// With cells that are `factor` times as far apart.
HeadValues with_strides_scaled(HeadValues values, float factor);

/// The table that a tail would give, as heads: a row of centre, size and scores for each candidate.
HeadValues as_table(const HeadValues& right);

}  // namespace edgewise
