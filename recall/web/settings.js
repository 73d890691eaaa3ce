import {ask} from "./api.js";
import {find, findAll, make} from "./dom.js";
import {dropThumbnails} from "./search.js";
import {counted, dayName, dayOf} from "./times.js";

const range = find("#forget-range");
let rules, oneFrame;

export async function open(_, {since = "", until = "", frame}) {
  oneFrame = frame;
  range.since.value = since;
  range.until.value = until;
  find("#forgotten").textContent = "";
  if (since) range.since.focus();
  await reporting(loadRules);
}

export function close() {}

export function showFigures({frames, bytes, max_bytes, days_that_fit, pending, problems, notes}) {
  const size = (count) => (count >= 1e9 ? `${(count / 1e9).toFixed(1)} GB` : `${(count / 1e6).toFixed(1)} MB`);
  const figures = {
    Stored: frames === null ? "Unknown" : `${counted(frames, "frame")} in ${size(bytes)}`,
    Room: max_bytes ? size(max_bytes) + (days_that_fit === null ? "" : `, about ${counted(days_that_fit, "eight-hour day")}`) : "Unknown",
    "Waiting to be read": counted(pending.text, "frame"),
    "Waiting for looks": counted(pending.visual, "frame"),
  };
  find("#room").value = max_bytes ? bytes / max_bytes : 0;
  find("#figures").replaceChildren(...Object.entries(figures).flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]));
  find("#notes").replaceChildren(...[...problems, ...notes].map((note) => make("li", {}, note)));
}

async function reporting(action) {
  try {
    await action();
  } catch (error) {
    find("#forgotten").textContent = error.message;
  }
}

async function loadRules() {
  rules = await ask("rules");
  const {apps, titles} = rules.built_in;
  find("#built-in").textContent = rules.exclusions
    ? `Private browser windows. Apps: ${apps.join(", ")}. Titles: ${titles.join(", ")}.`
    : "Nothing, since privacy.exclusions is off.";
  for (const form of findAll("[data-rules]")) {
    const name = form.dataset.rules;
    const chip = (rule) => make("button", {type: "button", className: "chip", ariaLabel: `Remove the rule ${rule}`,
      onclick: () => reporting(() => saveRules(name, rules[name].filter((other) => other !== rule)))}, `${rule} ×`);
    find("ul", form).replaceChildren(...rules[name].map((rule) => make("li", {}, chip(rule))));
  }
}

async function saveRules(name, list) {
  await ask("rules", {...rules, [name]: [...new Set(list)]});
  await loadRules();
}

/** Shows what would go, and asks. */
async function forget(conditions, lead = "This deletes") {
  const {frames, start, end} = await ask("forget", conditions);
  const when = (iso) => `${dayName(dayOf(iso))} ${iso.slice(11, 19)}`;
  find("#forgotten").textContent = frames ? "" : "No recorded frame matches.";
  if (!frames || !(await confirmed(`${lead} ${counted(frames, "frame")}, from ${when(start)} to ${when(end)}.`))) return;
  find("#forgotten").textContent = "Forgetting…";
  const done = await ask("forget", {...conditions, confirmed: true});
  dropThumbnails();
  find("#hits").replaceChildren();
  find("#forgotten").textContent = `Forgot ${counted(done.frames, "frame")}.`;
}

function confirmed(question) {
  const dialog = Object.assign(find("#question"), {returnValue: ""});
  find("#question-text").textContent = question;
  dialog.showModal();
  return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue === "yes")));
}

for (const button of findAll("#question button")) button.onclick = () => find("#question").close(button.value);
for (const button of findAll("[data-forget]")) {
  button.onclick = () => reporting(() => forget({since: new Date(Date.now() - 60_000 * button.dataset.forget)}));
}
range.onsubmit = (event) => {
  event.preventDefault();
  const last = new Date(Date.parse(`${range.until.value}Z`) + 999).toISOString().slice(0, -1);  // all of that second
  reporting(() => forget(oneFrame ? {frame: oneFrame} : {since: range.since.value, until: last}));
};
range.oninput = () => (oneFrame = null);
for (const form of findAll("[data-rules]")) {
  form.onsubmit = (event) => {
    event.preventDefault();
    const {rules: name, condition} = form.dataset;
    const rule = find("input", form).value.trim();
    form.reset();
    reporting(async () => {
      await saveRules(name, [...rules[name], rule]);
      await forget({[condition]: rule}, "That rule would have hidden a window in");
    });
  };
}
