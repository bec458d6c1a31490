// Turns the pointer, the wheel and the keys into moves of the timeline.

/** A pointer that moves less than this many pixels has clicked. */
const CLICK_SLOP = 4;

/**
 * `moves` has `pan(share)`, `zoom(factor, share)`, `point(share, target)` and `pick(share, target)`, where a share
 * is of the width of `ruler`. Its `nextLane`, `nextJob`, `nextLate`, `nextState` and `nextKept` take 1 or -1.
 */
export function steer(element, ruler, moves) {
  const shareOf = (event) => {
    const { left, width } = ruler.getBoundingClientRect();
    return (event.clientX - left) / width;
  };
  let drag = null;

  element.addEventListener("pointerdown", (event) => {
    const target = event.target.closest("svg");
    if (!target || event.button !== 0) return;
    drag = { target, start: event.clientX, share: shareOf(event), moved: false };
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener("pointermove", (event) => {
    if (!drag) return moves.point(shareOf(event), event.target.closest("svg"));
    drag.moved ||= Math.abs(event.clientX - drag.start) >= CLICK_SLOP;
    if (!drag.moved) return;
    moves.pan(drag.share - shareOf(event));
    drag.share = shareOf(event);
  });
  element.addEventListener("pointerup", (event) => {
    if (drag && !drag.moved) moves.pick(shareOf(event), drag.target);
    drag = null;
  });
  element.addEventListener("pointercancel", () => {
    drag = null;
  });

  // The plain wheel still scrolls the page. A pinch on a touchpad comes as the wheel with Ctrl.
  const wheel = (event) => {
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) moves.zoom(2 ** (event.deltaY / 200), shareOf(event));
    else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) moves.pan(sideways / 800);
    else return;
    event.preventDefault();
  };
  element.addEventListener("wheel", wheel, { passive: false });

  const keys = {
    ArrowLeft: () => moves.pan(-0.2),
    ArrowRight: () => moves.pan(0.2),
    "+": () => moves.zoom(0.5),
    "=": () => moves.zoom(0.5),
    "-": () => moves.zoom(2),
    ArrowUp: () => moves.nextLane(-1),
    ArrowDown: () => moves.nextLane(1),
    j: () => moves.nextJob(1),
    J: () => moves.nextJob(-1),
    l: () => moves.nextLate(1),
    L: () => moves.nextLate(-1),
    s: () => moves.nextState(1),
    S: () => moves.nextState(-1),
    PageDown: () => moves.nextKept(1),
    PageUp: () => moves.nextKept(-1),
  };
  element.addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  });
}
