// The spike raster: a sample of Kenyon cells over the whole run, and every one in the present burst.

const BURST_MS = 25;
const SAMPLED_EVERY = 41; // clusters, which spreads the sample over the retina
const BURSTS = run.bursts.map(({ t, kinds, steps }) => ({ t, kinds: bytes(kinds), steps: bytes(steps) }));
// Cells in a cluster, of which one at most fires in a burst.
const KINDS = BURSTS.reduce((most, { kinds }) => Math.max(most, ...kinds), 2);

function rasterKey() {
  const clusters = BURSTS[0].kinds.length, sampled = Math.ceil(clusters / SAMPLED_EVERY) * KINDS;
  return [
    keyEntry(`${sampled} of ${clusters * KINDS} cells, over the run`, colour("flow")),
    keyEntry("all cells, in this burst", colour("heading")),
  ];
}

function drawRaster(moment) {
  const pen = new Pen("raster");
  const { left, right } = PLOT_MARGINS;
  const top = 4, bottom = pen.height - 20, split = pen.width * 0.72;
  const clusters = BURSTS[0].kinds.length, sampled = Math.ceil(clusters / SAMPLED_EVERY) * KINDS;
  const end = run.series.t_s.at(-1);
  const x = scale(0, end, left, split - 20), y = scale(0, sampled, top, bottom);
  const style = colour("flow");
  for (const { t, kinds } of BURSTS) {
    for (let row = 0; row * SAMPLED_EVERY < clusters; row++) {
      const kind = kinds[row * SAMPLED_EVERY];
      if (kind) pen.box(x(t), y(row * KINDS + kind - 1), 1.5, 1.5, style);
    }
  }
  for (const tick of ticks(0, end, split / 110)) pen.text(`${tick} s`, x(tick), bottom + 12, colour("muted"), "center");
  pen.line([[x(moment.t), top], [x(moment.t), bottom]], colour("ink"));
  drawBurst(pen, BURSTS.findLast(({ t }) => t <= moment.t) ?? BURSTS[0], split, pen.width - right, top, bottom);
}

function drawBurst(pen, { kinds, steps }, left, right, top, bottom) {
  const x = scale(0, BURST_MS, left, right), y = scale(0, kinds.length, top, bottom);
  const style = colour("heading");
  pen.box(left, top, right - left, bottom - top, `${colour("rule")}80`);
  kinds.forEach((kind, cluster) => kind && pen.box(x(steps[cluster]), y(cluster), 2.5, 1.5, style));
  for (const ms of [0, 10, 20]) pen.text(`${ms} ms`, x(ms), bottom + 12, colour("muted"), "center");
}
