// Plays an episode through the server's tools. The episode and what was typed outlast a reload of the page.

import { drawWaves, element } from "./waves.js";

/**
 * @typedef {"design" | "testbench"} Target
 * @typedef {{getValue(): string, setValue(text: string): void, setOption(name: string, value: unknown): void,
 *   clearHistory(): void, on(event: string, listener: () => void): void}} Editor
 */

const TOOLS = [
  { action: "run_simulation", name: "Simulation", status: "sim_status" },
  { action: "run_lint", name: "Lint", status: "lint_status" },
  { action: "run_synthesis", name: "Synthesis", status: "synth_status" },
];
const ACTIONS = [...TOOLS.map((tool) => tool.action), "view_waveform", "submit"];
/** @type {Target[]} */
const TARGETS = ["design", "testbench"];

/** @param {string} id */
const byId = (id) => /** @type {HTMLTextAreaElement} */ (document.getElementById(id));

const state = {
  id: "",
  isOver: true,
  isBusy: false,
  /** @type {Target} */
  target: "design",
  /** The text of each file on the server. The testbench has none until it has been viewed. */
  sent: /** @type {Record<Target, string | null>} */ ({ design: "", testbench: null }),
  /** The text of each file that has been changed here since. */
  typed: /** @type {Partial<Record<Target, string>>} */ ({}),
  observation: /** @type {Record<string, any>} */ ({}),
  logs: ["", "", ""],
  shownLog: 0,
};

/** @returns {Editor} */
function openEditor() {
  const [area, library] = [byId("code"), Reflect.get(window, "CodeMirror")];
  const options = { mode: "text/x-systemverilog", lineNumbers: true, indentUnit: 4, extraKeys: { Tab: false } };
  if (library) return library.fromTextArea(area, options);
  byId("plain").hidden = false;
  return {
    getValue: () => area.value,
    setValue: (value) => Object.assign(area, { value }),
    setOption: (name, value) => Object.assign(area, { [name]: value }),
    clearHistory: () => {},
    on: (_, listener) => area.addEventListener("input", listener),
  };
}

const editor = openEditor();

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
async function request(path, options) {
  // The address of the page may hold the token, which a request's may not.
  const response = await fetch(location.origin + path, options);
  const body = await response.json();
  if (!response.ok) throw new Error(body.detail?.[0]?.msg ?? body.detail);
  return body;
}

/** @param {string} name */
async function callTool(name, fields = {}) {
  const params = { name, arguments: { episode_id: state.id, ...fields } };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
  const { result, error } = await request("/mcp", { method: "POST", body });
  if (error || result.isError) throw new Error(error?.message ?? result.content[0].text);
  return result.structuredContent;
}

function remember() {
  const { id, typed, isOver } = state;
  sessionStorage.setItem("episode", JSON.stringify(isOver ? null : { id, typed }));
}

/** @param {string} text */
function say(text, className = "") {
  Object.assign(byId("message"), { textContent: text, className });
}

function draw() {
  const { observation, isBusy, isOver } = state;
  byId("steps").textContent = state.id ? `${observation.step_count} of ${observation.max_steps} steps, 0.01 each` : "";
  for (const id of ACTIONS) byId(id).disabled = isBusy || isOver;
  for (const target of TARGETS) {
    byId(target).disabled = isBusy || !state.id || (isOver && state.sent[target] === null);
    byId(target).ariaPressed = String(target === state.target);
  }
  byId("start").disabled = isBusy;
  const isFixed = state.target === "design" && observation.task_kind === "write_test";
  editor.setOption("readOnly", isBusy || isOver || isFixed);
  const tabs = TOOLS.map(({ name, status }, at) => {
    const word = observation[status] ?? "not_run";
    const colour = word === "not_run" ? "" : ["pass", "clean"].includes(word) ? "good" : "bad";
    const tab = element("button", `${name}: ${word.replace("_", " ")}`, colour);
    tab.ariaPressed = String(at === state.shownLog);
    tab.onclick = () => {
      state.shownLog = at;
      draw();
    };
    return tab;
  });
  byId("logs").replaceChildren(...tabs);
  byId("log").textContent = state.logs[state.shownLog];
}

/** @param {Target} target */
function show(target) {
  state.target = target;
  editor.setValue(state.typed[target] ?? state.sent[target] ?? "");
  editor.clearHistory();
}

async function refresh() {
  const { observation, design, testbench, logs } = await request(`/web/episodes/${state.id}`);
  Object.assign(state, { observation, logs, sent: { design, testbench }, isOver: false });
  byId("description").textContent = observation.task_description;
}

/** @param {string} action */
async function step(action, fields = {}) {
  const { observation, done } = await callTool(action, fields);
  if (observation.waveform) drawWaves(byId("waves"), observation.waveform);
  else byId("waves").replaceChildren();
  if (done) {
    const parts = Object.entries(observation.reward_parts).map(([name, paid]) => `${name} ${paid.toFixed(2)}\n`);
    const log = `${parts.join("")}\n${observation.counterexample}`;
    Object.assign(state, { observation, isOver: true, logs: [log, log, log] });
    say(`${observation.action_result} ${observation.error_summary}`, observation.solved ? "good" : "bad");
  } else {
    await refresh();
    say(observation.waveform ? "" : observation.action_result);
  }
}

/**
 * Sends each changed file as one step, and then takes the step `action`.
 * @param {string} action
 */
async function act(action) {
  for (const target of TARGETS) {
    const new_content = state.typed[target];
    if (new_content !== undefined && !state.isOver) await step("write_file", { target, new_content });
    delete state.typed[target];
    state.sent[target] = new_content ?? state.sent[target];
  }
  state.shownLog = Math.max(0, TOOLS.map((tool) => tool.action).indexOf(action));
  if (!state.isOver) await step(action);
}

async function start() {
  if (!state.isOver) {
    const hasWork = state.observation.step_count > 0 || Object.keys(state.typed).length > 0;
    if (hasWork && !confirm("Give up this episode?")) return say("");
    await fetch(`${location.origin}/web/episodes/${state.id}`, { method: "DELETE" });
  }
  const { episode_id } = await callTool("reset", { task_name: byId("task").value });
  Object.assign(state, { id: episode_id, typed: {} });
  await refresh();
  byId("waves").replaceChildren();
  show("design");
  say("");
}

/** @param {() => Promise<void>} work */
async function whileBusy(work) {
  state.isBusy = true;
  say("Working…");
  draw();
  try {
    await work();
  } catch (error) {
    say(error instanceof Error ? error.message : String(error), "bad");
  }
  state.isBusy = false;
  remember();
  draw();
}

async function load() {
  const [select, saved] = [byId("task"), JSON.parse(sessionStorage.getItem("episode") ?? "null")];
  /** @type {{name: string, difficulty: string, description: string}[]} */
  const tasks = await request("/tasks");
  select.replaceChildren(...tasks.map(({ name, difficulty }) => new Option(`${name} (${difficulty})`, name)));
  select.onchange = () => {
    const chosen = tasks.find(({ name }) => name === select.value);
    if (state.isOver) byId("description").textContent = chosen?.description ?? "";
  };
  byId("description").textContent = tasks[0].description;
  say("Choose a task, and press Start.");
  if (saved) {
    Object.assign(state, saved);
    // What was typed shows even if the server has lost the episode.
    await refresh().finally(() => show("design"));
    select.value = state.observation.task_name;
    say("This episode goes on where it was left.");
  }
}

editor.on("change", () => {
  const text = editor.getValue();
  if (text === (state.sent[state.target] ?? "")) delete state.typed[state.target];
  else state.typed[state.target] = text;
  remember();
});
byId("start").onclick = () => whileBusy(start);
for (const action of ACTIONS) byId(action).onclick = () => whileBusy(() => act(action));
for (const target of TARGETS) {
  byId(target).onclick = () =>
    whileBusy(async () => {
      if (state.sent[target] === null) await step("view_testbench");
      show(target);
      if (!state.isOver) say("");
    });
}
whileBusy(load);
