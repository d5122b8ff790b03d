// Which part of a drawing shows. Panzoom takes drags, pinches and Ctrl with the wheel.
function makeView(canvas) {
  const drawing = canvas.querySelector("svg");
  const { width, height } = drawing.viewBox.baseVal;
  const [MIN_SCALE, MAX_SCALE, READABLE_SCALE, MARGIN] = [0.01, 3, 0.8, 16];
  const panzoom = module.exports(drawing, {
    canvas: true, cursor: "grab", overflow: "clip", minScale: MIN_SCALE, maxScale: MAX_SCALE,
  });
  const between = (value, low, high) => Math.min(Math.max(value, low), high);

  // Panzoom scales about the drawing's middle; these two go by its top left corner, in pixels.
  const corner = () => {
    const [scale, { x, y }] = [panzoom.getScale(), panzoom.getPan()];
    return { scale, left: x * scale + (width / 2) * (1 - scale), top: y * scale + (height / 2) * (1 - scale) };
  };
  const place = (scale, left, top) => {
    const [x, y] = [(left - (width / 2) * (1 - scale)) / scale, (top - (height / 2) * (1 - scale)) / scale];
    panzoom.zoom(scale);
    panzoom.pan(x, y);
    // It goes to its start a moment after it is made, and draws a frame late.
    panzoom.setOptions({ startX: x, startY: y });
    drawing.style.transform = `scale(${scale}) translate(${x}px, ${y}px)`;
  };

  // Puts a point of the drawing in the middle, as far as that leaves no empty edge.
  const centre = (scale, x, y) => {
    const offset = (at, size, room) =>
      size * scale < room ? (room - size * scale) / 2 : between(room / 2 - at * scale, room - size * scale, 0);
    place(scale, offset(x, width, canvas.clientWidth), Math.min(0, offset(y, height, canvas.clientHeight)));
  };
  const middle = (box) => [box.x + box.width / 2, box.y + box.height / 2];
  const shows = (box) => {
    const { scale, left, top } = corner();
    const within = (start, size, room) => start >= 0 && start + size <= room;
    return within(left + box.x * scale, box.width * scale, canvas.clientWidth)
      && within(top + box.y * scale, box.height * scale, canvas.clientHeight);
  };
  const reveal = (shape) => {
    const [box, { scale }] = [shape.getBBox(), corner()];
    if (scale < READABLE_SCALE / 2) centre(READABLE_SCALE, ...middle(box));
    else if (!shows(box)) centre(scale, ...middle(box));
  };

  canvas.addEventListener("wheel", (event) => {
    if (event.ctrlKey || event.metaKey) return panzoom.zoomWithWheel(event);
    const { scale, left, top } = corner();
    const unit = event.deltaMode ? 32 : 1;
    const scrolled = (at, by, size, room) => between(at - by * unit, Math.min(at, room - size * scale), Math.max(at, 0));
    const x = scrolled(left, event.deltaX, width, canvas.clientWidth);
    const y = scrolled(top, event.deltaY, height, canvas.clientHeight);
    // At the drawing's end the wheel scrolls the page.
    if (Math.hypot(x - left, y - top) < 0.5) return;
    event.preventDefault();
    place(scale, x, y);
  }, { passive: false });

  // The click that ends a drag selects nothing.
  let down = null;
  canvas.addEventListener("pointerdown", (event) => (down = event), true);
  canvas.addEventListener("click", (event) => {
    if (down && Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > 4) event.stopPropagation();
    down = null;
  });

  return {
    reveal,
    // A wide plan shrinks to fit, but not so far that it cannot be read.
    open: (shape) => centre(between(canvas.clientWidth / width, READABLE_SCALE, 1), ...(shape ? middle(shape.getBBox()) : [0, 0])),
    fit: () => centre(between(Math.min((canvas.clientWidth - MARGIN) / width, (canvas.clientHeight - MARGIN) / height), MIN_SCALE, 1), 0, 0),
    // Around the shape if it shows, and else around the middle of the view.
    zoom: (factor, shape) => {
      const [{ scale, left, top }, box] = [corner(), shape?.getBBox()];
      const to = between(scale * factor, MIN_SCALE, MAX_SCALE);
      const room = [canvas.clientWidth, canvas.clientHeight];
      const [x, y] = box ? middle(box) : [NaN, NaN];
      const at = [left + x * scale, top + y * scale];
      const isSeen = at.every((pixel, axis) => pixel >= 0 && pixel <= room[axis]);
      const [fixedX, fixedY] = isSeen ? at : room.map((size) => size / 2);
      place(to, fixedX - ((fixedX - left) * to) / scale, fixedY - ((fixedY - top) * to) / scale);
      if (isSeen && !shows(box)) centre(to, x, y);
    },
  };
}
