// Walks a level's state graph. A move has rows, and either the state `to` or a `violation`.
let level;
let played = [];

const rowsOf = (move) => move.rows.map((row) => level.rows[row]);
const current = () => (played.length ? played.at(-1).to : 0);
const choices = () => level.states[current()] ?? [];

// The fewest moves that break the program from `state`, as places in each state's list of moves.
function shortestWin(state) {
  const ways = new Map([[state, []]]);
  for (const [from, way] of ways) {
    for (const [nth, move] of level.states[from].entries()) {
      if (move.violation) return [...way, nth];
      if (!ways.has(move.to)) ways.set(move.to, [...way, nth]);
    }
  }
  return null;
}

function moveButton(move, nth) {
  const own = rowsOf(move).filter((row) => row.thread === move.thread && row.kind !== "return");
  const words = (row) => (row.kind === "call" ? `calls ${row.text}` : row.text) + (row.note ? ` (${row.note})` : "");
  const text = element("span", "", own.map(words).join("; ") || "goes on");
  const button = element("button", "move", element("kbd", "", `${nth + 1}`), chip(level.columns, move.thread), text);
  button.addEventListener("click", () => play(nth));
  return button;
}

// The line of the listing that each thread would run next.
function nextLines() {
  const lineOf = (move) => rowsOf(move).find((row) => row.place?.file.replaceAll("\\", "/").endsWith(level.file))?.place.line;
  return [...new Map(choices().map((move) => [move.thread, lineOf(move)]))].map(([thread, line]) => [line, thread]);
}

function verdict() {
  const broken = played.at(-1)?.violation;
  if (broken) return `You win. ${broken.property}: ${broken.message}`;
  return choices().length ? "" : "No thread can move, and nothing broke. Undo, or restart.";
}

function draw() {
  const rows = played.flatMap(rowsOf);
  const hadFocus = $("moves").contains(document.activeElement);
  drawBoard(level.columns, rows.at(-1)?.board ?? level.start, played.at(-1)?.thread);
  drawSource(level.columns, level.listing, nextLines());
  $("moves").replaceChildren(...choices().map(moveButton));
  $("verdict").textContent = verdict();
  $("verdict").classList.toggle("won", Boolean(played.at(-1)?.violation));
  $("advice").textContent = "";
  $("position").textContent = `${count(played.length, "move", "moves")} · shortest win: ${shortestWin(0)?.length ?? "none"}`;
  const columns = level.columns.filter(({ thread }) => thread !== 0 || rows.some((row) => row.thread === 0));
  reveal(drawTrace(columns, rows).at(-1));
  reveal($("source").querySelector(".here"));
  if (hadFocus) ($("moves").firstChild ?? $("undo")).focus();
}

function walk(moves) {
  played = moves;
  draw();
}

function play(nth) {
  if (choices()[nth]) walk([...played, choices()[nth]]);
}

function hint() {
  if (played.at(-1)?.violation) return;
  const way = shortestWin(current());
  $("advice").textContent = way
    ? `Try move ${way[0] + 1}. You can win in ${count(way.length, "move", "moves")}.`
    : "You cannot win from here. Undo a move.";
  if (way) $("moves").children[way[0]].focus();
}

function enter(nth) {
  $("level").selectedIndex = nth;
  level = data[nth];
  const key = level.memory === "weak" && "a STALE read misses a newer write, and a LATE write lands before one";
  drawSetting(level.scenario, count(level.entries, "entry", "entries"), `${level.memory} memory`, key);
  walk([]);
}

document.title = "Be the scheduler";
$("level").append(...data.map((level, nth) => element("option", "", `${nth + 1}. ${level.title}`)));
$("level").addEventListener("change", () => enter($("level").selectedIndex));
bind({
  undo: [() => walk(played.slice(0, -1)), "u", "backspace"],
  restart: [() => walk([]), "r"],
  hint: [hint, "h"],
  next: [() => enter(($("level").selectedIndex + 1) % data.length), "n"],
});
onKey((key) => /^[1-9]$/.test(key) && (() => play(key - 1)));
const linked = Number(location.hash.slice(1)) - 1;
enter(data[linked] ? linked : 0);
