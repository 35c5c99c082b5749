// Makes an item's questions work: conditions, exclusive choices, and marking words.

export function setUpQuestions(form) {
  if (!form) return;
  for (const words of form.querySelectorAll(".words")) setUpMarking(words);
  form.addEventListener("change", ({ target }) => {
    keepExclusive(form, target);
    applyConditions(form);
  });
  for (const question of form.querySelectorAll("[data-optional]")) allowClearing(question);
  applyConditions(form);
}

export function firstUnanswered(form) {
  const given = new FormData(form);
  return [...form.querySelectorAll("fieldset:enabled:not([data-optional])")].find((question) => {
    const name = question.name ? `answer-${question.name}` : "comment";
    return !given.getAll(name).some((value) => value.trim());
  });
}

// A disabled question sends no answer and has no keys, so nothing hidden is left over.
function applyConditions(form) {
  for (const question of form.querySelectorAll("[data-when]")) {
    const { any, all } = JSON.parse(question.dataset.when), given = new FormData(form);
    const holds = ([name, labels]) => given.getAll(`answer-${name}`).some((one) => labels.includes(one));
    const anyHolds = !Object.keys(any).length || Object.entries(any).some(holds);
    question.disabled = question.hidden = !(anyHolds && Object.entries(all).every(holds));
  }
}

// "None of these" and the other labels rule each other out.
function keepExclusive(form, box) {
  if (!box.checked) return;
  for (const other of form.querySelectorAll(`[name="${box.name}"]`)) {
    if ("exclusive" in other.dataset !== "exclusive" in box.dataset) other.checked = false;
  }
}

// Choosing the chosen answer again takes it back.
function allowClearing(question) {
  let chosen = question.querySelector("[name^=answer-]:checked");
  question.addEventListener("click", ({ target }) => {
    if (!target.matches("[type=radio][name^=answer-]")) return;
    target.checked = target !== chosen;
    chosen = target.checked ? target : null;
  });
}

// The answer is a JSON array of runs: a first word's number, a last word's, and a label's.
function setUpMarking(text) {
  const question = text.closest("fieldset"), words = [...text.querySelectorAll(".word")];
  const labels = [...question.querySelectorAll(".marking-labels input")];
  const answer = question.querySelector("[type=hidden]"), nothing = question.querySelector(".nothing input");
  const marked = labels.map(() => new Set()); // for each label, the numbers of its words
  const current = () => marked[labels.findIndex((label) => label.checked)];

  function setRun(numbers, from, to, isMarked) {
    for (let n = Math.min(from, to); n <= Math.max(from, to); n++) numbers[isMarked ? "add" : "delete"](n);
  }

  function runs() {
    return marked.flatMap((numbers, label) => [...numbers].filter((n) => !numbers.has(n - 1)).map((first) => {
      let last = first;
      while (numbers.has(last + 1)) last++;
      return [first, last, label];
    })).sort((a, b) => a[0] - b[0]);
  }

  function draw() {
    const all = runs(), list = question.querySelector(".marked");
    for (const piece of text.children) delete piece.dataset.colour;
    list.replaceChildren();
    for (const [first, last, label] of all) {
      const pieces = [...text.children].slice(2 * first + 1, 2 * last + 2); // words and gaps take turns
      const line = list.appendChild(document.createElement("li"));
      line.textContent = `${labels[label].value}: ${pieces.map((piece) => piece.textContent).join("")}`;
      line.dir = "auto";
      for (const piece of [...pieces, line]) piece.dataset.colour = label % 6;
    }
    words.forEach((word, n) => word.setAttribute("aria-pressed", current().has(n)));
    nothing.checked &&= !all.length;
    answer.value = all.length || nothing.checked ? JSON.stringify(all) : "";
  }

  function change(from, to, isMarked) {
    setRun(current(), from, to, isMarked);
    draw();
    answer.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function moveTo(n) {
    words.forEach((word, other) => { word.tabIndex = other === n ? 0 : -1; });
    words[n].focus();
  }

  // A touch may yet turn into scrolling, so nothing changes until it ends or reaches another word.
  let start = -1, marks = true, dragged = false;
  text.addEventListener("pointerdown", (event) => {
    start = words.indexOf(event.target);
    marks = !current().has(start);
    dragged = false;
  });
  text.addEventListener("pointermove", (event) => {
    const n = words.indexOf(document.elementFromPoint(event.clientX, event.clientY));
    if (!event.buttons || start < 0 || n < 0 || n === start) return;
    dragged = true;
    change(start, n, marks);
  });
  for (const type of ["pointerup", "pointercancel"]) text.addEventListener(type, () => { start = -1; });
  text.addEventListener("click", ({ target }) => {
    const n = words.indexOf(target);
    if (n >= 0 && !dragged) change(n, n, !current().has(n));
    dragged = false;
  });

  text.addEventListener("keydown", (event) => {
    const n = words.indexOf(event.target), forward = text.matches(":dir(rtl)") ? -1 : 1;
    const step = { ArrowRight: forward, ArrowLeft: -forward, ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === " ") change(n, n, !current().has(n));
    else if (!step) return;
    else if (words[n + step]) {
      if (event.shiftKey) change(n, n + step, true);
      moveTo(n + step);
    }
    event.preventDefault();
  });

  question.addEventListener("change", () => {
    if (nothing.checked) marked.forEach((numbers) => numbers.clear());
    draw();
  });

  labels.forEach((label, n) => { label.nextElementSibling.firstChild.dataset.colour = n % 6; });
  for (const [first, last, label] of JSON.parse(answer.value || "[]")) setRun(marked[label], first, last, true);
  draw();
}
