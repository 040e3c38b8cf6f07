// The reader's choices as the page's address, such as `#map?split=eval&verdict=mislabelled&row=eval:17`.
//
// It names classes, splits and scores and does not count them, so that a link outlives a new audit of the same data.

import { binEdges, columns, hasOneClass, manifest, namesIn, rowOf, scores, splitOf, splits, verdicts } from "data.js";
import { KINDS } from "kinds.js";
import { choices } from "labels.js";
import { search } from "search.js";
import { NO_FILTERS, showRows, state, update, watch } from "state.js";

const DEFAULTS = { x: state.x, y: state.y, colour: state.colour, sort: state.sort };
const namesOf = (list) => list.map(({ name }) => name);
const placeIn = (names, name) => (names.includes(name) ? names.indexOf(name) : undefined);

// A part has its `key` in the state. `write` gives its text, and `read` its value, or undefined if there is none such.
const indexed = (key, names) => ({ key, write: (index) => names[index], read: (name) => placeIn(names, name) });
const oneOf = (key, names) => ({
  key,
  write: (name) => (name === DEFAULTS[key] ? undefined : name),
  read: (name) => (names.includes(name) ? name : undefined),
});
const PARTS = {
  split: indexed("split", namesOf(splits)),
  label: indexed("label", choices),
  predicted: indexed("predicted", choices),
  show: indexed("kind", namesOf(KINDS)),
  bin: indexed(
    "bin",
    binEdges.slice(1).map((_, bin) => String(bin + 1)),
  ),
  verdict: {
    key: "verdicts",
    write: (chosen) => chosen.map((index) => verdicts[index].name).join() || undefined,
    read(text) {
      const chosen = text.split(",").map((name) => placeIn(namesOf(verdicts), name));
      return chosen.includes(undefined) ? undefined : chosen;
    },
  },
  search: { key: "query", write: (query) => query || undefined, read: String },
  x: oneOf("x", Object.keys(scores)),
  y: oneOf("y", Object.keys(scores)),
  colour: oneOf("colour", ["verdict", ...(hasOneClass ? ["label", "predicted"] : []), ...Object.keys(scores)]),
  sort: {
    key: "sort",
    write: ({ by, isDescending }) => (by === DEFAULTS.sort.by ? undefined : `${isDescending ? "-" : ""}${by}`),
    read(text) {
      const by = text.replace(/^-/, "");
      const isKnown = Object.hasOwn(manifest.columns, by) || (by === "text" && manifest.texts.length > 0);
      return isKnown ? { by, isDescending: by !== text } : undefined;
    },
  },
  box: {
    key: "box",
    write: (box) => box?.map(({ score, from, to }) => `${score}:${from}:${to}`).join(),
    read(text) {
      const sides = text.split(",").map((side) => side.split(":"));
      const box = sides.map(([score, from, to]) => ({ score, from: parseFloat(from), to: parseFloat(to) }));
      const isSound = ({ score, from, to }) => Object.hasOwn(scores, score) && from <= to;
      return box.length === 2 && box.every(isSound) ? box : undefined;
    },
  },
  row: {
    key: "row",
    write: (row) => (state.isRowChosen ? `${splitOf(row).name}:${columns.row[row]}` : undefined),
    read(text) {
      const [, split, number] = text.match(/^(.*):(\d+)$/s) ?? [];
      const row = namesOf(splits).includes(split) ? rowOf(split, Number(number)) : -1;
      return row < 0 ? undefined : row;
    },
  },
  of: indexed("viewedSplit", namesOf(splits)),
};
const SLICES = new Map(manifest.slices.map((name) => [`by.${name}`, indexed(name, namesIn(name))]));

/** The choices that `[name, text]` entries stand for. `unknown` lists those that this audit has nothing for. */
function read(entries) {
  const choices = { slices: {}, unknown: [] };
  for (const [name, text] of entries) {
    const part = Object.hasOwn(PARTS, name) ? PARTS[name] : SLICES.get(name);
    const value = part?.read(text);
    if (value === undefined) choices.unknown.push(`${name}=${text}`);
    else (SLICES.has(name) ? choices.slices : choices)[part.key] = value;
  }
  return choices;
}

function written() {
  const entries = [
    ...Object.entries(PARTS).map(([name, { key, write }]) => [name, write(state[key])]),
    ...[...SLICES].map(([name, { key, write }]) => [name, write(state.slices[key])]),
  ];
  const query = String(new URLSearchParams(entries.filter(([, text]) => text !== undefined)));
  return `#${state.view}${query && "?"}${query.replaceAll("%3A", ":").replaceAll("%2C", ",")}`;
}

function parsed(address) {
  const [view, ...query] = address.slice(1).split("?");
  return { view, parts: new URLSearchParams(query.join("?")) };
}

/** A function that goes to what a finding is about, or null if this page does not hold that. */
export function wayTo({ view, ...parts }) {
  if (view) return () => update({ view });
  const choices = read(Object.entries(parts));
  return choices.unknown.length ? null : () => showRows(choices);
}

/** Takes the view and the axes from the address. The function that it returns takes the rest, once all is loaded. */
export function followAddress(views) {
  const viewIn = (address) => (views.includes(parsed(address).view) ? parsed(address).view : "map");
  const { x = state.x, y = state.y } = read([...parsed(location.hash).parts].filter(([name]) => /^[xy]$/.test(name)));
  update({ view: viewIn(location.hash), x, y });

  let [visits, isVisiting, isRowAsked] = [0, true, false];
  const write = (method) => {
    try {
      if (window === window.top) history[method](null, "", written());
    } catch {
      // Safari refuses more than a hundred in ten seconds, which a held key reaches.
    }
  };
  const visit = async (early) => {
    const [own, address] = [++visits, location.hash];
    isVisiting = true;
    const found = read(parsed(address).parts);
    const matches = await search(found.query ?? "");
    if (own !== visits) return;
    const isRowOpen = "row" in found;
    const { x, y, ...rest } = { ...NO_FILTERS, ...DEFAULTS, box: null, viewedSplit: -1, ...found };
    if (!found.sort) rest.sort = KINDS[rest.kind]?.sort ?? rest.sort;
    const axes = x === state.x && y === state.y ? {} : { x, y }; // which would undo the zoom
    update({
      ...rest,
      ...axes,
      matches,
      view: viewIn(address),
      isRowOpen,
      isRowChosen: isRowOpen,
      seek: true,
      ...early?.(),
    });
    if (address) write("replaceState");
    isVisiting = isRowAsked = false;
  };

  /** Each choice is a step for Back, except the next letter of a search and the next row of the list. */
  const record = () => {
    const [before, now] = [location.hash || "#map", written()];
    const drifts = (name) => {
      const [old, fresh] = [before, now].map(parsed);
      const had = old.parts.has(name) && fresh.parts.has(name);
      for (const { parts } of [old, fresh]) for (const each of [name, "row"]) parts.delete(each);
      return (had || name === "row") && old.view === fresh.view && String(old.parts) === String(fresh.parts);
    };
    if (before !== now) write((drifts("search") || drifts("row")) && !isRowAsked ? "replaceState" : "pushState");
    isRowAsked = false;
  };

  return async () => {
    // What the reader did while the page was loading stands.
    await visit(() => ({ view: state.view, ...(state.box && { box: state.box }), isLoaded: true }));
    if (window !== window.top) return; // a sandboxed frame has no address of its own
    record();
    addEventListener("hashchange", () => visit());
    watch(["isRowOpen"], () => (isRowAsked ||= state.isRowOpen));
    const keys = ["view", "slices", "isRowChosen", ...Object.values(PARTS).map(({ key }) => key)];
    watch(keys, () => isVisiting || queueMicrotask(record));
  };
}
