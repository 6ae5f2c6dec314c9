// Every page works without this file. It adds local times, keys, and comfort in the editor.

const local = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
for (const time of document.querySelectorAll("time")) {
  time.title = time.textContent;
  time.textContent = local.format(new Date(time.dateTime));
}

// Only part of a long queue is in view.
for (const current of document.querySelectorAll(".tray [aria-current]")) {
  const list = current.parentElement;
  list.scrollTo(current.offsetLeft - list.clientWidth / 3, current.offsetTop - list.clientHeight / 2);
}

// A form is sent once, however often its button or key is pressed.
const isBusy = () => document.querySelector("[aria-busy]");
addEventListener("submit", (event) => {
  const button = event.submitter;
  if (isBusy() || (button?.matches("[data-confirm]") && !confirm(button.title))) event.preventDefault();
  else if (event.target.method === "post") button?.setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => isBusy()?.removeAttribute("aria-busy"));

addEventListener("keydown", (event) => {
  // A key that is held down must not settle one lead after another.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const field = event.target.closest("input:not([type=radio]), select, textarea");
  if (field) {
    if (event.key === "Escape") field.blur();
    if (event.key === "Enter" && field.dataset.enter) {
      event.preventDefault();
      document.getElementById(field.dataset.enter).click();
    }
    return;
  }
  const target = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!target) return;
  event.preventDefault();
  if (target.matches("input, select")) target.focus();
  else target.click();
});

const editor = document.querySelector(".editor textarea");
if (editor) {
  const gutter = editor.previousElementSibling;
  const lines = () => editor.value.split("\n");
  const number = () => (gutter.textContent = lines().map((_, index) => index + 1).join("\n"));
  const isEdited = () => editor.value !== editor.defaultValue;
  const select = (line) => {
    const start = lines().slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
    editor.setSelectionRange(start, start + (lines()[line - 1] ?? "").length);
    editor.focus({ preventScroll: true });
    editor.scrollTo(0, (line - 4) * parseFloat(getComputedStyle(editor).lineHeight));
  };

  number();
  editor.addEventListener("scroll", () => (gutter.scrollTop = editor.scrollTop));
  editor.addEventListener("input", () => {
    number();
    // What was found is about the text before this edit, so it can no longer be applied.
    document.querySelector("#outcome form")?.toggleAttribute("inert", isEdited());
  });
  for (const link of document.querySelectorAll("[data-line]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      select(Number(link.dataset.line));
      editor.scrollIntoView({ block: "nearest" });
    });
  }
  const fault = document.querySelector("[role=alert] [data-line]");
  if (fault) select(Number(fault.dataset.line));
  addEventListener("beforeunload", (event) => isEdited() && !isBusy() && event.preventDefault());
}
