// The plots over time, one canvas each, under a title and a key.

const LONGEST_TTC_S = 20;
const WIDEST_HEADING_DEG = 30; // heading is wild while the robot turns on the spot, so the axis is fixed
const STATE_COLOURS = {
  driving: "path", repeating: "path", teaching: "flow", arrived: "floor", paused: "drop",
  blocked: "heading", lost: "heading", blind: "obstacle", fault: "mover",
};
const stateColour = (state) => colour(STATE_COLOURS[state] ?? "muted");
const plain = (values) => values.map((value) => value ?? NaN);
const inDegrees = (values) => plain(values).map(degrees);
const ifSteered = (...items) => (run.steered ? items : []);

// Each has a fixed `range`, or else the `least` span of one that fits its curves.
const PLOTS = [
  { id: "heading", title: `Heading, deg (up to ${WIDEST_HEADING_DEG})`,
    range: [-WIDEST_HEADING_DEG, WIDEST_HEADING_DEG], curves: [
      ["left", "heading", inDegrees(run.series.azimuth_rad)],
      ["up", "mover", inDegrees(run.series.elevation_rad)]] },
  { id: "ttc", title: `Time to contact, s (up to ${LONGEST_TTC_S}; a gap is unknown)`,
    range: [0, LONGEST_TTC_S], curves: [
      ["something in the path", "obstacle", plain(run.series.ttc_s)],
      ["nothing in the path", "floor", run.series.clear.map((clear) => (clear ? Infinity : NaN))]] },
  ...ifSteered({ id: "speed", title: "Speed, m/s", least: 0.1, curves: [
    ["requested", "path", plain(run.series.linear_m_s)]] }),
  { id: "turn", title: "Turn to the left, deg/s", least: 10, curves: [
    ["seen", "floor", inDegrees(run.series.yaw_rad_s)],
    ...ifSteered(["requested", "path", inDegrees(run.series.angular_rad_s)])] },
  ...(run.onRoute ? [{ id: "route", title: "Route", range: [0, 1], curves: [
    ["familiarity", "heading", plain(run.series.familiarity)],
    ["progress", "path", plain(run.series.progress)]] }] : []),
];

function buildPlots() {
  const add = (id, title, entries) => {
    const key = element("div", { className: "legend" }, element("h3", {}, title));
    key.append(...entries.map(([name, style]) => keyEntry(name, style)));
    byId("plots").append(key, element("canvas", { id: `${id}-plot`, role: "img", ariaLabel: title }));
  };
  for (const { id, title, curves } of PLOTS) add(id, title, curves.map(([name, style]) => [name, colour(style)]));
  add("state", "State", [
    ...[...new Set(run.series.state)].map((state) => [state, stateColour(state)]),
    ["| this frame", null], ...(run.closest ? [["\u25c6 closest pass", null]] : []),
  ]);
}

const timeScale = (width) => scale(0, run.series.t_s.at(-1), PLOT_MARGINS.left, width - PLOT_MARGINS.right);

function drawPlots(moment) {
  const times = run.series.t_s;
  for (const { id, range, least, curves } of PLOTS) {
    const pen = new Pen(`${id}-plot`), x = timeScale(pen.width);
    const [low, high] = range ?? extent(curves.flatMap(([, , values]) => values), least);
    const y = drawAxis(pen, [low, high], PLOT_MARGINS.left, 8, pen.height - 8);
    for (const [, style, values] of curves) {
      pen.line(values.map((value, i) => [x(times[i]), y(clamp(value, low, high))]), colour(style), 1.5);
    }
    pen.line([[x(moment.t), 0], [x(moment.t), pen.height]], colour("ink"));
  }
  drawStates(moment);
}

function drawStates(moment) {
  const pen = new Pen("state-plot"), x = timeScale(pen.width), band = 18;
  const { t_s: times, state: states } = run.series;
  const starts = states.flatMap((state, i) => (state === states[i - 1] ? [] : [i]));
  starts.forEach((start, i) => {
    const from = x(times[start]), width = x(times[starts[i + 1]] ?? times.at(-1)) - from;
    pen.box(from, 0, Math.max(width, 4), band, stateColour(states[start]));
  });
  for (const tick of ticks(0, times.at(-1), pen.width / 110)) {
    pen.text(`${tick} s`, x(tick), band + 13, colour("muted"), "center");
  }
  if (run.closest) pen.diamond([x(run.moments[run.closest.index].t), band / 2]);
  pen.line([[x(moment.t), 0], [x(moment.t), band]], colour("ink"));
}
