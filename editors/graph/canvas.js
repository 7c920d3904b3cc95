// Draws the bands that are in sight, and pans and zooms. The program's text only ever becomes text nodes.
/* exported Canvas */
/* global ROW_HEIGHT */

const MIN_SCALE = 0.08;
const MAX_SCALE = 3;

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function addShape(parent, tag, attributes, text = "") {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, String(value));
  shape.textContent = text;
  return parent.appendChild(shape);
}

/** A line through the points with its corners rounded. @param {Point[]} points */
function curveThrough(points) {
  const steps = points.slice(1).map((point, at) => {
    const next = points[at + 2];
    if (!next) return `L${point.x} ${point.y}`;
    return `Q${point.x} ${point.y} ${(point.x + next.x) / 2} ${(point.y + next.y) / 2}`;
  });
  return `M${points[0].x} ${points[0].y} ${steps.join(" ")}`;
}

class Canvas {
  /**
   * @param {Element} svg
   * @param {Element} scene
   * @param {(box: Box) => void} onClick
   */
  constructor(svg, scene, onClick) {
    this.svg = svg;
    this.scene = scene;
    this.onClick = onClick;
    /** @type {Layout | undefined} */
    this.layout = undefined;
    /** @type {Map<Band, Element>} */
    this.drawn = new Map();
    /** The point of the scene that is in the middle of the canvas. */
    this.centre = { x: 0, y: 0 };
    this.scale = 1;
    /** @type {Set<number>} */
    this.found = new Set();
    /** @type {Box | undefined} */
    this.selected = undefined;
    svg.addEventListener("wheel", (event) => this.wheel(/** @type {WheelEvent} */ (event)), { passive: false });
    svg.addEventListener("pointermove", (event) => {
      const { buttons, movementX, movementY } = /** @type {PointerEvent} */ (event);
      if (buttons === 1) this.pan(-movementX, -movementY);
    });
    new ResizeObserver(() => this.update()).observe(svg);
  }

  /** @param {Layout} layout */
  show(layout) {
    this.layout = layout;
    this.centre = { x: 0, y: (this.svg.clientHeight / 2 - 8) / this.scale };
    this.redraw();
  }

  /** @param {Box} box */
  reveal(box) {
    this.centre = { x: box.x, y: box.y };
    this.update();
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  pan(x, y) {
    this.centre = { x: this.centre.x + x / this.scale, y: this.centre.y + y / this.scale };
    this.update();
  }

  /** @param {WheelEvent} event */
  wheel(event) {
    event.preventDefault();
    if (!event.ctrlKey && !event.metaKey) return this.pan(event.deltaX, event.deltaY);
    this.scale = Math.min(MAX_SCALE, Math.max(MIN_SCALE, this.scale * Math.exp(-event.deltaY / 400)));
    this.update();
  }

  redraw() {
    this.scene.replaceChildren();
    this.drawn.clear();
    this.update();
  }

  update() {
    const { clientWidth: width, clientHeight: height } = this.svg;
    const { x, y } = this.centre;
    this.scene.setAttribute("transform", `translate(${width / 2} ${height / 2}) scale(${this.scale}) translate(${-x} ${-y})`);
    const reach = height / this.scale;
    for (const band of this.layout?.bands ?? []) {
      const visible = band.bottom > y - reach && band.top < y + reach;
      if (visible && !this.drawn.has(band)) this.drawn.set(band, this.drawBand(band));
      if (visible) continue;
      this.drawn.get(band)?.remove();
      this.drawn.delete(band);
    }
  }

  /** @param {Band} band */
  drawBand(band) {
    const group = addShape(this.scene, "g", {});
    for (const { points, label } of band.arrows) {
      const edge = addShape(group, "g", { class: "edge" });
      addShape(edge, "path", { d: curveThrough(points) });
      addShape(edge, "text", { x: label.x, y: label.y }, label.text);
    }
    for (const box of band.boxes) this.drawBox(group, box);
    return group;
  }

  /**
   * @param {Element} parent
   * @param {Box} box
   */
  drawBox(parent, box) {
    const node = /** @type {Layout} */ (this.layout).nodes[box.index];
    const found = [box.index, .../** @type {Layout} */ (this.layout).weightsOf(box.index)].some((at) => this.found.has(at));
    const states = Object.entries({ faulty: node.faulty, found, selected: box === this.selected });
    const classes = ["node", box.link ? "link" : node.kind, ...states.filter(([, on]) => on).map(([name]) => name)];
    const group = addShape(parent, "g", { class: classes.join(" "), "data-line": node.line });
    const top = box.y - box.height / 2;
    addShape(group, "title", {}, [node.type, node.origin, `line ${node.line}`].filter(Boolean).join("\n"));
    addShape(group, "rect", { x: box.x - box.width / 2, y: top, width: box.width, height: box.height });
    box.rows.forEach((row, at) => addShape(group, "text", { x: box.x, y: top + 4 + (at + 0.5) * ROW_HEIGHT }, row));
    group.addEventListener("click", () => this.onClick(box));
  }
}
