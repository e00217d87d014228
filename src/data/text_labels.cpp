#include "data/text_labels.h"

#include "formats/text_file.h"

namespace edgewise {

Truths read_listed_labels(const ImageSet& images, const Path& list, const std::string& help,
                          FunctionRef<Truth(std::string_view)> read, Reporter& reporter) {
  NamedTruths truths;
  for_each_line(list, "invalid-labels"_code, help, [&](std::string_view line) {
    const bool has_tab = line.find('\t') != std::string_view::npos;
    const size_t end = std::min(line.find(has_tab ? '\t' : ' '), line.size());
    const std::string name = label_path(std::string(line.substr(0, end)));
    require(truths.emplace(name, read(trim(line.substr(end)))).second, "`", name,
            "` is listed twice");
  });
  return paired(images, std::move(truths), list, reporter);
}

}  // namespace edgewise
