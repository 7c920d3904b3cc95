// The graph as an SVG file.
/* exported pictureOf */

const PAINT = ["fill", "stroke", "stroke-width", "stroke-dasharray", "stroke-linejoin", "paint-order", "text-anchor", "dominant-baseline"];

/** Drawing programs know neither the page's style sheet nor `color()`. @param {string} value */
function portable(value) {
  const channels = /^color\(srgb ([^)]*)\)$/.exec(value)?.[1].split(" ").slice(0, 3);
  return channels ? `rgb(${channels.map((channel) => Math.round(255 * Number(channel))).join(", ")})` : value;
}

/** Draws every band, in the colours that the page has now. @param {Canvas} canvas */
function pictureOf(canvas) {
  const { x, y, width, height } = canvas.bounds();
  const attributes = { viewBox: `${x} ${y} ${width} ${height}`, width, height, "font-family": "monospace", "font-size": 12 };
  const picture = addShape(canvas.svg, "svg", attributes);
  picture.append(/** @type {Element} */ (canvas.svg.querySelector("defs")).cloneNode(true));
  addShape(picture, "rect", { x, y, width, height, class: "paper" });
  for (const band of canvas.layout?.bands ?? []) canvas.drawBand(picture, band);

  const shapes = [...picture.querySelectorAll("rect, path, text")];
  const paints = shapes.map((shape) => getComputedStyle(shape)).map((style) => PAINT.map((name) => style.getPropertyValue(name)));
  picture.remove();
  shapes.forEach((shape, at) => PAINT.forEach((name, which) => shape.setAttribute(name, portable(paints[at][which]))));
  for (const box of picture.querySelectorAll(".node rect")) box.setAttribute("rx", "5");
  for (const arrow of picture.querySelectorAll(".edge path")) arrow.setAttribute("marker-end", "url(#arrow)");
  return new XMLSerializer().serializeToString(picture);
}
