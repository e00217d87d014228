#pragma once

#include "base/diagnostic.h"
#include "data/arrays.h"
#include "data/raw.h"
#include "data/sample_image.h"
#include "data/sound.h"

namespace edgewise {

/// The files that give one input its samples. They are read only when asked for.
class Feed {
 public:
  /// Arrays and raw files hold the input as it is, or pixels by a vendor's convention.
  enum class Form { image, frames, values, pixels, sound, supplied };

  struct Source {
    Path path;
    Form form = Form::image;
    bool from_folder = false;
    bool whole = true;  ///< Not just the input's views or batch items.
    bool raw = false;
    int64_t count = 1;
    // A file of few samples is opened for each, so that a folder of them needs no descriptors.
    std::unique_ptr<ArrayFile> array = {};
    std::unique_ptr<Recording> recording = {};
    std::optional<Sound> sound = {};
    std::optional<Shape> own_shape = {};  ///< Of one array that the input's shape merely holds.
    std::vector<Tensor> states = {};      ///< Without any, a state is zeros.
  };
  struct Item {
    std::shared_ptr<const Source> source;
    int64_t position = 0;

    std::string name() const;
  };

  Feed(Port input, Type input_type) : port(std::move(input)), type(std::move(input_type)) {}

  /// A file or a folder.
  void add(const Path& path, Reporter& reporter);
  void add(const RawFolder& folder, Reporter& reporter);
  void add_files(std::span<const Path> files, bool from_folder, Reporter& reporter);
  /// For an input that `is_supplied` and has no files.
  void supply(size_t count, std::vector<Tensor> states = {});
  bool is_supplied() const {
    return !samples.empty() && samples[0][0].source->form == Form::supplied;
  }
  /// Makes whole samples of single views or batch items.
  void group(bool independent);

  /// The input, and the image that it is made from, if there is one.
  Tensor read(const Item& item, std::optional<SampleImage>& image) const;
  /// The port in the shape that such an image is given.
  Port port_for(ImageSize image) const;
  Frames frame_of(const Item& item) const;
  /// An array's or raw file's own values, on one axis.
  Tensor stored(const Item& item) const;
  /// Has the values of that form normalized so.
  void normalize(Form form, const Preprocessing& preprocessing);

  Port port;
  Type type;
  RawFormat format;
  Trust trust = Trust::no;
  bool takes_least_shape = false;  ///< Otherwise all samples are padded to the largest.
  std::vector<std::vector<Item>> samples;

 private:
  void append(Source source);
  bool add_frames(const Path& file, bool from_folder, Reporter& reporter);
  void add_array(const Path& file, bool from_folder);
  void add_sound(const Path& file, bool from_folder, Reporter& reporter);
  Tensor padded(const Tensor& array) const;
  Source raw_source(const Path& file, bool from_folder, bool whole) const;

  std::optional<RawPixels> values_as_pixels_;
  std::shared_ptr<Spool> sounds_;
};

/// Throws an Error, which speaks of `image`, unless the port has preprocessing.
void check_takes_images(const Port& port, std::string_view image);

}  // namespace edgewise
