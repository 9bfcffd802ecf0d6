// The search field. Each Enter goes to the next match, and it always says what it found.
import { byId, findNext } from "./dom.js";

// `%state` also names `%state#0`, and the percent sign may be left out.
function isCalled({ subject = "" }, name) {
  return [name, `%${name}`].some((whole) => subject === whole || subject.startsWith(`${whole}#`));
}

function findText(source, wanted, absence) {
  const isLine = /^\d+$/.test(wanted);
  const row = findNext(source.rows, source.marked ?? -1,
                       ({ number, text }) => isLine ? number === Number(wanted) : text.includes(wanted));
  if (!row)
    return isLine ? `There is no line ${wanted}.` : `${wanted} is not in the source.`;
  if (row.items.length)
    source.select(row.items[0]);
  else
    source.reveal(source.rows.indexOf(row));
  return wanted.startsWith("%") || isLine ? `${absence} ${isLine ? "line " : ""}${wanted}; this is line ${row.number}.`
                                          : `${wanted} is on line ${row.number}.`;
}

// `absence` starts the sentence about a value or a line that has no item.
export function enableSearch(source, absence) {
  byId("find").onkeydown = ({ key, target }) => {
    const wanted = target.value.trim();
    if (key !== "Enter" || !wanted)
      return;
    const matches = source.items.filter((item) => /^\d+$/.test(wanted) ? item.line === Number(wanted) : isCalled(item, wanted));
    const number = (matches.indexOf(source.selected) + 1) % matches.length;
    if (matches.length)
      source.select(matches[number]);
    byId("status").textContent = matches.length ? `${number + 1} of ${matches.length}` : findText(source, wanted, absence);
  };
}
