// The timeline: which stretch of the trace is in view, which job is chosen, and the controls for both.

import { box, caption, legend, level, picture, ticks, upright } from "./charts.js";
import { button, html, note, refill, section, svg } from "./dom.js";
import { clamp, heaviestFirst, instant, largest, percent, sum, time } from "./format.js";
import { jobCard, stateWords } from "./job.js";
import { during, gapsBetween, unpackLanes } from "./lanes.js";
import { arrivalSign, drawLane, LANE_HEIGHT, lateSign, STATES, stateHeight } from "./lanes_view.js";
import { steer } from "./steering.js";

const SHORTEST_VIEW = 20;
/** With more lanes than this, only those near the window are drawn. */
const MOST_LANES = 60;
const STRIP_HEIGHT = 36;

function timelineLegend(lanes, hasGaps) {
  const used = new Set(lanes.flatMap((lane) => [...new Set(lane.stretches.map(({ state }) => state))]));
  const swatch = ([state, meaning]) => {
    const height = stateHeight(state) * 0.85;
    return used.has(state) && [box(state, 0, 1, (14 - height) / 2, height), meaning];
  };
  return legend([
    ...Object.entries(STATES).map(swatch),
    [svg("path", { class: "arrival", d: arrivalSign(10, 10) }), "arrival"],
    lanes.some((lane) => lane.task?.missed > 0) && [
      svg("path", { class: "late", d: lateSign(10, 7) }),
      "ended late",
    ],
    [upright("bound", 0.5, 0, 14), "bound"],
    [upright("deadline", 0.5, 0, 14), "deadline"],
    hasGaps && ["absent", "not kept"],
  ]);
}

function timelineNotes(trace, gaps) {
  const kept = 1 - sum(gaps.map(({ from, until }) => until - from)) / trace.end_ns;
  const notes = [
    trace.parts.length > 1 && `${trace.parts.length} schedules stand end to end.`,
    !trace.realtime && "Priorities were not enforced, so who had the core between two events is a guess.",
    trace.lacks_sections &&
      "The trace records no accesses, so spinning shows as running, and blocking as not ready.",
    gaps.length > 0 &&
      `This page keeps ${percent(kept)} of the trace in detail, with each task's worst job; the other charts cover all of it. ` +
        "For another stretch, give hemiola report the flag --around TIME.",
  ];
  return notes.filter(Boolean).map((text) => note(text));
}

/** A task's longest responses over the whole trace, against its bound. */
function wholeTrace(trace, task, gaps) {
  const { slot_ns: slot, tasks } = trace.overview;
  const longest = tasks[task.index].longest_ns;
  const most = Math.max(largest(longest), task.response_ns ?? 0, 1);
  const y = (ns) => 2 + (STRIP_HEIGHT - 2) * (1 - ns / most);
  const share = (at) => at / trace.end_ns;
  const bar = (ns, at) =>
    ns !== null && box("preempted", share(at * slot), share((at + 1) * slot), y(ns), STRIP_HEIGHT - y(ns));
  return [
    box("track", 0, 1, 0, STRIP_HEIGHT),
    gaps.map(({ from, until }) => box("absent", share(from), share(until), 0, STRIP_HEIGHT)),
    longest.map(bar),
    task.response_ns != null && level("bound", y(task.response_ns)),
  ];
}

class Timeline {
  constructor(trace, lanes) {
    Object.assign(this, { trace, lanes, from: 0, until: trace.end_ns, frame: null });
    this.gaps = gapsBetween(trace.detail.windows_ns, trace.end_ns);
    this.ranked = heaviestFirst(
      lanes.filter((lane) => lane.worst),
      ({ task }) => task.observed_ns / task.deadline_ns,
    );
    this.ruler = picture(20);
    this.origin = html("span", { class: "note" });
    this.rows = lanes.map((lane) => {
      lane.picture = picture(LANE_HEIGHT);
      const name = lane.worst
        ? button(lane.name, () => this.showWorst(lane), {
            class: "plain",
            title: `${lane.name}: go to its worst job`,
          })
        : html("span", {}, lane.name);
      return html("div", { class: lane.task ? "lane" : "lane core" }, name, lane.picture);
    });
    const attributes = { class: "lanes", tabindex: 0, role: "group", "aria-label": "Lanes" };
    this.area = html(
      "div",
      attributes,
      html("div", { class: "lane scale" }, this.origin, this.ruler),
      this.rows,
    );
    this.strip = picture(STRIP_HEIGHT + 4);
    this.window = svg("g");
    this.range = html("output", { class: "note" });
    this.pointed = html("p", { class: "note pointed screen" });
    this.details = html("div", { "aria-live": "polite" });
    const options = this.ranked.map((lane) => html("option", {}, lane.name));
    this.choice = html(
      "select",
      { change: () => this.showWorst(this.ranked[this.choice.selectedIndex]) },
      options,
    );

    steer(this.area, this.ruler, this);
    this.strip.addEventListener("click", (event) => this.goTo(event));
    if (lanes.length > MOST_LANES) this.area.addEventListener("scroll", () => this.redraw());
    new ResizeObserver(() => this.draw()).observe(this.ruler);
    addEventListener("beforeprint", () => this.draw(true));
    this.showWorst(this.ranked[0]);
  }

  elements() {
    return [
      html(
        "p",
        { class: "note screen" },
        "Drag to move, and click a job. Zoom with Ctrl and the wheel, or with + and −. " +
          "The overview has the chosen task's longest responses.",
      ),
      timelineNotes(this.trace, this.gaps),
      html(
        "div",
        { class: "controls" },
        html("label", {}, "Worst job of ", this.choice),
        button("←", () => this.pan(-0.5), { "aria-label": "Earlier" }),
        button("→", () => this.pan(0.5), { "aria-label": "Later" }),
        button("+", () => this.zoom(0.5), { "aria-label": "Zoom in" }),
        button("−", () => this.zoom(2), { "aria-label": "Zoom out" }),
        button("All", () => this.show(0, this.trace.end_ns)),
        this.range,
      ),
      timelineLegend(this.lanes, this.gaps.length > 0),
      html("div", { class: "lane whole" }, html("span", { class: "note" }, "overview"), this.strip),
      this.area,
      this.pointed,
      this.details,
    ];
  }

  get span() {
    return this.until - this.from;
  }

  /** Moves the view, which may reach a little beyond the trace so that its first and last marks show. */
  show(from, wanted) {
    const span = clamp(wanted, SHORTEST_VIEW, Math.max(SHORTEST_VIEW, this.trace.end_ns * 1.04));
    this.from = clamp(from, -span / 50, this.trace.end_ns + span / 50 - span);
    this.until = this.from + span;
    const [first, last] = [this.from, this.until].map((at) => clamp(Math.round(at), 0, this.trace.end_ns));
    this.range.textContent = `${time(last - first, Math.round)} from ${instant(first)}`;
    this.redraw();
  }

  pan(share) {
    this.show(this.from + share * this.span, this.span);
  }

  zoom(factor, share = 0.5) {
    const span = Math.max(SHORTEST_VIEW, this.span * factor);
    this.show(this.from + share * (this.span - span), span);
  }

  /** A click on the strip goes to the nearest time that is kept. */
  goTo(event) {
    const { left, width } = this.strip.getBoundingClientRect();
    const at = ((event.clientX - left) / width) * this.trace.end_ns;
    const nearest = this.trace.detail.windows_ns.map(([from, until]) => {
      const margin = Math.min(this.span, until - from) / 2;
      return clamp(at, from + margin, until - margin);
    });
    const [middle = at] = heaviestFirst(nearest, (one) => -Math.abs(one - at));
    this.show(middle - this.span / 2, this.span);
  }

  under(share, target) {
    return { lane: this.lanes.find((lane) => lane.picture === target), at: this.from + share * this.span };
  }

  point(share, target) {
    const { lane, at } = this.under(share, target);
    const [stretch] = during(lane?.stretches ?? [], at, at);
    const doing = () => (stretch.stage ? `an item of ${stretch.stage}` : stateWords(stretch));
    this.pointed.textContent = stretch
      ? `${stretch.task?.name ?? lane.name}: ${doing()} for ${time(stretch.until - stretch.from)} from ${instant(stretch.from)}`
      : "";
  }

  pick(share, target) {
    const { lane: clicked, at } = this.under(share, target);
    const task = clicked?.task ?? during(clicked?.stretches ?? [], at, at)[0]?.task;
    const lane = task && this.lanes.find((one) => one.task === task);
    const slop = this.span / 200;
    const [job] = lane ? [...during(lane.jobs, at, at), ...during(lane.jobs, at - slop, at + slop)] : [];
    if (job) this.choose(lane, job);
  }

  choose(lane, job) {
    this.chosen = { lane, job };
    this.choice.selectedIndex = job === lane.worst ? this.ranked.indexOf(lane) : -1;
    for (const [at, row] of this.rows.entries()) row.classList.toggle("current", this.lanes[at] === lane);
    refill(this.strip, wholeTrace(this.trace, lane.task, this.gaps), this.window);
    refill(this.details, jobCard(lane, job, this.trace.parts));
    this.redraw();
  }

  showWorst(lane) {
    const { from, until } = lane.worst;
    const length = clamp(lane.task.response_ns ?? 0, until - from, 2 * (until - from));
    this.choose(lane, lane.worst);
    this.show(from - 0.25 * length, 1.5 * length);
    const [row, area] = [lane.picture, this.area].map((one) => one.getBoundingClientRect());
    if (row.top < area.top + LANE_HEIGHT || row.bottom > area.bottom)
      this.area.scrollTop += row.top - area.top - area.height / 2;
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.draw();
    });
  }

  draw(all = this.lanes.length <= MOST_LANES) {
    const { from, until, span } = this;
    const { width } = this.ruler.getBoundingClientRect();
    if (width === 0) return;
    const grid = ticks(Math.max(0, from), until, Math.max(2, width / 80));
    // Far from time zero, the ticks would need too many digits.
    const origin = from > 20 * span ? (grid[0] ?? 0) : 0;
    const tick = (at) =>
      caption(origin ? `+${instant(at - origin, span)}` : instant(at, until), (at - from) / span, 14);
    refill(this.origin, origin > 0 && instant(origin));
    refill(this.ruler, grid.map(tick));
    const [left, right] = [from, until].map((at) => at / this.trace.end_ns);
    refill(this.window, box("view", Math.min(left, 0.998), Math.max(right, left + 0.002), 1, STRIP_HEIGHT));

    const view = { from, until, width, grid, gaps: during(this.gaps, from, until) };
    const first = all ? 0 : Math.max(0, Math.floor(this.area.scrollTop / LANE_HEIGHT) - 10);
    const last = all ? Infinity : first + 20 + this.area.clientHeight / LANE_HEIGHT;
    for (const lane of this.lanes.slice(first, last)) {
      // Paper has another width, and the lane is stretched to it.
      lane.picture.setAttribute("viewBox", `0 0 ${width} ${LANE_HEIGHT}`);
      lane.picture.setAttribute("preserveAspectRatio", "none");
      refill(lane.picture, drawLane(lane, view, this.chosen.lane === lane && this.chosen.job));
    }
  }
}

/** Gives the `element`, and `showWorst`, which goes to the worst job of the task with a given number. */
export function timelineSection(data) {
  const lanes = data.trace?.end_ns > 0 ? unpackLanes(data) : [];
  if (!lanes.some((lane) => lane.worst)) return {};
  const timeline = new Timeline(data.trace, lanes);
  const element = section("timeline", "Timeline", timeline.elements());
  const showWorst = (index) => {
    const lane = timeline.ranked.find((one) => one.task.index === index);
    if (lane) timeline.showWorst(lane);
    element.scrollIntoView();
    timeline.area.focus({ preventScroll: true });
  };
  return { element, showWorst };
}
