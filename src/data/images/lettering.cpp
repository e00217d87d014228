#include "data/images/lettering.h"

#include <fontconfig/fontconfig.h>
#include <raqm.h>

#include <map>
#include <memory>
#include <mutex>
#include <span>

namespace edgewise::images {
namespace {

template <class T, auto Destroy>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(Destroy), Destroy>>;

/// The machine's outline fonts, plainest first. Each is opened when it is first needed.
class Fonts {
 public:
  Fonts() {
    // Loading would complain on a machine that has no configuration.
    const Owned<FcChar8, FcStrFree> file(FcConfigGetFilename(config_.get(), nullptr));
    FT_Library library = nullptr;
    if (!file || FcConfigParseAndLoad(config_.get(), nullptr, FcFalse) == FcFalse ||
        FcConfigBuildFonts(config_.get()) == FcFalse || FT_Init_FreeType(&library) != 0) {
      return;
    }
    library_.reset(library);
    const Owned<FcPattern, FcPatternDestroy> wanted(
        FcNameParse(reinterpret_cast<const FcChar8*>("sans\\-serif:outline=true:color=false")));
    FcConfigSubstitute(config_.get(), wanted.get(), FcMatchPattern);
    FcDefaultSubstitute(wanted.get());
    FcResult result{};
    sorted_.reset(FcFontSort(config_.get(), wanted.get(), FcTrue, nullptr, &result));
  }

  /// Null if none has it.
  FT_Face with(uint32_t letter, int size) {
    if (!sorted_) return nullptr;
    for (const FcPattern* font : std::span(sorted_->fonts, sorted_->nfont)) {
      FcCharSet* letters = nullptr;
      if (FcPatternGetCharSet(font, FC_CHARSET, 0, &letters) != FcResultMatch ||
          FcCharSetHasChar(letters, letter) == FcFalse) {
        continue;
      }
      FT_Face face = opened(font);
      if (face != nullptr && FT_IS_SCALABLE(face) && FT_Set_Pixel_Sizes(face, 0, size) == 0) {
        return face;
      }
    }
    return nullptr;
  }

 private:
  FT_Face opened(const FcPattern* font) {
    const auto [entry, is_new] = faces_.try_emplace(font);
    FcChar8* file = nullptr;
    int index = 0;
    if (is_new && FcPatternGetString(font, FC_FILE, 0, &file) == FcResultMatch) {
      FcPatternGetInteger(font, FC_INDEX, 0, &index);
      FT_New_Face(library_.get(), reinterpret_cast<const char*>(file), index, &entry->second);
    }
    return entry->second;
  }

  Owned<FcConfig, FcConfigDestroy> config_{FcConfigCreate()};
  Owned<FcFontSet, FcFontSetDestroy> sorted_;
  Owned<FT_LibraryRec_, FT_Done_FreeType> library_;  ///< It owns the faces.
  std::map<const FcPattern*, FT_Face> faces_;
};

std::vector<uint32_t> letters_of(std::string_view text) {
  std::vector<uint32_t> letters;
  while (!text.empty()) {
    uint32_t& letter = letters.emplace_back(U'\ufffd');
    const int length = FcUtf8ToUcs4(reinterpret_cast<const FcChar8*>(text.data()), &letter,
                                    static_cast<int>(text.size()));
    text.remove_prefix(std::max(length, 1));
  }
  return letters;
}

void stamp(const FT_Bitmap& glyph, int64_t left, int64_t top, Lettering& line) {
  const int64_t right = std::min<int64_t>(left + glyph.width, line.width);
  const int64_t bottom = std::min<int64_t>(top + glyph.rows, line.height);
  for (int64_t y = std::max<int64_t>(top, 0); y < bottom; ++y) {
    for (int64_t x = std::max<int64_t>(left, 0); x < right; ++x) {
      uint8_t& ink = line.ink[y * line.width + x];
      ink = std::max(ink, glyph.buffer[(y - top) * glyph.pitch + x - left]);
    }
  }
}

}  // namespace

std::optional<Lettering> lettered(std::string_view text, int size) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  static Fonts fonts;

  const std::vector<uint32_t> letters = letters_of(text);
  const Owned<raqm_t, raqm_destroy> layout(raqm_create());
  raqm_set_text(layout.get(), letters.data(), letters.size());
  FT_Face face = nullptr;
  for (size_t i = 0; i < letters.size(); ++i) {
    // Letters that join, and their marks, must stay in one font.
    if (face == nullptr || FT_Get_Char_Index(face, letters[i]) == 0) {
      face = fonts.with(letters[i], size);
    }
    if (face == nullptr) return std::nullopt;
    raqm_set_freetype_face_range(layout.get(), face, i, 1);
  }
  if (!raqm_layout(layout.get())) return std::nullopt;
  size_t count = 0;
  const raqm_glyph_t* first = raqm_get_glyphs(layout.get(), &count);
  const std::span glyphs(first, count);

  constexpr int unit = 64;  // FreeType's, in a pixel.
  int64_t pen = 0;
  for (const raqm_glyph_t& glyph : glyphs) pen += glyph.x_advance;
  Lettering line{static_cast<int>(std::max<int64_t>(pen, 0) / unit + 1), size * 4 / 3};
  pen = 0;
  for (const raqm_glyph_t& glyph : glyphs) {
    constexpr int flags = FT_LOAD_RENDER | FT_LOAD_NO_BITMAP | FT_LOAD_TARGET_LIGHT;
    if (FT_Load_Glyph(glyph.ftface, glyph.index, flags) != 0) return std::nullopt;
    const auto& drawn = *glyph.ftface->glyph;
    stamp(drawn.bitmap, (pen + glyph.x_offset + unit / 2) / unit + drawn.bitmap_left,
          size - glyph.y_offset / unit - drawn.bitmap_top, line);
    pen += glyph.x_advance;
  }
  return line;
}

}  // namespace edgewise::images
