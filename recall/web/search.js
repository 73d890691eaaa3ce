import {ask, latestOnly} from "./api.js";
import {find, findAll, make, marked, showPicture, swatch} from "./dom.js";
import {go, memory} from "./places.js";
import {clock, counted, dayName, dayOf, daysAgo, nowWithOffset, stretch} from "./times.js";

const PAGE = 24;
const TYPING_MS = 120;
const LOOKS_MS = 600;  // the visual model is slow, so it waits for the typing to end
const fields = {text: find("#query"), period: find("#period"), app: find("#app")};
const nextSignal = latestOnly();
let thumbnails = new Map();

export function open(_, remembered) {
  for (const [name, field] of Object.entries(fields)) {
    if (field.value !== (remembered[name] ?? "")) field.value = remembered[name] ?? "";
  }
  run(0);
}

export function close() {
  nextSignal();
  keepThumbnails(new Map([...thumbnails].filter(([, {element}]) => element.firstChild)));
}

export function dropThumbnails() {
  keepThumbnails(new Map());
}

function keepThumbnails(kept) {
  for (const [key, {stop}] of thumbnails) if (!kept.has(key)) stop();
  thumbnails = kept;
}

function change(remembered) {
  if (find("#search").hidden) return go("search", remembered);
  Object.assign(memory(), {limit: PAGE, opened: null}, remembered);
  run(TYPING_MS);
}

const wait = (ms, signal) => new Promise((done) => setTimeout(done, ms)).then(() => signal.throwIfAborted());

async function run(delay) {
  const signal = nextSignal();
  const {text = "", period, app = "", like, limit = PAGE} = memory();
  const since = period ? `${daysAgo(Number(period))}T00:00` : null;
  const question = {text, app, since, like, limit, now: nowWithOffset()};
  Object.assign(find("#example"), {hidden: !like, textContent: "Like this picture ×", ariaLabel: "Stop searching by picture"});
  find("#hits").ariaBusy = "true";
  try {
    await wait(delay, signal);
    if (like instanceof Blob) {
      find("#summary").textContent = "Looking at the picture…";
      question.like = memory().like = await ask("embed", like, signal);
    }
    const answer = await ask("search", question, signal);
    show(answer, question);
    if (answer.looks_text !== null) await completeByLooks(answer, question, signal);
  } catch (error) {
    if (signal.aborted) return;
    show({hits: [], notices: []}, question, error.message);
  }
  find("#hits").ariaBusy = "false";
}

async function completeByLooks(answer, question, signal) {
  find("#summary").append(" · searching by looks…");
  await wait(LOOKS_MS, signal);
  const whole = await ask("search", {...question, with_looks: answer.looks_text}, signal).catch((error) => {
    signal.throwIfAborted();
    return {...answer, notices: [...answer.notices, `Not searched by looks. ${error.message}`]};
  });
  show(whole, question);
}

function show({hits, reading, notices}, question, failure) {
  const isListing = !question.text.trim() && !question.like;
  const count = `${counted(hits.length, "moment")}${hits.length < question.limit ? "" : " so far"}`;
  find("#summary").textContent = failure ? "" : isListing ? "The latest moments" : count + (reading ? ` for ${reading}` : "");
  find("#notices").textContent = notices.join(" ");
  find("#more").hidden = hits.length < question.limit;

  const wanted = document.activeElement.closest(".hit")?.hash ?? memory().opened;
  const kept = new Map();
  const days = [...Map.groupBy(hits, (hit) => dayOf(hit.start))].map(([day, own]) =>
    make("section", {style: {"--count": own.length}},
      make("h2", {}, dayName(day)),
      make("ul", {}, ...own.map((hit) => make("li", {}, card(hit, kept))))));
  keepThumbnails(kept);
  find("#hits").replaceChildren(...(hits.length ? days : [make("p", {className: "empty"}, failure ?? whyEmpty(question, isListing))]));
  if (document.activeElement !== fields.text || memory().opened) findAll(".hit").find((one) => one.hash === wanted)?.focus();
  memory().opened = null;
}

function whyEmpty({app, since}, isListing) {
  if (app || since) return "Nothing found. Try any time and any app.";
  if (isListing) return "Nothing has been recorded yet. What you see from now on will appear here.";
  return "Nothing found. Try fewer words, a part of a word, or the gist.";
}

function card(hit, kept) {
  const points = [...hit.snippet];
  const words = hit.highlights.map(([start, end]) => points.slice(start, end).join(""));
  const others = hit.also.length ? ` · seen ${counted(hit.also.length, "more time")}` : "";
  const guess = hit.routes.length && !hit.routes.includes("words") ? ` · by ${hit.routes.join(" and ")}` : "";
  const link = make("a", {className: "hit", href: `#/timeline/${hit.id}`},
    thumbnail(hit, kept),
    make("p", {}, make("strong", {}, hit.title || hit.source?.split(/[\\/]/).at(-1) || hit.app || "Desktop")),
    make("p", {className: "quiet"}, hit.app && swatch(hit.app), hit.app && `${hit.app} · `, stretch(hit), hit.offset !== null && ` · at ${clock(hit.offset)}`, guess, others),
    make("p", {className: "snippet"}, ...marked(hit.snippet, hit.highlights)));
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    memory().opened = link.hash;
    go(link.hash.slice(2), {words});
  };
  return link;
}

/** It loads once it is in view, and is kept for as long as its hit stays in the list. */
function thumbnail({id, boxes: [match]}, kept) {
  const key = `${id} ${match}`;
  if (!thumbnails.has(key)) {
    const element = make("div", {className: "thumbnail"});
    const loading = new AbortController();
    const sight = new IntersectionObserver(async (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      sight.disconnect();
      try {
        const image = make("img", {alt: ""});
        await showPicture(image, await ask(`frames/${id}/thumbnail`, {match}, loading.signal));
        element.append(image);
      } catch {
        element.append("No picture");
      }
    }, {root: find("#search"), rootMargin: "300px"});
    sight.observe(element);
    thumbnails.set(key, {element, stop: () => (sight.disconnect(), loading.abort())});
  }
  return kept.set(key, thumbnails.get(key)).get(key).element;
}

function searchLike(files) {
  if (files[0]) change({like: files[0]});
}

for (const [name, field] of Object.entries(fields)) field.oninput = () => change({[name]: field.value});
find("#example").onclick = () => change({like: null});
find("#more").onclick = () => change({limit: Math.min(2 * (memory().limit ?? PAGE), 1000)});
find("#choose-picture").onclick = () => find("#picture").click();
find("#picture").onchange = ({target}) => (searchLike(target.files), (target.value = ""));
find("#search-form").onsubmit = (event) => (event.preventDefault(), find(".hit")?.focus());

addEventListener("paste", (event) => searchLike(event.clipboardData.files));
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  find("#drop").hidden = false;
});
addEventListener("dragleave", (event) => (find("#drop").hidden ||= !event.relatedTarget));
addEventListener("drop", (event) => {
  find("#drop").hidden = true;
  if (event.dataTransfer.files.length) event.preventDefault();
  searchLike(event.dataTransfer.files);
});

addEventListener("keydown", (event) => {
  const cards = findAll(".hit");
  const step = {ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1}[event.key];
  const isInList = cards.includes(event.target) || (event.target === fields.text && event.key === "ArrowDown");
  if (!step || !isInList || event.altKey || find("#search").hidden) return;
  event.preventDefault();
  const next = cards.indexOf(event.target) + step;
  (next < 0 ? fields.text : cards[next])?.focus();
});
