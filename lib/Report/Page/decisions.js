// The page of `explain`. A finding's `entry` is the one that `--json` prints.
import { byId, findNext, make, makeFold, makeList, plural } from "./dom.js";
import { showPicture } from "./figure.js";
import { drawBanks, drawWarps } from "./memory.js";
import { enableSearch } from "./search.js";
import { Source } from "./source.js";
import { drawTile } from "./tiles.js";

const PLURALS = { access: "accesses", copy: "copies" };
const LATTICES = { layout: "Its users can take", buffer: "Its users need" };

const getHeadline = ({ entry }) => entry.decision || `bytes per step: ${entry.lattice}`;
const getTitle = ({ topic, entry }) => `${topic} of ${entry.subject} in ${entry.function}`;
const isSupply = ({ topic }) => topic === "conversion" || topic === "repeat";

// A value's first mention becomes its button. Other findings stand before the text.
function fillDecisions(row, makeButton) {
  const pieces = row.text.split(/(%[\w$.-]+)/), before = [];
  for (const finding of row.items) {
    const { subject, topic, entry } = finding;
    const isNamed = !isSupply(finding) && /^(%|d\d+$)/.test(subject);
    const button = makeButton(finding, { className: entry.shared_memory ? "shared" : topic, title: getHeadline(finding) },
                              isNamed ? subject : topic);
    const at = isNamed ? pieces.indexOf(subject) : -1;
    if (at >= 0)
      pieces[at] = button;
    else
      before.push(button);
  }
  const indent = pieces[0].match(/^\s*/)[0];
  return [indent, ...before, pieces[0].slice(indent.length), ...pieces.slice(1)];
}

function addPictures(entry) {
  const addPlace = () => byId("more").appendChild(make("div", {}));
  const tile = drawTile(entry);
  if (tile)
    showPicture(addPlace(), tile);
  if (entry.warps?.length) {
    const getGain = ({ access, sectors }) =>
      (entry.runner_up?.warps.find((other) => other.access === access)?.sectors ?? sectors) - sectors;
    const telling = [...entry.warps].sort((a, b) => getGain(b) - getGain(a));
    const menu = make("select", {}, ...telling.map(({ access }) => make("option", {}, access)));
    addPlace().append(make("label", {}, "The addresses of one warp in its ", menu));
    const place = addPlace();
    menu.onchange = () => showPicture(place, drawWarps(entry, menu.value));
    menu.onchange();
  }
  if (entry.banks) {
    addPlace().append("The banks of its tile in shared memory");
    showPicture(addPlace(), drawBanks(entry.banks));
  }
}

function showFinding(finding, launches) {
  const { topic, entry, nest } = finding;
  byId("subject").textContent = getTitle(finding);
  byId("decision").textContent = getHeadline(finding);
  byId("notes").replaceChildren(...makeList(entry.notes || []));
  if (LATTICES[topic] && entry.lattice)
    byId("notes").append(make("li", {}, `${LATTICES[topic]}: `, make("span", { className: "code" }, entry.lattice)));
  byId("more").replaceChildren();
  if (nest)
    byId("more").append(make("h3", {}, getTitle(nest)), make("p", { className: "code" }, getHeadline(nest)),
                        make("ul", {}, ...makeList(nest.entry.notes || [])));
  addPictures((nest || finding).entry);
  byId("more").append(makeFold("As JSON", () => make("pre", {}, JSON.stringify(entry, null, 1))),
                      makeFold(plural(launches.length, "launch", "launches"), () => make("ul", {}, ...makeList(launches))));
}

function makeTopicButton(source, topic, name, matches) {
  const onclick = () => source.select(findNext(source.items, source.items.indexOf(source.selected), matches));
  const count = source.items.filter(matches).length;
  return count ? make("button", { id: `next-${topic}`, className: topic, title: "Go to the next", onclick }, `${name} (${count})`) : "";
}

export function showDecisions({ source: text, findings, launches, totals, narrowing, optimal }) {
  let nest = null;
  for (const finding of findings) {
    nest = finding.topic === "nest" ? finding : nest;
    Object.assign(finding, { subject: finding.entry.subject, fallback: `  in ${finding.entry.function}` });
    if (finding.topic === "dimension" && nest?.entry.function === finding.entry.function)
      finding.nest = nest;
  }
  const source = new Source(text, findings, fillDecisions, (finding) => showFinding(finding, launches));
  enableSearch(source, narrowing ? "This page has no decision about" : "Nothing was decided about");

  const all = Object.values(totals).reduce((a, b) => a + b, 0);
  byId("summary").textContent = [
    launches.length === 1 ? launches[0] : `${launches.length} launches`,
    `conversions${narrowing ? " in the module" : ""}: ${totals.conversion || 0}`,
    narrowing && `showing the ${findings.length} of ${all} decisions ${narrowing}`,
    !optimal && "selection went past its budget",
  ].filter(Boolean).join(" · ");
  byId("topics").append(
    ...Object.keys(totals).map((topic) =>
      makeTopicButton(source, topic, PLURALS[topic] || `${topic}s`, (finding) => finding.topic === topic)),
    makeTopicButton(source, "shared", "shared memory", (finding) => finding.entry.shared_memory));

  byId("subject").textContent = "Nothing was decided in this module.";
  source.update();
  const first = findings.find(({ topic }) => topic === "conversion") || findings.find(({ entry }) => entry.decision) || findings[0];
  if (first)
    source.select(first);
}
