import { readNumbers } from "./blocks.js";

const manifest = JSON.parse(document.getElementById("manifest").textContent);
const add = (tag, text = "") => document.getElementById("page").appendChild(Object.assign(document.createElement(tag), { textContent: text }));
add("h1", manifest.title);
for (const finding of manifest.summary.findings) add("p", finding);
const context = Object.assign(add("canvas"), { width: 600, height: 400 }).getContext("2d");
Promise.all(["variability", "confidence", "verdict"].map((name) => readNumbers(manifest.columns[name]))).then(([x, y, verdict]) =>
  x.forEach((_, row) => {
    context.fillStyle = (manifest.verdicts[verdict[row]] ?? manifest.verdicts.at(-1)).colour;
    context.fillRect(x[row] * 1200, 398 - y[row] * 398, 2, 2);
  }),
);
