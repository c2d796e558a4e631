// A Chart of bench/publish/blocks.py as SVG, for one run or for several laid over each other.
"use strict";

siliscope.drawChart = (() => {
  const { element, quantity, interval } = siliscope;
  const COLOURS = 10; // --series-0 to --series-9 of site.css
  const DASHES = ["", "7 4", "2 3", "10 3 2 3"];
  const HEIGHT = 320;
  const MARGIN = { top: 14, right: 20, bottom: 46 };
  const LETTER = 6.4; // pixels, at the ticks' font size

  const colour = (index) => `var(--series-${index % COLOURS})`;
  const bare = (axis) => axis.unit === "1" || axis.unit === "cycles";
  const titleOf = (axis) => (axis.unit === "cycles" ? `${axis.label} (cycles)` : axis.label);
  const textOf = (value, axis) => (typeof value === "string" ? value : quantity(value, axis.unit));
  const tickText = (value, axis) => (value && !bare(axis) ? quantity(value, axis.unit) : quantity(value, "1"));

  function linearTicks(low, high, most, binary = false) {
    const rough = (high - low) / most;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = binary ? 2 ** Math.ceil(Math.log2(rough)) : power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
    const first = Math.ceil(low / step);
    return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
  }

  function logTicks(low, high, most, base) {
    const [first, last] = [low, high].map((end) => Math.floor(Math.log(end) / Math.log(base)));
    const factors = base === 10 && (last - first + 1) * 3 <= most + 3 ? [1, 2, 5] : [1];
    const stride = Math.ceil((last - first + 1) / most);
    const ticks = [];
    for (let power = first - (first % stride); power <= last + 1; power += stride) {
      ticks.push(...factors.map((factor) => factor * base ** power));
    }
    const inside = ticks.filter((tick) => tick >= low && tick <= high);
    return inside.length > 1 ? inside : linearTicks(low, high, most);
  }

  // `at` gives a value's place along the axis, from 0 to 1.
  function numericScale(axis, values, most, horizontal) {
    const usable = values.filter((value) => value !== null && (!axis.log || value > 0));
    if (!axis.log && !horizontal) usable.push(0);
    const warp = axis.log ? Math.log : (value) => value;
    let [low, high] = [Math.min, Math.max].map((end) => warp(usable.length ? usable.reduce((a, b) => end(a, b)) : 1));
    const pad = (high - low) * (horizontal ? 0.02 : 0.06) || Math.abs(high) / 2 || 1;
    [low, high] = [low === 0 && !axis.log && !horizontal ? 0 : low - pad, high + pad];
    const base = axis.unit === "B" || (horizontal && axis.unit === "1") ? 2 : 10;
    const ticks = axis.log ? logTicks(Math.exp(low), Math.exp(high), most, base) : linearTicks(low, high, most, axis.unit === "B");
    return {
      at: (value) => (axis.log && value <= 0 ? 0 : (warp(value) - low) / (high - low)),
      ticks: ticks.map((tick) => [tick, tickText(tick, axis)]),
    };
  }

  function categoryScale(axis, values) {
    const names = [...new Set(values)];
    return {
      at: (value) => (names.indexOf(value) + 0.5) / names.length,
      ticks: names.map((name) => [name, textOf(name, axis)]),
      band: 1 / names.length,
    };
  }

  function frameFor(chart, series, width) {
    const points = series.flatMap((each) => each.points);
    const marked = (axis) => chart.marks.filter((mark) => mark.axis === axis).map((mark) => mark.at);
    const y = numericScale(chart.y, [...points.flatMap(({ y, high }) => [y, Math.min(high ?? y, 1.5 * y)]), ...marked("y")], 7, false);
    const xs = points.map((point) => point.x);
    const categorical = series.some((each) => each.style === "bars") || xs.some((x) => typeof x === "string");
    const x = categorical ? categoryScale(chart.x, xs) : numericScale(chart.x, [...xs, ...marked("x")], Math.max(3, Math.floor(width / 85)), true);
    const longest = (scale) => LETTER * Math.max(1, ...scale.ticks.map(([, text]) => text.length));
    const [left, right] = [longest(y) + 30, width - MARGIN.right];
    const slant = categorical && longest(x) > x.band * (right - left) ? Math.min(longest(x), 220) * 0.6 : 0;
    const floor = HEIGHT - MARGIN.bottom;
    return {
      x, y, left, right, floor, slant,
      across: (value) => left + x.at(value) * (right - left),
      down: (value) => floor - Math.min(Math.max(y.at(value), 0), 1) * (floor - MARGIN.top),
    };
  }

  function axes(chart, { x, y, left, right, floor, slant, across, down }) {
    const text = (content, attributes) => element("text", attributes, content);
    const level = y.ticks.flatMap(([value, label]) => [
      element("line", { class: "grid", x1: left, x2: right, y1: down(value), y2: down(value) }),
      text(label, { x: left - 6, y: down(value) + 4, "text-anchor": "end" }),
    ]);
    const upright = x.ticks.flatMap(([value, label]) => [
      x.band ? null : element("line", { class: "grid", x1: across(value), x2: across(value), y1: MARGIN.top, y2: floor }),
      text(label, {
        transform: `translate(${across(value)} ${floor + 16}) rotate(${slant ? -40 : 0})`,
        "text-anchor": slant ? "end" : "middle",
      }),
    ]);
    const titles = [
      text(titleOf(chart.x), { x: (left + right) / 2, y: floor + slant + 38, "text-anchor": "middle" }),
      text(titleOf(chart.y), { transform: `translate(11 ${floor / 2}) rotate(-90)`, "text-anchor": "middle" }),
    ];
    return [...level, ...upright, element("line", { class: "axis", x1: left, x2: right, y1: floor, y2: floor }), ...titles];
  }

  function marks(chart, { x, left, right, floor, across, down }) {
    return chart.marks.flatMap(({ axis, at, label }, index) => {
      if (axis === "x" && x.band) return [];
      const [x1, x2, y1, y2] = axis === "x" ? [across(at), across(at), MARGIN.top, floor] : [left, right, down(at), down(at)];
      const flipped = x1 + label.length * LETTER > right;
      const place = { x: x1 + (flipped ? -4 : 4), y: axis === "x" ? y1 + 10 + 13 * (index % 3) : y1 - 4 };
      return [
        element("line", { class: "mark", x1, x2, y1, y2 }),
        element("text", { ...place, "text-anchor": flipped && axis === "x" ? "end" : "start" }, label),
      ];
    });
  }

  // The series as one group, and where each of its points came to lie.
  function plot(series, bars, frame) {
    const { across, down } = frame;
    const width = bars.includes(series) ? Math.min((0.8 * frame.x.band * (frame.right - frame.left)) / bars.length, 48) : 0;
    const shift = width * (bars.indexOf(series) + 0.5 - bars.length / 2);
    const spots = series.points.map((point) => ({ x: across(point.x) + shift, y: down(point.y), point, series }));
    const path = (steps, attributes) => element("path", { d: steps.join(""), ...attributes });
    const whiskers = spots.filter(({ point }) => point.low !== null && point.high !== null);
    const fill = { fill: series.colour, "fill-opacity": series.run ? 0.55 / series.run : 1 };
    const shapes = {
      line: () => path(spots.map(({ x, y }, index) => `${index ? "L" : "M"}${x} ${y}`), { "stroke-dasharray": series.dashes }),
      dots: (r = 3.5) => spots.map(({ x, y }) => element("circle", { cx: x, cy: y, r, ...fill })),
      crosses: () => path(spots.map(({ x, y }) => `M${x - 5} ${y - 5}l10 10m0 -10l-10 10`)),
      bars: () => path(spots.map(({ x, y }) => `M${x - width / 2} ${down(0)}V${y}h${width}V${down(0)}z`), { ...fill, stroke: "none" }),
    };
    const drawn = [(shapes[series.style] ?? shapes.line)(), series.style === "line" && spots.length < 40 ? shapes.dots(1.6) : null];
    const spans = path(whiskers.map(({ x, point }) => `M${x} ${down(point.low)}V${down(point.high)}`), { class: width ? "axis" : "span" });
    return [element("g", { class: "series", stroke: series.colour }, ...drawn, spans), spots];
  }

  function followPointer(svg, tip, chart, spots) {
    const ring = element("circle", { class: "ring", r: 6, visibility: "hidden" });
    svg.append(ring);
    svg.onpointermove = svg.onpointerdown = (event) => {
      const box = svg.getBoundingClientRect();
      const distance = ({ x, y }) => Math.hypot(x + box.left - event.clientX, y + box.top - event.clientY);
      const { x, y, point, series } = spots.reduce((a, b) => (distance(b) < distance(a) ? b : a));
      for (const [name, value] of Object.entries({ cx: x, cy: y, visibility: "visible" })) ring.setAttribute(name, value);
      const span = interval(point.y, point.low, point.high, chart.y.unit);
      tip.textContent = `${series.name} at ${textOf(point.x, chart.x)}: ${textOf(point.y, chart.y)}${span && ` (${span})`}`;
    };
    svg.onpointerleave = () => {
      ring.setAttribute("visibility", "hidden");
      tip.textContent = "";
    };
  }

  function render(holder, tip, chart, series) {
    if (!series.length || !holder.clientWidth) return holder.replaceChildren();
    const frame = frameFor(chart, series, holder.clientWidth);
    const bars = series.filter((each) => each.style === "bars");
    const plotted = series.map((each) => plot(each, bars, frame));
    const size = { width: holder.clientWidth, height: HEIGHT + frame.slant, role: "img", "aria-label": chart.title };
    const svg = element("svg", size, axes(chart, frame), plotted.map(([group]) => group), marks(chart, frame));
    followPointer(svg, tip, chart, plotted.flatMap(([, spots]) => spots));
    holder.replaceChildren(svg);
  }

  // Colour tells series apart and dashes tell runs apart. A lone series leaves colour to the runs.
  function styled(layers) {
    const drawn = layers.map(({ chart }) => chart.series.filter((each) => each.points.length));
    const labels = [...new Set(drawn.flat().map((each) => each.label))];
    const byRun = labels.length === 1;
    const series = drawn.flatMap((ofRun, run) =>
      ofRun.map((each) => ({
        ...each,
        layer: layers[run],
        run: byRun ? 0 : run,
        name: layers.length > 1 ? `${layers[run].name}, ${each.label}` : each.label,
        colour: colour(byRun ? run : labels.indexOf(each.label)),
        dashes: DASHES[(layers.length === 1 ? Number(each.style === "dashed") : byRun ? 0 : run) % DASHES.length],
      })),
    );
    const keys = [
      ...(byRun ? [] : labels.map((label, index) => ({ label, stroke: colour(index), hides: label }))),
      ...(layers.length === 1 ? [] : layers).map((layer, run) => ({
        label: layer.name,
        stroke: byRun ? colour(run) : "currentColor",
        dashes: byRun ? "" : DASHES[run % DASHES.length],
        hides: layer,
      })),
    ];
    return [series, keys];
  }

  // `layers` holds {name, chart} for each run.
  return function drawChart(figure, layers) {
    const chart = layers.length > 1 ? { ...layers[0].chart, marks: [] } : layers[0].chart;
    const [series, keys] = styled(layers);
    const hidden = new Set();
    const [holder, tip] = [element("div"), element("output")];
    const redraw = () => render(holder, tip, chart, series.filter((each) => !hidden.has(each.label) && !hidden.has(each.layer)));
    const buttons = keys.map(({ label, stroke, dashes = "", hides }) => {
      const sample = element("line", { x2: 22, y1: 5, y2: 5, stroke, "stroke-width": 3, "stroke-dasharray": dashes });
      const button = element("button", { "aria-pressed": true }, element("svg", { width: 22, height: 10 }, sample), label);
      button.onclick = () => {
        if (!hidden.delete(hides)) hidden.add(hides);
        button.setAttribute("aria-pressed", !hidden.has(hides));
        redraw();
      };
      return button;
    });
    figure.replaceChildren(element("figcaption", {}, chart.title), tip, holder, element("div", { class: "legend" }, buttons));
    let width = 0;
    new ResizeObserver(() => {
      if (figure.clientWidth !== width) requestAnimationFrame(redraw);
      width = figure.clientWidth;
    }).observe(figure);
  };
})();
