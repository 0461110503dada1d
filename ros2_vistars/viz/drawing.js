// Drawing on a canvas, in CSS pixels, and unpacking the page's numbers.

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("data").textContent);
const rootStyle = getComputedStyle(document.documentElement);
const colour = (name) => rootStyle.getPropertyValue(`--${name}`);
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const degrees = (radians) => (radians * 180) / Math.PI;
const bytes = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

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

  // Returns the width that it took.
  text(words, x, y, style = colour("muted"), align = "left") {
    Object.assign(this.context, { fillStyle: style, textAlign: align }).fillText(words, x, y);
    return this.context.measureText(words).width;
  }

  tag(words, x, y) {
    if (words) this.box(x, y, this.context.measureText(words).width + 8, 18, `${colour("panel")}d0`);
    this.text(words, x + 4, y + 10, colour("ink"));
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
