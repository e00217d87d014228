#pragma once

#include "formats/model_format.h"

namespace edgewise::caffe_format {

ModelFormat format();

}  // namespace edgewise::caffe_format
