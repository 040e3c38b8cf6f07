// What the votes say of the labels, of the annotators and of the model.

import { splits } from "./data.js";
import { count, fixed, percent } from "./format.js";
import { bySplit, figures } from "./widgets.js";

function draw({ figures: { votes } }) {
  return figures(
    ["Rows with votes", count(votes.rows), `${fixed(votes.votes_per_row, 1)} votes a row`],
    [
      "Uncertain labels",
      count(votes.uncertain_labels),
      `${percent(votes.uncertain_labels / votes.rows)}: more votes could change them`,
    ],
    ["Annotation entropy", fixed(votes.mean_entropy), "bits a row"],
  );
}

export function votesView() {
  return bySplit(
    "Human variation",
    "Do people disagree?",
    splits.filter(({ figures }) => figures.votes),
    draw,
  );
}
