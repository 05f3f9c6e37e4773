// Filters the report's mutants, and shows one with its source. No text is ever read as HTML.

/** @typedef {string[]} Line Stretches in turns: one without a class, the class of the next, and the next. */
/**
 * @typedef {object} Mutant
 * @property {string} id
 * @property {string} file
 * @property {number} line 0 if its patch does not apply.
 * @property {string} module
 * @property {string} type
 * @property {string} status
 * @property {string} summary
 * @property {string} [diagnosis]
 * @property {number} [group]
 * @property {[string, string[]][]} remarks The parts of each are plain text and code in turns.
 * @property {[number, Line][]} diff
 * @property {string} [waves]
 */
/** @typedef {{path: string, lines: Line[], mutants: Omit<Mutant, "file">[]}} SourceFile */

const PAGE = 100;
/** The source is drawn a block of lines at a time, as it scrolls into view. */
const BLOCK = 100;
/** In pixels, as in the style sheet. */
const LINE_HEIGHT = 20;
const MOST_MARKS = 8;
const FIELDS = /** @type {const} */ (["status", "file", "module", "type", "diagnosis", "group"]);

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const form = /** @type {HTMLFormElement} */ (part("filters"));
/** @param {string} name */
const field = (name) => /** @type {HTMLSelectElement} */ (form.elements.namedItem(name));

/** @type {SourceFile[]} */
const files = JSON.parse(part("data").textContent);
/** @type {Mutant[]} */
const mutants = files.flatMap((file) => file.mutants.map((mutant) => ({ ...mutant, file: file.path })));
let shown = mutants;
/** @type {Mutant | undefined} */
let selected;
let page = 0;

/** @param {string} tag @param {string} className @param {...(Node | string)} children */
function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/** @param {Mutant} mutant @param {string} className @param {...(Node | string)} children */
function choice(mutant, className, ...children) {
  const button = make("button", className, ...children);
  button.title = `${mutant.status}: ${mutant.summary}`;
  button.ariaCurrent = String(mutant === selected);
  button.addEventListener("click", () => select(mutant));
  return button;
}

/** @param {string} className @param {string} gutter @param {Line} line @param {...Node} marks */
function codeLine(className, gutter, line, ...marks) {
  const text = make("span", "text");
  line.forEach((stretch, at) => {
    if (at % 3 !== 1) text.append(at % 3 ? make("span", line[at - 1], stretch) : stretch);
  });
  return make("div", className, make("span", "gutter", gutter), ...marks, text);
}

/** @param {Mutant} mutant */
const place = (mutant) => (mutant.line ? `${mutant.file}:${mutant.line}` : mutant.file);
/** @param {Mutant} mutant */
const badge = (mutant) => make("span", `badge ${mutant.status}`, mutant.status);

function drawList() {
  const rows = shown.slice(page * PAGE, (page + 1) * PAGE).map((mutant) => {
    const kind = make("span", "faint", [mutant.type, mutant.diagnosis].filter(Boolean).join(" · "));
    return choice(
      mutant,
      "row",
      badge(mutant),
      make("span", "place", place(mutant)),
      kind,
      make("code", "", mutant.summary),
    );
  });
  const list = part("list");
  list.replaceChildren(...rows);
  reveal(list, list.querySelector("[aria-current=true]"));
  const pages = Math.ceil(shown.length / PAGE);
  part("page").textContent = `page ${page + 1} of ${pages}`;
  part("pager").hidden = pages < 2;
  part("previous").toggleAttribute("disabled", page === 0);
  part("next").toggleAttribute("disabled", page + 1 >= pages);
}

/** Scrolls the list alone, and not the page around it. @param {HTMLElement} list @param {HTMLElement | null} row */
function reveal(list, row) {
  const lowest = row ? row.offsetTop + row.offsetHeight - list.clientHeight : 0;
  list.scrollTop = Math.min(row?.offsetTop ?? 0, Math.max(list.scrollTop, lowest));
}

/** @param {Mutant} mutant */
function detail(mutant) {
  const link = Object.assign(make("a", "", mutant.id), { href: `#${mutant.id}` });
  const title = make("h3", "", badge(mutant), place(mutant), make("span", "faint", mutant.type), link);
  const diff = mutant.diff.map(([number, line]) =>
    codeLine(number ? "removed" : "added", number ? `${number} −` : "+", line),
  );
  const remarks = mutant.remarks.flatMap(([label, parts]) => [
    make("dt", "", label),
    make("dd", "", ...parts.map((text, at) => (at % 2 ? make("code", "", text) : text))),
  ]);
  const waves = (mutant.waves?.trimEnd().split("\n") ?? []).map((row) =>
    make("div", { "-": "removed", "+": "added" }[row[0]] ?? "", row),
  );
  const change = diff.length ? make("div", "code", ...diff) : make("code", "", mutant.summary);
  return [title, change, make("dl", "", ...remarks), make("div", "waves", ...waves)];
}

/** The mutants that the filters let through in the selected one's file, by line. @type {Map<number, Mutant[]>} */
let marked = new Map();

function drawSource() {
  const pane = part("source");
  const lines = files.find((file) => file.path === selected?.file)?.lines ?? [];
  const first = Math.max(0, Math.floor(pane.scrollTop / LINE_HEIGHT / BLOCK) - 1) * BLOCK;
  const rows = lines.slice(first, first + 3 * BLOCK).map((line, at) => {
    const number = first + at + 1;
    const here = marked.get(number) ?? [];
    const marks = here.slice(0, MOST_MARKS).map((mutant) => choice(mutant, `mark ${mutant.status}`));
    const more = here.length > MOST_MARKS ? choice(here[MOST_MARKS], "more", `+${here.length - MOST_MARKS}`) : "";
    return codeLine(
      number === selected?.line ? "current" : "",
      `${number}`,
      line,
      make("span", "marks", ...marks, more),
    );
  });
  const sheet = make("div", "sheet", ...rows);
  sheet.style.cssText = `height: ${lines.length * LINE_HEIGHT}px; padding-top: ${first * LINE_HEIGHT}px`;
  pane.replaceChildren(sheet);
}

/** @param {Mutant | undefined} mutant */
function select(mutant) {
  selected = mutant;
  page = mutant ? Math.floor(shown.indexOf(mutant) / PAGE) : 0;
  marked = new Map();
  for (const other of shown.filter((other) => other.file === mutant?.file)) {
    const here = marked.get(other.line) ?? [];
    marked.set(other.line, here);
    here.push(other);
  }
  drawList();
  part("detail").replaceChildren(...(mutant ? detail(mutant) : ["No mutant matches the filters."]));
  drawSource();
  const pane = part("source");
  pane.scrollTop = (mutant?.line ?? 0) * LINE_HEIGHT - pane.clientHeight / 2;
  drawSource();
}

/** Applies the filters, and selects `wanted` if they let it through. @param {Mutant | undefined} wanted */
function filter(wanted) {
  const chosen = FIELDS.map((name) => ({ name, value: field(name).value })).filter(({ value }) => value);
  const text = field("text").value.trim().toLowerCase();
  /** @param {Mutant} mutant */
  const remarks = (mutant) => mutant.remarks.map(([, parts]) => parts.join(""));
  /** @param {Mutant} mutant */
  const words = (mutant) => [mutant.id, place(mutant), mutant.summary, ...remarks(mutant)];
  shown = mutants.filter(
    (mutant) =>
      chosen.every(({ name, value }) => `${mutant[name]}` === value) &&
      (!text || words(mutant).some((word) => word.toLowerCase().includes(text))),
  );
  part("count").textContent = `${shown.length} of ${mutants.length}`;
  select(wanted && shown.includes(wanted) ? wanted : shown[0]);
}

/** Shows the missed mutants that have `value` in the field `name`, or all of those if none was missed. */
function showMissed(name = "text", value = "") {
  form.reset();
  field(name).value = value;
  filter(undefined);
  if (shown.some((mutant) => mutant.status === "survived")) field("status").value = "survived";
  filter(undefined);
}

function followLink() {
  const mutant = mutants.find(({ id }) => `#${id}` === location.hash);
  if (!mutant) return;
  if (!shown.includes(mutant)) form.reset();
  filter(mutant);
  part("explorer").scrollIntoView();
}

for (const name of FIELDS.filter((name) => name !== "group")) {
  for (const value of [...new Set(mutants.map((mutant) => mutant[name]))].sort()) {
    if (value) field(name).add(new Option(value, value));
  }
}
for (const button of document.querySelectorAll("button")) {
  if (!button.name) continue;
  if (button.name === "group") field("group").add(new Option(button.textContent, button.value));
  button.addEventListener("click", () => {
    showMissed(button.name, button.value);
    part("explorer").scrollIntoView();
  });
}
for (const name of FIELDS) field(name).hidden = field(name).length < 2;

form.addEventListener("input", () => filter(selected));
form.addEventListener("submit", (event) => event.preventDefault());
part("clear").addEventListener("click", () => {
  form.reset();
  filter(selected);
});
part("previous").addEventListener("click", () => select(shown[(page - 1) * PAGE]));
part("next").addEventListener("click", () => select(shown[(page + 1) * PAGE]));
part("source").addEventListener("scroll", drawSource);
addEventListener("hashchange", followLink);
addEventListener("keydown", (event) => {
  const step = { n: 1, N: -1 }[event.key];
  if (!step || !selected || event.ctrlKey || event.metaKey || form.contains(document.activeElement)) return;
  select(shown[shown.indexOf(selected) + step] ?? selected);
});

part("explorer").hidden = false;
showMissed();
followLink();
