// The whole IR as text, with the frame's changes marked line by line and within lines.

const CONTEXT = 2;
const CHUNK = 61; // About so many rows are laid out together, and are kept while they don't change.
const LARGE_TEXT = 20000; // Rows. More are not coloured, and start with only their changes shown.
const MOST_PAIRS = 100000; // Of words to match between two ops.
const WORD = /[\w%$.#]+|\S/g;
const TOKEN = new RegExp(
  [
    /(?<op>"\w+\.[\w.]+"(?=\()|[A-Za-z_]\w*\.[\w.]+|return\b|module\b)/,
    /(?<string>"(?:[^"\\\n]|\\.)*"?)/,
    /(?<value>%[\w$.#-]+)/,
    /(?<symbol>[@^#][\w$.-]+)/,
    /(?<type>(?:(?:tensor|memref|vector|complex)\b|![\w.]+)(?:<(?:[^<>\n]|<[^<>\n]*>)*>)?|(?:[su]?i|b?f)\d+\b|index\b)/,
    /[\w$]+/,
  ].map((each) => each.source).join("|"),
  "g",
);

// For each character of `text`, whether `other` lacks its word. Null if they have too little in common to say.
function differences(text, other) {
  const words = [...text.matchAll(WORD)], ours = words.map(String), theirs = other.match(WORD) ?? [];
  let [head, n, m] = [0, ours.length, theirs.length];
  while (head < n && head < m && ours[head] === theirs[head]) head++;
  while (head < n && head < m && ours[n - 1] === theirs[m - 1]) [n, m] = [n - 1, m - 1];
  const differs = ours.map((_, index) => head <= index && index < n);
  // The longest common run is matched first, and then what lies on each side of it.
  const pending = (n - head) * (m - head) <= MOST_PAIRS ? [[head, n, head, m]] : [];
  for (const [from, to, otherFrom, otherTo] of pending) {
    let [size, end, otherEnd] = [0, 0, 0];
    const runs = new Uint32Array(otherTo + 1);
    for (let i = from; i < to; i++)
      for (let j = otherTo - 1; j >= otherFrom; j--) {
        runs[j + 1] = ours[i] === theirs[j] ? runs[j] + 1 : 0;
        if (runs[j + 1] > size) [size, end, otherEnd] = [runs[j + 1], i + 1, j + 1];
      }
    if (!size) continue;
    differs.fill(false, end - size, end);
    pending.push([from, end - size, otherFrom, otherEnd - size], [end, to, otherEnd, otherTo]);
  }
  if (4 * differs.filter((each) => !each).length < ours.length + theirs.length) return null;
  const marks = new Uint8Array(text.length);
  words.forEach((word, index) => {
    const start = differs[index - 1] ? words[index - 1].index : word.index;
    if (differs[index]) marks.fill(1, start, word.index + word[0].length);
  });
  return marks;
}

function colored(text, start, end, tokens) {
  const parts = [];
  for (const [from, to, kind] of tokens) {
    if (to <= start || from >= end) continue;
    parts.push(text.slice(start, from), element("span", kind, text.slice(Math.max(from, start), Math.min(to, end))));
    start = Math.min(to, end);
  }
  return [...parts, text.slice(start, end)];
}

function* lineElements({ sign, text: { op, depth, lines }, other, blame }, hasColors) {
  const text = page.strings[lines], marks = other && differences(text, page.strings[other]), tokens = [];
  for (const found of hasColors || sign ? text.matchAll(TOKEN) : []) {
    const kind = Object.keys(found.groups).find((name) => found.groups[name]);
    if (kind) tokens.push([found.index, found.index + found[0].length, kind]);
  }
  let start = 0;
  for (const { length } of text.split("\n")) {
    const line = element(["del", "div", "ins"][sign + 1], "line"), end = start + length;
    line.dataset.op = op;
    if (blame && start + length === text.length) line.dataset.blame = blame;
    line.style.setProperty("--depth", Math.min(depth, 30));
    while (start < end) {
      let stop = marks ? start + 1 : end;
      while (stop < end && marks[stop] === marks[start]) stop++;
      const parts = colored(text, start, stop, tokens);
      line.append(...(marks?.[start] ? [element("mark", "", ...parts)] : parts));
      start = stop;
    }
    start++;
    yield line;
  }
}

// A changed row is compared with the same op on the other side, or else with the op that replaced it.
function pairRows(rows, successors = {}) {
  const added = new Map(rows.filter((row) => row.sign > 0).map((row) => [row.entry, row]));
  const removed = rows.filter((row) => row.sign < 0);
  const successor = (entry) => successors[Math.floor(entry / KINDS)] * KINDS + (entry % KINDS);
  for (const partnerOf of [(entry) => entry, successor])
    for (const row of removed) {
      const partner = added.get(partnerOf(row.entry));
      if (partner && !row.other && !partner.other) [row.other, partner.other] = [partner.text.lines, row.text.lines];
    }
}

class TextPane {
  #pane = byId("text");
  #onlyChanges = byId("only-changes");
  #chunks = new Map();
  #rows = [];
  #module;
  #aliases;
  #change = 0;
  #selected = 0;

  constructor(select) {
    this.#onlyChanges.checked = page.modules.some(({ ir }) => Object.keys(ir.texts).length > 4 * LARGE_TEXT);
    this.#onlyChanges.onchange = () => this.#refresh();
    byId("next-change").onclick = () => this.nextChange();
    this.#pane.onclick = ({ target }) => {
      const line = target.closest(".line");
      if (line && getSelection().isCollapsed) select(Number(line.dataset.op), line.localName === "del");
    };
    byId("text-bar").onpointerdown = ({ target, currentTarget: bar, pointerId }) => {
      if (target.closest("button, label")) return;
      bar.setPointerCapture(pointerId);
      bar.onpointermove = ({ clientY }) => {
        const { bottom, height } = bar.closest("main").getBoundingClientRect();
        bar.parentNode.style.setProperty("--text-height", `${clamp((bottom - clientY + 16) / height, 0.1, 0.85) * 100}%`);
      };
      bar.onlostpointercapture = () => (bar.onpointermove = null);
    };
  }

  show({ module, before, after, successors, blame }, selected) {
    if (module !== this.#module) {
      const aliases = Object.entries(module.ir.aliases).map(([name, value]) => element("div", "", `${name} = ${value}`));
      const summary = element("summary", "", counted(aliases.length, "alias definition"));
      this.#aliases = aliases.length ? [element("details", "", summary, fragment(aliases))] : [];
      [this.#module, this.#chunks] = [module, new Map()];
    }
    this.#rows = module.ir.rows(before, after);
    this.#selected = selected;
    pairRows(this.#rows, successors);
    for (const row of blame ? this.#rows : []) if (row.sign) row.blame = blame[Number(row.sign > 0)][row.text.op];
    const hasChanges = this.#rows.some((row) => row.sign), [old, now] = module.sides;
    const sides = [element("span", "erased", `− ${old}`), element("span", "added", `+ ${now}`)];
    const plain = element("span", "muted", before === after ? "" : "The text is the same on both sides");
    byId("sides").replaceChildren(element("b", "", "IR"), ...(hasChanges ? sides : [plain]));
    byId("next-change").hidden = this.#onlyChanges.parentNode.hidden = !hasChanges;
    this.#refresh();
  }

  select(op, scrolls) {
    this.#selected = op;
    const isOwn = (row) => row.text.op === op;
    if (scrolls && this.#rows.some((row) => isOwn(row) && row.isFolded)) {
      for (const row of this.#rows.filter(isOwn)) row.isOpened = true;
      this.#render();
    }
    const [first] = this.#mark();
    if (scrolls && first) this.#scrollTo(first);
  }

  nextChange() {
    const starts = this.#changeStarts();
    if (starts.length) this.#scrollTo(starts[(this.#change = (this.#change + 1) % starts.length)]);
  }

  // Of several distant changes, the one at the selected op matters most.
  #refresh() {
    this.#render();
    const starts = this.#changeStarts(), own = this.#mark().find((line) => line.localName !== "div");
    const isBeforeOwn = (line) => line === own || line.compareDocumentPosition(own) & Node.DOCUMENT_POSITION_FOLLOWING;
    this.#change = own ? starts.findLastIndex(isBeforeOwn) : 0;
    if (starts.length) this.#scrollTo(own ?? starts[0]);
    else this.#pane.scrollTop = 0;
  }

  #changeStarts() {
    const previous = (line) => line.previousSibling ?? line.parentNode.previousSibling?.lastChild;
    return [...this.#pane.querySelectorAll("ins, del")].filter((line) => !previous(line)?.matches?.("ins, del"));
  }

  #mark() {
    for (const line of this.#pane.querySelectorAll(".selected")) line.classList.remove("selected");
    const lines = [...this.#pane.querySelectorAll(`[data-op="${this.#selected}"]`)];
    for (const line of lines) line.classList.add("selected");
    return lines;
  }

  // The chunks around the line are laid out first, or their estimated heights would move it afterwards.
  #scrollTo(line) {
    const chunk = line.parentNode, pane = this.#pane;
    for (const each of [chunk.previousSibling, chunk, chunk.nextSibling]) each?.style.setProperty("content-visibility", "visible");
    pane.scrollTop += line.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 5;
  }

  #render() {
    const rows = this.#rows, folds = this.#onlyChanges.checked && rows.some((row) => row.sign), groups = [];
    rows.forEach((row, index) => {
      const near = folds && rows.slice(Math.max(index - CONTEXT, 0), index + CONTEXT + 1);
      row.isFolded = folds && !row.isOpened && !near.some((each) => each.sign);
      const starts = !index || row.isFolded !== rows[index - 1].isFolded || (!row.isFolded && row.entry % CHUNK === 0);
      if (starts) groups.push([]);
      groups.at(-1).push(row);
    });
    const known = this.#chunks;
    this.#chunks = new Map();
    const hasColors = rows.filter((row) => !row.isFolded).length <= LARGE_TEXT;
    const parts = groups.map((group) => (group[0].isFolded ? this.#gap(group) : this.#chunk(group, known, hasColors)));
    setChildren(this.#pane, [...this.#aliases, ...parts]);
  }

  #chunk(rows, known, hasColors) {
    const key = [hasColors, rows.map(({ entry, sign, text, other }) => [entry, sign, text.op, text.depth, text.lines, other])].join();
    let chunk = known.get(key);
    if (!chunk) {
      chunk = element("div", "chunk", fragment(rows.flatMap((row) => [...lineElements(row, hasColors)])));
      chunk.style.containIntrinsicHeight = `auto ${chunk.childElementCount * 1.5}em`;
    }
    chunk.style.removeProperty("content-visibility");
    this.#chunks.set(key, chunk);
    return chunk;
  }

  #gap(rows) {
    const count = rows.reduce((sum, row) => sum + page.strings[row.text.lines].split("\n").length, 0);
    const onclick = () => {
      for (const row of rows) row.isOpened = true;
      this.#render();
      this.#mark();
    };
    return Object.assign(element("button", "gap", `⋯ ${counted(count, "unchanged line")}`), { onclick });
  }
}
