/** The whole graph as a strip, with the part in view marked. A press goes there. */
export class Minimap {
  #image = document.createElement("canvas");

  constructor(canvas, viewport) {
    this.canvas = canvas;
    this.viewport = viewport;
    const go = (event) => {
      event.stopPropagation();
      if (event.buttons !== 1) return;
      canvas.setPointerCapture(event.pointerId);
      const share = (offset, size) => Math.min(Math.max(offset / size, 0), 1);
      viewport.centre(
        share(event.offsetX, canvas.clientWidth) * this.scene.width,
        share(event.offsetY, canvas.clientHeight) * this.scene.height,
      );
    };
    canvas.addEventListener("pointerdown", go);
    canvas.addEventListener("pointermove", go);
  }

  /** `hueOf` gives a box's hue, and whether it must stand out. */
  paint(scene, hueOf) {
    this.scene = scene;
    const [width, height] = [2 * this.canvas.clientWidth, 2 * this.canvas.clientHeight];
    for (const canvas of [this.canvas, this.#image]) Object.assign(canvas, { width, height });
    const style = getComputedStyle(this.canvas);
    const colours = new Map();
    const context = this.#image.getContext("2d");
    const [across, down] = [width / scene.width, height / scene.height];
    const boxes = scene.boxes.filter((box) => !box.item.open).map((box) => [box, ...hueOf(box)]);
    for (const [box, hue, standsOut] of boxes.sort((a, b) => a[2] - b[2])) {
      if (!colours.has(hue)) colours.set(hue, style.getPropertyValue(`--${hue}`));
      context.fillStyle = colours.get(hue);
      const tall = Math.min(Math.max(box.height * down, standsOut ? 5 : 1), 16);
      context.fillRect(box.x * across, box.y * down, Math.max(box.width * across, 3), tall);
    }
    this.outline = style.getPropertyValue("--ink");
  }

  draw() {
    const { width, height } = this.canvas;
    if (!width || !height) return;
    const { viewport, scene } = this;
    const context = this.canvas.getContext("2d");
    context.clearRect(0, 0, width, height);
    context.drawImage(this.#image, 0, 0);
    const down = height / scene.height / viewport.zoom;
    context.strokeStyle = this.outline;
    context.lineWidth = 2;
    context.strokeRect(1, -viewport.y * down, width - 2, Math.max(viewport.height * down, 4));
  }
}
