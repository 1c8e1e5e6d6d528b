// Pan, zoom, layer switches, scale bar and coordinates for an SVG whose units are the map's pixels.
(() => {
  const viewer = document.querySelector(".viewer");
  const svg = viewer.querySelector("svg");
  let { width, height, gsd_m, bounds, unit = "m", left = 0, top = 0 } = JSON.parse(viewer.dataset.map);
  let fitted = true; // until the user pans or zooms
  const gsd = gsd_m ?? 1;
  const view = { x: 0, y: 0, step: 1 }; // the centre, and map pixels per screen pixel
  const fittingStep = () => 1.04 * Math.max(width / svg.clientWidth, height / svg.clientHeight);

  function draw() {
    const [across, down] = [svg.clientWidth * view.step, svg.clientHeight * view.step];
    svg.setAttribute("viewBox", [view.x - across / 2, view.y - down / 2, across, down].join(" "));
    const longest = 140 * view.step * gsd;
    const decade = 10 ** Math.floor(Math.log10(longest));
    const metres = [5, 2, 1].map((digit) => digit * decade).find((length) => length <= longest);
    const bar = viewer.querySelector(".scale");
    bar.style.width = `${metres / gsd / view.step}px`;
    bar.textContent = `${Number(metres.toPrecision(1))} ${unit}`;
  }

  function fit() {
    Object.assign(view, { x: left + width / 2, y: top + height / 2, step: fittingStep() });
    fitted = true;
    draw();
  }

  function onMap({ clientX, clientY }) {
    return new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
  }

  function zoom(factor, { x, y } = view) {
    const step = Math.min(Math.max(view.step / factor, fittingStep() / 64), 4 * fittingStep());
    const ratio = step / view.step;
    fitted = false;
    Object.assign(view, { x: x + (view.x - x) * ratio, y: y + (view.y - y) * ratio, step });
    draw();
  }

  function pan(across, down) {
    fitted = false;
    view.x -= across * view.step;
    view.y -= down * view.step;
    draw();
  }

  function showCoordinates(event) {
    const { x, y } = onMap(event);
    const [west, south, east, north] = bounds;
    const digits = Math.max(0, Math.ceil(-Math.log10((east - west) / width)));
    const place = [west + ((x - left) / width) * (east - west), north - ((y - top) / height) * (north - south)];
    viewer.querySelector("output").textContent = place.map((value) => value.toFixed(digits)).join(", ");
  }

  const pressed = new Map();
  const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  svg.addEventListener("pointerdown", (event) => {
    svg.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, event);
  });
  svg.addEventListener("lostpointercapture", (event) => pressed.delete(event.pointerId));
  svg.addEventListener("pointermove", (event) => {
    const before = pressed.get(event.pointerId);
    const other = [...pressed.values()].find((held) => held !== before);
    if (before && other) zoom(apart(event, other) / apart(before, other), onMap(other));
    else if (before) pan(event.clientX - before.clientX, event.clientY - before.clientY);
    if (before) pressed.set(event.pointerId, event);
    showCoordinates(event);
  });
  svg.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), onMap(event));
  }, { passive: false });
  svg.addEventListener("dblclick", (event) => zoom(2, onMap(event)));
  svg.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
    if (move) pan(...move);
  });

  for (const button of viewer.querySelectorAll("[data-zoom]")) {
    button.addEventListener("click", () => (button.dataset.zoom ? zoom(Number(button.dataset.zoom)) : fit()));
  }
  for (const box of viewer.querySelectorAll("[data-layer]")) {
    const apply = () => (document.getElementById(box.dataset.layer).style.display = box.checked ? "" : "none");
    box.addEventListener("change", apply);
    apply();
  }
  // A live map grows.
  viewer.addEventListener("extent", ({ detail }) => {
    const isRescaled = detail.unit !== unit;
    ({ left, top, width, height, bounds, unit } = detail);
    if (fitted || isRescaled) fit();
  });
  new ResizeObserver(draw).observe(viewer);
  fit();
})();
