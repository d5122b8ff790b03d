for (const plan of document.querySelectorAll(".plan")) {
  const canvas = plan.querySelector(".canvas");
  const drawing = canvas.querySelector("svg");
  const { width, height } = drawing.viewBox.baseVal;
  let scale = 1;

  const zoom = (to) => {
    scale = Math.min(Math.max(to, 0.05), 3);
    drawing.setAttribute("width", width * scale);
    drawing.setAttribute("height", height * scale);
  };

  const select = (id) => {
    plan.querySelector("article:not([hidden])")?.setAttribute("hidden", "");
    plan.querySelector(`article[data-node="${id}"]`)?.removeAttribute("hidden");
    plan.querySelector("aside").scrollTop = 0;
    for (const shape of drawing.querySelectorAll(".selected")) shape.classList.remove("selected");
    const shapes = drawing.querySelectorAll(`[data-select="${id}"]`);
    for (const shape of shapes) shape.classList.add("selected");
    return shapes[0];
  };

  // Scrolls the drawing only, so that a page of several plans stays where it is.
  const reveal = (shape) => {
    if (!shape) return;
    const [box, view] = [shape.getBoundingClientRect(), canvas.getBoundingClientRect()];
    if (box.top < view.top || box.bottom > view.bottom) canvas.scrollTop += box.top - view.top - view.height / 3;
    if (box.left < view.left || box.right > view.right - 200) canvas.scrollLeft += box.left - view.left - view.width / 3;
  };

  const act = (event) => {
    const target = event.target.closest("[data-select], [data-zoom]");
    if (target?.dataset.select) reveal(select(target.dataset.select));
    else if (target?.dataset.zoom === "fit") zoom(Math.min(1, (canvas.clientWidth - 2) / width));
    else if (target) zoom(scale * target.dataset.zoom);
  };

  plan.addEventListener("click", act);
  drawing.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    act(event);
  });
  // Shrinks a wide plan to fit, but not so far that it cannot be read.
  zoom(Math.min(1, Math.max(0.8, (canvas.clientWidth - 2) / width)));
  reveal(select(plan.querySelector("article:not([hidden])")?.dataset.node));
}
