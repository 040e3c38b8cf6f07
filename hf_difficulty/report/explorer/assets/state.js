// What the reader has chosen, and the rows that follow from it.

import { columns, manifest, rowCount, scores, splits, verdicts } from "data.js";
import { KINDS } from "kinds.js";
import { holding } from "labels.js";
import { flagsInside } from "rows.js";

export const NO_FILTERS = {
  split: -1,
  label: -1,
  predicted: -1,
  kind: -1,
  bin: -1, // of the calibration
  slices: {},
  queue: null, // rows to list in this order, in place of the sorted ones
  queueKind: null,
  verdicts: [],
  query: "",
  matches: null,
};

/** The order of review.csv. */
export const REVIEW_ORDER = { by: "page:order", isDescending: false };

const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const listeners = [];

export const state = {
  ...NO_FILTERS,
  view: "map",
  isDark: darkScheme.matches,
  isLoaded: false, // until then there are only the columns of the first draw
  x: manifest.across.find((name) => scores[name]?.high > 0) ?? "confidence",
  y: scores.confidence.known || !scores.predicted_probability ? "confidence" : "predicted_probability",
  colour: "verdict",
  sort: REVIEW_ORDER,
  viewedSplit: -1, // in the views that show one split at a time
  unknown: [], // the parts of the address that were left out
  listed: [], // the rows of the table, in its order
  reviewer: "you",
  estimate: null,
  trouble: null, // why decisions are not being saved
  box: null, // its two sides, each `{score, from, to}`
  selection: null, // a flag for each row in the box, whatever the filters
  row: -1,
  isRowChosen: false, // whether the reader went to `row`, which then stays; else it is the first of the list
  isRowOpen: false, // whether they asked to see it; a narrow screen shows it only then
  passing: new Uint32Array(), // the rows that pass the filters
  verdictCounts: [], // among the rows that pass every other filter and lie in the box
};

/** Calls `listener` after each update that changes one of `keys`. */
export function watch(keys, listener) {
  listeners.push({ keys, listener });
}

export function update(changes) {
  if (KINDS[changes.kind]?.sort) changes.sort ??= KINDS[changes.kind].sort;
  if ("box" in changes) changes.selection = changes.box && flagsInside(changes.box);
  Object.assign(state, changes);
  const changed = Object.keys(changes);
  if (changed.some((key) => key in NO_FILTERS && !["query", "queue"].includes(key))) {
    Object.assign(state, applyFilters(state));
    changed.push("passing", "verdictCounts");
  } else if ("box" in changes) {
    state.verdictCounts = applyFilters(state).verdictCounts;
    changed.push("verdictCounts");
  }
  for (const { keys, listener } of listeners) if (keys.some((key) => changed.includes(key))) listener();
}

/** Go to the map, with only these filters set. Setting an axis, even to what it was, undoes the zoom. */
export function showRows(choices) {
  update({ ...NO_FILTERS, box: null, isRowChosen: false, isRowOpen: false, view: "map", x: state.x, ...choices });
}

export function openRow(row) {
  update({ row, isRowChosen: true, isRowOpen: true });
}

function applyFilters({ split, label, predicted, kind, bin, slices, matches, selection, verdicts: wanted }) {
  const [fits, sliced] = [KINDS[kind]?.fits, Object.entries(slices).filter(([, value]) => value >= 0)];
  const { start, stop } = splits[split] ?? { start: 0, stop: rowCount };
  const isWanted = verdicts.map((_, verdict) => !wanted.length || wanted.includes(verdict));
  const { verdict: verdictOf, "page:bin": bins } = columns;
  const [hasLabel, hasPrediction] = [holding("label", label), holding("predicted", predicted)];
  const verdictCounts = new Uint32Array(verdicts.length);
  const passing = new Uint32Array(stop - start);
  let count = 0;
  for (let row = start; row < stop; row++) {
    if (label >= 0 && !hasLabel(row)) continue;
    if (predicted >= 0 && !hasPrediction(row)) continue;
    if (matches && !matches[row]) continue;
    if (bin >= 0 && bins[row] !== bin) continue;
    if (fits && !fits(row)) continue;
    if (sliced.length && sliced.some(([name, value]) => columns[name][row] !== value)) continue;
    if (!selection || selection[row]) verdictCounts[verdictOf[row]]++;
    if (isWanted[verdictOf[row]]) passing[count++] = row;
  }
  return { passing: passing.subarray(0, count), verdictCounts };
}

darkScheme.addEventListener("change", ({ matches }) => update({ isDark: matches }));
