// Sorting and picking rows, in time that grows no faster than their number (but for sorting by text).

import { classes, columns, manifest, namesIn, rowCount, scores, task, wholeText } from "data.js";

export const JITTER = 0.6; // of the gap between the values of a score that takes only a few

export function range(start, stop) {
  const rows = new Uint32Array(stop - start);
  for (let i = 0; i < rows.length; i++) rows[i] = start + i;
  return rows;
}

export function flagsOf(rows) {
  const flags = new Uint8Array(rowCount);
  for (let i = 0; i < rows.length; i++) flags[rows[i]] = 1;
  return flags;
}

/** Those of `rows` whose flag is set, in the same order. */
export function flagged(rows, flags) {
  const kept = new Uint32Array(rows.length);
  let found = 0;
  for (let i = 0; i < rows.length; i++) if (flags[rows[i]]) kept[found++] = rows[i];
  return kept.subarray(0, found);
}

/** A score's values, spread a little if they fall on a few steps. Axis 0 and axis 1 are spread independently. */
export function spread(name, axis) {
  const [values, width] = [columns[name], scores[name].step * JITTER];
  if (!width) return values;
  const [moved, seed] = [new Float32Array(rowCount), [0x9e3779b1, 0x27d4eb2f][axis]];
  for (let row = 0; row < rowCount; row++) {
    let hash = Math.imul(row + 1, seed);
    hash = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b);
    moved[row] = values[row] + (Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35) / 2 ** 32) * width;
  }
  return moved;
}

/** A flag for each row: whether its point would lie in the box. */
export function flagsInside([across, up]) {
  const [xs, ys, flags] = [spread(across.score, 0), spread(up.score, 1), new Uint8Array(rowCount)];
  const [{ from: left, to: right }, { from: bottom, to: top }] = [across, up];
  for (let row = 0; row < rowCount; row++) {
    flags[row] = xs[row] >= left && xs[row] <= right && ys[row] >= bottom && ys[row] <= top;
  }
  return flags;
}

/** A stable sort by `keys[row]`, a whole number below `keyCount`. */
export function countingSort(rows, keys, keyCount) {
  const starts = new Uint32Array(keyCount + 1);
  for (let i = 0; i < rows.length; i++) starts[keys[rows[i]] + 1]++;
  for (let key = 0; key < keyCount; key++) starts[key + 1] += starts[key];
  const sorted = new Uint32Array(rows.length);
  for (let i = 0; i < rows.length; i++) sorted[starts[keys[rows[i]]]++] = rows[i];
  return sorted;
}

/** Missing values come last in both directions. */
function sortByNumber(rows, values, { low, high, decimals }, isDescending) {
  const [lower, upper] = [new Uint16Array(rowCount), new Uint16Array(rowCount)];
  const [scale, last] = [10 ** decimals, high - low + 1];
  for (let row = 0; row < rowCount; row++) {
    const code = Math.round(values[row] * scale);
    const key = Number.isNaN(code) ? last : isDescending ? high - code : code - low;
    lower[row] = key;
    upper[row] = key / 2 ** 16;
  }
  const sorted = countingSort(rows, lower, 2 ** 16);
  return last < 2 ** 16 ? sorted : countingSort(sorted, upper, 2 ** 16);
}

/** The classes' indices in the order of their names, "2" before "10". */
export function alphabetical(names = classes) {
  const { compare } = new Intl.Collator("en", { numeric: true });
  return [...names.keys()].sort((a, b) => compare(names[a], names[b]));
}

/** Every row, in the order of a column or of the first text. */
export async function sortedRows({ by, isDescending }) {
  const rows = range(0, rowCount);
  if (by === "row") return isDescending ? rows.reverse() : rows;
  if (by === "text") {
    const texts = (await wholeText(manifest.texts[0])).map((text) => (text ?? "").trimStart().toLowerCase());
    rows.sort((a, b) => (texts[a] < texts[b] ? -1 : texts[a] > texts[b] ? 1 : 0));
    return isDescending ? rows.reverse() : rows;
  }
  // Ties keep the order of review.csv.
  const hardestFirst = new Uint32Array(rowCount);
  columns["page:order"].forEach((place, row) => (hardestFirst[place] = row));
  if (by === "page:order") return hardestFirst;
  if (by === "label") {
    const [ranks, names] = [[], namesIn("label")];
    const order = task === "regression" ? [...names.keys()].sort((a, b) => names[a] - names[b]) : alphabetical(names);
    order.forEach((label, rank) => (ranks[label] = rank));
    const bounds = { low: 0, high: names.length, decimals: 0 };
    return sortByNumber(
      hardestFirst,
      columns.label.map((label) => ranks[label]),
      bounds,
      isDescending,
    );
  }
  const bounds = by === "verdict" ? { low: 0, high: 255, decimals: 0 } : manifest.columns[by];
  return sortByNumber(hardestFirst, columns[by], bounds, isDescending);
}
