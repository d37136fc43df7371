const byId = (id) => document.getElementById(id);
const MODES = { off: "Off", listen_only: "Listening only", auto: "Auto", fallback: "Fallback", offline: "No contact" };

function banner(mode, reason) {
  byId("banner").className = `banner ${mode}`;
  byId("mode").textContent = MODES[mode];
  byId("reason").textContent = reason;
}

function show(status) {
  banner(status.mode, [...new Set([status.reason, ...Object.values(status.faults)])].join(". "));
  byId("tools").replaceChildren();
  for (const [name, percent] of Object.entries(status.tools)) {
    const row = byId("tools").insertRow();
    row.insertCell().textContent = name;
    row.insertCell().append(Object.assign(document.createElement("progress"), { max: 100, value: percent }));
    Object.assign(row.insertCell(), { width: 64, textContent: percent ? `${Math.round(percent)}%` : "off" });
  }
  const shift = status.shift;
  byId("saved").textContent = `${Math.round(100 * shift.energy_saved)}%`;
  byId("saved-label").textContent =
    `energy ${shift.listening_s ? "that would be " : ""}saved against full power, ${shift.energy}`;
  byId("litter").textContent = `${shift.litter_met} of ${shift.litter_seen}`;
  byId("pace").textContent = `${status.truck}: ${(shift.distance_m / 1000).toFixed(2)} km, ` +
    `${Math.round(status.speed_kmh)} km/h, ${Math.round(status.frames_per_s)} frames a second`;
}

function reload(id) {
  byId(id).src = `${id}.jpg?${Date.now()}`;
  return byId(id).decode().catch(() => {});
}

// Each round waits for the last, so a slow link asks for less.
async function refresh() {
  if (!document.hidden) {
    try {
      show(await (await fetch("status.json", { signal: AbortSignal.timeout(3000) })).json());
      const pictures = Promise.all(["camera", "seen", "memory"].map(reload));
      await Promise.race([pictures, new Promise((done) => setTimeout(done, 3000))]);
    } catch {
      banner("offline", "edgeclean does not answer. What is shown below is old.");
    }
  }
  setTimeout(refresh, 300);
}
refresh();
