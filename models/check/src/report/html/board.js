// The board of a pool.

// Where an entry is: how its tile looks, and then words and the numbers of threads.
function whereabouts(board, number, { holders, reserved, outside }) {
  const threads = (test) => Object.keys(board.threads).filter((thread) => test(board.threads[thread])).map(Number);
  const takers = threads(({ claim }) => claim?.entry === number);
  const givers = threads(({ call }) => call?.endsWith(` entry ${number}`));
  const unsettled = threads(({ claim }) => claim === "unsettled");
  const held = [reserved ? "reserved by " : "held by ", ...holders];
  if (holders.length > 1) return ["broken", "held twice, by ", ...holders];
  if (holders.length) return takers.length ? ["broken", ...held, " and on its way to ", ...takers] : ["held", ...held];
  if (outside) return takers.length ? ["broken", "out of the bag, and on its way to ", ...takers] : ["outside", "out of the bag"];
  if (takers.length) return ["moving", "on its way to ", ...takers];
  if (givers.length) return ["moving", "on its way in"];
  if (unsettled.length) return ["moving", "perhaps on its way to ", ...unsettled];
  return ["", "held by nobody"];
}

function entryTile(columns, board, [number, entry]) {
  const [look, ...words] = whereabouts(board, Number(number), entry);
  return tile(look, `entry ${number}`, ...words.map((word) => (typeof word === "number" ? chip(columns, word) : word)));
}

// Everything that counts against the limit of a pool that makes its own entries.
function connectionShelf(columns, { entries, connecting }) {
  if (!connecting) return [];
  const open = Object.keys(entries).filter((number) => entries[number].open);
  const tiles = [
    ...open.map((number) => tile("held", `entry ${number}`, "open")),
    ...connecting.map((thread) => tile("moving", "opening", chip(columns, thread))),
  ];
  return shelf("connections", count(tiles.length, "connection", "connections"), tiles);
}

function callerTile(board, mover, { thread, title }) {
  const { call, activity } = board.threads[thread] ?? {};
  const doing = [activity !== "running" && activity, call && `in ${call}`].filter(Boolean).join(" ");
  const isStuck = ["spinning", "blocked", "asleep"].includes(activity);
  return threadTile(thread, title, activity ? doing || "in no call" : "not started", isStuck, mover);
}

// `mover` is the thread that moved last.
function drawBoard(columns, board, mover) {
  const entries = Object.entries(board.entries).map((entry) => entryTile(columns, board, entry));
  const waiters = board.waiters.map((thread) => element("li", "", chip(columns, thread)));
  const threads = columns.filter(({ thread }) => thread !== 0 || board.threads[0]?.call);
  $("board").replaceChildren(
    ...shelf("entries", board.closed ? "Entries (closed)" : "Entries", entries),
    ...connectionShelf(columns, board),
    ...shelf("waiters", "Waiters", waiters),
    ...shelf("threads", "Threads", threads.map((column) => callerTile(board, mover, column))),
  );
}
