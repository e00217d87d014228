// Graphviz has arranged each level with its blocks folded. An open block pushes its row apart.

export const BOX = { width: 184, height: 46 };
const ROW_GAP = 30;
const FRAME = { side: 14, top: 30, bottom: 14 };

/** One level, with its own top left corner at 0, 0. */
function measure(level) {
  const { rows: rowOf, positions, edges } = level.arrangement;
  const scaled = (position) => (position * BOX.width) / 100;
  const rows = [];
  const put = (row, slot) => {
    rows[row] ??= { slots: [] };
    rows[row].slots.push(slot);
    return Object.assign(slot, { row: rows[row] });
  };
  const point = (position) => ({ x: scaled(position), width: 0, height: 0 });
  const slots = (level.isTop ? level.members : [null, ...level.members]).map((item, index) => {
    const slot = { ...point(positions[index]), item };
    if (item) Object.assign(slot, item.open ? framed(measure(item)) : BOX);
    return put(rowOf[index], slot);
  });
  const routes = edges.map(({ from, to, through }) => [
    slots[from],
    ...through.map((position, step) => put(rowOf[from] + step + 1, point(position))),
    slots[to],
  ]);

  let [left, right, y] = [Infinity, -Infinity, 0];
  for (const row of rows.filter(Boolean)) {
    spread(row.slots);
    row.top = y;
    row.bottom = y + Math.max(...row.slots.map((slot) => slot.height));
    y = row.bottom + ROW_GAP;
    for (const slot of row.slots) {
      left = Math.min(left, slot.x - slot.width / 2);
      right = Math.max(right, slot.x + slot.width / 2);
    }
  }
  return { slots, routes, left, width: right - left, height: y - ROW_GAP };
}

function framed(inner) {
  const width = inner.width + 2 * FRAME.side;
  return { inner, width, height: inner.height + FRAME.top + FRAME.bottom - ROW_GAP / 2 };
}

function spread(slots) {
  const extra = (slot) => Math.max(slot.width - BOX.width, 0);
  let shift = -slots.reduce((sum, slot) => sum + extra(slot), 0) / 2;
  for (const slot of slots.sort((a, b) => a.x - b.x)) {
    slot.x += shift + extra(slot) / 2;
    shift += extra(slot);
  }
}

/** Where edges enter and leave a slot, from its centre. */
function anchor(slot, end) {
  if (!slot.inner) return 0;
  const own = slot.inner.slots.at(end);
  return own.x + anchor(own, end) - slot.inner.left - slot.inner.width / 2;
}

function edgeOf(route, dx, dy) {
  const [first, last] = [route[0], route.at(-1)];
  let x = dx + first.x + anchor(first, -1);
  let y = dy + first.row.bottom;
  const top = dy + first.row.top + (first.item ? first.height : -ROW_GAP / 2);
  let path = `M${x} ${first.inner ? top - FRAME.bottom : top}V${y}`;
  for (const slot of route.slice(1)) {
    const next = dx + slot.x + anchor(slot, 0);
    const middle = (y + dy + slot.row.top) / 2;
    path += `C${x} ${middle} ${next} ${middle} ${next} ${dy + slot.row.top}`;
    [x, y] = [next, dy + (slot === last ? slot.row.top : slot.row.bottom)];
    path += `V${y}`;
  }
  return { path, top, bottom: y, from: first.item, to: last.item };
}

/** Every box and edge that is not folded away, outer ones first. */
export function layOut(top) {
  const whole = measure(top);
  const scene = { boxes: [], edges: [], width: whole.width, height: whole.height };
  const place = (level, x, y) => {
    const dx = x - level.left;
    for (const route of level.routes) scene.edges.push(edgeOf(route, dx, y));
    for (const { item, inner, width, height, row, x: centre } of level.slots) {
      if (!item) continue;
      const box = { item, x: dx + centre - width / 2, y: y + row.top, width, height };
      scene.boxes.push(box);
      if (inner) place(inner, box.x + FRAME.side, box.y + FRAME.top - ROW_GAP / 2);
    }
  };
  place(whole, 0, 0);
  return scene;
}
