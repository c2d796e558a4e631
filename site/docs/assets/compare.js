// The comparison page: ratios and overlaid charts of the runs that the address names.
"use strict";

(() => {
  const page = document.querySelector(".generated #compare");
  if (!page) return;
  const { element, load, number, metricOf, metricCell, metricName, matcher, listing, headRow, remember, recall } = siliscope;
  const boxes = new Map([...page.querySelectorAll("[type=checkbox]")].map((box) => [box.value, box]));
  const result = document.getElementById("comparison");
  let chosen = [...new Set(recall("runs").split(","))].filter((id) => boxes.has(id));

  const nameOf = (id) => `${boxes.get(id).dataset.name} · ${id.slice(-4)}`;

  function cells(name, metrics, ids) {
    const [first] = metrics;
    const figures = metrics.map((metric, index) => {
      if (!metric) return element("td", {}, "–");
      const cell = metricCell(metric, `runs/${ids[index]}/index.html`);
      const comparable = first?.value && metric.value !== null && metric.unit === first.unit && !first.bound && !metric.bound;
      if (index && comparable) cell.firstChild.after(element("span", { class: "ratio" }, `${number(metric.value / first.value, 3)}×`));
      return cell;
    });
    return [element("td", {}, name), ...figures];
  }

  // From each run's [key, item] pairs to each key's items, with a gap for a run that lacks one.
  function joined(pairsOfRuns) {
    const found = new Map();
    pairsOfRuns.forEach((pairs, run) => {
      for (const [key, item] of pairs) {
        if (!found.has(key)) found.set(key, Array(pairsOfRuns.length).fill(null));
        found.get(key)[run] = item;
      }
    });
    return [...found];
  }

  function charts(overviews, ids) {
    const layersOfRuns = overviews.map(({ charts }, run) => charts.map(([key, suite, chart]) => [`${key} ${chart.x.unit} ${chart.y.unit}`, { suite, chart, name: nameOf(ids[run]) }]));
    const shared = joined(layersOfRuns).map(([, layers]) => layers.filter(Boolean)).filter((layers) => layers.length > 1);
    return shared.flatMap((layers, index) => {
      const figure = element("figure", { class: "chart" });
      siliscope.drawChart(figure, layers);
      return layers[0].suite === shared[index - 1]?.[0].suite ? [figure] : [element("h2", {}, layers[0].suite), figure];
    });
  }

  function everyMetric(ids) {
    const search = element("input", { type: "search", "aria-label": "Search the metrics", placeholder: "Search the metrics, such as: bandwidth l2" });
    const list = element("div");
    let all;
    search.oninput = async () => {
      all ??= Promise.all(ids.map((id) => load(`runs/${id}/metrics.js`))).then((runs) => joined(runs.map((rows) => rows.map((row) => [row[0], metricOf(row)]))));
      const [rows, matches] = [await all, matcher(search.value)];
      const head = headRow(["Metric", ...ids.map(nameOf)]);
      list.replaceChildren(...listing(head, rows.filter(([address]) => matches(address)), ([address, metrics]) => cells(metricName(address), metrics, ids)));
    };
    return [element("h2", {}, "Every metric"), element("p", {}, search), list];
  }

  async function show() {
    const ids = chosen;
    if (ids.length < 2) return result.replaceChildren(element("p", { class: "byline" }, `Pick ${ids.length ? "one more run" : "two runs"}.`));
    const overviews = await Promise.all(ids.map((id) => load(`runs/${id}/overview.js`)));
    if (ids !== chosen) return;
    const headlines = joined(overviews.map((each) => each.headlines.map(([label, row]) => [label, metricOf(row)]))).filter(([, metrics]) => metrics.filter(Boolean).length > 1);
    const table = listing(headRow(["Headline", ...ids.map(nameOf)]), headlines, ([label, metrics]) => cells(label, metrics, ids));
    result.replaceChildren(element("h2", {}, "Headlines"), ...table, ...charts(overviews, ids), ...everyMetric(ids));
  }

  for (const [id, box] of boxes) {
    box.checked = chosen.includes(id);
    box.onchange = () => {
      chosen = box.checked ? [...chosen, id] : chosen.filter((each) => each !== id);
      remember({ runs: chosen.join(",") });
      show();
    };
  }
  document.getElementById("run-search").oninput = ({ target }) => {
    const matches = matcher(target.value);
    for (const box of boxes.values()) box.parentElement.hidden = !box.checked && !matches(box.parentElement.textContent);
  };
  show();
})();
