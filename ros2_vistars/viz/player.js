// The controls: play, scrub, and the legends' tick boxes.

// Fill a legend from [name, colour, ticked], and return whether a name is ticked now.
function legend(id, entries) {
  const boxes = new Map();
  for (const [name, style, checked = true] of entries) {
    const box = Object.assign(document.createElement("input"), { type: "checkbox", checked, onchange: draw });
    const label = byId(id).appendChild(document.createElement("label"));
    label.style.color = style;
    label.append(box, name);
    boxes.set(name, box);
  }
  return (name) => boxes.get(name)?.checked;
}

const scrub = byId("scrub");
const viewShows = legend("layers", [
  ["flow", colour("flow")], ["without rotation", colour("flow")], ["heading", colour("heading")],
  ["objects", colour("obstacle")], ["movers", colour("mover")],
  ["floor", colour("floor")], ["expansion", colour("path"), false],
]);
const planShows = legend("plan-legend", [
  ["path", colour("path")], ["remembered", colour("obstacle")],
  ...(run.plan?.outlines.length ? [["scene", colour("muted")]] : []),
  ...(run.plan?.taught.length ? [["taught", colour("heading")]] : []),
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
  byId("clock").textContent = `${moment.t.toFixed(2)} s`;
  byId("status").textContent = byId("status").title = moment.status;
  drawView(moment, image, viewShows);
  if (run.plan) drawPlan(moment, planShows);
  drawField(moment, fieldShows);
  if (run.bursts.length) drawRaster(moment);
  drawPlots(moment);
  document.body.dataset.drawn = index;
}

function seek(seconds) {
  const index = Math.max(0, run.moments.findLastIndex((moment) => moment.t <= seconds));
  if (index === scrub.valueAsNumber) return;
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

function dragOnPlots(event) {
  if (!event.buttons) return;
  const { left, right } = PLOT_MARGINS;
  pause();
  seek(scale(left, event.target.clientWidth - right, 0, run.moments.at(-1).t)(event.offsetX));
}

function onKey(event) {
  if (event.target !== document.body && event.target !== scrub) return;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (event.key !== " " && !step) return;
  event.preventDefault();
  if (!step) return byId("play").click();
  scrub.valueAsNumber += step;
  scrub.oninput();
}

function start() {
  const main = document.querySelector("main");
  const { aspect } = run.moments[0];
  const kept = run.moments.length;
  main.hidden = false;
  main.classList.toggle("wide", aspect > 2);
  main.classList.toggle("no-plan", !run.plan);
  main.classList.toggle("route", run.bursts.length > 0);
  byId("raster-panel").hidden = !run.bursts.length;
  byId("plan-panel").hidden = !run.plan;
  Object.assign(byId("view").style, { aspectRatio: aspect, maxWidth: `${640 * aspect}px` });
  byId("note").textContent =
    `Showing ${kept < run.steps ? `${kept} of ${run.steps} frames, evenly spaced` : "every frame"}. ` +
    `${run.plan ? "" : "With no odometry there is no path to draw. "}Space plays; the arrow keys step.`;
  scrub.max = kept - 1;
  scrub.value = Math.floor(kept * 0.4); // the first frame has no flow to show
  scrub.oninput = () => { pause(); draw(); };
  byId("play").onclick = () => (playing ? pause() : play());
  byId("plots").onpointerdown = byId("plots").onpointermove = dragOnPlots;
  addEventListener("keydown", onKey);
  new ResizeObserver(draw).observe(main);
}

if (run.moments.length) start();
