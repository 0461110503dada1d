// The controls, the keys with their tick boxes, and the chosen frame's numbers.

const DRAG_PX = 10; // a finger must go this far sideways before it seeks, so that it can scroll

// Fill a legend from [name, colour, ticked], and return whether a name is ticked now.
function legend(id, entries) {
  const boxes = new Map();
  for (const [name, style, checked = true] of entries) {
    const box = element("input", { type: "checkbox", checked, onchange: draw });
    byId(id).append(element("label", { style: `color: ${style}` }, box, name));
    boxes.set(name, box);
  }
  return (name) => boxes.get(name)?.checked;
}

const scrub = byId("scrub");
const viewShows = legend("layers", [
  ["flow", colour("flow")], ["without rotation", colour("flow")], ["heading", colour("heading")],
  ...LABELS.map(([name, style]) => [name, colour(style)]), ["expansion", colour("path"), false],
]);
const planShows = legend("plan-legend", [
  ["driven path", colour("path")], ["planned path and aim point", colour("drop")],
  ["remembered obstacles", colour("obstacle")], ["movers", colour("mover")],
  ["field of view", colour("flow")],
  ...(run.plan?.outlines.length ? [["true scene", colour("muted")]] : []),
  ...(run.plan?.taught.length ? [["taught route", colour("heading")]] : []),
  ...(run.plan?.goal ? [["goal", colour("floor")]] : []),
]);
const fieldShows = legend("terms", [
  ...Object.entries(run.terms), ["sum", colour("ink")], ["chosen", colour("flow")],
]);
let playing = null; // the animation's request, while it plays

async function draw() {
  const index = scrub.valueAsNumber;
  const moment = run.moments[index];
  const image = Object.assign(new Image(), { src: `data:image/jpeg;base64,${moment.jpeg}` });
  await image.decode();
  if (index !== scrub.valueAsNumber) return;
  showNumbers(moment);
  byId("expansion-key").hidden = !viewShows("expansion");
  drawView(moment, image, viewShows);
  if (run.plan) drawPlan(moment, planShows);
  if (run.steered) drawField(moment, fieldShows);
  if (run.bursts.length) drawRaster(moment);
  drawPlots(moment);
  document.body.dataset.drawn = index;
}

function showNumbers({ t, frame, status, why, numbers }) {
  const known = (value, format) => (value === null ? "unknown" : format(value));
  const angle = (radians, positive, negative) =>
    `${Math.abs(degrees(radians)).toFixed(1)}\u00b0 ${radians < 0 ? negative : positive}`;
  const { azimuth_rad, elevation_rad, ttc_s, clear, linear_m_s, familiarity, progress } = numbers;
  const rows = [
    ["frame", frame],
    ["heading", known(azimuth_rad, (a) => `${angle(a, "left", "right")}, ${angle(elevation_rad, "up", "down")}`)],
    ["time to contact", clear ? "nothing in the path" : known(ttc_s, (s) => `${s.toFixed(1)} s`)],
    ...ifSteered(["requested speed", `${(linear_m_s ?? 0).toFixed(2)} m/s`]),
    ...(run.onRoute ? [
      ["familiarity", known(familiarity, (share) => share.toFixed(2))],
      ["progress", known(progress, (share) => `${Math.round(100 * share)} %`)]] : []),
    ["status", status],
  ];
  byId("numbers").replaceChildren(...rows.map(([name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", { id: name.replaceAll(" ", "-") }, value))));
  byId("why").textContent = why;
  byId("clock").textContent = `${t.toFixed(2)} s`;
}

function seek(seconds) {
  const index = Math.max(0, run.moments.findLastIndex((moment) => moment.t <= seconds));
  if (index === scrub.valueAsNumber) return;
  scrub.value = index;
  draw();
}

function goTo(index) {
  pause();
  scrub.value = index;
  draw();
}

function pause() {
  cancelAnimationFrame(playing);
  playing = null;
  byId("play").textContent = "Play";
}

function play() {
  const end = run.moments.at(-1).t;
  let seconds = scrub.value === scrub.max ? 0 : run.moments[scrub.value].t;
  let before = null;
  const advance = (now) => {
    seconds += ((now - (before ?? now)) / 1000) * byId("speed").value;
    before = now;
    seek(seconds);
    if (seconds >= end) pause();
    else playing = requestAnimationFrame(advance);
  };
  playing = requestAnimationFrame(advance);
  byId("play").textContent = "Pause";
}

function seekOnPlots(plots) {
  let pressed = null; // where the pointer went down
  const seekTo = ({ clientX }) => {
    const { left, right } = plots.getBoundingClientRect();
    pause();
    seek(scale(left + PLOT_MARGINS.left, right - PLOT_MARGINS.right, 0, run.moments.at(-1).t)(clientX));
  };
  plots.onclick = seekTo;
  plots.onpointerdown = (event) => (pressed = event);
  plots.onpointercancel = plots.onpointerup = () => (pressed = null);
  plots.onpointermove = (event) => {
    if (!pressed || !event.buttons) return;
    const across = Math.abs(event.clientX - pressed.clientX), down = Math.abs(event.clientY - pressed.clientY);
    if (event.pointerType === "mouse" || across > Math.max(DRAG_PX, down)) seekTo(event);
  };
}

// Keys that the browser or the focused control has a use for are left to them.
function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step) goTo(scrub.valueAsNumber + step);
  else if (event.key === " " && !event.target.matches("button, select, [type=checkbox]")) byId("play").click();
  else return;
  event.preventDefault();
}

function addKeys() {
  const rates = [0, 0.1, 0.3, 0.6, 1];
  byId("layers").append(element("span", { id: "expansion-key" }, "no approach",
    element("i", { className: "ramp", style: `background: linear-gradient(90deg, ${expansionColours(rates)})` }),
    "contact in 1 s"));
  byId("plan-legend").append(keyEntry("\u27a4 robot"), ...(run.closest ? [keyEntry("\u25c6 closest pass")] : []));
  byId("terms").append(keyEntry("field of view", `${colour("flow")}30`));
  if (run.bursts.length) byId("raster-key").append(...rasterKey());
}

function start() {
  const main = document.querySelector("main");
  const { aspect } = run.moments[0];
  const kept = run.moments.length;
  main.hidden = false;
  main.classList.toggle("wide", aspect > 2 || !(run.plan || run.steered));
  byId("raster-panel").hidden = !run.bursts.length;
  byId("plan-panel").hidden = !run.plan;
  byId("field-panel").hidden = !run.steered;
  Object.assign(byId("view").style, { aspectRatio: aspect, maxWidth: `${560 * aspect}px` });
  byId("note").textContent =
    `Showing ${kept < run.steps ? `${kept} of ${run.steps} frames, evenly spaced` : "every frame"}. ` +
    `${run.steered ? "" : "With no odometry there is no path and no steering. "}Space plays; the arrow keys step.`;
  if (run.closest) {
    const { index, words } = run.closest;
    Object.assign(byId("closest"), { hidden: false, textContent: words, onclick: () => goTo(index) });
  }
  addKeys();
  buildPlots();
  seekOnPlots(byId("plots"));
  scrub.max = kept - 1;
  scrub.oninput = () => goTo(scrub.valueAsNumber);
  byId("back").onclick = () => goTo(scrub.valueAsNumber - 1);
  byId("next").onclick = () => goTo(scrub.valueAsNumber + 1);
  byId("play").onclick = () => (playing ? pause() : play());
  addEventListener("keydown", onKey);
  new ResizeObserver(draw).observe(main);
}

if (run.moments.length) start();
