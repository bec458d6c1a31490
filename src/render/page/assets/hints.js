// Lets the keyboard read what the pointer gets by resting on a chart's shapes.

import { html } from "./dom.js";
import { clamp } from "./format.js";

/** A line that tells of one shape of the chart that has the focus. The arrow keys go from shape to shape. */
export function hints() {
  const line = html("p", { class: "hint screen", role: "status" });
  let [titles, at] = [[], 0];
  const show = (next) => {
    titles[at]?.parentNode.classList.remove("hinted");
    at = clamp(next, 0, titles.length - 1);
    titles[at]?.parentNode.classList.add("hinted");
    line.textContent = titles[at]?.textContent ?? "";
  };
  const offer = (found) => {
    titles[at]?.parentNode.classList.remove("hinted");
    titles = [...found];
    show(0);
  };
  addEventListener("focusin", ({ target }) =>
    offer(target.matches("svg:focus-visible") ? target.querySelectorAll("title") : []),
  );
  addEventListener("focusout", () => offer([]));
  addEventListener("keydown", (event) => {
    const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: titles.length }[event.key];
    if (titles.length === 0 || next === undefined) return;
    event.preventDefault();
    show(next);
  });
  return line;
}
