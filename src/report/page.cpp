#include "report/page.h"

#include <embedded/page_css.h>
#include <embedded/page_html.h>
#include <embedded/page_js.h>

#include "base/reflect.h"
#include "base/version.h"
#include "data/annotation.h"
#include "data/image_file.h"
#include "formats/json.h"
#include "runtime/results.h"
#include "tasks/list.h"

namespace edgewise {
namespace {

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view three = bytes.substr(at, 3);
    uint32_t bits = 0;
    for (size_t i = 0; i < 3; ++i) {
      bits = bits << 8 | (i < three.size() ? static_cast<uint8_t>(three[i]) : 0);
    }
    for (size_t i = 0; i < 4; ++i) {
      text += i <= three.size() ? digits[bits >> (18 - 6 * i) & 63] : '=';
    }
  }
  return text;
}

/// The modules as one, since a page without a server cannot import them.
std::string script() {
  std::string text;
  bool in_import = false;
  for (const std::string_view line : split(embedded::page_js, '\n')) {
    in_import = in_import || line.starts_with("import ");
    if (!in_import) text.append(line).append("\n");
    in_import = in_import && !line.ends_with(';');
  }
  return text + "start();\n";
}

/// Without a `<`, no text in it can end the element or start a comment.
std::string data_of(const Page& page) {
  Document data = to_document(page);
  put(data, "producer", program_version());
  return join(split(to_json(data), '<'), "\\u003c");
}

}  // namespace

Shown::Shown(const Image& image, const Findings& findings, const Description& description)
    : caption(caption_of(findings, description)) {
  if (caption.empty()) caption = "nothing found";
  constexpr int64_t longest_side = 720;
  address = "data:image/jpeg;base64," +
            base64(to_jpeg(shrunk(annotated(image, findings, description), longest_side)));
}

std::string to_html(const Page& page) {
  return cat(embedded::page_html, "<style>\n", embedded::page_css, "</style>\n",
             R"(<script type="application/json" id="data">)", data_of(page), "</script>\n",
             "<script type=\"module\">\n", script(), "</script>\n");
}

}  // namespace edgewise
