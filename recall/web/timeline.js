import {ask, latestOnly} from "./api.js";
import {drawCalendar} from "./calendar.js";
import {find, make} from "./dom.js";
import {go, memory, rename} from "./places.js";
import * as stage from "./stage.js";
import {drawStrip} from "./strip.js";
import {clock, dayName, dayOf, daysAgo} from "./times.js";

const LEAP_SECONDS = 900;
const RENAME_MS = 200;  // browsers limit how often the address may change
const scrubber = find("#scrubber");
const nextSignal = latestOnly();
let days, day, contents, track, at, span, renaming;

/** `detail` is a day, a frame's id, or nothing for the latest frame. */
export async function open(detail, remembered) {
  const signal = nextSignal();
  clear("");
  try {
    const id = /^\d+$/.test(detail) ? Number(detail) : null;
    const [overview, moment] = await Promise.all([ask("overview", undefined, signal), id && ask(`frames/${id}`, {}, signal)]);
    days = Object.keys(overview.days).sort();
    day = moment ? dayOf(moment.start) : detail || days.at(-1) || daysAgo(0);
    contents = await ask("day", {day}, signal);
    find("#day").textContent = dayName(day);
    drawCalendar(overview.days, day);
    if (!contents.tracks.length) return clear(days.length ? "Nothing was recorded on this day." : "Nothing has been recorded yet.");

    const options = contents.tracks.map(({monitor}, value) => make("option", {value}, monitor ?? "Imported"));
    find("#monitor").replaceChildren(...options);
    const number = Math.max(0, contents.tracks.findIndex(({ids}) => ids.includes(id)));
    switchTo(number);
    seek(id ? track.ids.indexOf(id) : detail && !remembered.fromEnd ? 0 : Infinity);
    if (document.activeElement !== find("#query")) scrubber.focus({focusVisible: false});
  } catch (error) {
    if (!signal.aborted) clear(error.message);
  }
}

export function close() {
  nextSignal();
  clear("");
}

function clear(message) {
  track = null;
  clearTimeout(renaming);
  stage.say(message);
  showControls();
}

function showControls() {
  const controls = ["#earlier", "#clock", "#later", "#caption", "#zoom", "#alike", "#forget-around", "#scrubber", "#legend"];
  for (const selector of controls) find(selector).hidden = !track;
  find("#monitor").hidden = !track || contents.tracks.length < 2;
  find("#day").hidden = !day;
}

function switchTo(number) {
  track = contents.tracks[(find("#monitor").value = number)];
  at = null;
  showControls();
  span = drawStrip(track, contents);
  scrubber.ariaValueMax = track.ids.length - 1;
}

function seek(index, seconds) {
  const next = Math.min(Math.max(index, 0), track.ids.length - 1);
  const [app, title] = contents.captions[track.captions[next]];
  const shown = Math.min(Math.max(seconds ?? 0, track.starts[next]), track.ends[next]);
  find("#playhead").style.left = `${(100 * (shown - span[0])) / (span[1] - span[0])}%`;
  find("#clock").textContent = clock(shown);
  if (next === at) return;
  at = next;
  find("#caption").replaceChildren(make("strong", {}, app), ` ${title}`);
  Object.assign(scrubber, {ariaValueNow: at, ariaValueText: `${clock(shown)} ${app} ${title}`});
  stage.show(track.ids[at], memory().words ?? []);
  clearTimeout(renaming);
  renaming = setTimeout(() => rename(`timeline/${track.ids[at]}`), RENAME_MS);
}

const seekTime = (seconds) => seek(track.starts.findLastIndex((start) => start <= seconds), seconds);

/** At either end it goes on to the next day that has anything. */
function step(count) {
  const beyond = days[days.indexOf(day) + count];
  if (track.ids[at + count]) seek(at + count);
  else if (beyond) go(`timeline/${beyond}`, {words: memory().words, fromEnd: count < 0});
}

function stepToAnotherWindow(count) {
  let next = at;
  while (track.captions[next] === track.captions[at]) next += count;
  seek(next);
}

function scrub(event) {
  const {left, width} = scrubber.getBoundingClientRect();
  seekTime(span[0] + ((event.clientX - left) / width) * (span[1] - span[0]));
}

scrubber.onpointerdown = (event) => (scrubber.setPointerCapture(event.pointerId), scrub(event));
scrubber.onpointermove = (event) => scrubber.hasPointerCapture(event.pointerId) && scrub(event);
scrubber.onwheel = (event) => (event.preventDefault(), seek(at + Math.sign(event.deltaY || event.deltaX)));
find("#earlier").onclick = () => step(-1);
find("#later").onclick = () => step(1);
find("#alike").onclick = () => go("search", {like: track.ids[at]});
find("#forget-around").onclick = () => {
  const [since, until] = [track.starts[at], track.ends[at]].map((seconds) => `${day}T${clock(Math.min(seconds, 86_399))}`);
  go("settings", {since, until, frame: track.ids[at]});
};
find("#monitor").onchange = ({target}) => {
  const seconds = track.starts[at];
  switchTo(Number(target.value));
  seekTime(seconds);
};
new ResizeObserver(() => track && (span = drawStrip(track, contents))).observe(scrubber);

addEventListener("keydown", (event) => {
  if (!track || event.altKey || event.ctrlKey || event.metaKey || event.target.closest("input, select, [popover]")) return;
  const move = event.shiftKey ? stepToAnotherWindow : step;
  const action = {
    ArrowLeft: () => move(-1),
    ArrowRight: () => move(1),
    PageUp: () => seekTime(track.starts[at] - LEAP_SECONDS),
    PageDown: () => seek(Math.max(at + 1, track.starts.findLastIndex((start) => start <= track.starts[at] + LEAP_SECONDS))),
    Home: () => seek(0),
    End: () => seek(Infinity),
  }[event.key];
  if (action) (event.preventDefault(), action());
});
