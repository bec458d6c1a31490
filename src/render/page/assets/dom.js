// Builds elements. Text always goes in as text, so a user's names are never read as markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(child);
  }
  return element;
}

/** An attribute that is a function is a listener. Null and false are left out. */
export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function refill(element, ...children) {
  element.replaceChildren();
  return filled(element, {}, children);
}

export function section(id, title, ...children) {
  return html("section", { id }, html("h2", {}, title), children);
}

export function note(...children) {
  return html("p", { class: "note" }, children);
}

export function button(label, click, attributes = {}) {
  return html("button", { type: "button", click, ...attributes }, label);
}

export function card(title, ...children) {
  return html("div", { class: "card" }, html("h3", {}, title), children);
}

/** Words with a sign, in the colour of their tone. */
export function status(tone, words) {
  const sign = { good: "✓ ", doubtful: "! ", bad: "✕ " }[tone];
  return html("span", { class: `status ${tone}` }, html("span", { "aria-hidden": "true" }, sign), words);
}

/**
 * Fills `parent` with the first `most` of `items()`. Gives `more`, which offers the rest, and `redraw`.
 */
export function paged(parent, items, most, draw) {
  const STEP = 1000;
  const more = html("div");
  let shown = most;
  const redraw = () => {
    const all = items();
    const left = all.length - shown;
    const extend = () => {
      shown += STEP;
      redraw();
    };
    refill(parent, all.slice(0, shown).map(draw));
    refill(
      more,
      left > 0 && [
        note(`${shown} of ${all.length} are shown.`),
        button(`Show ${Math.min(left, STEP)} more`, extend, { class: "more" }),
      ],
    );
  };
  addEventListener("beforeprint", () => {
    if (shown >= Math.min(STEP, items().length)) return;
    shown = STEP;
    redraw();
  });
  redraw();
  return { more, redraw };
}

export function cards(items, most, draw, kind = "") {
  const grid = html("div", { class: `cards ${kind}` });
  return [grid, paged(grid, () => items, most, draw).more];
}
