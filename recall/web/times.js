// Recorded times are shown by the clock where they were recorded, so they are read as if that were UTC.
const DAY = new Intl.DateTimeFormat(undefined, {weekday: "long", day: "numeric", month: "long", year: "numeric", timeZone: "UTC"});

export const dayOf = (iso) => iso.slice(0, 10);
export const clock = (seconds) => new Date(seconds * 1000).toISOString().slice(11, 19);
const wallTime = (date) => new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
export const daysAgo = (count) => dayOf(wallTime(new Date(Date.now() - count * 86_400_000)));

export function nowWithOffset() {
  const now = new Date();
  const minutes = -now.getTimezoneOffset();
  return `${wallTime(now)}${minutes < 0 ? "-" : "+"}${clock(Math.abs(minutes) * 60).slice(0, 5)}`;
}

export function dayName(day) {
  return {[daysAgo(0)]: "Today", [daysAgo(1)]: "Yesterday"}[day] ?? DAY.format(new Date(day));
}

export function stretch({start, end}) {
  return [...new Set([start, end].map((iso) => iso.slice(11, 16)))].join("–");
}

export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
