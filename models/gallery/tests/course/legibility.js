// Everything on the page that a reader at the back of a room could not read.
(() => {
  const [LEAST_PIXELS, LEAST_CONTRAST] = [14, 4.5];
  const faults = new Set();
  const lineage = (element) => (element ? [...lineage(element.parentElement), element] : []);

  // The luminance of some colours, each painted over the one before.
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (pen.fillStyle of colours) pen.fillRect(0, 0, 1, 1);
    const linear = (part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = [...pen.getImageData(0, 0, 1, 1).data].map((part) => linear(part / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };

  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    if (!text.data.trim() || !text.parentElement.checkVisibility()) continue;
    const styles = lineage(text.parentElement).map((element) => getComputedStyle(element));
    const ground = styles.map((style) => style.backgroundColor);
    const [a, b] = [ground, [...ground, styles.at(-1).color]].map((colours) => luminance(colours) + 0.05);
    const isDim = Math.max(a / b, b / a) < LEAST_CONTRAST || styles.some((style) => style.opacity < 1);
    if (isDim) faults.add(`dim: ${text.data}`);
    if (parseFloat(styles.at(-1).fontSize) < LEAST_PIXELS) faults.add(`small: ${text.data}`);

    const pane = (text.parentElement.closest(".scrolls") ?? document.body).getBoundingClientRect();
    for (const { 0: word, index } of text.data.matchAll(/\w+/g)) {
      const range = new Range();
      range.setStart(text, index);
      range.setEnd(text, index + word.length);
      const boxes = [...range.getClientRects()];
      if (new Set(boxes.map((box) => box.top)).size > 1) faults.add(`split: ${word}`);
      if (boxes.some((box) => box.right > pane.right)) faults.add(`cut off: ${word}`);
    }
  }
  return [...faults];
})();
