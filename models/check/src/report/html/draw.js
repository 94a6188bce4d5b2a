// The drawing that the viewer and the game share. Data reaches the page only as text nodes.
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

const colour = (thread) => (thread === 0 ? "harness" : `t${((thread - 1) % COLOURS) + 1}`);
const count = (number, one, many) => `${number} ${number === 1 ? one : many}`;
const shortPlace = (place) => `${place.file.split(/[\\/]/).pop()}:${place.line}`;

function titleOf(columns, thread) {
  return columns.find((column) => column.thread === thread)?.title ?? `thread ${thread}`;
}

function chip(columns, thread) {
  return element("span", `chip ${colour(thread)}`, titleOf(columns, thread));
}

function drawSetting({ scenario, entries, memory }, ...more) {
  const rest = [count(entries, "entry", "entries"), `${memory} memory`, ...more.filter(Boolean)];
  $("setting").replaceChildren(element("code", "", scenario), ` · ${rest.join(" · ")}`);
}

function entryTile(columns, board, [number, entry]) {
  const name = `entry ${number}`;
  const call = Object.values(board.threads).find((thread) => thread.call?.endsWith(` ${name}`))?.call;
  let [look, words] = ["free", "not held"];
  if (entry.holders.length > 1) [look, words] = ["broken", "held twice, by "];
  else if (entry.holders.length) [look, words] = ["held", entry.reserved ? "reserved by " : "held by "];
  else if (entry.outside) [look, words] = ["outside", "out of the bag"];
  else if (call) [look, words] = ["held", "on its way in"];
  const holders = entry.holders.map((thread) => chip(columns, thread));
  return element("li", `tile ${look}`, element("b", "", name), element("span", "", words, ...holders));
}

function threadTile(board, mover, { thread, title }) {
  const state = board.threads[thread];
  let words = state ? "in no call" : "not started";
  if (state?.call) words = `${state.blocked ? "blocked in" : "in"} ${state.call}`;
  else if (state?.blocked) words = "blocked";
  const looks = `${colour(thread)} ${state?.blocked ? "blocked" : ""} ${thread === mover ? "mover" : ""}`;
  return element("li", `tile thread ${looks}`, element("b", "", title), element("span", "", words));
}

// The entries, the waiter queue and the threads. `mover` is the thread that moved last.
function drawBoard(columns, board, mover) {
  const shelf = (id, heading, items) => {
    const list = element("ol", "shelf", ...(items.length ? items : [element("li", "none", "none")]));
    list.id = id;
    return [element("h2", "", heading), list];
  };
  const entries = Object.entries(board.entries).map((entry) => entryTile(columns, board, entry));
  const waiters = board.waiters.map((thread) => element("li", "", chip(columns, thread)));
  const threads = columns.filter(({ thread }) => thread !== 0 || board.threads[0]?.call);
  $("board").replaceChildren(
    ...shelf("entries", board.closed ? "Entries (closed)" : "Entries", entries),
    ...shelf("waiters", "Waiters", waiters),
    ...shelf("threads", "Threads", threads.map((column) => threadTile(board, mover, column))),
  );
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
  $("trace").replaceChildren(
    element("thead", "", element("tr", "", element("th", "", "#"), ...titles)),
    element("tbody", "", ...lines),
  );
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
