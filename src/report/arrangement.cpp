#include "report/arrangement.h"

#include <graphviz/gvc.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

extern "C" gvplugin_library_t gvplugin_dot_layout_LTX_library;  // NOLINT: Graphviz names it.

namespace edgewise {
namespace {

// In Graphviz's points, of which an inch has 72.
constexpr int box_width = 100;
constexpr int row_pitch = 72;
constexpr int box_gap = 14;

/// Each box as early as its inputs allow, and beside the others of its row.
Arrangement in_plain_rows(int boxes, std::vector<Arrangement::Edge> edges) {
  Arrangement plain{std::vector<int>(boxes), {}, std::move(edges)};
  for (const Arrangement::Edge& edge : plain.edges) {
    plain.rows[edge.to] = std::max(plain.rows[edge.to], plain.rows[edge.from] + 1);
  }
  std::vector<int> filled(boxes);
  for (const int row : plain.rows) plain.positions.push_back(filled[row]++ * (box_width + box_gap));
  return plain;
}

/// Graphviz makes a node of its own wherever an edge passes a row.
bool is_too_large(const Arrangement& plain) {
  constexpr int64_t most_nodes = 9000;
  int64_t nodes = std::ssize(plain.rows);
  for (const auto& edge : plain.edges) nodes += plain.rows[edge.to] - plain.rows[edge.from] - 1;
  return nodes > most_nodes || std::ssize(plain.edges) > most_nodes;
}

/// Where a route, which only descends, passes the height `y`.
double position_at(const bezier& route, double y) {
  int first = 0;
  while (std::cmp_less(first + 4, route.size) && route.list[first + 3].y > y) first += 3;
  const pointf* p = route.list + first;
  const auto at = [&](double t, double pointf::*axis) {
    const double s = 1 - t;
    return s * s * (s * p[0].*axis + 3 * t * p[1].*axis) +
           t * t * (3 * s * p[2].*axis + t * p[3].*axis);
  };
  double t = 0.5;
  for (int halving = 2; halving < 14; ++halving) {
    t += std::ldexp(at(t, &pointf::y) > y ? 1 : -1, -halving);
  }
  return at(t, &pointf::x);
}

void set_default(Agraph_t* graph, int kind, std::string name, std::string value) {
  agattr(graph, kind, name.data(), value.data());
}

void set_defaults(Agraph_t* graph) {
  // Whole numbers read the same in every locale.
  const auto inches = [](int points) { return std::to_string(points * 10000 / 72) + "e-4"; };
  set_default(graph, AGRAPH, "nodesep", inches(box_gap));
  set_default(graph, AGRAPH, "ranksep", inches(row_pitch / 2));
  set_default(graph, AGRAPH, "splines", "polyline");
  set_default(graph, AGRAPH, "nslimit", "4");
  set_default(graph, AGNODE, "shape", "box");
  set_default(graph, AGNODE, "label", "");
  set_default(graph, AGNODE, "fixedsize", "true");
  set_default(graph, AGNODE, "width", inches(box_width));
  set_default(graph, AGNODE, "height", inches(row_pitch / 2));
  set_default(graph, AGEDGE, "dir", "none");
}

/// Leaves the arrangement as it is if Graphviz fails.
void improve(Arrangement& arrangement) {
  static std::mutex mutex;  // Graphviz keeps its state in globals.
  const std::lock_guard lock(mutex);
  // Linked in, the layout needs no Graphviz installed.
  static const std::array<lt_symlist_t, 2> plugins{
      {{"gvplugin_dot_layout_LTX_library", &gvplugin_dot_layout_LTX_library}}};
  static GVC_t* const context = gvContextPlugins(plugins.data(), 0);
  agseterr(AGMAX);
  const std::unique_ptr<Agraph_t, int (*)(Agraph_t*)> graph(agopen(nullptr, Agdirected, nullptr),
                                                            agclose);
  set_defaults(graph.get());
  std::vector<Agnode_t*> nodes(arrangement.rows.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    nodes[i] = agnode(graph.get(), std::to_string(i).data(), 1);
  }
  std::vector<Agedge_t*> edges;
  edges.reserve(arrangement.edges.size());
  for (const Arrangement::Edge& edge : arrangement.edges) {
    edges.push_back(agedge(graph.get(), nodes[edge.from], nodes[edge.to], nullptr, 1));
  }
  if (gvLayout(context, graph.get(), "dot") != 0) return;

  for (size_t i = 0; i < nodes.size(); ++i) {
    arrangement.rows[i] = ND_rank(nodes[i]);
    arrangement.positions[i] = static_cast<int>(std::lround(ND_coord(nodes[i]).x));
  }
  for (size_t i = 0; i < edges.size(); ++i) {
    auto& [from, to, through] = arrangement.edges[i];
    const splines* routes = ED_spl(edges[i]);
    const int rows = arrangement.rows[to] - arrangement.rows[from];
    const double top = ND_coord(nodes[from]).y;
    const double pitch = (top - ND_coord(nodes[to]).y) / rows;
    for (int row = 1; routes != nullptr && routes->size > 0 && row < rows; ++row) {
      through.push_back(
          static_cast<int>(std::lround(position_at(routes->list[0], top - row * pitch))));
    }
  }
  gvFreeLayout(context, graph.get());
}

}  // namespace

Arrangement arrange(int boxes, std::vector<Arrangement::Edge> edges) {
  Arrangement arrangement = in_plain_rows(boxes, std::move(edges));
  if (!is_too_large(arrangement)) improve(arrangement);
  return arrangement;
}

}  // namespace edgewise
