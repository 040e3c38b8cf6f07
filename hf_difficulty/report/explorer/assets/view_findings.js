// The findings in plain words, and the figures behind them.

import { wayTo } from "address.js";
import { legend, stepChart } from "charts.js";
import { categoryColour } from "colours.js";
import { isScan, manifest, namesIn, splits, summary, task, verdicts } from "data.js";
import { html } from "dom.js";
import { capital, count, fixed, percent, significant } from "format.js";
import { KINDS_OF_INPUT } from "kinds.js";
import { range } from "rows.js";
import { showRows } from "state.js";
import { bar, card, cardRow, figures, intro, link, listing, sentences, verdictTag } from "widgets.js";

const SOURCE = isScan ? "a scan without training" : "one training run";

/** A number of rows, which leads to them. */
function counted(rows, choices) {
  return rows > 0 ? link(() => showRows(choices), count(rows)) : "0";
}

function wayOn(index) {
  const about = manifest.findingRows[index];
  const go = about && wayTo(about);
  return go && [" ", link(go, about.view ? `See the ${about.view}` : "See the rows")];
}

function headlines() {
  const { held_out_split: heldOut, estimated_label_errors: estimate } = summary;
  const flagged = summary.verdicts.mislabelled;
  const error = summary.v_information_standard_error;
  const fit = Object.entries(manifest.fits).find(([name]) => name in summary);
  const intervals = summary.splits[heldOut]?.intervals;
  return figures(
    [
      "Look mislabelled",
      counted(flagged, { verdicts: [0] }),
      `${percent(flagged / summary.rows)} of ${count(summary.rows)} rows`,
    ],
    estimate === null
      ? ["Wrong labels", "unknown", "the evidence cannot tell"]
      : ["Wrong labels, at least", count(estimate), "a checked sample tells how many"],
    heldOut !== null && [
      ...(fit ? [fit[1], significant(summary[fit[0]])] : ["Accuracy", percent(summary.accuracy)]),
      `on ${heldOut}, held out`,
    ],
    summary.v_information !== null && [
      "Usable information",
      fixed(summary.v_information),
      `bits a ${{ tokens: "word", completion: "token" }[task] ?? "row"}, ± ${fixed(error)}`,
    ],
    intervals && [
      "Interval width",
      significant(intervals.mean_width),
      `they hold ${percent(intervals.coverage, 0)} of the labels`,
    ],
    summary.ece !== null && [
      "Calibration error",
      fixed(summary.ece, 3),
      `noise floor ${fixed(summary.ece_noise_floor, 3)}`,
    ],
  );
}

function verdictCard() {
  const rowsIn = (figures, name) => figures.verdicts[name] ?? figures.no_verdict;
  const line = ({ name, meaning, colour }, index) =>
    (rowsIn(summary, name) > 0 || name === "mislabelled") && [
      [link(() => showRows({ verdicts: [index] }), verdictTag(index)), html("p", { class: "note" }, capital(meaning))],
      bar([rowsIn(summary, name) / summary.rows, colour]),
      ...splits.map((split) => counted(rowsIn(split.figures, name), { split: split.index, verdicts: [index] })),
    ];
  const heads = [["Verdict"], ["Share", "wide"], ...splits.map(({ name }) => [name, "number"])];
  const note = `They come from ${SOURCE}. They show where to look, and are not corrections.`;
  return card("Verdicts", note, listing(heads, verdicts.map(line).filter(Boolean)));
}

function inputCard() {
  const line = ({ title, fits }, kind) => [
    link(() => showRows({ kind }), title),
    ...splits.map(({ index, start, stop }) => counted(range(start, stop).filter(fits).length, { split: index, kind })),
  ];
  const heads = [["Rows"], ...splits.map(({ name }) => [name, "number"])];
  const note = manifest.sample ? "Among the rows of this page's sample." : null;
  return (
    KINDS_OF_INPUT.length > 0 &&
    card("Duplicates, outliers and unlabelled rows", note, listing(heads, KINDS_OF_INPUT.map(line)))
  );
}

function sliceCard(column) {
  const byValue = Map.groupBy(
    splits.flatMap(({ figures }) => figures.slices?.[column] ?? []),
    ({ value }) => value,
  );
  const lines = [...byValue].map(([value, parts]) => {
    const sum = (name) => parts.reduce((total, part) => total + part[name], 0);
    return {
      value,
      rows: sum("rows"),
      flagged: sum("mislabelled"),
      share: sum("mislabelled") / (sum("labelled") || 1),
    };
  });
  const most = Math.max(...lines.map(({ share }) => share)) || 1;
  const line = ({ value, rows, flagged, share }) => {
    const slices = { [column]: namesIn(column).indexOf(value) };
    const name = value === null ? "all others" : link(() => showRows({ slices }), value || "empty");
    const mislabelled = value === null ? count(flagged) : counted(flagged, { slices, verdicts: [0] });
    return [name, count(rows), mislabelled, bar([share / most, verdicts[0].colour]), percent(share)];
  };
  const heads = [[column], ["Rows", "number"], ["Mislabelled", "number"], ["Share", "wide"], ["", "number"]];
  return card(`By ${column}`, null, listing(heads, lines.sort((a, b) => b.flagged - a.flagged).map(line), 10));
}

function accuracyCard(step, note) {
  const series = splits
    .map(({ name, index, figures }) => ({
      name,
      values: figures[`accuracy_by_${step}`],
      colour: categoryColour(index),
    }))
    .filter(({ values }) => values?.length > 1);
  if (!series.length) return null;
  const up = {
    title:
      { classification: "Accuracy", preference: "Accuracy", regression: "Rows near their label" }[task] ??
      "Rows wholly right",
    format: (value) => percent(value, 0),
  };
  const picture = stepChart({ step: capital(step), height: 240, format: (value) => percent(value), up }, series);
  return card(`Accuracy by ${step}`, note, picture, legend(series));
}

function shortcutCard({ views, findings }) {
  const most = Math.max(...Object.values(views).map((view) => view.v_information));
  const line = ([name, { v_information: bits, interval }]) => [
    name,
    bar([most > 0 ? bits / most : 0, "var(--accent)"]),
    fixed(bits, 3),
    interval ? interval.map((end) => fixed(end, 3)).join(" to ") : "",
  ];
  const heads = [["View of the input"], ["Usable information", "wide"], ["Bits", "number"], ["Interval", "number"]];
  const note = "What a model can still tell of the label from a part of the input, or from an altered one.";
  return card("Shortcuts", note, sentences(findings), listing(heads, Object.entries(views).map(line)));
}

export function findingsView() {
  const warnings = summary.warnings.map((warning) => html("p", { class: "notice" }, warning));
  return [
    intro("Findings", `What did ${SOURCE} show?`),
    warnings,
    headlines(),
    cardRow(card("In plain words", null, sentences(summary.findings, wayOn)), verdictCard()),
    cardRow(inputCard(), manifest.slices.map(sliceCard)),
    summary.information && shortcutCard(summary.information),
    cardRow(
      accuracyCard("epoch", "A held-out line that stalls while the other climbs is a sign of memorising."),
      accuracyCard("layer", "Each layer's output is read through the model's own head."),
    ),
  ];
}
