// Filters the disputed items. Without scripts the whole list is shown.
(() => {
  const list = document.querySelector(".disputes");
  if (!list) return;
  const [words, question, ties, count, more] = ["words", "question", "ties", "count", "more"].map(
    (id) => document.getElementById(id),
  );
  const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
  const items = [...list.children].map((row) => ({ row, text: fold(row.textContent) }));
  let most = 25;

  const update = () => {
    const wanted = fold(words.value).split(/\s+/);
    const votes =
      ".votes" +
      (question.value ? `[data-question="${question.value}"]` : "") +
      (ties.checked ? "[data-tie]" : "");
    let found = 0;
    for (const { row, text } of items) {
      const matches = wanted.every((word) => text.includes(word)) && row.querySelector(votes);
      row.hidden = !matches || ++found > most;
    }
    count.textContent = found ? `Showing ${Math.min(found, most)} of ${found}.` : "No item matches.";
    more.hidden = found <= most;
  };

  more.addEventListener("click", () => {
    most = Infinity;
    update();
  });
  for (const control of [words, question, ties]) control.addEventListener("input", update);
  document.querySelector(".search").hidden = false;
  update();
})();
