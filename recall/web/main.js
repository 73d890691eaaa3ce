import {ask} from "./api.js";
import {find, findAll, make} from "./dom.js";
import {watchPlace} from "./places.js";
import * as search from "./search.js";
import * as settings from "./settings.js";
import * as timeline from "./timeline.js";

const STATUS_MS = 3000;
const views = {search, timeline, settings};

watchPlace((named, detail, remembered) => {
  const current = Object.hasOwn(views, named) ? named : "search";
  for (const [name, view] of Object.entries(views)) {
    find(`#${name}`).hidden = name !== current;
    find(`nav a[href="#/${name}"]`).ariaCurrent = name === current ? "page" : null;
    if (name !== current) view.close();
  }
  views[current].open(detail, remembered);
  if (current === "search" && !remembered.opened) find("#query").focus();
});

async function refreshStatus() {
  const status = await ask("status").catch((error) => ({state: "stopped", problems: [error.message]}));
  const until = status.pause?.until ? ` until ${status.pause.until.slice(11, 16)}` : "";
  const label = {recording: "Recording", paused: `Paused${until}`, waiting: "Not recording", stopped: "Stopped"}[status.state];
  Object.assign(find("#state"), {textContent: label}).dataset.state = status.state;
  find('[data-minutes="0"]').hidden = status.state !== "paused";
  const trouble = status.problems.join(" ");
  if (find("#trouble").textContent !== trouble) Object.assign(find("#trouble"), {textContent: trouble, hidden: !trouble});
  if (status.pending) settings.showFigures(status);
}

for (const button of findAll("#pause-menu button")) {
  button.onclick = async () => {
    find("#pause-menu").hidePopover();
    await ask("pause", {minutes: button.dataset.minutes ? Number(button.dataset.minutes) : null}).finally(refreshStatus);
  };
}

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.closest("input")) (event.preventDefault(), find("#query").select());
  if (event.key === "Escape" && !find("#timeline").hidden && !find(":popover-open")) history.back();
});

refreshStatus();
setInterval(() => document.hidden || refreshStatus(), STATUS_MS);
ask("overview").then(({apps}) => {
  for (const list of ["#app", "#known-apps"]) find(list).append(...apps.map((app) => make("option", {}, app)));
}, () => {});  // the status says what is wrong
