// The instruction explorer: forms by name and extension, with CPUs side by side.
"use strict";

(async () => {
  const list = document.querySelector(".generated #forms");
  if (!list) return;
  const { element, load, matcher, listing, remember, recall } = siliscope;
  const SHOWN_AT_FIRST = 4;
  const FIGURES = [["latency", "Latency"], ["reciprocal_throughput", "1/Throughput"]];
  const boxes = [...document.querySelectorAll("#explorer [type=checkbox]")];
  const [search, extension, mode] = ["form-search", "extension", "mode"].map((id) => document.getElementById(id));
  let [cpus, forms] = [[], []];

  function figureCells(form, figures, cpu) {
    return FIGURES.map(([name], index) => {
      if (!figures) return element("td");
      const address = `cpu/${name}/cpu/inst=${form.name.replaceAll(" ", "_")}${form.mode === 32 ? "/mode=32" : ""}`;
      const text = figures[index] ?? "–";
      return element("td", {}, element("a", { class: "metric", href: `runs/${cpu.value}/index.html#${encodeURI(address)}` }, text));
    });
  }

  function show() {
    const matches = matcher(search.value);
    const found = forms.filter((form) => form.mode === Number(mode.value) && (!extension.value || form.extension === extension.value) && matches(form.name));
    // Whoever types "add" wants add before addps, and that before vaddps.
    const typed = search.value.trim().toLowerCase().split(" ")[0];
    const rank = ({ name }) => (`${name} `.startsWith(`${typed} `) ? 0 : name.startsWith(typed) ? 1 : 2);
    const ranked = [0, 1, 2].flatMap((wanted) => found.filter((form) => rank(form) === wanted));
    const head = [
      element("tr", {}, ["Form", "Extension"].map((name) => element("th", { rowspan: 2 }, name)), cpus.map((cpu) => element("th", { colspan: 2 }, cpu.dataset.name))),
      element("tr", {}, cpus.flatMap(() => FIGURES.map(([, title]) => element("th", {}, title)))),
    ];
    const cells = (form) => [
      element("td", { class: "form" }, form.name),
      element("td", {}, form.extension),
      ...cpus.flatMap((cpu, index) => figureCells(form, form.figures[index], cpu)),
    ];
    list.replaceChildren(...listing(head, ranked, cells));
  }

  async function loadChosen(wantedExtension) {
    const asked = boxes.filter((box) => box.checked);
    const tables = await Promise.all(asked.map((box) => load(`runs/${box.value}/instructions.js`)));
    if (boxes.some((box) => box.checked !== asked.includes(box))) return;
    const merged = new Map();
    tables.forEach((rows, cpu) => {
      for (const [name, extension, mode, ...figures] of rows) {
        const key = `${name} ${mode}`;
        if (!merged.has(key)) merged.set(key, { name, extension, mode, figures: [] });
        merged.get(key).figures[cpu] = figures;
      }
    });
    [cpus, forms] = [asked, [...merged.keys()].sort().map((key) => merged.get(key))];
    const names = [...new Set(forms.map((form) => form.extension))].filter(Boolean).sort();
    extension.replaceChildren(extension.options[0], ...names.map((name) => new Option(name, name, false, name === wantedExtension)));
    show();
  }

  function keepAddress() {
    const chosen = boxes.filter((box) => box.checked).map((box) => box.value);
    remember({ cpus: chosen.join(","), form: search.value, extension: extension.value, mode: mode.value === "32" ? "32" : "" });
  }

  const named = recall("cpus").split(",").filter((id) => boxes.some((box) => box.value === id));
  boxes.forEach((box, index) => {
    box.checked = named.length ? named.includes(box.value) : index < SHOWN_AT_FIRST;
    box.onchange = () => loadChosen(extension.value).then(keepAddress);
  });
  for (const control of [search, extension, mode]) {
    control.oninput = () => {
      show();
      keepAddress();
    };
  }
  search.value = recall("form");
  mode.value = recall("mode") === "32" ? "32" : "64";
  await loadChosen(recall("extension"));
})();
