/** Pans and zooms by pointer, wheel and pinch. A point of the scene shows at `point * zoom + shift`. */
export class Viewport {
  x = 0;
  y = 0;
  zoom = 1;
  #pointers = new Map();
  #travel = 0;
  #frame = 0;

  /** `draw` is called once a frame at most, and `tap` with the target of a click that is no drag. */
  constructor(stage, draw, tap) {
    this.stage = stage;
    this.draw = draw;
    stage.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      this.#pointers.set(event.pointerId, event);
      this.#travel = 0;
      stage.setPointerCapture(event.pointerId);
      this.pressed = event.target;
    });
    stage.addEventListener("pointermove", (event) => this.#drag(event));
    stage.addEventListener("pointercancel", (event) => this.#pointers.delete(event.pointerId));
    stage.addEventListener("pointerup", (event) => {
      if (this.#pointers.delete(event.pointerId) && this.#travel < 5) tap(this.pressed);
    });
    stage.addEventListener("wheel", (event) => this.#roll(event), { passive: false });
    new ResizeObserver(() => this.refresh()).observe(stage);
  }

  get width() {
    return this.stage.clientWidth;
  }

  get height() {
    return this.stage.clientHeight;
  }

  refresh() {
    if (this.#frame) return;
    this.#frame = requestAnimationFrame(() => {
      this.#frame = 0;
      this.draw();
    });
  }

  pan(dx, dy) {
    this.x += dx;
    this.y += dy;
    this.refresh();
  }

  /** The point at `x`, `y` of the stage stays where it is. */
  scale(factor, x = this.width / 2, y = this.height / 2) {
    const change = Math.min(Math.max(this.zoom * factor, 0.002), 2.5) / this.zoom;
    this.zoom *= change;
    this.pan((this.x - x) * (change - 1), (this.y - y) * (change - 1));
  }

  centre(x, y, zoom = this.zoom) {
    this.zoom = zoom;
    this.pan(this.width / 2 - x * zoom - this.x, this.height / 2 - y * zoom - this.y);
  }

  shows({ x, y, width, height }) {
    const [left, top] = [x * this.zoom + this.x, y * this.zoom + this.y];
    const [right, bottom] = [left + width * this.zoom, top + height * this.zoom];
    return left >= 0 && top >= 0 && right <= this.width && bottom <= this.height;
  }

  #scaleAt(factor, { clientX, clientY }) {
    const { left, top } = this.stage.getBoundingClientRect();
    this.scale(factor, clientX - left, clientY - top);
  }

  #drag(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    this.#pointers.set(event.pointerId, event);
    const [dx, dy] = [event.clientX - before.clientX, event.clientY - before.clientY];
    this.#travel += Math.hypot(dx, dy);
    const other = [...this.#pointers.values()].find((one) => one !== event);
    const span = (one) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
    if (other) this.#scaleAt(span(event) / span(before), other);
    else this.pan(dx, dy);
  }

  #roll(event) {
    const zooms = event.ctrlKey || event.metaKey;
    // Otherwise a reader who scrolls down the page would be caught here.
    if (!zooms && document.activeElement !== this.stage) return;
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 20;
    if (zooms) this.#scaleAt(Math.exp(-event.deltaY * unit * 0.003), event);
    else this.pan(-event.deltaX * unit, -event.deltaY * unit);
  }
}
