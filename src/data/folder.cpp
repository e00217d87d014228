#include "data/folder.h"

#include <algorithm>
#include <set>
#include <utility>

#include "output/stamp.h"

namespace edgewise {

namespace {

namespace fs = std::filesystem;

bool is_drawn_on(const Path& path) {
  const std::string name = path.filename();
  return std::ranges::any_of(
      std::array{".annotated.png", ".preview.png", ".classes.png", ".classes_1.png", ".matte.png"},
      [&](const char* ending) { return name.ends_with(ending); });
}

/// Ours are samples only where there are no others, as when one model's outputs feed the next. So
/// are the inputs that `preprocess` has written into this very folder.
std::vector<Path> without_our_outputs(const Path& folder, Reporter& reporter) {
  std::vector<Path> files = files_below(folder);
  const auto is_ours = [&](const Path& path) {
    const std::optional<Stamp> stamp = stamp_on(path);
    return stamp && !stamp->is_edited && stamp->product != Product::file &&
           (stamp->product != Product::inputs || stamp->name != path.lexically_relative(folder));
  };
  size_t count = std::erase_if(files, is_drawn_on);
  if (std::ranges::any_of(files, [&](const Path& path) {
        return (is_image_file(path) || is_array_file(path) || is_raw_file(path)) && !is_ours(path);
      })) {
    count += std::erase_if(files, is_ours);
  }
  if (count > 0) {
    reporter.note("files-skipped"_code, cat("skipping ", counted(count, "file"), " in `", folder,
                                            "` that Edgewise wrote"));
  }
  return files;
}

}  // namespace

std::vector<Path> files_below(const Path& top) {
  std::vector<Path> files;
  std::set<Path> pending{top};
  std::set<Path> visited;  // Links may form a loop.
  try {
    while (!pending.empty()) {
      const Path folder = pending.extract(pending.begin()).value();
      if (!visited.insert(fs::canonical(folder)).second) continue;
      for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        if (entry.path().filename().string().starts_with('.')) continue;
        if (std::error_code broken_link; entry.is_directory(broken_link)) {
          pending.insert(entry.path());
        } else if (!entry.is_other(broken_link)) {  // Reading a pipe might never end.
          files.push_back(entry.path());
        }
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw Error("cannot-read"_code,
                cat("cannot list `", error.path1(), "`: ", lowercase(error.code().message())),
                "check the folder's permissions");
  }
  std::sort(files.begin(), files.end());
  return files;
}

std::optional<Path> first_npz(const Path& path) {
  for (const Path& file : is_folder(path) ? files_below(path) : std::vector{path}) {
    if (is_npz_file(file)) return file;
  }
  return std::nullopt;
}

std::vector<Path> sample_files(const Path& folder, Reporter& reporter) {
  std::vector<Path> images;
  std::vector<Path> arrays;
  std::vector<Path> raws;
  size_t other_images = 0;
  std::vector<Path> strays;
  for (const Path& path : without_our_outputs(folder, reporter)) {
    if (is_image_file(path)) {
      images.push_back(path);
    } else if (is_array_file(path) || is_sound_file(path)) {
      arrays.push_back(path);
    } else if (is_raw_file(path)) {
      raws.push_back(path);
    } else if (is_unsupported_image_file(path)) {
      ++other_images;
    } else {
      strays.push_back(path);
    }
  }
  if (images.empty() && arrays.empty()) arrays = std::exchange(raws, {});
  if (images.empty() && arrays.empty()) {
    throw Error("no-samples"_code,
                cat("the folder `", folder, "` holds no images (", image_formats,
                    "), no .npy or .npz arrays, no WAV files and no raw files"),
                "fill it with samples like those that the model will see");
  }
  if (other_images > 0) {
    reporter.warn(
        "files-skipped"_code,
        cat("skipping ", counted(other_images, "image"), " in other formats in `", folder, "`"),
        "save them as JPEG or PNG");
  }
  if (!strays.empty()) {
    reporter.note("files-skipped"_code, cat("skipping ", counted(strays.size(), "other file"),
                                            ", such as `", strays.front(), "`"));
  }
  const auto skip = [&](const std::vector<Path>& files, std::string_view kind) {
    if (files.empty()) return;
    reporter.warn("files-skipped"_code,
                  cat("skipping ", counted(files.size(), kind), " among the ",
                      images.empty() ? "arrays" : "images", " in `", folder, "`"),
                  "to use them, give them by name or in a folder of their own");
  };
  if (!images.empty()) skip(arrays, "array");
  skip(raws, "raw file");
  return images.empty() ? arrays : images;
}

}  // namespace edgewise
