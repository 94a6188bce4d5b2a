// The board of a plain closure: what each thread is doing. `mover` is the thread that moved last.
function drawBoard(columns, board, mover) {
  const tile = ({ thread, title }) => threadTile(thread, title, board[thread] ?? "not started", board[thread] === "blocked", mover);
  $("board").replaceChildren(...shelf("threads", "Threads", columns.map(tile)));
}
