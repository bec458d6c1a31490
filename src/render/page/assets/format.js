// Numbers in words, and a little arithmetic.

const UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];

export const NOTHING = "–";

/** Exactly, in the unit that suits `scale`. */
export function instant(ns, scale = ns) {
  const [size, unit] = UNITS.find(([size]) => Math.abs(scale) >= size) ?? UNITS.at(-1);
  return `${Number((ns / size).toFixed(Math.log10(size)))}\u00a0${unit}`;
}

/** To four significant digits, and rounded up as the commands do, so that a bound stays a bound. */
export function time(ns, round = Math.ceil) {
  if (ns == null) return NOTHING;
  const step = 10 ** Math.max(0, String(Math.round(Math.abs(ns))).length - 4);
  return instant(round(ns / step) * step);
}

export function count(number) {
  return number == null ? NOTHING : number.toLocaleString("en");
}

export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function percent(share) {
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(share * 100).toFixed(1)}%`;
}

export function words(key) {
  return key.replaceAll("_", " ");
}

export function listed(names, most = 4) {
  const rest = names.length - most;
  return names.slice(0, most).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

export function sum(numbers) {
  return numbers.reduce((total, number) => total + (number ?? 0), 0);
}

/** At least 0. Nulls are left out. */
export function largest(numbers) {
  return numbers.reduce((most, number) => Math.max(most, number ?? 0), 0);
}

export function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

/** The items under each key, in the order in which the keys first come. */
export function grouped(items, key) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(key(item))) groups.set(key(item), []);
    groups.get(key(item)).push(item);
  }
  return [...groups];
}

/** A sorted copy, with the largest `weight` first. */
export function heaviestFirst(items, weight) {
  return [...items].sort((one, other) => weight(other) - weight(one) || 0);
}
