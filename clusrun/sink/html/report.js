"use strict";
// Text from nodes reaches the page through textContent only.
const PAGE_SIZE = 100;
const MOST_NAMED = 300;
const MOST_SLOWEST = 8;

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const seconds = (ms) => `${Number((ms / 1000).toPrecision(3))} s`;

function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

const groups = Array.from(document.querySelectorAll(".group"), (section) => ({
  section,
  kind: section.classList[1],
}));
const nodes = JSON.parse(byId("nodes").textContent).map(([name, ms, outcome, group]) => ({
  name, group: groups[group], ms, outcome, words: `${name} ${outcome}`.toLowerCase(),
}));
// The page of a comparison has its own kinds of node, and no plot.
const kindWords = byId("kinds") ? JSON.parse(byId("kinds").textContent) : { ok: "ok", odd: "ok, other output" };
const chosenKinds = new Set();
let mostGroups = PAGE_SIZE;

// A test for names in one term of a node set, such as n[01-16,20] or gpu*.
function termTest(term) {
  const lists = [];
  const pattern = term.replace(/\[([\d,-]+)\]|\*+|\W/g, (whole, list) => {
    if (!list) return whole[0] === "*" ? ".*" : `\\${whole}`;
    lists.push(list.split(",").map((range) => range.split("-").map(Number)));
    return "(\\d+)";
  });
  const shape = new RegExp(`^${pattern}$`, "i");
  const within = (list, number) => list.some(([from, to = from]) => from <= number && number <= to);
  return (name) => {
    const found = shape.exec(name);
    return found !== null && lists.every((list, i) => within(list, Number(found[i + 1])));
  };
}

function outputOf(group) {
  group.output ??= Array.from(group.section.querySelectorAll("pre"), (pre) => pre.textContent)
    .join("\n").toLowerCase();
  return group.output;
}

// Text that names nodes means just those, so that n1 does not bring n10 with it.
function selectNodes(text) {
  const tests = (text.match(/(?:\[[^\]]*\]|[^,])+/g) ?? []).map(termTest);
  const named = nodes.filter((node) => tests.some((test) => test(node.name)));
  if (named.length) return named;
  const wanted = text.toLowerCase();
  const printed = new Set(wanted ? groups.filter((group) => outputOf(group).includes(wanted)) : []);
  return nodes.filter((node) => node.words.includes(wanted) || printed.has(node.group));
}

function markOddLines(group) {
  if (group.isMarked || group === groups[0] || !byId("groups").dataset.majority) return;
  group.isMarked = true;
  const linesOf = (pre) => pre.textContent.split("\n");
  const outputs = (of) => Array.from(of.section.querySelectorAll("pre.stdout"));
  groups[0].lines ??= new Set(outputs(groups[0]).flatMap(linesOf));
  for (const pre of outputs(group)) {
    const lines = linesOf(pre);
    const odd = lines.filter((line) => !groups[0].lines.has(line)).length;
    if (!odd || odd > 500) continue;
    pre.textContent = "";
    let plain = "";
    for (const line of lines) {
      if (line && !groups[0].lines.has(line)) {
        pre.append(plain, element("mark", "", line));
        plain = "\n";
      } else {
        plain += `${line}\n`;
      }
    }
    pre.append(plain.slice(0, -1));
  }
}

function showGroups(selected) {
  const wanted = new Set(selected.map((node) => node.group));
  let shown = 0;
  for (const group of groups) {
    const isShown = wanted.has(group) && shown < mostGroups;
    if (group.section.hidden === isShown) group.section.hidden = !isShown;
    if (isShown) markOddLines(group);
    shown += isShown;
  }
  byId("more").hidden = shown === wanted.size;
  byId("more").textContent = `Show more (${count(wanted.size - shown)} outputs left)`;
}

function roundStep(atLeast) {
  const power = 10 ** Math.floor(Math.log10(atLeast));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= atLeast);
}

function drawPlot(timed) {
  const canvas = byId("plot");
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  const color = (of, name) => getComputedStyle(of).getPropertyValue(name);
  const longest = Math.max(timed.at(-1)?.ms ?? 0, 4);
  const step = roundStep(longest / 4);
  const top = Math.ceil(longest / step) * step;
  const [left, bottom] = [60, height - 24];
  const y = (ms) => bottom - (ms / top) * (bottom - 10);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textAlign = "right";
  for (let ms = 0; ms <= top; ms += step) {
    pen.fillStyle = color(canvas, "--line");
    pen.fillRect(left, Math.round(y(ms)), width - left, 1);
    pen.fillStyle = color(canvas, "--faint");
    pen.fillText(seconds(ms), left - 8, y(ms) + 4);
  }
  pen.fillText(nodes.at(-1).name, width, height - 4);
  pen.textAlign = "left";
  pen.fillText(nodes[0].name, left, height - 4);

  const size = nodes.length > 2000 ? 2 : nodes.length > MOST_NAMED ? 4 : 7;
  const x = (node) => left + 4 + ((node.index + 0.5) / nodes.length) * (width - left - 8);
  for (const chip of byId("controls").querySelectorAll("button")) {
    const side = chip.className === "ok" && size > 2 ? size : size + 2;
    pen.fillStyle = color(chip, "--tone");
    for (const node of timed.filter((each) => each.group.kind === chip.className))
      pen.fillRect(x(node) - side / 2, y(node.ms) - side / 2, side, side);
  }
  const slowest = timed.at(-1);
  if (!slowest) return;
  const isOnRight = x(slowest) > width / 2;
  pen.fillStyle = color(canvas, "--ink");
  pen.textAlign = isOnRight ? "right" : "left";
  pen.fillText(slowest.name, x(slowest) + (isOnRight ? -8 : 8), y(slowest.ms) + 4);
}

function showDurations(selected) {
  const timed = selected.filter((node) => node.ms !== null).sort((a, b) => a.ms - b.ms);
  drawPlot(timed);
  byId("slowest").textContent = "";
  if (!timed.length) return;
  const median = (timed[(timed.length - 1) >> 1].ms + timed[timed.length >> 1].ms) / 2;
  byId("slowest").append(`Least ${seconds(timed[0].ms)}, median ${seconds(median)}. Slowest:`);
  for (const node of timed.slice(-MOST_SLOWEST).reverse()) {
    const button = element("button", "", `${node.name} ${seconds(node.ms)}`);
    button.onclick = () => pick(node);
    byId("slowest").append(button);
  }
}

function update() {
  const selected = selectNodes(byId("filter").value.trim())
    .filter((node) => !chosenKinds.size || chosenKinds.has(node.group.kind));
  const isSelected = new Set(selected);
  for (const node of nodes) node.cell.classList.toggle("out", !isSelected.has(node));
  byId("matches").textContent = `${count(selected.length)} of ${count(nodes.length)}`;
  showGroups(selected);
  if (byId("plot")) showDurations(selected);
}

function pick(node) {
  byId("filter").value = byId("filter").value === node.name ? "" : node.name;
  update();
  if (byId("filter").value) node.group.section.scrollIntoView({ block: "nearest" });
}

function buildMap() {
  const map = byId("map");
  const isNamed = nodes.length <= MOST_NAMED;
  const nodeOfCell = new Map();
  map.className = isNamed ? "named" : "";
  map.style.setProperty("--cell", `${nodes.length > 20000 ? 3 : nodes.length > 3000 ? 6 : 13}px`);
  nodes.forEach((node, index) => {
    node.index = index;
    node.cell = map.appendChild(element("i", node.group.kind, isNamed ? node.name : ""));
    nodeOfCell.set(node.cell, node);
  });
  map.onclick = ({ target }) => nodeOfCell.has(target) && pick(nodeOfCell.get(target));
  map.onmouseover = ({ target }) => {
    const node = nodeOfCell.get(target);
    if (!node) return;
    target.title = `${node.name}: ${node.outcome}${node.ms === null ? "" : `, ${seconds(node.ms)}`}`;
    byId("pointed").textContent = target.title;
  };
}

function buildChips() {
  const counts = new Map(Object.keys(kindWords).map((kind) => [kind, 0]));
  for (const { group } of nodes) counts.set(group.kind, (counts.get(group.kind) ?? 0) + 1);
  for (const [kind, number] of counts) {
    if (!number) continue;
    const chip = element("button", kind, `${count(number)} ${kindWords[kind] ?? kind}`);
    chip.setAttribute("aria-pressed", false);
    chip.onclick = () => {
      if (!chosenKinds.delete(kind)) chosenKinds.add(kind);
      chip.setAttribute("aria-pressed", chosenKinds.has(kind));
      update();
    };
    byId("filter").before(chip);
  }
}

byId("views").hidden = byId("controls").hidden = false;
buildChips();
buildMap();
byId("filter").oninput = () => {
  mostGroups = PAGE_SIZE;
  update();
};
byId("more").onclick = () => {
  mostGroups *= 2;
  update();
};
addEventListener("resize", update);
update();
