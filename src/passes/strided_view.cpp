#include "passes/strided_view.h"

namespace edgewise {

void StridedView::tidy() {
  Runs merged;
  for (const Run& run : runs_) {
    if (run.size == 1) continue;
    if (!merged.empty() && merged.back().stride == run.size * run.stride) {
      merged.back() = {merged.back().size * run.size, run.stride};
    } else {
      merged.push_back(run);
    }
  }
  runs_ = std::move(merged);
}

int64_t StridedView::distance(int64_t index) const {
  int64_t total = 0;
  for (auto run = runs_.rbegin(); run != runs_.rend(); index /= run++->size) {
    total += index % run->size * run->stride;
  }
  return total;
}

std::optional<std::vector<StridedView::Runs>> StridedView::by_axis() const {
  std::vector<Runs> axes(shape_.rank());
  Runs rest = runs_;
  auto run = rest.begin();
  for (int axis = 0; axis < shape_.rank(); ++axis) {
    for (int64_t missing = shape_[axis]; missing > 1;) {
      const int64_t taken = std::min(missing, run->size);
      if (missing % taken != 0 || run->size % taken != 0) return std::nullopt;
      missing /= taken;
      run->size /= taken;
      axes[axis].push_back({taken, run->stride * run->size});
      if (run->size == 1) ++run;
    }
  }
  return axes;
}

std::optional<StridedView> StridedView::after(const Operator& op) const {
  StridedView result = *this;
  if (const auto* reshape = std::get_if<Reshape>(&op)) {
    result.shape_ = reshape->shape;
    return result;
  }
  const auto* transpose = std::get_if<Transpose>(&op);
  const auto* slice = std::get_if<Slice>(&op);
  const std::optional<std::vector<Runs>> axes = by_axis();
  if (!axes || (transpose == nullptr && slice == nullptr)) return std::nullopt;
  result.shape_ = slice != nullptr ? slice->shape : permute(shape_, transpose->order);
  if (result.shape_.product() == 0) return std::nullopt;
  result.runs_.clear();
  for (int axis = 0; axis < shape_.rank(); ++axis) {
    Runs runs = (*axes)[slice != nullptr ? axis : transpose->order[axis]];
    if (slice != nullptr && !runs.empty() &&
        (slice->shape[axis] != shape_[axis] || slice->steps[axis] != 1)) {
      if (runs.size() > 1) return std::nullopt;
      result.first_ += slice->starts[axis] * runs[0].stride;
      runs[0] = {slice->shape[axis], runs[0].stride * slice->steps[axis]};
    }
    append(result.runs_, runs);
  }
  result.tidy();
  return result;
}

}  // namespace edgewise
