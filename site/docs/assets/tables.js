// Sorting a table by a column, and choosing which suite's columns the front page shows.
"use strict";

(() => {
  const collator = new Intl.Collator("en", { numeric: true });

  function keyOf(cell) {
    const { value } = cell.dataset;
    if (value !== undefined) return value === "" ? null : Number(value);
    return cell.textContent === "–" ? null : cell.textContent;
  }

  function sort(table, header) {
    const sign = header.getAttribute("aria-sort") === "descending" ? 1 : -1;
    for (const each of header.parentElement.cells) each.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const keyed = [...table.tBodies[0].rows].map((row) => [keyOf(row.cells[header.cellIndex]), row]);
    keyed.sort(([a], [b]) => {
      if (a === null || b === null) return (a === null) - (b === null); // gaps go last either way
      return sign * (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b));
    });
    table.tBodies[0].append(...keyed.map(([, row]) => row));
  }

  for (const table of document.querySelectorAll("table.sortable")) {
    for (const header of table.tHead.rows[0].cells) {
      header.tabIndex = 0;
      header.addEventListener("click", () => sort(table, header));
      header.addEventListener("keydown", (event) => event.key === "Enter" && sort(table, header));
    }
  }

  function showSuite(section, suite) {
    const table = section.querySelector("table");
    for (const header of table.querySelectorAll("th[data-suite]")) {
      const shown = suite ? header.dataset.suite === suite : "leading" in header.dataset;
      for (const row of table.rows) row.cells[header.cellIndex].hidden = !shown;
    }
    for (const button of section.querySelectorAll("button")) {
      button.setAttribute("aria-pressed", button.dataset.suite === suite);
    }
  }

  for (const button of document.querySelectorAll(".machines button")) {
    button.addEventListener("click", () => showSuite(button.closest("section"), button.dataset.suite));
  }
})();
