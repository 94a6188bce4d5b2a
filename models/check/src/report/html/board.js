// The board of a pool.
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

function callerTile(board, mover, { thread, title }) {
  const state = board.threads[thread];
  let words = state ? "in no call" : "not started";
  if (state?.call) words = `${state.blocked ? "blocked in" : "in"} ${state.call}`;
  else if (state?.blocked) words = "blocked";
  return threadTile(thread, title, words, state?.blocked, mover);
}

// The entries, the waiter queue and the threads. `mover` is the thread that moved last.
function drawBoard(columns, board, mover) {
  const entries = Object.entries(board.entries).map((entry) => entryTile(columns, board, entry));
  const waiters = board.waiters.map((thread) => element("li", "", chip(columns, thread)));
  const threads = columns.filter(({ thread }) => thread !== 0 || board.threads[0]?.call);
  $("board").replaceChildren(
    ...shelf("entries", board.closed ? "Entries (closed)" : "Entries", entries),
    ...shelf("waiters", "Waiters", waiters),
    ...shelf("threads", "Threads", threads.map((column) => callerTile(board, mover, column))),
  );
}
