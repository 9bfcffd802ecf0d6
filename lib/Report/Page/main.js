// One page serves `explain` and `check`.
import { showCosts } from "./costs.js";
import { showDecisions } from "./decisions.js";
import { byId } from "./dom.js";

const data = JSON.parse(byId("data").textContent);
document.title = byId("title").textContent = data.title;
(data.check ? showCosts : showDecisions)(data);
