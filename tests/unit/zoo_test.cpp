#include <gtest/gtest.h>

#include "base/nearest.h"
#include "base/text.h"
#include "zoo/zoo.h"

namespace edgewise {
namespace {

using Names = std::vector<std::string>;

TEST(Zoo, MatchesAFileStemToItsNetwork) {
  const Names networks{"mobilenet_v2_1.0", "mobilenet_v2_1.4", "net-a",       "net_a",  "yolo26n",
                       "yolov11n",         "yolov8n",          "yolov8n_seg", "yolov8s"};
  const std::vector<std::pair<std::string, std::string>> cases{
      {"net_a", "net_a"},
      {"yolov8s_640", "yolov8s"},
      {"YOLOv8s-custom", "yolov8s"},
      {"yolov8s.opt", "yolov8s"},
      {"yolov8n_seg", "yolov8n_seg"},
      {"yolov8n-seg_v2_final", "yolov8n_seg"},
      {"yolov8n_640_seg", "yolov8n_seg"},
      {"yolo11n", "yolov11n"},
      {"yolo26n-640", "yolo26n"},
      {"mobilenet_v2_1.4_224", "mobilenet_v2_1.4"},
      {"yolov8s-seg", "none"},
      {"yolo11n-pose", "none"},
      {"yolov8s-worldv2", "none"},
      {"yolov8", "none"},
      {"yolov8nano", "none"},
      {"_", "none"},
      {"", "none"}};
  for (const auto& [stem, network] : cases) {
    EXPECT_EQ(match_network(stem, networks).value_or("none"), network) << stem;
  }
}

TEST(NearestNames, FindsANodeAmongThousands) {
  Names nodes{"images", "output0", "7"};
  for (int block = 0; block < 300; ++block) {
    for (const char* rest :
         {"cv2.0/cv2.0.2/Conv", "cv2.1/cv2.1.2/Conv", "cv1/act/Sigmoid", "Concat"}) {
      nodes.push_back(cat("/model.", block, "/", rest));
    }
  }
  const Names head{"/model.22/cv2.0/cv2.0.2/Conv"};
  for (const char* wanted :
       {"model.22/CV2.0/cv2.0.2/conv", "22/cv2.0", "/model.22/cv2.0/cv2.0.2/Cnov",
        "/model.22/cv2.0/cv2.0.2/Conv_output_0"}) {
    EXPECT_EQ(nearest_names(wanted, nodes, 1), head) << wanted;
  }
  EXPECT_EQ(nearest_names("Image", nodes, 5), Names{"images"});
  EXPECT_EQ(nearest_names("output7", nodes, 5), Names{"output0"});
  EXPECT_EQ(nearest_names("zz", nodes, 3).size(), 3);
  EXPECT_EQ(nearest_names("a", {}, 3), Names{});
}

}  // namespace
}  // namespace edgewise
