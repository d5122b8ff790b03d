const all = (parent, query) => [...parent.querySelectorAll(query)];

// Scrolls one box only, so that a page of several plans stays where it is.
function scrollWithin(box, item) {
  if (!box || !item?.offsetParent) return;
  const [outer, inner] = [box, item].map((element) => element.getBoundingClientRect());
  if (inner.top < outer.top || inner.bottom > outer.bottom) box.scrollTop += inner.top - outer.top - 30;
}

// A list, or the drawing, is one stop of the Tab key, and the arrow keys move within it.
const itemsOf = (group) => all(group, "[data-select]:not([hidden])");
function setTabStop(group) {
  const items = itemsOf(group);
  const stop = items.find((item) => item.classList.contains("selected")) ?? items[0];
  for (const item of items) item.tabIndex = item === stop ? 0 : -1;
}

async function copy(button) {
  const text = button.previousElementSibling;
  getSelection().selectAllChildren(text);
  // A notebook's frame may have no clipboard.
  const isCopied = await navigator.clipboard?.writeText(text.textContent).then(() => true, () => false);
  button.textContent = isCopied || document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function setUpPlan(plan) {
  const [canvas, search] = [plan.querySelector(".canvas"), plan.querySelector("input")];
  const groups = [...all(plan, ".list"), canvas];
  const view = makeView(canvas);
  const shape = (id) => canvas.querySelector(`[data-select="${id}"]`);
  let selected = plan.querySelector("article:not([hidden])")?.dataset.node;

  const select = (id, origin) => {
    selected = id;
    for (const article of all(plan, "article")) article.hidden = article.dataset.node !== id;
    for (const item of all(plan, "[data-select]")) {
      item.setAttribute("aria-pressed", item.classList.toggle("selected", item.dataset.select === id));
    }
    groups.forEach(setTabStop);
    plan.querySelector(".details").scrollTop = 0;
    scrollWithin(plan.querySelector(".lists"), plan.querySelector(".entry.selected"));
    if (origin && !origin.closest(".remark")) {
      scrollWithin(plan.querySelector(".remarks"), plan.querySelector(".remark:has(.selected)"));
    }
  };
  const goTo = (item) => {
    select(item.dataset.select, item);
    if (shape(selected)) view.reveal(shape(selected));
  };

  plan.addEventListener("click", ({ target }) => {
    const item = target.closest("[data-select], [data-zoom], [data-copy]");
    if (!item) return;
    const { select: id, zoom } = item.dataset;
    if (zoom === "fit") view.fit();
    else if (zoom) view.zoom(zoom, shape(selected));
    else if (!id) copy(item);
    // What was clicked in the drawing stays under the pointer.
    else if (canvas.contains(item) && item === shape(id)) select(id, item);
    else goTo(item);
  });

  canvas.addEventListener("focusin", ({ target }) => {
    if (target.matches("[data-select]:focus-visible")) view.reveal(target);
  });
  plan.addEventListener("keydown", (event) => {
    const { key, target } = event;
    const group = groups.find((group) => group.contains(target));
    if (event.ctrlKey || event.metaKey || event.altKey || (target === search && key !== "Enter")) return;
    const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[key];
    const factor = { "+": 1.25, "=": 1.25, "-": 0.8 }[key];
    if (target === search) {
      // Tables come first, since a table's name is also in the joins on it.
      const found = [1, 0, 2].flatMap((list) => itemsOf(groups[list]));
      const next = found[(found.findIndex((item) => item.dataset.select === selected) + 1) % found.length];
      if (next && search.value) goTo(next);
    } else if (group && step) itemsOf(group)[itemsOf(group).indexOf(target) + step]?.focus();
    else if (group === canvas && (key === "Enter" || key === " ")) goTo(target);
    else if (factor) view.zoom(factor, shape(selected));
    else return;
    // A notebook has its own uses for these keys.
    event.preventDefault();
    event.stopPropagation();
  });

  search.addEventListener("input", () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const entries = all(plan, ".entry");
    for (const entry of entries) {
      const text = `${entry.firstChild.textContent} ${entry.dataset.words}`.toLowerCase();
      entry.hidden = !words.every((word) => text.includes(word));
    }
    const found = new Set(entries.filter((entry) => words.length && !entry.hidden).map((entry) => entry.dataset.select));
    for (const item of itemsOf(canvas)) item.classList.toggle("found", found.has(item.dataset.select));
    plan.classList.toggle("searching", words.length > 0);
    plan.querySelector("[role=status]").textContent = words.length ? `${found.size} found` : "";
    groups.forEach(setTabStop);
  });

  // A notebook may run this before the page has a size.
  const open = () => {
    if (!canvas.clientWidth) return;
    sizes.disconnect();
    view.open(shape(selected));
  };
  const sizes = new ResizeObserver(open);
  sizes.observe(canvas);
  select(selected);
  open();
}

for (const page of all(document, ".planner:not(.ready)")) {
  page.classList.add("ready");
  all(page, ".plan").forEach(setUpPlan);
  // In a frame, following a link to an id would load the frame's parent.
  page.addEventListener("click", (event) => {
    const id = event.target.closest("a")?.getAttribute("href");
    const section = id && page.querySelector(id);
    if (!section) return;
    event.preventDefault();
    section.scrollIntoView();
    section.focus({ preventScroll: true });
  });
}
