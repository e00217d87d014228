#include "cut/parse_flags.h"

namespace edgewise {
namespace {

Shape parse_shape(std::string_view list) {
  if (list.starts_with('[') && list.ends_with(']')) list = list.substr(1, list.size() - 2);
  Shape shape;
  for (const std::string_view size : split(list, ',')) {
    require(parse_integer(size) > 0, "`", size, "` is not a positive size");
    shape.push_back(*parse_integer(size));
  }
  check_shape(shape);
  return shape;
}

}  // namespace

InputShapes ParseFlags::input_shapes() const {
  InputShapes shapes;
  for (const std::string_view argument : tensor_shapes) {
    try {
      const size_t equals = argument.rfind('=');
      require(equals != std::string_view::npos, "it has no `=`");
      shapes[std::string(argument.substr(0, equals))] =
          parse_shape(trim(argument.substr(equals + 1)));
    } catch (const Invalid& cause) {
      throw Error("usage"_code, cat("cannot read --tensor-shapes `", argument, "`: ", cause.what()),
                  "write it as NAME=[1,3,640,640]");
    }
  }
  return shapes;
}

void ParseFlags::check() const {
  if (!cut && (decoder || !names.empty())) {
    throw Error("usage"_code,
                "--no-cut contradicts --decoder, --start-node-names and --end-node-names",
                "leave out one or the other");
  }
}

}  // namespace edgewise
