// The search box and the filters above the map.

import { binEdges, manifest, namesIn, splits, verdicts } from "data.js";
import { html, newestOnly } from "dom.js";
import { capital, count, percentRange } from "format.js";
import { KINDS } from "kinds.js";
import { choices } from "labels.js";
import { alphabetical } from "rows.js";
import { numberedRows, search } from "search.js";
import { NO_FILTERS, state, update, watch } from "state.js";
import { dropdown, icon, link, verdictTag } from "widgets.js";

const TYPING_PAUSE = 150;
const MOST_VALUES = 2000;

function searchBox() {
  const title = `Search ${manifest.texts.length ? "text or " : manifest.id ? "id or " : ""}row number`;
  const find = newestOnly(
    async (query) => ({ query, matches: await search(query) }),
    (found) => {
      if (found.query !== input.value) return;
      update(found);
      // A number is in many texts too, so the row that has it is opened.
      const row = numberedRows(found.query).find((each) => state.listed.includes(each));
      if (row !== undefined) update({ row, isRowChosen: true, reveal: true });
    },
  );
  let timer;
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => find(input.value), TYPING_PAUSE);
  };
  const input = html("input", { type: "search", placeholder: title, "aria-label": title, oninput });
  watch(["query"], () => input.value !== state.query && (input.value = state.query));
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || state.view !== "map" || event.target.matches("input, select")) return;
    event.preventDefault();
    input.focus();
  });
  return html("label", { class: "field search" }, icon("search"), input);
}

function filter(title, key, options) {
  const field = dropdown(title, [[-1, "All"], ...options], (value) => update({ [key]: Number(value) }));
  watch([key], () => (field.control.value = state[key]));
  return field;
}

/** It shows only while it is set, by a link from the calibration. */
function binFilter() {
  const bins = binEdges.slice(1).map((edge, bin) => [bin, percentRange(binEdges[bin], edge)]);
  const field = filter("Sure", "bin", bins);
  watch(["bin"], () => (field.hidden = state.bin < 0));
  return field;
}

function sliceFilter(name) {
  const values = namesIn(name)
    .slice(0, MOST_VALUES)
    .map((value, index) => [index, value]);
  const onchange = (value) => update({ slices: { ...state.slices, [name]: Number(value) } });
  const field = dropdown(name, [[-1, "All"], ...values.sort(([, a], [, b]) => a.localeCompare(b))], onchange);
  watch(["slices"], () => (field.control.value = state.slices[name] ?? -1));
  return field;
}

function verdictChip(index) {
  const { name, meaning } = verdicts[index];
  const others = () => state.verdicts.filter((each) => each !== index);
  const onclick = () => update({ verdicts: state.verdicts.includes(index) ? others() : [...others(), index] });
  const number = html("span", { class: "count" });
  const chip = html("button", { class: "chip", title: capital(meaning), onclick }, verdictTag(index), " ", number);
  const isInPage = name === "mislabelled" || (manifest.summary.verdicts[name] ?? manifest.summary.no_verdict) > 0;
  watch(["verdictCounts"], () => {
    number.textContent = count(state.verdictCounts[index]);
    chip.ariaPressed = state.verdicts.includes(index);
  });
  return isInPage && chip;
}

export function filterBar() {
  const names = alphabetical(choices).map((label) => [label, choices[label]]);
  const clear = link(() => update(NO_FILTERS), "Clear the filters");
  const chips = [...verdicts.keys()].map(verdictChip);
  const bar = html(
    "fieldset",
    { class: "filters", "aria-label": "Filters", disabled: "" },
    html(
      "div",
      { class: "toolbar" },
      searchBox(),
      splits.length > 1 &&
        filter(
          "Split",
          "split",
          splits.map(({ index, name }) => [index, name]),
        ),
      names.length > 0 && [filter("Label", "label", names), filter("Predicted", "predicted", names)],
      KINDS.length > 0 &&
        filter(
          "Show",
          "kind",
          KINDS.map(({ title }, index) => [index, title]),
        ),
      binFilter(),
      manifest.slices.map(sliceFilter),
    ),
    html("div", { class: "chips" }, chips, clear),
  );
  watch(["passing"], () => {
    const { split, label, predicted, kind, bin, slices, matches } = state;
    clear.hidden =
      Math.max(split, label, predicted, kind, bin, ...Object.values(slices)) < 0 &&
      !matches &&
      !state.verdicts.length &&
      !state.queue;
  });
  watch(["isLoaded"], () => (bar.disabled = false));
  return bar;
}
