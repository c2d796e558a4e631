// What the other scripts share. Records' text reaches the page through `element` alone, as text.
"use strict";

const siliscope = (() => {
  const SVG_TAGS = new Set(["svg", "g", "path", "line", "rect", "circle", "text"]);
  const LARGE = [[1e15, "P"], [1e12, "T"], [1e9, "G"], [1e6, "M"], [1e3, "k"], [1, ""]];
  const SMALL = [[1, ""], [1e-3, "m"], [1e-6, "µ"], [1e-9, "n"]];
  // As in bench/results/units.py.
  const PREFIXES = {
    B: [[2 ** 40, "Ti"], [2 ** 30, "Gi"], [2 ** 20, "Mi"], [2 ** 10, "Ki"], [1, ""]],
    "B/s": LARGE.slice(2),
    Hz: LARGE.slice(3),
    "FLOP/s": LARGE,
    "FLOP/J": LARGE,
    s: SMALL,
    J: SMALL,
  };
  const MOST_ROWS = 60;
  const MOST_CELLS = 800;
  const requests = new Map();

  function element(tag, attributes = {}, ...children) {
    const made = SVG_TAGS.has(tag)
      ? document.createElementNS("http://www.w3.org/2000/svg", tag)
      : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children.flat().filter((child) => child !== null));
    return made;
  }

  function load(path) {
    if (!requests.has(path)) {
      const request = new Promise((resolve, reject) => {
        const script = element("script", { src: path });
        Object.assign(script, { resolve, onerror: reject });
        document.head.append(script);
      });
      requests.set(path, request);
    }
    return requests.get(path);
  }

  const formats = new Map();
  function number(value, digits = 4) {
    const decimals = value ? digits - 1 - Math.floor(Math.log10(Math.abs(value))) : 0;
    if (decimals > digits + 3) return value.toExponential(1);
    const maximumFractionDigits = Math.max(decimals, 0);
    if (!formats.has(decimals)) formats.set(decimals, new Intl.NumberFormat("en", { maximumFractionDigits }));
    return formats.get(decimals).format(value);
  }

  function prefixed(value, unit) {
    const prefixes = PREFIXES[unit];
    if (!prefixes || !value) return [1, unit === "1" ? "" : unit];
    const [divisor, prefix] = prefixes.find(([least]) => Math.abs(value) >= least) ?? prefixes.at(-1);
    return [divisor, prefix + unit];
  }

  function quantity(value, unit) {
    const [divisor, label] = prefixed(value, unit);
    return `${number(value / divisor)} ${label}`.trim();
  }

  function interval(value, low, high, unit) {
    if (low === null || high === null) return "";
    const [from, to] = [low, high].map((end) => number(end / prefixed(value, unit)[0]));
    return from === to ? "" : `${from} to ${to}`;
  }

  function metricOf([address, unit, value, low, high, bound, reason]) {
    return { address, unit, value, low, high, bound, reason };
  }

  function metricCell(metric, page = "") {
    const { address, unit, value, low, high, bound, reason } = metric;
    const text = value === null ? "unknown" : (bound ? "≥ " : "") + quantity(value, unit);
    const link = element("a", { class: "metric", href: `${page}#${encodeURI(address)}` }, text);
    const note = element("small", {}, reason ?? interval(value, low, high, unit));
    return element("td", { "data-value": value ?? "" }, link, note);
  }

  const metricName = (address) => address.replaceAll("/", " · ");

  // Tests whether a text holds every word typed, in any order and letter case.
  function matcher(typed) {
    const words = typed.toLowerCase().split(/[\s,]+/).filter(Boolean);
    return (text) => {
      const lower = text.toLowerCase();
      return words.every((word) => lower.includes(word));
    };
  }

  // A table of the first items; drawing thousands of rows would make typing lag.
  function listing(head, items, cellsOf) {
    const columns = items.length ? cellsOf(items[0]).length : 1;
    const rows = items.slice(0, Math.min(MOST_ROWS, Math.ceil(MOST_CELLS / columns))).map((item) => element("tr", {}, cellsOf(item)));
    const table = element("table", { class: "figures" }, element("thead", {}, head), element("tbody", {}, rows));
    const count = items.length > rows.length ? `The first ${rows.length} of ${number(items.length)}; type to narrow them.` : "";
    return [element("div", { class: "scroll" }, table), element("p", { class: "byline" }, items.length ? count : "Nothing matches.")];
  }

  const headRow = (names) => element("tr", {}, names.map((name) => element("th", {}, name)));

  // Keeps the page's state in its address, so that the address can be shared.
  function remember(state) {
    const query = Object.entries(state)
      .filter(([, value]) => value !== "")
      .map(([name, value]) => `${name}=${encodeURIComponent(value).replaceAll("%2C", ",")}`);
    history.replaceState(null, "", query.length ? `?${query.join("&")}` : location.pathname);
  }

  const recall = (name) => new URLSearchParams(location.search).get(name) ?? "";
  const loaded = (script, content) => script.resolve(content);

  return { element, load, loaded, number, quantity, interval, metricOf, metricCell, metricName, matcher, listing, headRow, remember, recall };
})();
