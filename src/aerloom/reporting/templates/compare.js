// Shows the moving image, before or after, right of a swipe line or on every other square.
(() => {
  const form = document.querySelector("form.layers");
  const { width, height } = JSON.parse(document.querySelector(".viewer").dataset.map);
  const box = (x, y, across, down) => `M${x} ${y}h${across}v${down}h${-across}z`;

  function squares(amount) {
    const side = Math.max(width, height) / (3 * 12 ** (1 - amount));
    let path = "";
    for (let row = 0; row * side < height; row++) {
      for (let column = row % 2; column * side < width; column += 2) path += box(column * side, row * side, side, side);
    }
    return path;
  }

  function draw() {
    const { stage, mode, amount } = Object.fromEntries(new FormData(form));
    for (const id of ["before", "after"]) document.getElementById(id).style.display = id === stage ? "" : "none";
    const path = mode === "swipe" ? box(amount * width, 0, width, height) : squares(amount);
    document.querySelector("#shown path").setAttribute("d", path);
  }

  form.addEventListener("input", draw);
  draw();
})();
