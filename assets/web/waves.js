// Draws a waveform as a table, with one cell for each stretch in which a signal keeps its value.

/**
 * @typedef {{name: string, values: string[], expected: string[]}} Signal
 * @typedef {{times: number[], first_wrong: number | null, signals: Signal[]}} Waveform
 */

/**
 * Makes an element. Its text is never read as markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 */
export function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

/** @param {string} bits */
function shape(bits) {
  if (/[^01]/.test(bits)) return element("div", /[01]/.test(bits) ? bits : "x", "unknown");
  if (bits.length === 1) return element("div", "", bits === "1" ? "high" : "low");
  return element("div", BigInt(`0b${bits}`).toString(16));
}

/**
 * @param {string} name
 * @param {string[]} values
 */
function row(name, values, className = "") {
  const line = element("tr", "", className);
  line.append(element("th", name));
  let cell = element("td");
  values.forEach((bits, at) => {
    if (at > 0 && bits === values[at - 1]) {
      cell.colSpan += 1;
    } else {
      cell = line.appendChild(element("td"));
      cell.append(shape(bits));
    }
  });
  return line;
}

/**
 * Fills `place` with the waves, scrolled to the first wrong value.
 * @param {HTMLElement} place
 * @param {Waveform} waveform
 */
export function drawWaves(place, { times, first_wrong, signals }) {
  const [table, ruler] = [element("table"), element("tr")];
  const cells = times.map((time, at) => (at === first_wrong ? element("td", `▼${time}`, "marked") : element("td")));
  ruler.append(element("th", `from time ${times[0]}`), ...cells);
  table.append(ruler);
  for (const { name, values, expected } of signals) {
    table.append(row(name, values, expected.length > 0 ? "bad" : ""));
    if (expected.length > 0) table.append(row(`${name} expected`, expected, "good"));
  }
  place.replaceChildren(table);
  place.scrollLeft = cells[first_wrong ?? 0].offsetLeft - 0.7 * place.clientWidth;
}
