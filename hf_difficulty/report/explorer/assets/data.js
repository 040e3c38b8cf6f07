// The audit in the page. A row is an index into the splits laid end to end.

import { readNumbers, readTexts } from "blocks.js";

export const manifest = JSON.parse(document.getElementById("manifest").textContent);
export const summary = manifest.summary;
export const classes = summary.classes;
export const verdicts = manifest.verdicts;
export const task = manifest.task;
export const hasOneClass = !manifest.columns.label.blocks;
/** What calibration and coverage count. */
export const unit = { tokens: "word", "multi-label": "mark" }[task] ?? "row";
export const isScan = summary.provenance.trained === false;

/** Each split with its figures, and the rows from `start` to `stop` that this page holds of it. */
export const splits = manifest.splits.map((split, index) => {
  const start = manifest.splits.slice(0, index).reduce((sum, earlier) => sum + earlier.rows, 0);
  return { ...split, index, start, stop: start + split.rows, figures: summary.splits[split.name] };
});
export const rowCount = splits.at(-1).stop;

/** The edges of the calibration bins, which are the same for every split. */
export const binEdges = manifest.columns["page:bin"]
  ? splits.find(({ figures }) => figures.calibration).figures.calibration.bin_edges
  : [];

/** The scores that some row has, by name, and in any case the confidence, so that the map has an axis. */
export const scores = Object.fromEntries(
  Object.entries(manifest.columns).filter(([name, column]) => (column.axis && column.known) || name === "confidence"),
);

/** Typed arrays by name, filled by `load`. NaN is a missing value; a missing verdict is the last of `verdicts`. */
export const columns = {};

const cache = new Map();

function once(key, read) {
  if (!cache.has(key)) cache.set(key, read(key));
  return cache.get(key);
}

export async function load(names) {
  const loadOne = async (name) => {
    const column = manifest.columns[name];
    const values = await readNumbers(column);
    if (column.blocks) column.names = await wholeText(column);
    columns[name] = name === "verdict" ? verdictCodes(values) : values;
  };
  await Promise.all(names.filter((name) => !columns[name]).map(loadOne));
}

function verdictCodes(values) {
  const codes = new Uint8Array(values.length);
  for (let row = 0; row < values.length; row++) codes[row] = values[row] >= 0 ? values[row] : verdicts.length - 1;
  return codes;
}

export function splitOf(row) {
  return splits.find((split) => row < split.stop);
}

/** The row of the page for a split's name and a row's number; -1 if the page holds only a sample without it. */
export function rowOf(name, number) {
  let { start: low, stop: high } = splits.find((split) => split.name === name);
  const stop = high;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (columns.row[middle] < number) low = middle + 1;
    else high = middle;
  }
  return low < stop && columns.row[low] === number ? low : -1;
}

/** What the codes of a column of names stand for. */
export function namesIn(column) {
  return manifest.columns[column].names ?? classes;
}

/** A row and its copies, or nothing if it has none. */
export function groupOf(row) {
  const [groups, rows] = [columns.near_duplicate_group ?? columns.duplicate_group, []];
  if (groups?.[row] >= 0)
    for (let at = groups.indexOf(groups[row]); at >= 0; at = groups.indexOf(groups[row], at + 1)) rows.push(at);
  return rows;
}

/** A row's value in a column of names, such as `label` or `reason`; undefined if it has none. */
export function nameAt(column, row) {
  return namesIn(column)[columns[column][row]];
}

export function axisTitle(score) {
  return manifest.axes[scores[score].axis]?.title ?? (scores[score].axis === "inputs" ? "Inputs" : "Label quality");
}

/** A score's title, turned to rise with difficulty, as it is in every correlation. */
export function turnedTitle(score) {
  const { title, harder } = scores[score];
  return harder > 0 ? title : `Low ${title === title.toUpperCase() ? title : title.toLowerCase()}`;
}

function textBlock(column, index) {
  return once(column.blocks[index], readTexts);
}

/** `column` is one of `manifest.texts`, or `manifest.id`. */
export async function textAt(column, row) {
  const block = await textBlock(column, Math.floor(row / manifest.textsInABlock));
  return block[row % manifest.textsInABlock];
}

/** The texts that a row has, as `{name, text}`. For an image that is its name, and `image` is its address. */
export async function textsAt(row) {
  const image = manifest.thumbnails && `data:image/jpeg;base64,${await textAt(manifest.thumbnails, row)}`;
  const texts = manifest.texts.map(async (column) => ({ name: column.name, text: await textAt(column, row), image }));
  return (await Promise.all(texts)).filter(({ text }) => text !== null);
}

export async function wholeText(column) {
  const texts = [];
  for (const index of column.blocks.keys()) texts.push(...(await textBlock(column, index)));
  return texts;
}

/** A row's `epoch_path` or `layer_path` (its label's probability at each step) or `neighbours`; empty if unknown. */
export async function pathAt(name, row) {
  const split = splitOf(row);
  if (!split[name]) return [];
  const values = await once(split[name], readNumbers);
  const steps = values.length / split.rows;
  return [...values.subarray((row - split.start) * steps, (row - split.start + 1) * steps)];
}

async function readVotes(stored) {
  const [lengths, voted, counts] = await Promise.all([stored.lengths, stored.classes, stored.counts].map(readNumbers));
  const starts = new Uint32Array(lengths.length + 1);
  lengths.forEach((length, row) => (starts[row + 1] = starts[row] + length));
  return { starts, voted, counts };
}

/** A row's votes as `{name, votes}`, the most voted class first. */
export async function votesAt(row) {
  const split = splitOf(row);
  if (!split.votes) return [];
  const { starts, voted, counts } = await once(split.votes, readVotes);
  const votes = [];
  for (let i = starts[row - split.start]; i < starts[row - split.start + 1]; i++) {
    votes.push({ name: classes[voted[i]], votes: Number(counts[i].toFixed(3)) });
  }
  return votes.sort((a, b) => b.votes - a.votes);
}
