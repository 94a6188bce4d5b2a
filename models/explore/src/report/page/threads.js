// The board of a plain closure: what each thread is doing. `mover` is the thread that moved last.
function drawBoard(columns, board, mover) {
  const isStuck = (thread) => ["blocked", "spinning"].includes(board[thread]);
  const state = ({ thread, title }) => threadTile(thread, title, board[thread] ?? "not started", isStuck(thread), mover);
  $("board").replaceChildren(...shelf("threads", "Threads", columns.map(state)));
}
