// A run's page: its charts, and the search that a link to a metric lands on.
"use strict";

(async () => {
  if (!document.querySelector(".generated #run")) return;
  const { element, load, metricOf, metricCell, metricName, matcher, listing, headRow } = siliscope;
  const search = document.getElementById("metric-search");
  const list = document.getElementById("metric-list");

  async function showMatching(matches) {
    const metrics = (await load("metrics.js")).filter(([address]) => matches(address)).map(metricOf);
    const cells = (metric) => [element("td", {}, metricName(metric.address)), metricCell(metric)];
    list.replaceChildren(...listing(headRow(["Metric", "Value"]), metrics, cells));
  }

  async function showLinked() {
    const wanted = decodeURIComponent(location.hash.slice(1));
    if (!wanted.includes("/")) return;
    await showMatching((address) => address === wanted);
    list.querySelector("tbody tr")?.classList.add("linked");
    list.scrollIntoView({ block: "center" });
  }

  search.addEventListener("input", () => showMatching(matcher(search.value)));
  addEventListener("hashchange", showLinked);
  const charts = new Map((await load("overview.js")).charts.map(([name, , chart]) => [name, chart]));
  for (const figure of document.querySelectorAll("figure[data-chart]")) {
    siliscope.drawChart(figure, [{ chart: charts.get(figure.dataset.chart) }]);
  }
  // The charts push the page's end down as they are drawn.
  requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(showLinked)));
})();
