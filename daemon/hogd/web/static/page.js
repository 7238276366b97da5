import { Chart } from "./chart.js";
import { byId, get, repeat } from "./common.js";
import { Editor } from "./editor.js";
import { showEvents } from "./events.js";
import { Tile } from "./tile.js";

const editor = new Editor();
const chart = new Chart();
const tiles = new Map();

function showStreams(streams, status) {
  const statuses = new Map(Object.entries(status.streams ?? {}));
  for (const [name, tile] of tiles) {
    if (streams.some((stream) => stream.name === name)) continue;
    tile.remove();
    tiles.delete(name);
  }
  for (const { name, shapes } of streams) {
    if (!tiles.has(name)) {
      tiles.set(name, new Tile(name, editor));
      byId("streams").append(tiles.get(name).root);
    }
    tiles.get(name).show(shapes, statuses.get(name), status.totals?.filter((row) => row.stream === name));
  }
  byId("streams").classList.toggle("many", streams.length > 6);
  const running = [...statuses.values()].filter(({ state }) => state === "running").length;
  byId("summary").textContent = [`${running} of ${streams.length} running`, ...(status.devices ?? [])].join(" · ");
}

function showAlarms(...alarms) {
  const text = alarms.filter(Boolean).join("\n");
  if (byId("alarm").textContent !== text) byId("alarm").textContent = text;
  byId("alarm").hidden = !text;
}

async function update() {
  const state = await get("api/state").then((response) => response.json()).catch(() => null);
  document.body.classList.toggle("offline", !state);
  if (!state) return showAlarms("The daemon does not answer. This is what it last showed.");
  const { store, restart_needed, reload_refused } = state.status;
  showAlarms(
    store?.cause && `Events are not being stored: ${store.cause}.`,
    store?.incident?.kept && `The event store was damaged, and is kept as ${store.incident.kept}.`,
    reload_refused && `The last reload was refused: ${reload_refused.cause}`,
    restart_needed && `A restart is needed to change ${restart_needed.join(", ")}.`,
  );
  showStreams(state.streams, state.status);
  showEvents(state.events, state.snapshots);
  chart.offer(state.streams);
}

repeat(update, () => 1000);
