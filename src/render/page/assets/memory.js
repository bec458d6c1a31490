// The memory of each resource and queue.

import { box, legend, picture, stack } from "./charts.js";
import { html, note, section } from "./dom.js";
import { count, counted, grouped, heaviestFirst, largest, sum } from "./format.js";
import { numbers, table, texts } from "./table.js";

function known(number) {
  return number === null ? "unknown" : count(number);
}

function queueTable(queues) {
  const column = (title, key, format = count) =>
    key in queues[0] && numbers(title, (queue) => queue[key], format);
  const columns = [
    texts("Queue", (queue) => queue.name),
    column("Capacity", "capacity", known),
    column("Needs", "needed_capacity", known),
    column("Most waiting", "observed_backlog"),
    column("Dropped", "dropped"),
    column("Retries a job", "retries", known),
  ];
  return [html("h3", {}, "Queues"), table(columns, queues)];
}

export function memorySection({ system }) {
  const { resources = [], queues = [] } = system ?? {};
  const all = [
    ...resources,
    ...queues.map((queue) => ({ ...queue, mechanism: "queue", buffers: queue.capacity })),
  ];
  if (all.length === 0 || !("bytes" in all[0])) return null;
  const most = largest(all.map((one) => one.bytes ?? one.size));
  const bar = ({ size, bytes }) => {
    const parts = [
      { fill: "running", size },
      { fill: "spinning", size: bytes - size },
    ];
    return picture(16, null, box("track", 0, 1, 2, 12), stack(parts, most, 2, 12));
  };
  const columns = [
    texts("Resource", (one) => one.name),
    texts("Mechanism", (one) => (one.local ? "local lock" : one.mechanism)),
    numbers("Size", (one) => one.size, count),
    numbers("Buffers", (one) => one.buffers, known),
    numbers("Bytes", (one) => one.bytes, known),
    { title: "Memory", kind: "chart", cell: bar },
    resources.some((one) => one.why_not_a_lock) && {
      title: "Why not a lock",
      cell: (one) => one.why_not_a_lock,
    },
  ];
  const totals = grouped(all, columns[1].value).map(([mechanism, those]) => {
    const bytes = those.some((one) => one.bytes === null) ? null : sum(those.map((one) => one.bytes));
    return { bytes, text: `${known(bytes)} for ${mechanism} (${counted(those.length, "resource")})` };
  });
  return section(
    "memory",
    "Memory",
    note(
      `Bytes: ${heaviestFirst(totals, (one) => one.bytes)
        .map((one) => one.text)
        .join("; ")}.`,
    ),
    legend([
      ["running", "the data itself"],
      ["spinning", "further buffers"],
    ]),
    table(
      columns,
      heaviestFirst(all, (one) => one.bytes ?? Infinity),
    ),
    queues.length > 0 && queueTable(queues),
  );
}
