// Filters the disputed items. Without scripts the whole list is shown.
(() => {
  const list = document.querySelector(".disputes");
  if (!list) return;
  const ids = ["words", "question", "ties", "open", "count", "more"];
  const [words, question, ties, open, count, more] = ids.map((id) => document.getElementById(id));
  const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
  const items = [...list.children].map((row) => ({ row, text: fold(row.textContent) }));
  let most = 25;

  const update = () => {
    const wanted = fold(words.value).split(/\s+/);
    const votes =
      ".votes" +
      (question.value ? `[data-question="${question.value}"]` : "") +
      (ties.checked ? "[data-tie]" : "") +
      (open.checked ? ":not([data-settled])" : "");
    let found = 0;
    for (const { row, text } of items) {
      const matches = wanted.every((word) => text.includes(word)) && row.querySelector(votes);
      row.hidden = !matches || ++found > most;
    }
    const number = (value) => value.toLocaleString("en");
    const shown = `Showing ${number(Math.min(found, most))} of ${number(found)}.`;
    const leftOut = Number(question.selectedOptions[0].dataset.leftOut);
    const rest = ties.checked
      ? " No tie is left out of this page."
      : ` Disputes left out of this page, and so of the search: ${number(leftOut)}.`;
    count.textContent = (found ? shown : "No item matches.") + (leftOut ? rest : "");
    more.hidden = found <= most;
  };

  more.addEventListener("click", () => {
    most = Infinity;
    update();
  });
  for (const control of [words, question, ties, open]) control.addEventListener("input", update);
  document.querySelector(".search").hidden = false;
  update();
})();
