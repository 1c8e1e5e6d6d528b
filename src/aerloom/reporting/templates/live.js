// Asks for the map's state several times a second, and for each tile that has changed.
(() => {
  const byId = (id) => document.getElementById(id);
  const tiles = new Map();

  function showTiles(state) {
    const names = new Set();
    for (const [column, row, version] of state.tiles ?? []) {
      const name = `${column}/${row}`;
      names.add(name);
      if (tiles.get(name)?.version === version) continue;
      const image = document.createElementNS("http://www.w3.org/2000/svg", "image");
      // A little too large, or the background would show between turned tiles.
      const place = { x: column * state.tile_px, y: row * state.tile_px, width: state.tile_px + 0.5, height: state.tile_px + 0.5 };
      for (const [key, value] of Object.entries(place)) image.setAttribute(key, value);
      const older = tiles.get(name)?.image;
      for (const event of ["load", "error"]) image.addEventListener(event, () => older?.remove());
      image.setAttribute("href", `tiles/${name}?${version}`);
      byId("picture").append(image);
      tiles.set(name, { image, version });
    }
    for (const [name, { image }] of tiles) if (!names.has(name) && tiles.delete(name)) image.remove();
  }

  function show(state) {
    for (const [status, count] of Object.entries(state.counts)) byId(status).textContent = count;
    for (const id of ["track", "drone", "guessed", "gaps"]) byId(id).setAttribute("d", state[id] ?? "");
    showTiles(state);
    if (state.extent) {
      byId("picture").setAttribute("transform", `matrix(${state.matrix.join(" ")})`);
      document.querySelector(".viewer").dispatchEvent(new CustomEvent("extent", { detail: state.extent }));
    }
    return state.notice || (state.extent ? "" : "Waiting for the first frames.");
  }

  async function poll() {
    const notice = await fetch("state")
      .then((answer) => answer.json())
      .then(show, () => "Aerloom has stopped. Its terminal says where the finished map is.");
    Object.assign(byId("notice"), { textContent: notice, hidden: !notice });
    setTimeout(poll, 100);
  }
  poll();
})();
