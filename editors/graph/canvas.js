// Draws the bands that are in sight, and pans and zooms. The program's text only ever becomes text nodes.
/* exported Canvas, addShape */
/* global ROW_HEIGHT */

const MIN_SCALE = 0.02;
const MAX_SCALE = 3;
const MARGIN = 12;
/** A press that moves further than this many pixels is a drag, and no click. */
const DRAG_DISTANCE = 4;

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
   * @param {() => void} onMove
   */
  constructor(svg, scene, onClick, onMove) {
    this.svg = svg;
    this.scene = scene;
    this.onClick = onClick;
    this.onMove = onMove;
    this.dragged = 0;
    /** The time of the slowest box. */
    this.slowest = 0;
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
      if (buttons !== 1) return;
      this.dragged += Math.hypot(movementX, movementY);
      this.pan(-movementX, -movementY);
    });
    svg.addEventListener("pointerdown", () => (this.dragged = 0));
    new ResizeObserver(() => this.update()).observe(svg);
  }

  /** @param {Layout} layout */
  show(layout) {
    this.layout = layout;
    this.selected = undefined;
    this.slowest = layout.nodes.reduce((most, node) => Math.max(most, node.milliseconds ?? 0), 0);
  }

  /** What has been laid out so far lies within these. */
  bounds() {
    const bounds = { left: 0, right: 0, bottom: this.layout?.bands.at(-1)?.bottom ?? 0 };
    for (const { boxes, arrows } of this.layout?.bands ?? []) {
      for (const { x, width } of [...boxes, ...arrows.map((arrow) => arrow.label)]) {
        bounds.left = Math.min(bounds.left, x - width / 2);
        bounds.right = Math.max(bounds.right, x + width / 2);
      }
    }
    return { x: bounds.left - MARGIN, y: 0, width: bounds.right - bounds.left + 2 * MARGIN, height: bounds.bottom + MARGIN };
  }

  /** Shows the whole graph, or its top if that would take a scale below the least. */
  fit(leastScale = MIN_SCALE) {
    const { x, width, height } = this.bounds();
    this.scale = Math.max(leastScale, Math.min(1, this.svg.clientWidth / width, this.svg.clientHeight / height));
    const isTooWide = width * this.scale > this.svg.clientWidth + 1;
    this.centre = { x: isTooWide ? 0 : x + width / 2, y: this.svg.clientHeight / 2 / this.scale };
    this.update();
  }

  /**
   * Moves only if the box is out of sight.
   * @param {Box} box
   * @param {DOMRect} cover What lies over the canvas.
   */
  reveal(box, cover) {
    const frame = this.svg.getBoundingClientRect();
    const x = (frame.left + frame.right) / 2 + (box.x - this.centre.x) * this.scale;
    const y = (frame.top + frame.bottom) / 2 + (box.y - this.centre.y) * this.scale;
    const reachX = (box.width / 2) * this.scale;
    const reachY = (box.height / 2) * this.scale;
    const isInFrame = x - reachX > frame.left && x + reachX < frame.right && y - reachY > frame.top && y + reachY < frame.bottom;
    const isCovered = cover.width > 0 && x + reachX > cover.left && y + reachY > cover.top;
    if (!isInFrame || isCovered) this.moveTo({ x: box.x, y: box.y + frame.height / 8 / this.scale });
  }

  /** @param {Point} centre */
  moveTo(centre) {
    this.centre = centre;
    this.update();
    this.onMove();
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  pan(x, y) {
    this.moveTo({ x: this.centre.x + x / this.scale, y: this.centre.y + y / this.scale });
  }

  /** @param {number} factor */
  zoom(factor) {
    this.scale = Math.min(MAX_SCALE, Math.max(MIN_SCALE, this.scale * factor));
    this.moveTo(this.centre);
  }

  /** @param {WheelEvent} event */
  wheel(event) {
    event.preventDefault();
    if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(-event.deltaY / 400));
    else this.pan(event.deltaX, event.deltaY);
  }

  /** The drawn box that is nearest to the middle. */
  middleBox() {
    const distance = (/** @type {Box} */ box) => Math.hypot(box.x - this.centre.x, box.y - this.centre.y);
    const boxes = [...this.drawn.keys()].flatMap((band) => band.boxes).filter((box) => !box.link);
    return boxes.length > 0 ? boxes.reduce((best, box) => (distance(box) < distance(best) ? box : best)) : undefined;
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
      if (visible && !this.drawn.has(band)) this.drawn.set(band, this.drawBand(this.scene, band));
      if (visible) continue;
      this.drawn.get(band)?.remove();
      this.drawn.delete(band);
    }
  }

  /**
   * @param {Element} parent
   * @param {Band} band
   */
  drawBand(parent, band) {
    const group = addShape(parent, "g", {});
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
    const layout = /** @type {Layout} */ (this.layout);
    const node = layout.nodes[box.index];
    const members = [box.index, ...layout.weightsOf(box.index)];
    const states = Object.entries({
      faulty: members.some((at) => layout.nodes[at].faulty),
      found: members.some((at) => this.found.has(at)),
      selected: box === this.selected,
      offloaded: node.compiler,
    });
    const kinds = box.link ? ["link"] : node.fold ? ["fold"] : [node.kind, node.family ?? ""];
    const classes = ["node", ...kinds, ...states.filter(([, on]) => on).map(([name]) => name)];
    const heat = this.slowest > 0 ? (node.milliseconds ?? 0) / this.slowest : 0;
    const group = addShape(parent, "g", { class: classes.join(" "), "data-line": node.line, style: `--heat: ${heat}` });
    const top = box.y - box.height / 2;
    addShape(group, "title", {}, [node.type, node.origin, `line ${node.line}`].filter(Boolean).join("\n"));
    addShape(group, "rect", { x: box.x - box.width / 2, y: top, width: box.width, height: box.height });
    box.rows.forEach((row, at) => addShape(group, "text", { x: box.x, y: top + 4 + (at + 0.5) * ROW_HEIGHT }, row));
    group.addEventListener("click", () => this.dragged < DRAG_DISTANCE && this.onClick(box));
  }
}
