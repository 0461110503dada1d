// The four panels. Each draws one moment; `shown` says whether a legend's box is ticked.

const CLEAR = "#00000000";
const LONGEST_TTC_S = 20;
const PLOT_MARGINS = { left: 44, right: 8 };
const STATE_COLOURS = {
  driving: "path", repeating: "path", teaching: "flow", arrived: "floor",
  blocked: "heading", lost: "heading", blind: "obstacle", fault: "obstacle",
};

const inDegrees = (values) => values.map((value) => (value === null ? NaN : degrees(value)));
const plain = (values) => values.map((value) => value ?? NaN);
const PLOTS = [
  { title: "Heading, deg", least: 4, curves: [
    ["left", "heading", inDegrees(run.series.azimuth_rad)],
    ["up", "mover", inDegrees(run.series.elevation_rad)]] },
  { title: `Time to contact, s (up to ${LONGEST_TTC_S})`, least: 5, curves: [
    ["", "obstacle", plain(run.series.ttc_s).map((s) => Math.min(s, LONGEST_TTC_S))]] },
  { title: "Speed, m/s", least: 0.1, curves: [["requested", "path", plain(run.series.linear_m_s)]] },
  { title: "Turn to the left, deg/s", least: 10, curves: [
    ["seen", "floor", inDegrees(run.series.yaw_rad_s)],
    ["requested", "path", inDegrees(run.series.angular_rad_s)]] },
  ...(run.bursts.length ? [{ title: "Route", least: 1, curves: [
    ["familiarity", "heading", plain(run.series.familiarity)],
    ["progress", "path", plain(run.series.progress)]] }] : []),
];

function drawView(moment, image, shown) {
  const pen = new Pen("view");
  const at = (x, y) => [x * pen.width, y * pen.height];
  pen.context.drawImage(image, 0, 0, pen.width, pen.height);
  pen.box(0, 0, pen.width, pen.height, "#00000038");
  if (shown("expansion")) pen.wash(expansionColours(unpack(moment.expansion)), moment.columns);
  const tints = [
    CLEAR,
    shown("floor") ? `${colour("floor")}30` : CLEAR,
    shown("objects") ? `${colour("obstacle")}60` : CLEAR,
    shown("movers") ? `${colour("mover")}60` : CLEAR,
  ];
  pen.wash(Array.from(bytes(moment.labels), (label) => tints[label]), moment.columns);
  if (shown("flow")) drawArrows(pen, moment, shown("without rotation") ? 4 : 2);
  for (const { box: [left, top, right, bottom], caption, moving } of moment.objects) {
    if (!shown(moving ? "movers" : "objects")) continue;
    const corners = [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]];
    pen.line(corners.map(([x, y]) => at(x, y)), colour(moving ? "mover" : "obstacle"), 1.5);
    pen.tag(caption, ...at(Math.max(left, 0), Math.max(top, 0)));
  }
  if (shown("heading") && moment.heading) {
    pen.circle(at(...moment.heading), 12, "#000000a0", 5);
    pen.circle(at(...moment.heading), 12, colour("heading"), 2.5);
    pen.circle(at(...moment.heading), 2.5, colour("heading"));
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
  for (const outline of shown("scene") ? outlines : []) {
    pen.fill(outline.map(at), colour("rule"));
    pen.line([...outline, outline[0]].map(at), colour("muted"));
  }
  if (shown("taught")) pen.line(taught.map(at), `${colour("heading")}b0`, 5);
  if (shown("path")) {
    pen.line(path.map(([, ...xy]) => at(xy)), `${colour("path")}50`, 2);
    pen.line(path.filter(([t]) => t <= moment.t).map(([, ...xy]) => at(xy)), colour("path"), 2.5);
  }
  if (goal && shown("goal")) pen.circle(at(goal), 7, colour("floor"), 2.5);
  if (moment.pose) drawRobot(pen, moment, at(moment.pose), perMetre, shown("remembered"));
  const metres = ticks(0, 120 / perMetre, 2).pop();
  pen.line([[8, pen.height - 8], [8 + metres * perMetre, pen.height - 8]], colour("ink"), 2);
  pen.text(`${metres} m`, 8, pen.height - 20);
}

function drawRobot(pen, moment, [x, y], perMetre, withMemory) {
  const yaw = moment.pose[2];
  const towards = (angle, length) => [x + length * Math.cos(yaw + angle), y - length * Math.sin(yaw + angle)];
  const offset = ([dx, dy]) => [x + dx * perMetre, y - dy * perMetre];
  pen.fill([[x, y], ...[-1, -0.5, 0, 0.5, 1].map((f) => towards(f * moment.halfFov, 70))], `${colour("flow")}20`);
  if (withMemory) {
    const style = colour("obstacle");
    for (const point of groups(unpack(moment.obstacles), 2)) pen.circle(offset(point), 1.8, style);
    for (const point of groups(unpack(moment.movers), 2)) pen.circle(offset(point), 6, colour("mover"));
  }
  pen.fill([towards(0, 9), towards(2.4, 9), towards(Math.PI, 3), towards(-2.4, 9)], colour("ink"));
}

function drawField(moment, shown) {
  const pen = new Pen("field");
  const top = 6, bottom = pen.height - 20;
  const x = scale(Math.PI, -Math.PI, 34, pen.width - 8);
  pen.box(x(moment.halfFov), top, x(-moment.halfFov) - x(moment.halfFov), bottom - top, `${colour("flow")}12`);
  for (const [turns, name] of [[3, "135\u00b0"], [2, "left"], [1, "45\u00b0"], [0, "ahead"], [-1, "-45\u00b0"], [-2, "right"], [-3, "-135\u00b0"]]) {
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
  for (const tick of ticks(low, high, 3.5)) {
    pen.line([[left, y(tick)], [pen.width - PLOT_MARGINS.right, y(tick)]], colour("rule"));
    pen.text(tick, left - 6, y(tick), colour("muted"), "right");
  }
  return y;
}

function drawPlots(moment) {
  const pen = new Pen("plots");
  const times = run.series.t_s;
  const { left, right } = PLOT_MARGINS;
  const x = scale(0, times.at(-1), left, pen.width - right);
  const band = pen.height - 40, each = band / PLOTS.length;
  PLOTS.forEach(({ title, least, curves }, row) => {
    const top = row * each;
    const range = extent(curves.flatMap(([, , values]) => values), least);
    const y = drawAxis(pen, range, left, top + 22, top + each - 10);
    let after = left + pen.text(title, left, top + 9, colour("ink"));
    for (const [name, style, values] of curves) {
      pen.line(values.map((value, i) => [x(times[i]), y(value)]), colour(style), 1.5);
      after += 12 + pen.text(name, after + 12, top + 9, colour(style));
    }
  });
  drawStates(pen, x, band);
  for (const tick of ticks(0, times.at(-1), pen.width / 110)) {
    pen.text(`${tick} s`, Math.min(x(tick), pen.width - 20), band + 31, colour("muted"), "center");
  }
  pen.line([[x(moment.t), 18], [x(moment.t), band + 18]], colour("ink"));
}

function drawStates(pen, x, top) {
  const { t_s: times, state: states } = run.series;
  const starts = states.flatMap((state, i) => (state === states[i - 1] ? [] : [i]));
  starts.forEach((start, i) => {
    const from = x(times[start]), width = x(times[starts[i + 1]] ?? times.at(-1)) - from;
    pen.box(from, top, Math.max(width, 4), 18, `${colour(STATE_COLOURS[states[start]] ?? "muted")}90`);
    if (width > 64) pen.text(states[start], from + 6, top + 10, colour("ink"));
  });
}
