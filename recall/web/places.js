// The address holds only the view and a day or a frame. Queries stay in memory, since browsers save addresses.
const memories = new Map();
let onArrival;

export function watchPlace(arrive) {
  onArrival = () => {
    if (!history.state) history.replaceState(crypto.randomUUID(), "");
    const [view, detail] = location.hash.slice(2).split("/");
    arrive(view, detail, memory());
  };
  addEventListener("popstate", onArrival);
  onArrival();
}

/** What this entry of the history remembers. */
export function memory() {
  if (!memories.has(history.state)) memories.set(history.state, {});
  return memories.get(history.state);
}

export function go(place, remembered = {}) {
  history.pushState(crypto.randomUUID(), "", `#/${place}`);
  memories.set(history.state, remembered);
  onArrival();
}

export function rename(place) {
  history.replaceState(history.state, "", `#/${place}`);
}
