// A draft as one change of the configuration. Only what was touched is written.

import { admin } from "../shared/admin.js";
import { daemon } from "../shared/daemon.js";
import { same } from "../shared/dom.js";
import { essence, settingsOf } from "./draft.js";
import { followRenames, removeOrphans, writeDoors } from "./references.js";

export async function save(draft) {
  if (draft.problem) throw new Error(draft.problem);
  await admin.change(async (config) => {
    await daemon.refresh();
    const stream = config.streams[draft.stream.name];
    if (!stream || !daemon.stream(draft.stream.name)) throw new Error("This camera has been removed.");
    refuseOnceIfStale(draft);
    if (draft.resized) stream.min_height = draft.now.minHeight;
    if (draft.shapes.some(({ kind, points }) => kind !== "mask" && points.length) && !draft.stream.track) stream.track = true;
    writeShapes(draft.differences, stream);
    writeDoors(draft.differences, draft.stream.name, config);
    followRenames(draft.differences, draft.stream.name, config.rules);
    await removeOrphans(config);
  });
}

function refuseOnceIfStale(draft) {
  const inForce = ({ kind, name }) => daemon.stream(draft.stream.name).shapes.find((one) => one.kind === kind && one.name === name);
  const original = ({ kind, name }) => draft.stream.shapes.find((one) => one.kind === kind && one.name === name);
  const stale = draft.differences.flat().filter((shape) => shape && !same(essence(inForce(shape)), essence(original(shape))));
  const theirs = stale.map((shape) => essence(inForce(shape)));
  if (!stale.length || same(theirs, draft.overwriting)) return;
  draft.overwriting = theirs;
  throw new Error(`Someone else has changed ${stale[0].name} meanwhile. Save again to replace their version.`);
}

function writeShapes(differences, stream) {
  for (const [old, shape] of differences) {
    if (old && old.name !== shape?.name) delete stream[`${old.kind}s`]?.[old.name];
  }
  for (const [, shape] of differences) {
    if (shape) (stream[`${shape.kind}s`] ??= Object.create(null))[shape.name] = settingsOf(shape);
  }
}
