// The timeline: which stretch of the trace is in view, which job is chosen, and the controls for both.

import { box, caption, picture, ticks } from "./charts.js";
import { button, html, refill, section, svg } from "./dom.js";
import { clamp, heaviestFirst, instant, time } from "./format.js";
import { jobCard, stateWords } from "./job.js";
import { during, gapsBetween, unpackLanes } from "./lanes.js";
import { drawLane, LANE_HEIGHT } from "./lanes_view.js";
import { steer } from "./steering.js";
import { STRIP_HEIGHT, timelineLegend, timelineNotes, wholeTrace } from "./timeline_key.js";

const SHORTEST_VIEW = 20;
/** With more lanes than this, only those near the window are drawn. */
const MOST_LANES = 60;

class Timeline {
  constructor(trace, lanes) {
    Object.assign(this, { trace, lanes, from: 0, until: trace.end_ns, frame: null });
    this.gaps = gapsBetween(trace.detail.windows_ns, trace.end_ns);
    this.ranked = heaviestFirst(
      lanes.filter((lane) => lane.worst),
      ({ task }) => task.observed_ns / task.deadline_ns,
    );
    this.late = lanes
      .flatMap((lane) => lane.late.map((job) => ({ lane, job })))
      .sort((one, other) => one.job.from - other.job.from);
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
    this.pointed = html("p", { class: "note pointed screen", "aria-live": "polite" });
    this.details = html("div", { class: "details", tabindex: 0, "aria-live": "polite" });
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
          "The overview has the chosen task's longest responses. " +
          "In the lanes, ↑ and ↓ change the task; J goes to the next job, L to the next late one and S to the next state, " +
          "and with Shift they go back.",
      ),
      timelineNotes(this.trace, this.gaps, this.lanes),
      html(
        "div",
        { class: "controls" },
        html("label", {}, "Worst job of ", this.choice),
        button("←", () => this.pan(-0.5), { "aria-label": "Earlier" }),
        button("→", () => this.pan(0.5), { "aria-label": "Later" }),
        button("+", () => this.zoom(0.5), { "aria-label": "Zoom in" }),
        button("−", () => this.zoom(2), { "aria-label": "Zoom out" }),
        button("All", () => this.show(0, this.trace.end_ns)),
        this.late.length > 0 && button("Next late job", () => this.nextLate(1)),
        this.range,
      ),
      timelineLegend(this.lanes, this.gaps.length > 0),
      html("div", { class: "lane whole" }, html("span", { class: "note" }, "overview"), this.strip),
      html("div", {}, this.area, this.pointed, this.details),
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
    this.describe(lane, during(lane?.stretches ?? [], at, at)[0], at);
  }

  describe(lane, stretch, at) {
    this.described = stretch;
    const [call] = stretch ? during(lane.calls, at ?? stretch.from, at ?? stretch.from) : [];
    const state = () => (call ? `${stateWords(stretch)} in ${call.name}` : stateWords(stretch));
    const doing = () => (stretch.stage ? `an item of ${stretch.stage}` : state());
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

  /** Chooses the job of the next task that is nearest in time. */
  nextLane(step) {
    const lanes = this.lanes.filter((lane) => lane.worst);
    const lane = lanes[lanes.indexOf(this.chosen.lane) + step];
    const from = this.chosen.job.from;
    if (lane) this.reveal(lane, lane.jobs.find((job) => job.until > from) ?? lane.jobs.at(-1));
  }

  nextJob(step) {
    const { lane, job } = this.chosen;
    this.reveal(lane, lane.jobs[lane.jobs.indexOf(job) + step] ?? job);
  }

  /** After the last comes the first. */
  nextLate(step) {
    const own = this.late.findIndex(({ job }) => job === this.chosen.job);
    const later = this.late.findIndex(({ job }) => job.from > this.chosen.job.from);
    const at = own >= 0 ? own + step : Math.max(later, 0) + Math.min(step, 0);
    const next = this.late.at(at % this.late.length);
    if (next) this.showJob(next.lane, next.job);
  }

  /** Tells of the chosen job's states, one at a time. */
  nextState(step) {
    const { lane, job } = this.chosen;
    const own = during(lane.stretches, job.from, job.until - 1);
    this.describe(lane, own[clamp(own.indexOf(this.described) + step, 0, own.length - 1)]);
  }

  /** Goes a whole view on, and then to the nearest time that is kept. */
  nextKept(step) {
    const from = this.from + step * this.span;
    const windows = this.trace.detail.windows_ns;
    const kept =
      step > 0
        ? Math.max(from, windows.find(([, until]) => until > from)?.[0] ?? from)
        : Math.min(from, (windows.findLast(([begin]) => begin < this.from)?.[1] ?? Infinity) - this.span);
    this.show(kept, this.span);
  }

  /** Chooses a job, and moves the view only if the job is not in it. */
  reveal(lane, job) {
    this.choose(lane, job);
    if (job.from < this.from || job.until > this.until) this.show(job.from - this.span / 6, this.span);
    this.scrollTo(lane);
  }

  choose(lane, job) {
    this.chosen = { lane, job };
    this.choice.selectedIndex = job === lane.worst ? this.ranked.indexOf(lane) : -1;
    for (const [at, row] of this.rows.entries()) row.classList.toggle("current", this.lanes[at] === lane);
    refill(this.strip, wholeTrace(this.trace, lane, this.gaps), this.window);
    refill(this.details, jobCard(lane, job, this.trace.parts));
    this.redraw();
  }

  showWorst(lane) {
    this.showJob(lane, lane.worst);
  }

  showJob(lane, job) {
    const { from, until } = job;
    const length = clamp(lane.task.response_ns ?? 0, until - from, 2 * (until - from));
    this.choose(lane, job);
    this.show(from - 0.25 * length, 1.5 * length);
    this.scrollTo(lane);
  }

  scrollTo(lane) {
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
