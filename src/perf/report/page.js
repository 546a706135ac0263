// The page's sections, from the data that html.c wrote.
const run = JSON.parse(document.getElementById("run").textContent);
const isTrouble = (item) => ["fail", "error", "inconclusive"].includes(item.verdict);
const verdictOf = (item) => make("span", { class: `verdict ${item.verdict}` }, item.verdict);

/** @param {string} id @param {string} title @param {string} hint @param {...any} content */
function section(id, title, hint, ...content) {
  document.querySelector("main").append(make("section", { id }, make("h2", {}, title), hint && make("p", { class: "hint" }, hint), content));
}

/** Draws the first items at once, and the rest on request.
 * @param {any[]} items @param {number} step @param {(part: any[]) => any} draw @param {string} kind @returns {Node[]} */
function paged(items, step, draw, kind = "") {
  const holder = make("div", { class: kind }), more = make("button", { class: "more" });
  let shown = 0;
  more.onclick = () => {
    holder.append(...[draw(items.slice(shown, shown += step))].flat());
    more.textContent = `Show more (${items.length - shown} left)`;
    more.hidden = shown >= items.length;
  };
  more.onclick();
  return [holder, more];
}

/** @param {string} title @param {string} detail @param {any} content @returns {HTMLElement} */
const figure = (title, detail, content) => make("figure", {}, make("figcaption", {}, title, " ", make("small", {}, detail)), content);

/** @param {any[]} items @param {(item: any) => string} keyOf @returns {any[][]} */
function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) || []), item]);
  return [...groups.values()];
}

function showTroubles() {
  const troubles = run.cases.filter(isTrouble).sort((a, b) => (b.verdict === "fail") - (a.verdict === "fail"));
  if (troubles.length)
    section("troubles", "Did not pass", "", paged(troubles, 5, (part) => part.map((item) => make("div", { class: "trouble" },
      make("p", {}, verdictOf(item), " ", make("b", {}, item.cells.slice(0, 4).join(", ")), ": ", item.reason),
      item.limit_origin && make("p", { class: "hint" }, `Limit from ${item.limit_origin}`, item.limit_source && `: ${item.limit_source}`),
      item.repeat && make("code", {}, item.repeat)))));
}

function showHeatMaps() {
  const maps = run.groups.filter((group) => group.heat).sort((a, b) => b.bad - a.bad || a.within - b.within);
  if (maps.length)
    section("heat", "Host by host", "Senders down, receivers across. Darker is slower; orange did not pass; black is an error. Point at a cell for its figure.",
      paged(maps, run.names.length > 300 ? 2 : 6, (part) => part.map((group) => figure(group.name, `${group.path}, ${sizeText(group.size)}`, heatMap(group, run.names))), "figures"));
}

function showSlowdowns() {
  const items = run.cases.filter((item) => typeof item.slowdown === "number").sort((a, b) => b.slowdown - a.slowdown);
  if (items.length)
    section("slowdowns", "Slowdown of B", `Each with its interval. The dashed line is the tolerance, ${+(100 * run.tolerance).toPrecision(3)}%.`,
      paged(items, 40, (part) => slowdowns(part, run.tolerance)));
}

function showCurves() {
  const curves = grouped(run.groups.filter((group) => group.median), (group) => [group.name, group.path, group.metric, group.within].join("\n"))
    .filter((points) => points.length > 1).map((points) => points.sort((a, b) => a.size - b.size));
  if (curves.length)
    section("curves", "By message size", "The band is the 95% interval, or over several pairs their range. Dashes are the envelope, and a cross did not pass."
      + (run.tolerance === undefined ? "" : " The dotted line is side A."),
      paged(curves, 12, (part) => part.map((points) => figure(points[0].name, points[0].path, curve(points))), "figures"));
}

function showLatencies() {
  const sampled = run.cases.filter((item) => item.distribution && isTime(item.metric));
  const timed = run.cases.filter((item) => item.rounds);
  if (sampled.length || timed.length)
    section("latencies", "Latency distributions", "Curves cover every message of a row that asks for a percentile. Dots are the rounds of each case.",
      sampled.length > 0 && paged(sampled, 6, (part) => part.map((item) => figure(item.cells[0], item.cells.slice(1, 4).join(", "), distribution(item))), "figures"),
      timed.length > 0 && paged(timed, 16, roundStrips));
}

function showCases() {
  const search = make("input", { type: "search", placeholder: "Filter", "aria-label": "filter by text" });
  const verdicts = make("select", { "aria-label": "filter by verdict" }, make("option", { value: "" }, "every verdict"),
    [...new Set(run.cases.map((item) => item.verdict))].map((verdict) => make("option", {}, verdict)));
  const count = make("span", { class: "hint" }), body = make("tbody"), more = make("button", { class: "more" }, "Show all");
  const comparing = run.tolerance !== undefined;
  const keys = [...[0, 1, 2].map((i) => (item) => item.cells[i]), (item) => item.size, (item) => item.value ?? 0, (item) => item.value ?? 0,
    (item) => (comparing ? item.slowdown ?? 0 : item.cells[6]), (item) => item.verdict];
  const alignment = (i) => ({ class: i >= 3 && i <= 6 ? "figure" : "" });
  let items = run.cases, most = 200;
  const fill = () => {
    const words = search.value.toLowerCase();
    const found = items.filter((item) => (!verdicts.value || item.verdict === verdicts.value) && [...item.cells, item.reason].join(" ").toLowerCase().includes(words));
    body.replaceChildren(...found.slice(0, most).map((item) =>
      make("tr", { title: item.reason || "" }, item.cells.map((cell, i) => make("td", alignment(i), cell)), make("td", {}, verdictOf(item)))));
    count.textContent = `${Math.min(found.length, most)} of ${run.count} cases` + (run.count > run.cases.length ? `; this page holds ${run.cases.length}, and --csv all` : "");
    more.hidden = found.length <= most;
  };
  const heads = [...run.heading, "VERDICT"].map((text, i) => {
    const head = make("th", alignment(i), make("button", {}, text));
    head.onclick = () => {
      const sign = head.ariaSort === "ascending" ? -1 : 1, collator = new Intl.Collator("en", { numeric: true });
      for (const other of heads) other.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      items = [...items].sort((a, b) => sign * (typeof keys[i](a) === "number" ? keys[i](a) - keys[i](b) : collator.compare(keys[i](a), keys[i](b))));
      fill();
    };
    return head;
  });
  search.oninput = verdicts.onchange = fill;
  more.onclick = () => { most = Infinity; fill(); };
  fill();
  const skips = Object.entries(run.skips);
  section("cases", "Cases", "", make("div", { class: "controls" }, search, verdicts, count), make("table", {}, make("thead", {}, make("tr", {}, heads)), body), more,
    skips.length > 0 && make("details", {}, make("summary", {}, `Skipped, for ${skips.length} reasons`),
      make("ul", {}, skips.map(([reason, names]) => make("li", {}, `${reason} (${names.join(", ")})`)))));
}

/** Hosts with one fingerprint are shown once. */
function showHosts() {
  const hosts = Object.entries(run.hosts || {}).map(([name, traits]) => ({ name, traits }));
  const kinds = grouped(hosts, (host) => JSON.stringify(host.traits)).sort((a, b) => b.length - a.length);
  section("hosts", "Fingerprints", `Started ${run.started} with perftest ${run.release}:`, run.command && make("code", {}, run.command.trim()),
    paged(kinds, 8, (part) => part.map((kind) => make("details", kind === kinds[0] ? { open: "" } : {},
      make("summary", {}, kind.slice(0, 8).map((host) => host.name).join(", "), kind.length > 8 && ` and ${kind.length - 8} more`),
      make("table", {}, Object.entries(kind[0].traits).map(([trait, value]) => make("tr", {}, make("th", {}, trait), make("td", {}, value))))))));
}

showHeatMaps();
showSlowdowns();
showTroubles();
showCurves();
showLatencies();
showCases();
showHosts();
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((details) => (details.open = true)));
