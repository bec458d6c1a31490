// A table that sorts by any column, and shows a long list a part at a time.

import { button, html, paged } from "./dom.js";

const MOST_ROWS = 40;

export function numbers(title, value, format) {
  return { title, kind: "number", value, cell: (row) => format(value(row)) };
}

export function texts(title, value) {
  return { title, kind: "name", value, cell: value };
}

function compare(one, other) {
  if (typeof one === "string") return one.localeCompare(other, "en", { numeric: true });
  return (other ?? -Infinity) - (one ?? -Infinity) || 0;
}

/**
 * A column has a `title`, a `kind`, a `cell` for each row, and perhaps a `value` to sort by and a `scale` to
 * stand under its title. The first names the row. If there is an `open`, it gives a row's details.
 */
export function table(wanted, rows, { open, opened = new Set() } = {}) {
  const columns = wanted.filter(Boolean);
  const body = html("tbody");
  let sorted = rows;

  const line = (row) => {
    const [name, ...rest] = columns.map((column) => column.cell(row));
    const details = () => html("tr", { class: "opened" }, html("td", { colspan: columns.length }, open(row)));
    const toggle = ({ currentTarget }) => {
      if (opened.delete(row)) {
        element.nextSibling.remove();
      } else {
        opened.add(row);
        element.after(details());
      }
      currentTarget.setAttribute("aria-expanded", opened.has(row));
    };
    const cell = (content, at) => {
      const { kind, title } = columns[at + 1];
      return html(
        "td",
        { class: kind, "data-label": kind !== "chart" && kind !== "verdicts" && title },
        content,
      );
    };
    const head = open
      ? button(name, toggle, { class: "plain", "aria-expanded": `${opened.has(row)}` })
      : name;
    const element = html("tr", {}, html("th", { scope: "row" }, head), rest.map(cell));
    return [element, opened.has(row) && details()];
  };
  const { more, redraw } = paged(body, () => sorted, MOST_ROWS, line);

  const heads = columns.map(({ title, kind, value, scale }) => {
    const sort = () => {
      // Names start ascending and numbers descending. A second click turns either round.
      const [first, second] = kind === "name" ? ["ascending", "descending"] : ["descending", "ascending"];
      const again = head.getAttribute("aria-sort") === first;
      sorted = [...rows].sort((one, other) => compare(value(one), value(other)) * (again ? -1 : 1));
      for (const other of heads) other.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", again ? second : first);
      redraw();
    };
    // A browser leaves buttons out of the titles that it repeats on each printed page.
    const label = [
      value && button(title, sort, { class: "plain" }),
      html("span", { class: value && "paper" }, title),
    ];
    const head = html("th", { class: kind, scope: "col" }, label, scale);
    return head;
  });
  return [html("table", {}, html("thead", {}, html("tr", {}, heads)), body), more];
}
