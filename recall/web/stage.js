// One frame: its picture, with its text laid invisibly over it so that it can be selected.
import {ask} from "./api.js";
import {find, make, marked, showPicture} from "./dom.js";

const SETTLE_MS = 120;
const SLOW_MS = 500;
const FONTS = ["Arial, 'Liberation Sans', sans-serif", "monospace"];
const FIXED_PITCH = /term|tty|konsole|console|foot/i;
const ruler = new OffscreenCanvas(1, 1).getContext("2d");
const [screen, image, layer, address] = ["#screen", "#screen img", "#text", "#address"].map((one) => find(one));
let wanted = null;
let loading = null;  // its controller
let settling;

export function say(message) {
  wanted = null;
  loading?.abort();
  screen.hidden = address.hidden = true;
  Object.assign(find("#stage-message"), {hidden: false, textContent: message});
}

/** While the frames change fast, one quick picture loads at a time. At rest, the exact one and the text follow. */
export function show(id, words) {
  wanted = {id, words};
  layer.replaceChildren();
  clearTimeout(settling);
  if (loading?.isSlow) loading.abort();
  if (!loading) load();
}

async function load() {
  const frame = wanted;
  const controller = (loading = new AbortController());
  const slow = setTimeout(() => {
    controller.isSlow = true;
    if (wanted !== frame) return controller.abort();
    screen.hidden = true;
    Object.assign(find("#stage-message"), {hidden: false, textContent: "Checking this frame for secrets…"});
  }, SLOW_MS);
  try {
    await showPicture(image, await ask(`frames/${frame.id}/picture`, {}, controller.signal));
    controller.signal.throwIfAborted();
    screen.style.setProperty("--width", image.naturalWidth);
    screen.style.setProperty("--height", image.naturalHeight);
    screen.hidden = !(find("#stage-message").hidden = true);
    if (wanted === frame) settling = setTimeout(() => settle(frame), SETTLE_MS);
  } catch (error) {
    if (wanted === frame) await sayWithText(frame, error.message);
  }
  clearTimeout(slow);
  loading = null;
  if (wanted && wanted !== frame) load();
}

async function sayWithText(frame, message) {
  const moment = await ask(`frames/${frame.id}`, {words: frame.words}).catch(() => ({lines: []}));
  if (wanted !== frame) return;
  say(message);
  find("#stage-message").append(...moment.lines.flatMap(({text, marks}) => [make("br"), ...marked(text, marks)]));
}

async function settle(frame) {
  const [moment, exact] = await Promise.all([
    ask(`frames/${frame.id}`, {words: frame.words}),
    ask(`frames/${frame.id}/picture`, {exact: true}),
  ]).catch(() => []);
  if (wanted !== frame || !moment) return;
  Object.assign(address, {hidden: !moment.address, href: moment.address ?? "", textContent: moment.address, title: moment.address});
  layer.replaceChildren(...moment.lines.filter(({box}) => box).flatMap((line) => [placed(line), make("br")]));
  find("mark", layer)?.scrollIntoView({block: "nearest", inline: "nearest"});
  await showPicture(image, exact);
}

function placed({text, marks, app, box: [left, top, width, height]}) {
  const font = FONTS[Number(FIXED_PITCH.test(app))];
  const pixels = (count) => `calc(${count} * var(--pixel))`;
  ruler.font = `100px ${font}`;
  const stretch = width / ((ruler.measureText(text).width * height) / 100 || 1);
  const style = {left: pixels(left), top: pixels(top), "font-size": pixels(height), "font-family": font, transform: `scaleX(${stretch})`};
  return make("span", {style}, ...marked(text, marks));
}

find("#zoom").onclick = ({target}) => {
  target.ariaPressed = screen.classList.toggle("whole");
  find("mark", layer)?.scrollIntoView({block: "center", inline: "center"});
};
