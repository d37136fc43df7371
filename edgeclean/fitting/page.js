const byId = (id) => document.getElementById(id);
const frame = byId("frame"), picture = new Image(), points = [], ZOOM = 8;
let chosen = null, asked = 0;

// Pixel (0, 0) is the middle of the top left pixel.
function under(event) {
  const box = frame.getBoundingClientRect(), scale = frame.width / box.width;
  return { u: (event.clientX - box.left) * scale - 0.5, v: (event.clientY - box.top) * scale - 0.5 };
}

function draw() {
  const pen = frame.getContext("2d"), size = frame.width / 100;
  pen.drawImage(picture, 0, 0);
  pen.font = `bold ${2 * size}px sans-serif`;
  pen.lineWidth = size / 5;
  points.forEach((point, number) => {
    pen.strokeStyle = pen.fillStyle = point === chosen ? "#ffe14d" : "#ff6e28";
    pen.beginPath();
    pen.arc(point.u + 0.5, point.v + 0.5, size, 0, 7);
    pen.stroke();
    pen.fillText(number + 1, point.u + 1.4 * size, point.v);
    point.row.cells[0].textContent = number + 1;
  });
  if (chosen) magnify(chosen);
}

function magnify({ u, v }) {
  const { width, height } = byId("zoom"), pen = byId("zoom").getContext("2d");
  pen.imageSmoothingEnabled = false;
  pen.clearRect(0, 0, width, height);
  pen.drawImage(picture, u + 0.5 - width / ZOOM / 2, v + 0.5 - height / ZOOM / 2, width / ZOOM, height / ZOOM, 0, 0, width, height);
  pen.fillStyle = "#ff6e28";
  pen.fillRect(width / 2, 0, 1, height);
  pen.fillRect(0, height / 2, width, 1);
}

function say(text, bad) {
  Object.assign(byId("verdict"), { textContent: text, className: bad ? "bad" : "" });
}

async function post(action, body) {
  try {
    return await (await fetch(action, { method: "POST", body: JSON.stringify(body) })).json();
  } catch {
    return { error: "edgeclean does not answer. Check the terminal and the SSH tunnel." };
  }
}

async function fit(action = "fit") {
  const metres = (input) => (input.value.trim() ? Number(input.value.replace(",", ".")) : NaN);
  const rows = points.map(({ u, v, row }) => [u, v, ...[...row.querySelectorAll("input")].map(metres)]);
  const turn = ++asked, unfinished = rows.findIndex((row) => row.some(Number.isNaN));
  byId("save").disabled = true;
  if (unfinished >= 0) return say(`Type x and y for point ${unfinished + 1}, as numbers.`);
  if (rows.length < 4) return say(`Click ${4 - rows.length} more.`);
  const answer = await post(action, rows);
  if (turn !== asked) return;
  say(answer.error || answer.verdict, answer.error);
  points.forEach(({ row }, number) => {
    const error = answer.errors_cm?.[number];
    row.cells[3].textContent = error == null ? "" : `${error} cm`;
  });
  byId("save").disabled = Boolean(answer.error);
  if (answer.preview) byId("preview").src = `data:image/jpeg;base64,${answer.preview}`;
}

frame.onmousemove = (event) => magnify(under(event));
frame.onclick = (event) => {
  const point = (chosen = { ...under(event), row: byId("points").insertRow() });
  point.row.insertCell();
  for (const ariaLabel of ["x in metres", "y in metres"]) {
    point.row.insertCell().append(Object.assign(document.createElement("input"), { ariaLabel, oninput: () => fit() }));
  }
  point.row.insertCell();
  const remove = () => {
    points.splice(points.indexOf(point), 1);
    point.row.remove();
    fit();
  };
  point.row.insertCell().append(Object.assign(document.createElement("button"), { textContent: "Delete", onclick: remove }));
  point.row.onclick = (click) => {
    chosen = points.includes(point) ? point : null;
    if (click.target.tagName === "TD") frame.focus({ preventScroll: true });
    draw();
  };
  points.push(point);
  draw();
  fit();
};
frame.onkeydown = (event) => {
  const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  if (!step || !chosen) return;
  event.preventDefault();
  chosen.u += step[0] / 2;
  chosen.v += step[1] / 2;
  draw();
  fit();
};
byId("save").onclick = () => fit("save");
byId("retake").onclick = async () => {
  const answer = await post("retake", []);
  if (answer.error) say(answer.error, true);
  else picture.src = `frame.jpg?${Date.now()}`;
};
picture.onload = () => {
  Object.assign(frame, { width: picture.width, height: picture.height });
  draw();
  fit();
};
picture.src = "frame.jpg";
