#include "pipeline/vendor_build.h"

#include <fstream>

#include "device/self_test.h"
#include "pipeline/simulator.h"
#include "pipeline/yardstick.h"
#include "tensor/npy.h"
#include "vendors/list.h"

namespace edgewise {
namespace {

// docs/toolchains.md gives the reasons for these.
Grade grade_of(const Fidelity& measured, const Fidelity& estimate) {
  constexpr double least_agreement = 0.6;
  constexpr double ruinous_db = 6;
  constexpr double harmless_db = 25;
  constexpr double clear_shortfall_db = 3;
  constexpr double clear_shortfall = 0.15;
  if (!measured.sqnr_db || !estimate.sqnr_db) {
    if (measured.agreement < least_agreement) return Grade::damaged;
    return measured.agreement < estimate.agreement - clear_shortfall ? Grade::short_of_estimate
                                                                     : Grade::good;
  }
  const double sqnr_db = *measured.sqnr_db;
  if (sqnr_db >= harmless_db) return Grade::good;
  const bool is_short = sqnr_db < *estimate.sqnr_db - clear_shortfall_db;
  const bool disagrees = measured.agreement < least_agreement ||
                         (is_short && measured.agreement < estimate.agreement - clear_shortfall);
  if (sqnr_db < ruinous_db || (disagrees && (is_short || sqnr_db < 2 * ruinous_db))) {
    return Grade::damaged;
  }
  return is_short ? Grade::short_of_estimate : Grade::good;
}

/// Of equal grades, a good one should leave the least to the CPU, and any other lose the least.
auto merit_of(const Route& route) {
  const Fidelity measured = route.measured.value_or(Fidelity());
  return std::tuple(route.grade,
                    route.grade == Grade::good ? -std::ssize(route.record.off_the_npu()) : 0,
                    measured.sqnr_db.value_or(0), measured.agreement);
}

std::string figures_of(const Fidelity& fidelity) {
  return cat(fixed_text(100 * fidelity.agreement, 1), "% agreement with float",
             fidelity.sqnr_db ? cat(" and ", fixed_text(*fidelity.sqnr_db, 1), " dB SQNR") : "");
}

std::vector<Path> files_in(const Path& folder) {
  std::vector<Path> files;
  std::error_code ignored;
  for (const Path& path : std::filesystem::directory_iterator(folder, ignored)) {
    if (is_file(path)) files.push_back(path);
  }
  std::ranges::sort(files);
  return files;
}

class RouteSearch {
 public:
  RouteSearch(const Environment& environment, const BundleFile& bundle,
              const VendorBuildOptions& options, Reporter& reporter)
      : environment_(environment),
        bundle_(bundle),
        toolchain_(*bundle.chip().toolchain),
        options_(options),
        reporter_(reporter),
        names_(bundle.folder(), bundle.npu_stems()),
        earlier_(bundle.folder(), all_chips()) {
    result_.toolchain = toolchain_.name;
    result_.version = environment.version;
    result_.estimate = bundle.manifest().estimate;
    result_.log = bundle.compiled_folder() / log_name;
  }

  VendorBuild run() {
    start_log();
    if (toolchain_.has_simulator) samples_ = bundle_.held_out();
    if (!samples_.empty()) yardstick_.emplace(*bundle_.runner(), samples_, options_.threads);
    for (const std::string& name : routes()) {
      const Route& route = result_.routes.emplace_back(try_route(name));
      if (merit_of(route) > merit_of(result_.best())) result_.kept = result_.routes.size() - 1;
      if (suffices()) break;
    }
    if (result_.best().grade == Grade::failed) throw Error(std::move(failures_));
    keep_best();
    report();
    return std::move(result_);
  }

 private:
  Path output_of(std::string_view route) const { return scratch_.path / route; }

  /// In its place from the start, so that it can be watched, and survives whatever happens.
  void start_log() const {
    OutputFiles files({});
    files.outdate(result_.log, false);
    files.add(result_.log, cat(toolchain_.name, " ", environment_.version.value_or(""), "\n"));
    files.commit(reporter_);
  }

  std::vector<std::string> routes() const {
    if (options_.route) return {*options_.route};
    std::vector<std::string> all = mapped(toolchain_.own_routes, text_of<std::string_view>);
    if (all.empty() || is_file(bundle_.folder() / cat(bundle_.npu_stems()[0], scales_ending))) {
      all.emplace(all.begin(), our_route);
    }
    return all;
  }

  /// A layer on the CPU is worth one more try. If it stays there, that is the compiler's verdict.
  bool suffices() const {
    const Route& best = result_.best();
    if (!yardstick_) return best.grade != Grade::failed;
    const auto has_built = [](const Route& route) { return route.grade != Grade::failed; };
    return best.grade == Grade::good && (best.record.off_the_npu().empty() ||
                                         std::ranges::count_if(result_.routes, has_built) > 1);
  }

  Route try_route(const std::string& name) {
    Route route{name, Grade::failed, {}, {}};
    std::ofstream(result_.log, std::ios::app) << "\n==== route " << name << '\n';
    std::shared_ptr<Script> script;
    try {
      script = std::make_shared<Script>(toolchain_, environment_, bundle_.folder(), output_of(name),
                                        name, options_.arguments, absolute(result_.log), reporter_);
      for (const ListedSegment& segment : bundle_.manifest().segments) {
        if (segment.device == Device::host) continue;
        add_record(route.record, output_of(name), segment.stem(), segment.repeat, names_);
      }
    } catch (const Invalid& cause) {
      note_failure(name, cause.what());
      return route;
    }
    route.grade = Grade::unmeasured;
    if (!yardstick_) return route;
    try {
      const Npus npus = simulated_npus(bundle_, bundle_.chip(), script);
      route.measured =
          yardstick_->measure(*bundle_.runner(npus), samples_, bundle_.shows_tensors(), reporter_);
      route.grade = grade_of(*route.measured, result_.estimate.value());
      self_tests_[name] = self_test_outputs(bundle_, npus);
    } catch (const Error& error) {
      reporter_.warn("simulator-failed"_code, cat("by the route `", name, "`, ", error.what()),
                     cat("`", result_.log, "` has all that it printed"));
    }
    return route;
  }

  void note_failure(const std::string& route, std::string cause) {
    // A tool that crashed has left its output where its script was collecting it.
    for (const Path& path : files_in(output_of(route))) {
      if (path.extension() != ".log") continue;
      std::ofstream(result_.log, std::ios::app) << std::ifstream(path).rdbuf();
      cause += cat(" ", join(last_lines(path, 2), " "));
    }
    const std::vector<std::string> nodes = names_.named_in(cause);
    failures_.push_back(
        {Severity::error, std::string("build-failed"_code),
         cat(toolchain_.name, " failed by the route `", route, "`: ", cause), nodes,
         cat(nodes.empty() ? "" : "--run-on-cpu keeps a node from the vendor's compiler; ", "`",
             result_.log, "` has all that it printed")});
  }

  void keep_best() {
    OutputFiles files({});
    earlier_.outdate_compiled(files, result_.log);
    for (const Path& path : files_in(output_of(result_.best().name))) {
      files.stream(bundle_.compiled_folder() / path.filename(),
                   [&](Sink sink) { sink(is_empty(path) ? "" : read_file(path)); });
    }
    const std::vector<std::vector<Tensor>>& outputs = self_tests_[result_.best().name];
    for (size_t segment = 0; segment < outputs.size(); ++segment) {
      const std::string stem = bundle_.manifest().segments[segment].stem();
      for (size_t i = 0; i < outputs[segment].size(); ++i) {
        files.add(bundle_.compiled_folder() / self_test_output(stem, i),
                  to_npy(outputs[segment][i].view()));
      }
    }
    files.commit(reporter_);
    for (const Path& name : result_.best().record.files) {
      result_.built.push_back(bundle_.compiled_folder() / name);
    }
  }

  void report() {
    for (Diagnostic& failure : failures_) {
      failure.severity = Severity::warning;
      reporter_.add(std::move(failure));
    }
    report_accuracy();
    report_edits();
    const std::vector<BuiltLayer> moved = result_.best().record.off_the_npu();
    if (moved.empty()) return;
    reporter_.warn(
        "build-placement"_code,
        cat(toolchain_.name, " leaves ", counted(moved.size(), "layer"),
            " to the CPU, where `check` expected none"),
        "the results are right, but slower; --run-on-cpu gives such a node to our runtime",
        mapped(moved, [](const BuiltLayer& layer) { return layer.node.value_or(layer.name); }));
  }

  void report_accuracy() {
    const Route& best = result_.best();
    if (!yardstick_) {
      return reporter_.note(
          "build-unmeasured"_code,
          cat("the build is not measured, because ",
              toolchain_.has_simulator ? "the bundle holds out no samples"
                                       : cat(toolchain_.name, " has no simulator")),
          toolchain_.has_simulator ? "export it again with --calib"
                                   : "`eval` on the bundle computes with the same integers");
    }
    if (!best.measured || best.grade == Grade::good) return;
    const bool is_damaged = best.grade == Grade::damaged;
    reporter_.warn(is_damaged ? "build-damaged"_code : "build-short"_code,
                   cat("the best build, by the route `", best.name, "`, ",
                       is_damaged ? "is badly damaged" : "falls short of the estimate", ": it has ",
                       figures_of(*best.measured), ", and the estimate ",
                       figures_of(result_.estimate.value())),
                   "check the preprocessing, and give the layers that `edgewise analyze` names "
                   "more bits with --precision");
  }

  void report_edits() {
    std::vector<std::string> edited = earlier_.edited();
    std::erase(edited, "README.md");
    for (const std::string_view name : {script_name, driver_name}) {
      if (std::erase(edited, name) == 0) continue;
      reporter_.warn("config-unused"_code,
                     cat("your changes to `", name,
                         "` are not used, since `build` runs no code from a bundle"),
                     "run the bundle's compile.py yourself");
    }
    const Route& first = result_.routes.front();
    result_.overrules_edit = !edited.empty() && first.measured && first.grade != Grade::good;
    if (!result_.overrules_edit) return;
    reporter_.warn("build-damaged"_code,
                   cat("the bundle has been changed, in `", edited[0], "`, and by the route `",
                       first.name, "` it now has only ", figures_of(*first.measured)),
                   "undo that change, or export the bundle again");
  }

  const Environment& environment_;
  const BundleFile& bundle_;
  const Toolchain& toolchain_;
  const VendorBuildOptions& options_;
  Reporter& reporter_;
  SourceNames names_;
  EarlierBundle earlier_;
  TemporaryFolder scratch_;
  Yardstick::Samples samples_;
  std::optional<Yardstick> yardstick_;
  std::vector<Diagnostic> failures_;
  std::map<std::string, std::vector<std::vector<Tensor>>> self_tests_;  ///< By route.
  VendorBuild result_;
};

}  // namespace

VendorBuild build_with(const Environment& environment, const BundleFile& bundle,
                       const VendorBuildOptions& options, Reporter& reporter) {
  if (bundle.npu_stems().empty()) {
    throw Error("bundle-incomplete"_code,
                cat("`", bundle.folder(), "` has no NPU segment to build"),
                "`check` says why no part of the model runs on the chip");
  }
  try {
    return RouteSearch(environment, bundle, options, reporter).run();
  } catch (const Invalid& cause) {
    throw Error("file-damaged"_code, cat("`", bundle.folder(), "` cannot be built: ", cause.what()),
                "export the bundle again");
  }
}

}  // namespace edgewise
