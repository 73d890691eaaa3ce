// Draws a day's frames as a strip, coloured by app, with breaks hatched and gaps left bare.
import {colourOf, find, make, swatch} from "./dom.js";
import {clock} from "./times.js";

const BAND = 34;
const TICKS = [1, 5, 15, 60, 300, 900, 1800, 3600, 7200, 14_400];  // seconds
const TICK_ROOM = 90;  // pixels
const canvas = find("#scrubber canvas");

/** Gives the first and last second that it spans. */
export function drawStrip(track, {captions, breaks}) {
  const times = [track.starts[0], track.ends.at(-1), ...breaks.flatMap(([start, end]) => [start, end])];
  const [first, last] = [Math.min(...times), Math.max(...times) + 1];
  const {width, height} = canvas.getBoundingClientRect();
  Object.assign(canvas, {width: width * devicePixelRatio, height: height * devicePixelRatio});
  const pen = canvas.getContext("2d");
  const x = (seconds) => ((seconds - first) / (last - first)) * width;
  const fill = (style, start, end) => {
    pen.fillStyle = style;
    pen.fillRect(Math.floor(x(start)), 0, Math.max(Math.ceil(x(end)) - Math.floor(x(start)), 2), BAND);
  };
  const ink = getComputedStyle(canvas).color;
  pen.scale(devicePixelRatio, devicePixelRatio);

  fill("#8882", first, last);
  const hatch = pen.createPattern(hatching(ink), "repeat");
  for (const [start, end] of breaks) fill(hatch, start, end);
  const colours = captions.map(([app]) => colourOf(app));
  const secondsIn = new Map();
  track.captions.forEach((caption, at) => {
    fill(colours[caption], track.starts[at], track.ends[at]);
    const [app] = captions[caption];
    secondsIn.set(app, (secondsIn.get(app) ?? 0) + track.ends[at] - track.starts[at]);
  });

  const tick = TICKS.find((seconds) => x(first + seconds) >= TICK_ROOM) ?? TICKS.at(-1);
  Object.assign(pen, {fillStyle: ink, font: "12px system-ui, sans-serif"});
  for (let seconds = Math.ceil(first / tick) * tick; x(seconds) < width - 50; seconds += tick) {
    pen.fillRect(x(seconds), BAND, 1, 18);
    pen.fillText(clock(seconds).slice(0, tick < 60 ? 8 : 5), x(seconds) + 4, BAND + 16);
  }

  const apps = [...secondsIn].filter(([app]) => app).sort(([, one], [, other]) => other - one).slice(0, 10);
  find("#legend").replaceChildren(
    ...apps.map(([app, seconds]) => make("li", {}, swatch(app), `${app} ${duration(seconds)}`)),
    ...(breaks.length ? [make("li", {}, make("span", {className: "swatch break"}), "Paused or locked")] : []));
  return [first, last];
}

function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  return minutes >= 60 ? `${Math.floor(minutes / 60)} h ${minutes % 60} min` : minutes ? `${minutes} min` : `${Math.round(seconds)} s`;
}

function hatching(ink) {
  const tile = new OffscreenCanvas(6, 6);
  const pen = Object.assign(tile.getContext("2d"), {strokeStyle: ink});
  pen.stroke(new Path2D("M0 6L6 0"));
  return tile;
}
