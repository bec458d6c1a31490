// Puts the page together from the sections that its data has something for.

import { chainsSection } from "./chains.js";
import { patterns } from "./charts.js";
import { changesSection, distributionsSection } from "./comparison.js";
import { html } from "./dom.js";
import { hints } from "./hints.js";
import { histogramsSection } from "./histograms.js";
import { loadSection } from "./load.js";
import { memorySection } from "./memory.js";
import { costsSection, proceduresSection } from "./platform.js";
import { startupSection } from "./startup.js";
import { summary } from "./summary.js";
import { tasksSection } from "./tasks.js";
import { timelineSection } from "./timeline.js";

/** Joins what only a page needs of the model to what the command prints, row by row. */
function addModel({ system, model: { core_count, slack, ...lists }, startup }) {
  Object.assign(system, { core_count, slack, startup: system.startup ?? startup });
  // Each part of a split task has a row, and the task's own is that of its last.
  system.tasks.push(...(system.parts ?? []));
  for (const { task, parts } of system.splits ?? []) {
    system.tasks.find(({ name }) => name === task).wcet_ns = parts.at(-1).wcet_ns;
  }
  for (const [list, rows] of Object.entries(lists)) {
    for (const [index, row] of rows.entries()) Object.assign(system[list][index], row);
  }
}

function drawPage(data) {
  if (data.model) addModel(data);
  for (const [index, task] of (data.system?.tasks ?? []).entries()) task.index = index;
  const timeline = timelineSection(data);
  const sections = [
    tasksSection(data, timeline.showWorst),
    loadSection(data),
    timeline.element,
    histogramsSection(data),
    memorySection(data),
    chainsSection(data),
    startupSection(data),
    proceduresSection(data),
    costsSection(data),
    changesSection(data),
    distributionsSection(data),
  ].filter(Boolean);
  const link = (section) => html("a", { href: `#${section.id}` }, section.firstChild.textContent);
  document.body.append(
    patterns(),
    html("header", {}, summary(data), sections.length > 1 && html("nav", {}, sections.map(link))),
    html("main", {}, sections, hints()),
    html("footer", {}, `Made by Hemiola ${data.version}.`),
  );
}

drawPage(JSON.parse(document.getElementById("data").textContent));
