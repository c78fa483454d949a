"use strict";
const byId = (id) => document.getElementById(id);
const review = JSON.parse(byId("review").textContent);
const body = byId("findings").tBodies[0];
const rows = [...body.rows];
const groups = [...document.querySelectorAll("article[data-group]")];
const valueOf = (holder, part) => holder.querySelector(part)?.value ?? "";

function filter() {
  const words = byId("search").value.toLowerCase();
  const cause = byId("cause").value, column = byId("column").value;
  for (const row of rows) {
    const text = `${row.cells[1].textContent} ${row.cells[5].textContent}`.toLowerCase();
    const excluded = (cause && row.dataset.cause !== cause) || (column && row.cells[2].textContent !== column);
    row.hidden = Boolean(excluded) || !text.includes(words);
  }
  byId("showing").textContent = `Showing ${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
}

function sort(header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const compare = (a, b) => ("order" in a.dataset ? a.dataset.order - b.dataset.order : a.textContent.localeCompare(b.textContent));
  body.append(...rows.toSorted((a, b) => sign * compare(a.cells[header.cellIndex], b.cells[header.cellIndex])));
}

// The new value and the cause are asked for only once there is a decision.
function refresh(holder) {
  const action = holder.querySelector(".action");
  if (!holder.querySelector(".cause")) action.parentElement.append(byId("causes").content.cloneNode(true));
  holder.querySelector(".cause").hidden = !action.value;
  holder.querySelector(".fix")?.toggleAttribute("hidden", action.value !== "fix");
  holder.classList.toggle("decided", Boolean(action.value));
}

function decisions() {
  const line = (row, column, holder, fix, suggestion) => {
    const action = valueOf(holder, ".action"), value = action === "fix" ? fix.trim() : "";
    const decision = [action === "fix" && !value ? "blank" : action, value, valueOf(holder, ".cause")];
    return [row, column, ...decision, suggestion, ...Object.values(review.belongsTo)];
  };
  const listed = rows.map((row) => line(...JSON.parse(row.dataset.cell), row, valueOf(row, ".fix"), row.querySelector(".fix").defaultValue));
  const unlisted = review.unlisted.filter((one) => groups[one[2]]).map(([row, column, at, fix]) => line(row, column, groups[at], fix, fix));
  return [...listed, ...unlisted].filter((one) => one[2]);
}

function decide(holder) {
  refresh(holder);
  for (const row of groups.includes(holder) ? rows.filter((one) => one.dataset.group === holder.dataset.group) : []) {
    row.querySelector(".action").value = valueOf(holder, ".action");
    refresh(row);
    row.querySelector(".cause").value = valueOf(holder, ".cause");
  }
  const count = decisions().length;
  byId("download").disabled = !count;
  byId("download").textContent = `Download ${count || ""} decision${count === 1 ? "" : "s"}`;
}

// Text that a spreadsheet would run as a formula gets an apostrophe in front. askew takes it off again.
function quoted(value) {
  const text = String(value), runs = /^(\s*[=+\-@]|[\t\r'])/.test(text) && !Number.isFinite(Number(text));
  return `"${runs ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function download() {
  const header = ["row,column,action,value,cause,suggestion", ...Object.keys(review.belongsTo)].join(",");
  const lines = [header, ...decisions().map((one) => one.map(quoted).join(","))];
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([`${lines.join("\n")}\n`], { type: "text/csv" }));
  link.download = "decisions.csv";
  link.click();
}

for (const id of ["search", "cause", "column"]) byId(id).addEventListener("input", filter);
for (const button of document.querySelectorAll("th button")) button.addEventListener("click", () => sort(button.parentElement));
for (const holder of [...rows, ...groups]) holder.addEventListener("change", () => decide(holder));
byId("download").addEventListener("click", download);
filter();
