// The drawing that every page shares. Data reaches the page only as text nodes.
"use strict";

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const COLOURS = 6;

function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  made.className = classes;
  made.append(...children.filter(Boolean));
  return made;
}

const colour = (thread) => (thread === 0 ? "t0" : `t${((thread - 1) % COLOURS) + 1}`);
const count = (number, one, many) => `${number} ${number === 1 ? one : many}`;
const shortPlace = (place) => `${place.file.split(/[\\/]/).pop()}:${place.line}`;

function titleOf(columns, thread) {
  return columns.find((column) => column.thread === thread)?.title ?? `thread ${thread}`;
}

function chip(columns, thread) {
  return element("span", `chip ${colour(thread)}`, titleOf(columns, thread));
}

function drawSetting(run, ...rest) {
  $("setting").replaceChildren(element("code", "", run), ` · ${rest.filter(Boolean).join(" · ")}`);
}

// A heading and a list: one line of a board.
function shelf(id, heading, items) {
  const list = element("ol", "shelf", ...(items.length ? items : [element("li", "none", "none")]));
  list.id = id;
  return [element("h2", "", heading), list];
}

function threadTile(thread, title, words, blocked, mover) {
  const looks = `${colour(thread)} ${blocked ? "blocked" : ""} ${thread === mover ? "mover" : ""}`;
  return element("li", `tile thread ${looks}`, element("b", "", title), element("span", "", words));
}

function rowWords({ text, place, note }) {
  return [`${text} `, place && element("small", "", shortPlace(place)), note && element("mark", "", note)].filter(Boolean);
}

// A column for each thread. Returns the table's rows, in the order of `rows`.
function drawTrace(columns, rows) {
  const cell = (row, { thread }) =>
    thread === row.thread ? element("td", `own ${row.kind} ${colour(thread)}`, ...rowWords(row)) : element("td", "");
  const line = (row, at) =>
    element("tr", "", element("th", "", `${at + 1}`), ...columns.map((column) => cell(row, column)));
  const titles = columns.map(({ thread }) => element("th", "", chip(columns, thread)));
  const lines = rows.map(line);
  // A long trace has more rows than a call may have arguments.
  const body = element("tbody", "");
  for (const line of lines) body.append(line);
  $("trace").replaceChildren(element("thead", "", element("tr", "", element("th", "", "#"), ...titles)), body);
  return lines;
}

// Numbered lines of code. `marks` is a list of [line, thread].
function drawSource(columns, lines, marks) {
  const line = ([number, text]) => {
    const here = marks.filter(([line]) => line === number).map(([, thread]) => chip(columns, thread));
    const code = element("span", "", text, ...here);
    return element("span", here.length ? "line here" : "line", element("small", "", `${number}`), code);
  };
  $("source").replaceChildren(...lines.map(line));
}

// Scrolls only the pane that `target` is in, so that a narrow page stays where it is.
function reveal(target) {
  const pane = target?.closest(".scrolls");
  if (!pane) return;
  const [inner, outer] = [target.getBoundingClientRect(), pane.getBoundingClientRect()];
  const margin = outer.height / 4;
  pane.scrollTop += Math.max(0, inner.bottom - outer.bottom + margin) + Math.min(0, inner.top - outer.top - margin);
}

// `actions` maps a button's id to what it does and the keys that do the same.
function bind(actions) {
  for (const [id, [action]] of Object.entries(actions)) $(id).addEventListener("click", action);
  onKey((key) => Object.values(actions).find(([, ...keys]) => keys.includes(key))?.[0]);
}

// `choose` gives the action for a key, if it has one. The browser's shortcuts are left alone.
function onKey(choose) {
  document.addEventListener("keydown", (event) => {
    const action = !(event.ctrlKey || event.altKey || event.metaKey) && choose(event.key.toLowerCase());
    if (!action) return;
    event.preventDefault();
    action();
  });
}
