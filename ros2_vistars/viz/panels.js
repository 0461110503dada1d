// The view, the plan and the steering field. Each draws one moment; `shown` says whether a key's box is ticked.

const CLEAR = "#00000000";
const PLOT_MARGINS = { left: 44, right: 8 };
// The name, colour and opacity of each `Label` from 1 on.
const LABELS = [
  ["floor", "floor", "30"], ["obstacles", "obstacle", "60"], ["movers", "mover", "60"],
  ["drops", "drop", "70"], ["own body", "muted", "90"],
];

function drawView(moment, image, shown) {
  const pen = new Pen("view");
  const at = (x, y) => [x * pen.width, y * pen.height];
  pen.context.drawImage(image, 0, 0, pen.width, pen.height);
  pen.box(0, 0, pen.width, pen.height, "#00000038");
  if (shown("expansion")) pen.wash(expansionColours(unpack(moment.expansion)), moment.columns);
  const tints = [CLEAR, ...LABELS.map(([name, style, alpha]) => (shown(name) ? colour(style) + alpha : CLEAR))];
  pen.wash(Array.from(bytes(moment.labels), (label) => tints[label] ?? CLEAR), moment.columns);
  if (shown("flow")) drawArrows(pen, moment, shown("without rotation") ? 4 : 2);
  if (shown("heading") && moment.heading) {
    const [x, y] = at(...moment.heading);
    pen.circle([x, y], 12, "#000000a0", 5);
    pen.circle([x, y], 12, colour("heading"), 2.5);
    pen.circle([x, y], 2.5, colour("heading"));
    pen.place(x - 14, y - 14, 28, 28, 0); // so that no label covers it
  }
  for (const { box: [left, top, right, bottom], caption, moving } of moment.objects) {
    if (!shown(moving ? "movers" : "obstacles")) continue;
    const corners = [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]];
    pen.line(corners.map(([x, y]) => at(x, y)), colour(moving ? "mover" : "obstacle"), 1.5);
    pen.tag(caption, ...at(Math.max(left, 0), Math.max(top, 0)));
  }
}

function drawArrows(pen, moment, column) {
  const style = colour("flow");
  for (const arrow of groups(unpack(moment.arrows), 6)) {
    const x = arrow[0] * pen.width, y = arrow[1] * pen.height;
    const head = [x + arrow[column] * pen.width, y + arrow[column + 1] * pen.height];
    pen.line([[x, y], head], style, 1.2);
    pen.circle(head, 1.6, style);
  }
  pen.tag(`flow \u00d7 ${moment.gain}`, 6, pen.height - 24);
}

// From blue at no expansion to red at contact in a second or less.
function expansionColours(rates) {
  return rates.map((rate) =>
    Number.isNaN(rate) ? CLEAR : `hsl(${240 * (1 - Math.sqrt(clamp(rate, 0, 1)))} 90% 55% / 0.55)`);
}

function drawPlan(moment, shown) {
  const pen = new Pen("plan");
  const { bounds: [low, high], outlines, path, taught, goal } = run.plan;
  const perMetre = Math.min(pen.width / (high[0] - low[0]), pen.height / (high[1] - low[1]));
  const at = ([x, y]) => [
    pen.width / 2 + (x - (low[0] + high[0]) / 2) * perMetre,
    pen.height / 2 - (y - (low[1] + high[1]) / 2) * perMetre,
  ];
  for (const outline of shown("true scene") ? outlines : []) {
    pen.fill(outline.map(at), colour("rule"));
    pen.line([...outline, outline[0]].map(at), colour("muted"));
  }
  if (shown("taught route")) pen.line(taught.map(at), `${colour("heading")}b0`, 5);
  if (shown("driven path")) {
    pen.line(path.map(([, ...xy]) => at(xy)), `${colour("path")}50`, 2);
    pen.line(path.filter(([t]) => t <= moment.t).map(([, ...xy]) => at(xy)), colour("path"), 2.5);
  }
  if (goal && shown("goal")) pen.circle(at(goal), 7, colour("floor"), 2.5);
  if (moment.pose) drawRobot(pen, moment, at(moment.pose), perMetre, shown);
  const closest = run.closest && run.moments[run.closest.index].pose;
  if (closest) pen.diamond(at(closest), false);
  const metres = ticks(0, 120 / perMetre, 2).pop();
  pen.line([[8, pen.height - 8], [8 + metres * perMetre, pen.height - 8]], colour("ink"), 2);
  pen.text(`${metres} m`, 8, pen.height - 20);
}

function drawRobot(pen, moment, [x, y], perMetre, shown) {
  const yaw = moment.pose[2];
  const towards = (angle, length) => [x + length * Math.cos(yaw + angle), y - length * Math.sin(yaw + angle)];
  const offset = ([dx, dy]) => [x + dx * perMetre, y - dy * perMetre];
  const points = (packed) => groups(unpack(packed), 2).map(offset);
  if (shown("field of view")) {
    pen.fill([[x, y], ...[-1, -0.5, 0, 0.5, 1].map((f) => towards(f * moment.halfFov, 70))], `${colour("flow")}20`);
  }
  if (shown("remembered obstacles")) for (const point of points(moment.obstacles)) pen.circle(point, 1.8, colour("obstacle"));
  if (shown("movers")) for (const point of points(moment.movers)) pen.circle(point, 6, colour("mover"));
  if (shown("planned path and aim point")) {
    pen.line(points(moment.planned), colour("drop"), 2);
    for (const aim of points(moment.aim)) {
      pen.line([[x, y], aim], `${colour("drop")}90`);
      pen.circle(aim, 4.5, colour("drop"));
    }
  }
  pen.fill([towards(0, 9), towards(2.4, 9), towards(Math.PI, 3), towards(-2.4, 9)], colour("ink"));
}

function drawField(moment, shown) {
  const pen = new Pen("field");
  const top = 6, bottom = pen.height - 20;
  const x = scale(Math.PI, -Math.PI, 34, pen.width - 8);
  pen.box(x(moment.halfFov), top, x(-moment.halfFov) - x(moment.halfFov), bottom - top, `${colour("flow")}12`);
  // The first are the last to be left out for want of room.
  for (const [turns, name] of [[0, "ahead"], [2, "90\u00b0 left"], [-2, "90\u00b0 right"], [1, "45\u00b0"], [-1, "45\u00b0"]]) {
    pen.text(name, x((turns * Math.PI) / 4), bottom + 12, colour("muted"), "center");
  }
  const bearings = unpack(moment.bearings);
  const terms = Object.entries(moment.terms).map(([name, term]) => [name, unpack(term)]);
  if (!terms.length) return pen.text("not driving", x(0), (top + bottom) / 2, colour("muted"), "center");
  const sum = bearings.map((_, i) => terms.reduce((total, [, values]) => total + values[i], 0));
  const curves = [...terms, ["sum", sum]].filter(([name]) => shown(name));
  const y = drawAxis(pen, extent(curves.flatMap(([, values]) => values), 0.1), 34, top, bottom);
  for (const [name, values] of curves) {
    const points = values.map((value, i) => [x(bearings[i]), y(value)]);
    pen.line(points, run.terms[name] ?? colour("ink"), name === "sum" ? 2.5 : 1.5);
  }
  if (moment.chosen !== null && shown("chosen")) {
    pen.line([[x(moment.chosen), top], [x(moment.chosen), bottom]], colour("flow"), 1.5);
  }
}

// Rule and label a vertical axis, and return its scale.
function drawAxis(pen, [low, high], left, top, bottom) {
  const y = scale(low, high, bottom, top);
  for (const tick of ticks(low, high, 4.5)) {
    pen.line([[left, y(tick)], [pen.width - PLOT_MARGINS.right, y(tick)]], colour("rule"));
    pen.text(tick, left - 6, y(tick), colour("muted"), "right");
  }
  return y;
}
