// Everything that is known of one row.

import { answerAt, conversation } from "answers.js";
import { stepChart } from "charts.js";
import {
  columns,
  groupOf,
  isScan,
  manifest,
  nameAt,
  pathAt,
  scores,
  splitOf,
  task,
  textAt,
  textsAt,
  verdicts,
  votesAt,
} from "data.js";
import { html, newestOnly, replace } from "dom.js";
import { spanEditor } from "editors.js";
import { fixed } from "format.js";
import { labelAt, labelView, wordsAt } from "labels.js";
import { decisionPanel } from "review.js";
import { openRow, state, update, watch } from "state.js";
import { bar, breakable, className, empty, facts, iconButton, input, link, scoreAt, verdictTag } from "widgets.js";

const MOST_TWINS = 5;

async function gather(row) {
  if (row < 0) return null;
  const withTexts = (rows) => Promise.all(rows.map(async (other) => ({ other, texts: await textsAt(other) })));
  const [copies, neighbours, texts, id, votes, epochs, layers, words, answer] = await Promise.all([
    withTexts(copiesOf(row)),
    pathAt("neighbours", row).then((rows) => withTexts(rows.filter(Number.isFinite))),
    textsAt(row),
    manifest.id && textAt(manifest.id, row),
    votesAt(row),
    pathAt("epoch_path", row),
    pathAt("layer_path", row),
    wordsAt(row),
    answerAt(row),
  ]);
  return { row, copies, neighbours, texts, id, votes, epochs, layers, words, answer };
}

function scoreFacts(axis, row) {
  const names = Object.keys(scores).filter((name) => scores[name].axis === axis && !Number.isNaN(columns[name][row]));
  return names.map((name) => [scores[name].title, scoreAt(name, row), scores[name].meaning]);
}

function axisSection(axis, row, ...pictures) {
  const entries = scoreFacts(axis, row);
  const heading = html("h4", { title: manifest.axes[axis].question }, manifest.axes[axis].title);
  return entries.length > 0 && html("section", { class: axis }, heading, pictures, facts(...entries));
}

function paths({ row, epochs, layers }) {
  const { colour } = verdicts[columns.verdict[row]];
  const path = (step, values) =>
    values.some(Number.isFinite) &&
    html(
      "figure",
      {},
      html("figcaption", { class: "note" }, `By ${step}`),
      stepChart({ step, height: 104, format: (value) => fixed(value) }, [{ name: "Probability", values, colour }]),
    );
  const charts = [!isScan && path("epoch", epochs), path("layer", layers)].filter(Boolean);
  return (
    charts.length > 0 && [
      html("p", { class: "note" }, "Probability of the given label"),
      html("div", { class: "paths" }, charts),
    ]
  );
}

function voteBars({ row, votes }) {
  const total = votes.reduce((sum, each) => sum + each.votes, 0);
  const entry = ({ name, votes }) => {
    const isLabel = name === nameAt("label", row);
    const title = html("span", {}, className(name), isLabel && html("span", { class: "muted" }, " (label)"));
    return html("li", {}, title, bar([votes / total, isLabel ? "var(--accent)" : "var(--faint)"]), String(votes));
  };
  return votes.length > 0 && html("ul", { class: "votes", "aria-label": "Votes" }, votes.map(entry));
}

function copiesOf(row) {
  return groupOf(row)
    .filter((other) => other !== row)
    .slice(0, MOST_TWINS);
}

/** Other rows, with their labels. One that differs from that of `row` is marked. */
function relatives(title, row, others, note) {
  const item = ({ other, texts }) =>
    html(
      "li",
      {},
      html(
        "header",
        {},
        link(() => openRow(other), `${splitOf(other).name}, row ${columns.row[other]}`),
        html(
          "span",
          { class: columns.label[other] === columns.label[row] ? "muted" : "differs" },
          labelView(nameAt("label", other)),
        ),
      ),
      texts.slice(0, 2).map((text) => input(text, 140)),
    );
  const list = html("ul", { class: manifest.thumbnails ? "relatives pictures" : "relatives" }, others.map(item));
  return (
    others.length > 0 && html("section", {}, html("h4", {}, title), note && html("p", { class: "note" }, note), list)
  );
}

function content(found) {
  const { row, texts, id } = found;
  const split = splitOf(row);
  const text = ({ name, text, image }) => [
    image && input({ text, image }),
    manifest.texts.length > 1 && html("p", { class: "note" }, name),
    html("blockquote", { dir: "auto" }, text),
  ];
  const suggested = nameAt("suggested_label", row);
  const where = `${split.name}, row ${columns.row[row]}${id === null ? "" : `, id ${id}`}`;
  const leak =
    (columns.near_leaked?.[row] || columns.leaked?.[row]) > 0 && "This input is both trained on and held out.";
  const inSample = "The model trained on this row, so its PVI is too high and its set carries no guarantee.";
  return [
    html("header", {}, verdictTag(columns.verdict[row]), html("span", { class: "muted" }, where)),
    found.words && spanEditor(row, found.words),
    found.answer && texts.length > 0 && conversation(texts, found.answer),
    !found.words &&
      !found.answer &&
      texts.length > 0 &&
      html("div", { class: "texts", tabindex: 0, role: "group", "aria-label": "Input" }, texts.map(text)),
    html("p", { class: "reason" }, breakable(nameAt("reason", row))),
    facts(
      !manifest.answers && ["Label", labelAt("label", row)],
      task !== "completion" && [manifest.answers ? "The model prefers" : "Predicted", labelAt("predicted", row)],
      suggested !== undefined && ["Suggested", labelAt("suggested_label", row)],
      ...scoreFacts("label", row),
      ...scoreFacts("inputs", row),
      ...manifest.slices.map((name) => [name, className(nameAt(name, row))]),
    ),
    columns.is_outlier?.[row] > 0 && html("p", { class: "note" }, "An outlier: it is unlike the training rows."),
    relatives(columns.near_leaked ? "Copies and near copies" : "Rows with the same text", row, found.copies, leak),
    relatives("Nearest training rows", row, found.neighbours),
    axisSection("people", row, voteBars(found)),
    axisSection("complexity", row, paths(found)),
    axisSection("uncertainty", row),
    !split.figures.held_out && html("p", { class: "note" }, inSample),
  ];
}

/** Beside the map on a wide screen; on a narrow one, a sheet that opens over it. */
export function detailCard() {
  const body = html("div", { class: "content" });
  const isSheet = () => getComputedStyle(element).position === "fixed";
  const close = () => update({ isRowOpen: false, isRowChosen: state.isRowChosen && !isSheet(), leavesRow: true });
  const onkeydown = ({ key }) => key === "Escape" && close();
  const first = link(() => update({ row: state.listed[0], isRowChosen: false }), "Open the first that is.");
  const unlisted = html("p", { class: "note", hidden: "" }, "This row is not in the table now. ", first);
  const attributes = { class: "card detail", "aria-label": "Row detail", tabindex: 0, onkeydown };
  const element = html("aside", attributes, iconButton("close", "Close", close), unlisted, decisionPanel(), body);

  let shown = null;
  const show = newestOnly(gather, (found) => {
    const hadFocus = body.contains(document.activeElement);
    replace(body, found ? content(found) : empty("No row is open."));
    element.scrollTop = 0;
    if (hadFocus) element.focus({ preventScroll: true });
  });
  watch(["row"], () => shown !== state.row && show((shown = state.row)));
  watch(["row", "listed"], () => {
    unlisted.hidden = !state.isRowChosen || state.listed.includes(state.row);
    first.hidden = !state.listed.length;
  });
  watch(["isRowOpen"], () => {
    element.classList.toggle("open", state.isRowOpen);
    if (state.isRowOpen && isSheet()) element.focus();
  });
  watch(["entersRow"], () => element.focus({ preventScroll: true }));
  return element;
}
