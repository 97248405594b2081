// The gauge under a value, the trend and the spectrum, as SVG.

const isNumber = Number.isFinite;
const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);

function draw(parent, tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  parent?.append(node);
  return node;
}

function extent(numbers, margin) {
  const low = Math.min(...numbers), high = Math.max(...numbers);
  const room = (high - low || Math.abs(high) || 1) * margin;
  return [low - room, high + room];
}

const scale = ([low, high], from, to) => (x) => from + ((x - low) / (high - low || 1)) * (to - from);
const line = (points) => points.map((point, at) => (at ? "L" : "M") + point).join("");

// Round numbers within the extent: `most` at most.
function ticks([low, high], most) {
  const rough = (high - low) / most, power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((digit) => digit * power).find((size) => size >= rough);
  const found = [];
  for (let n = Math.ceil(low / step); n * step <= high && found.length <= most; n++) {
    found.push(Number((n * step).toPrecision(10)));
  }
  return found;
}

function limitsOf(row) {
  return ["warn", "spec"].flatMap((kind) => (row[kind] ?? []).filter(isNumber).map((at) => [kind, at]));
}

export function gauge(row) {
  const limits = limitsOf(row), reach = row.half_width ?? 0;
  if (!isNumber(row.value) || !(limits.length || row.range || row.scale)) return "";
  const span = [row.value - reach, row.value + reach, ...(row.range ?? row.scale ?? [0])];
  const ends = extent([...span, ...limits.map(([, at]) => at)], 0.05);
  const x = (value) => scale(ends, 1, 99)(value) + "%";
  const svg = draw(null, "svg", { class: "gauge", "aria-hidden": true });
  const bar = (kind, low, high) =>
    draw(svg, "line", { class: kind, x1: x(low), x2: x(high), y1: "50%", y2: "50%" });
  bar("track", ...ends);
  if (row.spec) bar("allowed", row.spec[0] ?? ends[0], row.spec[1] ?? ends[1]);
  for (const [kind, at] of limits) {
    draw(svg, "line", { class: kind, x1: x(at), x2: x(at), y1: "5%", y2: "95%" });
  }
  bar("reach", row.value - reach, row.value + reach);
  draw(svg, "circle", { cx: x(row.value), cy: "50%", r: 4 });
  return svg;
}

// Clears a figure, rules it for these levels, and returns where to draw.
function frame(figure, caption, levels, footRem) {
  const svg = figure.querySelector("svg");
  figure.querySelector("span").textContent = caption;
  svg.replaceChildren();
  const { width, height } = svg.getBoundingClientRect(), unit = rem();
  const [top, bottom] = [0.3 * unit, height - footRem * unit];
  const ends = extent(levels.length ? levels : [0], 0.08), y = scale(ends, bottom, top);
  const marks = levels.length ? ticks(ends, Math.max(3, (bottom - top) / unit / 1.1)) : [];
  const left = (0.7 + 0.42 * Math.max(0, ...marks.map((mark) => `${mark}`.length))) * unit;
  const right = width - 0.4 * unit;
  for (const mark of marks) {
    draw(svg, "path", { class: "rule", d: `M${left},${y(mark)}H${right}` });
    draw(svg, "text", { x: left - 0.5 * unit, y: y(mark), "text-anchor": "end" }, mark);
  }
  return { svg, left, right, top, bottom, y, unit };
}

// With no `row` to follow, it is a strip of verdicts. Outliers and faults have no value to plot.
export function trend(figure, results, row) {
  const plotted = (result) => result.verdict !== "outlier" && isNumber(result.values[row?.name]);
  const limits = row ? limitsOf(row) : [];
  const levels = results.filter(plotted).map((result) => result.values[row.name]);
  const what = row ? `${row.name.replaceAll("_", " ")} ${row.unit}`.trim() : "verdicts";
  const caption = `${what}, last ${results.length}`;
  const all = [...levels, ...limits.map(([, at]) => at), ...(row?.scale ?? [])];
  const { svg, left, right, top, bottom, y, unit } = frame(figure, caption, all, 0.6);
  const x = scale([0, Math.max(results.length - 1, 11)], left + 0.3 * unit, right);
  for (const [kind, at] of limits) draw(svg, "path", { class: kind, d: `M${left},${y(at)}H${right}` });
  const points = results.map((result, at) => plotted(result) && [x(at), y(result.values[row.name])]);
  draw(svg, "path", { class: "path", d: line(points.filter(Boolean)) });
  results.forEach((result, at) => {
    const tone = { "data-tone": result.verdict ?? "plain" };
    const size = (at === results.length - 1 ? 0.3 : 0.19) * unit * (all.length ? 1 : 1.8);
    const [cx, cy] = points[at] || [x(at), all.length ? bottom + 0.2 * unit : (top + bottom) / 2];
    if (["fail", "outlier", "fault"].includes(result.verdict)) {
      const half = size * 1.4; // Results that hold the product differ in shape as well as colour.
      draw(svg, "path", { ...tone, d: `M${cx},${cy - half}l${half},${half}l${-half},${half}l${-half},${-half}z` });
    } else {
      draw(svg, "circle", { ...tone, cx, cy, r: size });
    }
  });
}

export function spectrum(figure, { channels, unit: axisUnit, reading, band }) {
  const levels = [...reading, ...(band?.low ?? []), ...(band?.high ?? [])];
  const against = band ? "against the accepted band" : "";
  const caption = [reading.length ? against : "no reading", axisUnit].filter(Boolean).join(", ");
  const { svg, left, right, bottom, y, unit } = frame(figure, caption, levels, 0.9);
  const named = !isNumber(channels[0]), places = named ? channels.map((_, at) => at) : channels;
  const ends = extent(places, places.length > 1 ? 0 : 0.05), x = scale(ends, left, right);
  const curve = (values) => values.map((value, at) => [x(places[at]), y(value)]).sort((a, b) => a[0] - b[0]);
  if (band) draw(svg, "path", { class: "band", d: line([...curve(band.low), ...curve(band.high).reverse()]) });
  draw(svg, "path", { class: "reading", d: line(curve(reading)) + "h0" });
  const every = Math.ceil(places.length / 5);
  for (const mark of named ? places.filter((at) => at % every === 0) : ticks(ends, 6)) {
    const anchor = x(mark) > right - unit ? "end" : "middle";
    const label = named ? channels[mark].slice(0, 9) : mark;
    draw(svg, "text", { x: x(mark), y: bottom + 0.55 * unit, "text-anchor": anchor }, label);
  }
}
