// Drawing on a canvas, in CSS pixels, and unpacking the page's numbers.

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("data").textContent);
const rootStyle = getComputedStyle(document.documentElement);
const colour = (name) => rootStyle.getPropertyValue(`--${name}`);
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const degrees = (radians) => (radians * 180) / Math.PI;
const bytes = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// One entry of a key: a name, after a patch of its colour if it has one.
const keyEntry = (name, style) =>
  element("span", {}, ...(style ? [element("i", { style: `background: ${style}` })] : []), name);

function unpack([unit, base64]) {
  return Array.from(new Int16Array(bytes(base64).buffer), (n) => (n === -32768 ? NaN : n * unit));
}

function groups(values, size) {
  return Array.from({ length: values.length / size }, (_, i) => values.slice(i * size, (i + 1) * size));
}

// A function that takes the first span to the second.
const scale = (from0, from1, to0, to1) => (value) =>
  to0 + ((value - from0) / (from1 - from0 || 1)) * (to1 - to0);

// The lowest and highest known value, taking in zero and spanning at least `least`.
function extent(values, least) {
  const known = values.filter(Number.isFinite);
  const low = Math.min(0, ...known), high = Math.max(0, ...known);
  const spare = Math.max(0, least - (high - low));
  return low < 0 ? [low - spare / 2, high + spare / 2] : [low, high + spare];
}

// About `count` round numbers between two others.
function ticks(low, high, count) {
  const rough = (high - low) / count || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, i) => Number(((first + i) * step).toPrecision(10)));
}

class Pen {
  constructor(id) {
    const canvas = byId(id);
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = this.height * devicePixelRatio;
    this.labels = [];
    this.context = canvas.getContext("2d");
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.font = "12px system-ui, sans-serif";
    this.context.lineJoin = this.context.lineCap = "round";
    this.context.textBaseline = "middle";
  }

  // An unknown point breaks the line.
  trace(points) {
    this.context.beginPath();
    let joined = false;
    for (const [x, y] of points) {
      const known = Number.isFinite(x + y);
      if (known && !joined) this.context.moveTo(x, y);
      if (known) this.context.lineTo(x, y);
      joined = known;
    }
  }

  line(points, style, width = 1) {
    this.trace(points);
    Object.assign(this.context, { strokeStyle: style, lineWidth: width }).stroke();
  }

  fill(points, style) {
    this.trace(points);
    Object.assign(this.context, { fillStyle: style }).fill();
  }

  box(x, y, width, height, style) {
    Object.assign(this.context, { fillStyle: style }).fillRect(x, y, width, height);
  }

  // A disc, or a ring if it is given a width.
  circle([x, y], radius, style, width = 0) {
    this.context.beginPath();
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
    Object.assign(this.context, { fillStyle: style, strokeStyle: style, lineWidth: width });
    this.context[width ? "stroke" : "fill"]();
  }

  // The closest pass's mark.
  diamond([x, y], solid = true) {
    const corners = [[x, y - 7], [x + 7, y], [x, y + 7], [x - 7, y], [x, y - 7]];
    if (solid) this.fill(corners, colour("ink"));
    this.line(corners, solid ? colour("panel") : colour("ink"), 1.5);
  }

  // Find room inside the canvas for a label: at its own place, or else up to `tries` rows lower.
  place(left, top, width, height, tries) {
    const x = clamp(left, 0, this.width - width);
    for (let row = 0; row <= tries; row++) {
      const y = clamp(top + row * height, 0, this.height - height);
      const clashes = (other) =>
        x < other.x + other.width && other.x < x + width && y < other.y + other.height && other.y < y + height;
      if (x >= 0 && !this.labels.some(clashes)) {
        this.labels.push({ x, y, width, height });
        return [x, y];
      }
    }
    return null;
  }

  // Text that would cover other text is left out.
  text(words, x, y, style = colour("muted"), align = "left") {
    const { width } = this.context.measureText(words);
    const corner = this.place(x - width * { left: 0, center: 0.5, right: 1 }[align], y - 6, width + 2, 12, 0);
    if (corner) Object.assign(this.context, { fillStyle: style }).fillText(words, corner[0], corner[1] + 6);
  }

  // Text on a backing, moved down if its place is taken.
  tag(words, x, y) {
    const width = this.context.measureText(words).width + 8;
    const corner = words && this.place(x, y, width, 18, 4);
    if (!corner) return;
    this.box(...corner, width, 18, `${colour("panel")}d0`);
    Object.assign(this.context, { fillStyle: colour("ink") }).fillText(words, corner[0] + 4, corner[1] + 10);
  }

  // Stretch a grid of "#rrggbbaa" colours over the whole canvas.
  wash(colours, columns) {
    const grid = new OffscreenCanvas(columns, colours.length / columns);
    const cells = grid.getContext("2d");
    colours.forEach((style, i) => {
      cells.fillStyle = style;
      cells.fillRect(i % columns, Math.floor(i / columns), 1, 1);
    });
    this.context.drawImage(grid, 0, 0, this.width, this.height);
  }
}
