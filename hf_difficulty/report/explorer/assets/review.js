// The controls for deciding: on the open row, on its group, on all listed rows; and the bar that says how far it is.

import { downloadDecisions } from "csv.js";
import { classes, groupOf, hasOneClass, manifest, rowOf, task } from "data.js";
import { ask, decide, restore, sent, standings, suggestionFor, synchronise, undo, unsaved } from "decisions.js";
import { html, replace } from "dom.js";
import { labelForm } from "editors.js";
import { count, plural } from "format.js";
import { alphabetical } from "rows.js";
import { NO_FILTERS, state, update, watch } from "state.js";
import { button, className, icon } from "widgets.js";

const DECISIONS_BEFORE_REFIT = 10;
const MILLISECONDS_BETWEEN_LOOKS = 4000;
const MOST_NUMBERED = 9;

let sinceRefit = 0;

function decideOpenRow(typed) {
  if (state.row < 0 || !decide([state.row], typed).length) return;
  update({ advance: true });
  if (state.queueKind === "next" && ++sinceRefit >= DECISIONS_BEFORE_REFIT) refit();
}

function undoLast() {
  const row = undo(state.row);
  if (row !== undefined) update({ row, isRowChosen: true, reveal: true });
}

async function fetchRows(kind) {
  await sent();
  return (await ask(kind)).rows.map((each) => rowOf(...each)).filter((row) => row >= 0);
}

/** Only the rows after the open one change, so the reviewer never waits and nothing moves under their eyes. */
async function refit() {
  sinceRefit = 0;
  const best = await fetchRows("next").catch(() => null);
  if (!best || !state.queue || state.queueKind !== "next") return;
  const seen = state.queue.slice(0, state.queue.indexOf(state.row) + 1);
  const isSeen = new Set(seen);
  update({ queue: [...seen, ...best.filter((row) => !isSeen.has(row) && !standings.has(row))], keepsPlace: true });
}

async function startQueue(kind) {
  const conflicts = () => [...standings].filter(([, { isConflict }]) => isConflict).map(([row]) => row);
  try {
    const queue = kind === "conflicts" ? conflicts() : await fetchRows(kind);
    update({ ...NO_FILTERS, box: null, isRowChosen: false, queue, queueKind: kind });
    update({ isRowOpen: true });
  } catch ({ message }) {
    update({ trouble: message });
  }
}

export function decisionTag(row) {
  const { word, isConflict } = standings.get(row) ?? {};
  const shown = task === "tokens" && !["keep", "drop", "conflict"].includes(word) ? "retagged" : word;
  return word !== undefined && html("span", { class: isConflict ? "decided conflict" : "decided" }, className(shown));
}

function labelOptions() {
  const number = (place) => (classes.length <= MOST_NUMBERED ? `${place + 1}  ` : "");
  return alphabetical().map((label, place) => html("option", { value: label }, number(place) + classes[label]));
}

/** Typing in a closed list would choose at each letter, so the choice counts only on Enter or a click. */
function labelChooser() {
  const list = html(
    "select",
    { "aria-label": "New label", size: Math.min(classes.length, 8), hidden: "" },
    labelOptions(),
  );
  const choose = () => {
    list.hidden = true;
    if (list.value) decideOpenRow(classes[list.value]);
  };
  list.addEventListener("click", choose);
  list.addEventListener("blur", () => (list.hidden = true));
  list.addEventListener("keydown", (event) => {
    if (event.key === "Enter") choose();
    if (["Enter", "Escape"].includes(event.key)) list.blur();
    event.stopPropagation();
  });
  const open = () => Object.assign(list, { hidden: false, selectedIndex: -1 }).focus({ preventScroll: true });
  return { list, open };
}

/** One action on many rows, which a single undo takes back. */
function bulkChooser(title, rows) {
  const actions = { "!keep": "Keep", "!accept": "Accept the suggestions", "!drop": "Drop" };
  const options = Object.entries(actions).map(([value, text]) => html("option", { value }, text));
  const labels = alphabetical().map((label) => html("option", { value: classes[label] }, classes[label]));
  const select = html(
    "select",
    { "aria-label": title },
    html("option", { value: "" }, `${title}…`),
    options,
    hasOneClass && html("optgroup", { label: "Give the label" }, labels),
  );
  const confirm = button(() => {
    decide([...rows()], select.value);
    select.value = "";
    confirm.hidden = true;
  });
  confirm.hidden = true;
  select.addEventListener("change", () => (confirm.hidden = !select.value));
  const name = () => select.value && (confirm.textContent = `Decide ${plural(rows().length, "row")}`);
  select.addEventListener("change", name);
  watch(["row", "listed"], name);
  return html("span", { class: "bulk" }, select, confirm);
}

export function decisionPanel() {
  const chooser = hasOneClass ? labelChooser() : labelForm();
  watch(["typedLabel"], () => decideOpenRow(state.typedLabel));
  watch(["row"], () => (chooser.list.hidden = true));
  const keys = {
    k: () => decideOpenRow("!keep"),
    a: () => decideOpenRow("!accept"),
    l: chooser.open,
    d: () => decideOpenRow("!drop"),
    u: undoLast,
  };
  if (manifest.answers) delete keys.l;
  if (task === "completion") delete keys.a;
  if (task === "preference") keys.s = () => decideOpenRow("swap");
  const titles = { k: "Keep", a: "Accept", l: "Label", s: "Swap", d: "Drop", u: "Undo" };
  const key = (name) =>
    html(
      "button",
      { class: "button", onclick: keys[name], "aria-keyshortcuts": name },
      html("u", {}, titles[name][0]),
      titles[name].slice(1),
    );
  const buttons = Object.fromEntries(
    Object.keys(titles)
      .filter((name) => keys[name])
      .map((name) => [name, key(name)]),
  );
  if (hasOneClass && classes.length <= MOST_NUMBERED)
    alphabetical().forEach((label, place) => (keys[place + 1] = () => decideOpenRow(classes[label])));
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey;
    const act = Object.hasOwn(keys, event.key.toLowerCase()) && keys[event.key.toLowerCase()];
    if (!act || isTyping || event.repeat || state.view !== "map" || !state.isLoaded) return;
    event.preventDefault();
    act();
  });

  const [status, group] = [
    html("p", { class: "note", "aria-live": "polite" }),
    bulkChooser("Its whole group", () => groupOf(state.row)),
  ];
  const element = html(
    "div",
    { class: "deciding", hidden: "" },
    html("div", { class: "keys-row" }, Object.values(buttons)),
    chooser.list,
    status,
    group,
  );
  watch(["row", "standings"], () => {
    element.hidden = state.row < 0;
    if (element.hidden) return;
    const by = Object.entries(standings.get(state.row)?.by ?? {}).map(([name, word]) => `${name}: ${word}`);
    if (buttons.a) buttons.a.disabled = suggestionFor(state.row) === undefined;
    group.hidden = !groupOf(state.row).length;
    replace(status, decisionTag(state.row) || "Undecided", by.length > 0 && ` ${by.join("; ")}`);
  });
  return element;
}

export function listedChooser() {
  return bulkChooser("All these rows", () => state.listed);
}

export function reviewBar() {
  const [status, warning] = [html("p"), html("p", { class: "notice", hidden: "" })];
  const starts = manifest.isServed && [
    button(() => startQueue("next"), "Review the likeliest errors"),
    button(() => startQueue("sample"), "Check a random sample"),
  ];
  const conflicts = button(() => startQueue("conflicts"));
  const save = button(() => downloadDecisions(unsaved, state.reviewer), icon("download"), "Export decisions");
  conflicts.hidden = save.hidden = true;
  watch(["standings", "estimate", "trouble"], () => {
    let nConflicts = 0;
    for (const { isConflict } of standings.values()) nConflicts += isConflict === true;
    const { errors, low, high, left } = state.estimate ?? {};
    const measured =
      state.estimate &&
      ` About ${count(errors)} labels are wrong (${count(low)} to ${count(high)}), and ${count(left)} are still to be found.`;
    const kept =
      !manifest.isServed &&
      unsaved.size > 0 &&
      " They are kept in this browser: export them for `hf-difficulty apply --review`.";
    const changes = { completion: "", preference: "A accepts, S swaps, " }[task] ?? "A accepts, L relabels, ";
    const hint = `Decide on the open row with one key: K keeps, ${changes}D drops, U undoes.`;
    replace(status, standings.size ? [`${plural(standings.size, "row")} decided.`, measured, kept] : hint);
    Object.assign(conflicts, { hidden: !nConflicts, textContent: plural(nConflicts, "conflict") });
    save.hidden = !unsaved.size || (manifest.isServed && !state.trouble);
    warning.hidden = !state.trouble;
    warning.textContent = state.trouble
      ? `Decisions are not being saved (${state.trouble}). Export them before you close this page.`
      : "";
  });
  watch(["isLoaded"], () => {
    restore();
    if (manifest.isServed) setInterval(synchronise, MILLISECONDS_BETWEEN_LOOKS);
  });
  addEventListener(
    "beforeunload",
    (event) => unsaved.size > 0 && (manifest.isServed || state.trouble) && event.preventDefault(),
  );
  return html(
    "section",
    { class: "review", "aria-label": "Review" },
    html("div", {}, status, starts, conflicts, save),
    warning,
  );
}
