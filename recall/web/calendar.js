import {find, make} from "./dom.js";
import {go} from "./places.js";
import {dayName, dayOf} from "./times.js";

const FULL_DAY = 8 * 3600;
const format = (options, date) => date.toLocaleDateString(undefined, {...options, timeZone: "UTC"});

/** `secondsByDay` has the days with anything recorded. Weeks start on Monday. */
export function drawCalendar(secondsByDay, current, monthsOn = 0) {
  const [year, month] = current.split("-").map(Number);
  const dateOf = (day) => new Date(Date.UTC(year, month - 1 + monthsOn, day));
  const blanks = (dateOf(1).getUTCDay() + 6) % 7;
  const length = new Date(Date.UTC(year, month + monthsOn, 0)).getUTCDate();

  const turn = (step, label, text) => make("button", {ariaLabel: label, onclick() {
    drawCalendar(secondsByDay, current, monthsOn + step);
    find(`#calendar [aria-label="${label}"]`).focus();
  }}, text);
  const button = (number) => {
    const day = dayOf(dateOf(number).toISOString());
    return make("button", {
      disabled: !(day in secondsByDay),
      ariaLabel: dayName(day),
      ariaCurrent: day === current ? "date" : null,
      style: {"--share": Math.min(1, (secondsByDay[day] ?? 0) / FULL_DAY)},
      onclick: () => (find("#calendar").hidePopover(), go(`timeline/${day}`)),
    }, number);
  };
  const times = (count, one) => Array.from({length: count}, (_, at) => one(at + 1));
  find("#calendar").replaceChildren(
    make("div", {className: "bar"}, turn(-1, "Earlier month", "‹"), format({month: "long", year: "numeric"}, dateOf(1)), turn(1, "Later month", "›")),
    make("div", {className: "days"},
      ...times(7, (day) => make("span", {className: "quiet", ariaHidden: "true"}, format({weekday: "narrow"}, dateOf(day - blanks)))),
      ...times(blanks, () => make("span")),
      ...times(length, button)));
}
