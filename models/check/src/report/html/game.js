// Walks a level's state graph. A move has rows, and either the state `to` or a `violation`.
let level;
let played = [];

const rowsOf = (move) => move.rows.map((row) => level.rows[row]);
const current = () => (played.length ? played.at(-1).to : 0);
const choices = () => level.states[current()] ?? [];
const broken = () => played.at(-1)?.violation;
const levelNo = () => data.indexOf(level);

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
  return button("move", () => play(nth), element("kbd", "", `${nth + 1}`), chip(level.columns, move.thread), text);
}

// The line of the listing that each thread would run next.
function nextLines() {
  const lineOf = (move) => rowsOf(move).find((row) => row.place?.file.replaceAll("\\", "/").endsWith(level.file))?.place.line;
  return [...new Map(choices().map((move) => [move.thread, lineOf(move)]))].map(([thread, line]) => [line, thread]);
}

// A sentence in which backticks mark code.
const prose = (text) => text.split("`").map((part, at) => (at % 2 ? element("code", "", part) : part));

// Whatever `path` says, this leads to a file and cannot run a script.
function link(path, words) {
  return Object.assign(element("a", "", words), { href: `./${path}` });
}

// What to tell a player who can no longer win, if that is so.
function loss() {
  if (broken() || shortestWin(current())) return "";
  const hopeless = played.filter((move) => !shortestWin(move.to)).length;
  const state = choices().length ? "You cannot win from here." : "No thread can move, and nothing broke.";
  return shortestWin(0) ? `${state} Undo ${count(hopeless, "move", "moves")}, or restart.` : state;
}

function drawOutcome() {
  const [win, lost] = [broken(), loss()];
  const { why, diff, lessonLink, fixLink } = level.debrief;
  const links = [lessonLink && link(lessonLink, "Read the lesson"), fixLink && link(fixLink, "Read about the fix")];
  const diffLine = (line) => element("span", { "+": "added", "-": "removed" }[line[0]] ?? "", ...breakable(line || " "));
  $("outcome").hidden = !win && !lost;
  $("outcome").classList.toggle("won", Boolean(win));
  $("outcome").classList.toggle("lost", Boolean(lost));
  $("verdict").textContent = win ? `You win. ${win.property}: ${win.message}` : lost;
  $("why").replaceChildren(...(win && why ? prose(why) : []));
  $("links").replaceChildren(...(win ? links.filter(Boolean).flatMap((link) => [" · ", link]).slice(1) : []));
  $("diff").replaceChildren(...(win ? diff.split("\n").map(diffLine) : []));
  Object.assign($("fix"), { hidden: !(win && diff), open: false });
}

// The game ends with a win of its last level, or of the only one that was left.
function drawEnding() {
  const left = [...data.keys()].filter((nth) => !progress.won.has(data[nth].title));
  $("ending").replaceChildren();
  if (!broken() || (left.length && level !== data.at(-1))) return;
  const playAgain = () => {
    progress.clear();
    enter(0);
  };
  const [title, words, action] = left.length
    ? ["That was the last level.", `You have won ${data.length - left.length} of ${data.length}.`, button("", () => enter(left[0]), `Go to level ${left[0] + 1}`)]
    : ["The end: you have won every level.", "A model checker plays this game by trying every move.", button("", playAgain, "Play again")];
  $("ending").append(element("b", "", title), ` ${words} `, action);
}

function draw() {
  const rows = played.flatMap(rowsOf);
  const hadFocus = $("moves").contains(document.activeElement);
  drawBoard(level.columns, rows.at(-1)?.board ?? level.start, played.at(-1)?.thread);
  drawValues(level.columns, level.values, rows, played.at(-1)?.rows.length ?? 0);
  drawSource(level.columns, level.listing, nextLines(), broken() ? level.debrief.faultyLines : []);
  drawOutcome();
  drawEnding();
  $("moves").replaceChildren(...choices().map(moveButton));
  $("advice").textContent = "";
  $("position").textContent = `${count(played.length, "move", "moves")} · shortest win: ${shortestWin(0)?.length ?? "none"}`;
  data.forEach(({ title }, nth) => ($("level").options[nth].text = `${nth + 1}. ${title}${progress.won.has(title) ? " ✓" : ""}`));
  const columns = level.columns.filter(({ thread }) => thread !== 0 || rows.some((row) => row.thread === 0));
  reveal(drawTrace(columns, rows).at(-1));
  if (played.length) [...$("source").querySelectorAll(broken() ? ".faulty" : ".here")].reverse().forEach(reveal);
  else $("source").scrollTo(0, 0);
  if (hadFocus) ($("moves").firstChild ?? $("undo")).focus({ preventScroll: true });
}

// Plays `moves` from the start, as far as they fit. Each is a place in its state's list of moves.
function walk(moves) {
  played = [];
  for (const nth of moves) {
    if (!Number.isInteger(nth) || !choices()[nth]) break;
    played.push(choices()[nth]);
  }
  progress.moves.set(level.title, moves.slice(0, played.length));
  if (broken()) progress.won.add(level.title);
  progress.last = level.title;
  progress.save();
  draw();
}

const movesMade = () => progress.moves.get(level.title) ?? [];

function play(nth) {
  if (!choices()[nth]) return;
  walk([...movesMade(), nth]);
  for (const news of [$("ending"), $("outcome")]) news.scrollIntoView({ block: "nearest" });
}

function hint() {
  if (broken()) return;
  const way = shortestWin(current());
  $("advice").textContent = way ? `Try move ${way[0] + 1}. You can win in ${count(way.length, "move", "moves")}.` : "No move wins.";
  if (way) $("moves").children[way[0]].focus();
}

function enter(nth) {
  if (!data[nth]) return;
  level = data[nth];
  $("level").selectedIndex = nth;
  $("next").disabled = nth === data.length - 1;
  if (linkedLevel() !== nth) location.hash = nth + 1;
  const key = level.memory === "weak" && "a STALE read misses a newer write, and a LATE write lands before one";
  drawSetting(level.scenario, count(level.entries, "entry", "entries"), `${level.memory} memory`, key);
  $("goal").replaceChildren(element("b", "", "Goal: "), ...prose(level.goal || "Break the program."));
  walk(movesMade());
  scrollTo(0, 0);
}

const linkedLevel = () => Number(location.hash.slice(1)) - 1;

// Opens the level that the address names. If it names none, it is made to name the last one played.
function followAddress() {
  if (!data[linkedLevel()]) {
    history.replaceState(null, "", `#${Math.max(0, data.findIndex(({ title }) => title === progress.last)) + 1}`);
  }
  if (linkedLevel() !== levelNo()) enter(linkedLevel());
}

// A move or a new level puts something else under the pointer, which a double click must not press.
function ignoreSecondClicks() {
  let hasRedrawn = false;
  const filter = (event) => {
    if (event.detail <= 1) {
      hasRedrawn = Boolean(event.target.closest(".move, #next, #ending button"));
    } else if (hasRedrawn) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  for (const kind of ["mousedown", "click"]) document.addEventListener(kind, filter, { capture: true });
}

document.title = "Be the scheduler";
$("level").append(...data.map(() => element("option", "")));
$("level").addEventListener("change", () => enter($("level").selectedIndex));
bind({
  undo: [() => walk(movesMade().slice(0, -1)), "u", "backspace"],
  restart: [() => walk([]), "r"],
  hint: [hint, "h"],
  next: [() => enter(levelNo() + 1), "n"],
});
onKey((key) => /^[1-9]$/.test(key) && (() => play(key - 1)));
ignoreSecondClicks();
addEventListener("hashchange", followAddress);
progress.load();
followAddress();
