// How often each class's conformal sets hold its label.

import { classes, splits } from "./data.js";
import { html } from "./dom.js";
import { count, fixed, percent } from "./format.js";
import { showRows } from "./state.js";
import { bySplit, card, className, empty, figures, intro, link, listing } from "./widgets.js";

const SHOWN_AT_FIRST = 15;

function draw({ index, figures: { conformal } }) {
  const target = 1 - conformal.alpha;
  const byChance = (rows) => 2 * Math.sqrt((target * conformal.alpha) / rows); // two standard errors
  const entries = Object.entries(conformal.by_class).sort(([, a], [, b]) => a.coverage - b.coverage);
  const isShort = ({ coverage, rows }) => coverage < target - byChance(rows);

  const least = Math.max(0, Math.floor(10 * (Math.min(entries[0][1].coverage, target) - 0.05)) / 10);
  const place = (value) => percent(Math.max(0, Math.min(1, (value - least) / (1 - least))), 2);
  const gauge = (each) => {
    const [from, to] = [target - byChance(each.rows), target + byChance(each.rows)].map(place);
    const style = { "--from": from, "--to": to, "--target": place(target), "--at": place(each.coverage) };
    return html("span", { class: isShort(each) ? "gauge short" : "gauge", style, "aria-hidden": true });
  };
  const line = ([name, each]) => [
    link(() => showRows({ split: index, label: classes.indexOf(name) }), className(name)),
    gauge(each),
    html(isShort(each) ? "strong" : "span", {}, percent(each.coverage)),
    fixed(each.mean_set_size),
    count(each.rows),
  ];
  const ends = html("span", { class: "ends" }, html("span", {}, percent(least, 0)), html("span", {}, "100%"));
  const heads = [["Label"], [ends, "wide"], ["Coverage", "number"], ["Set size", "number"], ["Rows", "number"]];
  const note =
    `The promise holds over all rows, not within each class. The line marks ${percent(target, 0)}, and the band ` +
    "about what chance allows for a class of that size. Diamonds fall short of it.";
  const short = entries.filter(([, each]) => isShort(each)).length;
  return [
    figures(
      ["Coverage", percent(conformal.coverage), `of sets hold the label; the aim is ${percent(target, 0)}`],
      ["Mean set size", fixed(conformal.mean_set_size), `of ${count(classes.length)} classes`],
      ["Empty sets", percent(conformal.empty_rate), "no class is likely: a sign of doubt"],
      ["Classes that fall short", count(short), "by more than two standard errors"],
    ),
    card("Coverage by class, lowest first", note, listing(heads, entries.map(line), SHOWN_AT_FIRST)),
  ];
}

export function coverageView() {
  const heading = ["Uncertainty", "Do the conformal sets cover every class?"];
  const measured = splits.filter(({ figures }) => figures.conformal);
  if (measured.length) return bySplit(...heading, measured, draw);
  return [
    intro(...heading),
    empty("Coverage is measured on labelled rows that were held out, and this audit has too few."),
  ];
}
