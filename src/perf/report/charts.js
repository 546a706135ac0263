// The page's drawings. Text only ever enters the page as text nodes.
"use strict";

const SVG_TAGS = new Set(["svg", "path", "line", "rect", "circle", "text", "title"]);

/** @param {string} tag @param {Record<string, any>} attributes @param {...any} children @returns {any} */
function make(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(3)) if (child || child === 0) node.append(child);
  return node;
}

/** @param {number} value @param {number} step @param {string[]} units @returns {string} */
function scaled(value, step, units) {
  let at = 0;
  for (; value >= step * 0.9995 && at + 1 < units.length; at++) value /= step;
  return `${+value.toPrecision(3)} ${units[at]}`;
}

/** @param {string} metric @returns {boolean} */
const isTime = (metric) => !["rate", "bandwidth", "worst-interval"].includes(metric);
/** @param {number} bytes @returns {string} */
const sizeText = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);

/** @param {number} value @param {string} metric @returns {string} */
function figureText(value, metric) {
  if (isTime(metric)) return scaled(value * 1e9, 1000, ["ns", "µs", "ms", "s"]);
  return scaled(value, 1000, metric === "rate" ? ["pps", "kpps", "Mpps", "Gpps"] : ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]);
}

/** A logarithmic axis over some values, with round ticks.
 * @param {number[]} values @param {number} from @param {number} to @returns {{at: (value: number) => number, ticks: number[]}} */
function logAxis(values, from, to) {
  const low = Math.log10(Math.min(...values)) - 0.12, high = Math.log10(Math.max(...values)) + 0.12;
  const steps = high - low > 2.5 ? [1] : high - low > 0.7 ? [1, 2, 5] : [1, 1.5, 2, 3, 4, 5, 7];
  const ticks = [];
  for (let power = Math.floor(low); power <= high; power++)
    ticks.push(...steps.map((step) => step * 10 ** power).filter((tick) => Math.log10(tick) >= low && Math.log10(tick) <= high));
  return { at: (value) => from + (to - from) * Math.min(Math.max((Math.log10(value) - low) / (high - low), 0), 1), ticks };
}

/** @param {number[][]} points @param {string} kind @returns {SVGElement} */
const trace = (points, kind) => make("path", { class: kind, d: points.map((point, i) => (i ? "L" : "M") + point).join("") });

/** @param {number} x @param {number} y @param {boolean} bad @param {string} title @returns {SVGElement} */
function mark(x, y, bad, title) {
  const shape = bad ? make("path", { class: "cross", d: `M${x - 5},${y - 5}l10,10m0,-10l-10,10` }) : make("circle", { class: "dot", cx: x, cy: y, r: 3 });
  shape.append(make("title", {}, title));
  return shape;
}

const PLOT = { left: 62, right: 366, top: 10, bottom: 180 };

/** @param {string} label @param {any} y @param {string} metric @param {[number, string][]} xTicks @param {any[]} content @returns {SVGElement} */
function plot(label, y, metric, xTicks, content) {
  return make("svg", { width: 384, height: 204, viewBox: "0 0 384 204", role: "img", "aria-label": label },
    y.ticks.map((tick) => [make("line", { class: "grid", x1: PLOT.left, x2: PLOT.right, y1: y.at(tick), y2: y.at(tick) }),
      make("text", { x: PLOT.left - 5, y: y.at(tick) + 4, "text-anchor": "end" }, figureText(tick, metric))]),
    xTicks.map(([x, text]) => make("text", { x, y: 197, "text-anchor": "middle" }, text)), content);
}

/** One test against message size. What lies outside the envelope is shaded.
 * @param {any[]} points @returns {SVGElement} */
function curve(points) {
  const metric = points[0].metric;
  const band = (point) => (point.best !== point.worst ? [point.worst, point.best] : point.interval || [point.median, point.median]);
  const near = (point) => [point.min, point.max].filter((limit) => limit && Math.abs(Math.log10(limit / point.median)) < 1.5);
  const y = logAxis(points.flatMap((point) => [point.median, ...band(point), ...near(point), point.a || point.median]), PLOT.bottom, PLOT.top);
  const x = logAxis(points.map((point) => point.size || 0.5), PLOT.left, PLOT.right);
  const xOf = (point) => x.at(point.size || 0.5);
  const along = (pick) => points.filter(pick).map((point) => [xOf(point), y.at(pick(point))]);
  const limits = [["min", PLOT.bottom], ["max", PLOT.top]].map(([key, edge]) => {
    const line = along((point) => near(point).includes(point[key]) && point[key]).flatMap(([at, height]) => [[at - 6, height], [at + 6, height]]);
    return line.length > 0 && [trace([[line[0][0], edge], ...line, [line.at(-1)[0], edge]], "outside"), trace(line, "limit")];
  });
  const every = Math.ceil(points.length / 6);
  return plot(points[0].name, y, metric, points.filter((_, i) => i % every === 0).map((point) => [xOf(point), sizeText(point.size)]), [
    limits, trace([...along((point) => band(point)[0]), ...along((point) => band(point)[1]).reverse()], "band"),
    trace(along((point) => point.a), "other"), trace(along((point) => point.median), "line"),
    points.map((point) => mark(xOf(point), y.at(point.median), point.bad, `${sizeText(point.size)}: ${figureText(point.median, metric)}`))]);
}

/** Time against percentile, with the tail stretched. @param {any} item @returns {SVGElement} */
function distribution(item) {
  const points = item.distribution.filter(([, value]) => value > 0);
  const y = logAxis(points.map(([, value]) => value), PLOT.bottom, PLOT.top);
  const x = (percent) => PLOT.left + 6 + (PLOT.right - PLOT.left - 12) * Math.min(-Math.log10(1 - percent / 100), 5) / 5;
  return plot(item.cells[0], y, "latency", [50, 90, 99, 99.9, 99.99, 100].map((percent) => [x(percent), percent < 100 ? `p${percent}` : "max"]),
    [trace(points.map(([percent, value]) => [x(percent), y.at(value)]), "line"),
      points.map(([percent, value]) => mark(x(percent), y.at(value), false, `p${percent}: ${figureText(value, "latency")}`))]);
}

/** A labelled row for each item, over one horizontal axis.
 * @param {string} label @param {any[]} items @param {[number, string][]} ticks @param {(item: any, y: number) => any} draw @returns {SVGElement} */
function strips(label, items, ticks, draw) {
  const height = 20 * items.length + 24;
  return make("svg", { width: 1000, height, viewBox: `0 0 1000 ${height}`, role: "img", "aria-label": label },
    ticks.map(([x, text]) => [make("line", { class: "grid", x1: x, x2: x, y1: 0, y2: height - 20 }), make("text", { x, y: height - 5, "text-anchor": "middle" }, text)]),
    items.map((item, i) => [make("text", { x: 390, y: 20 * i + 14, "text-anchor": "end" }, item.cells.slice(0, 4).join(", ").slice(0, 68)), draw(item, 20 * i + 10)]));
}

/** @param {any[]} items @returns {SVGElement} */
function roundStrips(items) {
  const x = logAxis(items.flatMap((item) => item.rounds), 400, 980);
  return strips("latency of each round", items, x.ticks.map((tick) => [x.at(tick), figureText(tick, "latency")]), (item, y) =>
    item.rounds.map((value) => make("circle", { class: "dot", cx: x.at(value), cy: y, r: 3, opacity: 0.45 })));
}

/** @param {any[]} items @param {number} tolerance @returns {SVGElement} */
function slowdowns(items, tolerance) {
  const reach = Math.min(Math.max(2 * tolerance, 0.02, ...items.flatMap((item) => [item.slowdown, ...(item.slowdown_interval || [])]).map(Math.abs)), 1) * 1.1;
  const step = [0.01, 0.02, 0.05, 0.1, 0.2, 0.25].find((size) => reach / size < 5);
  const x = (value) => 690 + 290 * Math.min(Math.max(value / reach, -1), 1);
  const ticks = [-4, -3, -2, -1, 0, 1, 2, 3, 4].filter((i) => Math.abs(i * step) <= reach).map((i) => [x(i * step), `${i > 0 ? "+" : ""}${Math.round(100 * i * step)}%`]);
  return strips("slowdowns", items, ticks, (item, y) => [
    make("rect", { class: "outside", x: x(tolerance), y: y - 10, width: 980 - x(tolerance), height: 20 }), trace([[x(tolerance), y - 10], [x(tolerance), y + 10]], "limit"),
    trace((item.slowdown_interval || []).map((end) => [x(end), y]), "line"), mark(x(item.slowdown), y, item.verdict === "fail", item.cells[6])]);
}

/** Lightness alone carries the figure, on a scale at least 25% wide so that noise stays pale. A case
 * that did not pass is orange and, where there is room, crossed. html.c gives the cells' code.
 * @param {any} group @param {string[]} names @returns {Node[]} */
function heatMap(group, names) {
  const cells = atob(group.heat), count = names.length;
  const order = names.map((_, i) => i).sort((a, b) => names[a].localeCompare(names[b], "en", { numeric: true }));
  const rows = group.within ? [0] : order;
  const side = Math.min(44, Math.max(1, Math.floor(512 / count))), margin = 56, scale = 2;
  const range = Math.log(group.worst / group.best) || 0;
  const valueOf = (code) => group.best * Math.exp(range * ((code & 127) - 1) / 125);
  const colours = Array.from({ length: 256 }, (_, code) => {
    const depth = ((code & 127) - 1) / 125 * Math.min(Math.abs(range) / Math.log(1.25), 1);
    if ((code & 127) === 127) return [0, 0, 0];
    return code === 0 ? [255, 255, 255] : code & 128 ? [214, 96, 10] : [214 - 200 * depth, 230 - 160 * depth, 246 - 110 * depth];
  });
  const image = new ImageData(count, rows.length), bad = [];
  rows.forEach((from, y) => order.forEach((to, x) => {
    const code = cells.charCodeAt(from * count + to), at = 4 * (y * count + x), colour = colours[code];
    for (let i = 0; i < 4; i++) image.data[at + i] = i < 3 ? colour[i] : 255;
    if (code & 128 && (side >= 10 || bad.length <= 200)) bad.push([margin + x * side, margin + y * side]);
  }));
  const small = make("canvas", { width: count, height: rows.length });
  small.getContext("2d").putImageData(image, 0, 0);
  const tall = group.within ? Math.max(side, 24) : side, width = margin + side * count + 8, height = margin + tall * rows.length + 8;
  const canvas = make("canvas", { width: width * scale, height: height * scale, style: `width:${width}px`, role: "img", "aria-label": `heat map of ${group.name}` });
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(small, margin, margin, side * count, tall * rows.length);
  pen.strokeStyle = side >= 10 ? "#fff" : "#000";
  pen.lineWidth = side >= 10 ? 2 : 1;
  // A lone bad pair among thousands would be too small to see without a frame.
  for (const [x, y] of side >= 10 || bad.length <= 200 ? bad : []) {
    if (side < 10) pen.strokeRect(x - 3, y - 3, side + 6, side + 6);
    else pen.stroke(new Path2D(`M${x + side * 0.3},${y + side * 0.3}l${side * 0.4},${side * 0.4}m0,${-side * 0.4}l${-side * 0.4},${side * 0.4}`));
  }
  pen.font = "11px system-ui, sans-serif";
  pen.fillStyle = "#5b6675";
  pen.textBaseline = "middle";
  for (let i = 0; i < count; i += Math.ceil(16 / side)) {
    const name = names[order[i]].split(".")[0].slice(-9), middle = margin + (i + 0.5) * side;
    if (!group.within) pen.fillText(name, margin - 4 - pen.measureText(name).width, middle);
    pen.save();
    pen.rotate(-Math.PI / 2);
    pen.fillText(name, 4 - margin, middle);
    pen.restore();
  }
  const idle = group.best ? `best ${figureText(group.best, group.metric)}, median ${figureText(group.median, group.metric)}, worst ${figureText(group.worst, group.metric)}` : "no figures";
  const readout = make("div", { class: "hint" }, idle);
  canvas.onmousemove = (event) => {
    const zoom = width / canvas.clientWidth;
    const from = rows[Math.floor((event.offsetY * zoom - margin) / tall)], to = order[Math.floor((event.offsetX * zoom - margin) / side)];
    const code = from === undefined || to === undefined ? 0 : cells.charCodeAt(from * count + to);
    readout.textContent = !code ? idle
      : `${group.within ? "" : `${names[from]} to `}${names[to]}: ${(code & 127) === 127 ? "error" : `about ${figureText(valueOf(code), group.metric)}`}`;
  };
  return [canvas, readout];
}
