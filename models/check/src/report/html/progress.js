// What the player has done, which the browser keeps between visits. Levels are known by their
// titles. Where the browser keeps nothing, progress lasts until the page is closed.
const STORE = "bagcheck-scheduler";

const progress = {
  // The level that was open last.
  last: null,
  won: new Set(),
  // The moves made in each level, as places in each state's list of moves.
  moves: new Map(),

  load() {
    try {
      const { last, won, moves } = JSON.parse(localStorage.getItem(STORE));
      Object.assign(this, { last, won: new Set(won), moves: new Map(moves.map(([title, made]) => [title, [...made]])) });
    } catch {
      // Nothing is stored, or nothing that this page can read.
    }
  },

  save() {
    try {
      localStorage.setItem(STORE, JSON.stringify({ last: this.last, won: [...this.won], moves: [...this.moves] }));
    } catch {
      // The browser refuses, and the game goes on without it.
    }
  },

  clear() {
    this.won.clear();
    this.moves.clear();
  },
};

