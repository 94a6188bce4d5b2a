// Steps through one trace. Step 0 is the start, and step n is just after row n.
const { columns, rows, start, race } = data.trace;
const headline = `${data.violation.property}: ${data.violation.message}`;
const lines = drawTrace(columns, rows);
let step = 0;

function sourceNear({ file, line }) {
  const known = Object.entries(data.sources[file] ?? {}).map(([number, text]) => [Number(number), text]);
  const near = known.filter(([number]) => Math.abs(number - line) <= data.context);
  const indent = Math.min(...near.map(([, text]) => text.search(/\S/)).filter((at) => at >= 0));
  return near.map(([number, text]) => [number, text.slice(indent)]);
}

function describe(row) {
  if (!row) return [rows.length ? "No thread has moved yet." : data.noRows];
  return [chip(columns, row.thread), " ", ...rowWords(row)];
}

function explainRace() {
  if (!race) return "";
  const accesses = race.first ? `Steps ${race.first} and ${race.second} race.` : `Step ${race.second} races.`;
  const pair = race.pair ? ` Steps ${race.pair.join(" and ")} fail to order them.` : "";
  return `\n${accesses}${pair} ${race.reason}`;
}

function show(wanted) {
  step = Math.max(0, Math.min(rows.length, wanted));
  const row = rows[step - 1];
  lines.forEach((line, at) => {
    line.classList.toggle("future", at >= step);
    line.ariaCurrent = at === step - 1 ? "step" : null;
  });
  reveal(lines[Math.max(0, step - 1)]);
  drawBoard(columns, row?.board ?? start, row?.thread);
  drawSource(columns, row?.place ? sourceNear(row.place) : [], [[row?.place?.line, row?.thread]]);
  $("step").replaceChildren(...describe(row));
  $("position").textContent = `step ${step} of ${rows.length}`;
  $("verdict").textContent = step === rows.length ? headline + explainRace() : "";
}

function nextSwitch() {
  const at = rows.findIndex((row, at) => at >= step && row.thread !== rows[at - 1]?.thread);
  show(at < 0 ? rows.length : at + 1);
}

document.title = $("violation").textContent = headline;
drawSetting(...data.setting);
lines.forEach((line, at) => line.addEventListener("click", () => show(at + 1)));
for (const number of [race?.first, race?.second].filter(Boolean)) {
  lines[number - 1].querySelector(".own").append(element("mark", "", "RACE"));
}
bind({
  first: [() => show(0), "home"],
  back: [() => show(step - 1), "arrowleft", "arrowup"],
  forward: [() => show(step + 1), "arrowright", "arrowdown"],
  switch: [nextSwitch, "n"],
  last: [() => show(rows.length), "end"],
});
show(0);
