export const find = (selector, within = document) => within.querySelector(selector);
export const findAll = (selector, within = document) => [...within.querySelectorAll(selector)];

/** Strings among the children stay text, so nothing from a screen can become markup. */
export function make(tag, {style = {}, ...properties} = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

/** The text in parts. The server counts in code points, and strings here do not. */
export function marked(text, marks) {
  const points = [...text];
  const slice = (start, end) => points.slice(start, end).join("");
  const parts = marks.flatMap(([start, end], at) => [slice(marks[at - 1]?.[1], start), make("mark", {}, slice(start, end))]);
  return [...parts, slice(marks.at(-1)?.[1])];
}

export async function showPicture(image, blob) {
  image.src = URL.createObjectURL(blob);
  const address = image.src;
  await image.decode().catch(() => {});  // another may have taken its place
  URL.revokeObjectURL(address);
}

const PALETTE = ["#4c7df0", "#f08a3c", "#2fae78", "#d95fb0", "#e3bd2d", "#38b6cf", "#9468e0", "#e5565b", "#8fb339", "#a9795a"];
const colours = new Map([["", "#8b93a3"]]);

/** By its name, so that it is mostly the same each time, but never another app's while some are free. */
export function colourOf(app) {
  if (!colours.has(app)) {
    const own = [...app].reduce((sum, char) => (sum * 31 + char.codePointAt(0)) % 9973, 7) % PALETTE.length;
    const taken = new Set(colours.values());
    colours.set(app, [...PALETTE.slice(own), ...PALETTE].find((colour) => !taken.has(colour)) ?? PALETTE[own]);
  }
  return colours.get(app);
}

export const swatch = (app) => make("span", {className: "swatch", style: {background: colourOf(app)}});
