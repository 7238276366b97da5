// A draft as YAML, for a daemon that cannot be changed from here.

import { element, say, setText } from "../shared/dom.js";
import { button } from "../shared/icons.js";
import { settingsOf } from "./draft.js";

const isPlain = (text) => /^[a-z][\w-]*$/i.test(text) && !/^(y|n|yes|no|on|off|true|false|null)$/i.test(text);
const quoted = (text) => (isPlain(text) ? text : JSON.stringify(text));

function inline(value) {
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  return typeof value === "string" ? quoted(value.replaceAll("${", () => "$${")) : String(value);
}

// Each key that has changed, whole, so that it replaces the stream's own and no key is there twice.
function changedKeys(draft) {
  const keys = new Map();
  const shapes = draft.shapes.filter(({ points }) => points.length);
  if (draft.resized) keys.set("min_height", [`min_height: ${draft.now.minHeight}`]);
  if (!draft.stream.track && shapes.some(({ kind }) => kind !== "mask")) keys.set("track", ["track: true"]);
  for (const kind of new Set(draft.differences.map(([old, shape]) => (old ?? shape).kind))) {
    const rows = shapes
      .filter((shape) => shape.kind === kind)
      .flatMap((shape) => [
        `  ${quoted(shape.name)}:`,
        ...Object.entries(settingsOf(shape)).map(([key, value]) => `    ${key}: ${inline(value)}`),
      ]);
    keys.set(`${kind}s`, [`${kind}s:${rows.length ? "" : " {}"}`, ...rows]);
  }
  return keys;
}

// What it names elsewhere in the file would make the file invalid.
function brokenReference(draft) {
  const [old] = draft.differences.find(([one, shape]) => one?.used_by.length && one.name !== shape?.name) ?? [];
  return old && `${old.name} is used by ${old.used_by.join(" and ")}. Rename or delete it in the file, in all those places.`;
}

export function yamlPanel() {
  const text = element("textarea", { id: "yaml", readOnly: true, rows: 6, wrap: "off", "aria-label": "YAML to paste" });
  const advice = element("p.quiet");
  const copy = button("Copy YAML", "copy", async () => {
    text.select();
    // Browsers offer their clipboard interface only on HTTPS and localhost.
    const copied = await (navigator.clipboard?.writeText(text.value).then(() => true, () => false) ?? document.execCommand("copy"));
    setText(copy.lastChild, copied ? "Copied" : "Selected: copy it");
  });
  return {
    root: element("section.stack.yaml", {}, advice, text),
    copy,
    show(draft) {
      const [keys, obstacle] = [changedKeys(draft), draft.problem ?? brokenReference(draft)];
      const yaml = obstacle ? "" : [...keys.values()].flat().map((row) => `    ${row}\n`).join("");
      if (yaml !== text.value) setText(copy.lastChild, "Copy YAML");
      Object.assign(text, { value: yaml, hidden: !yaml });
      copy.disabled = !yaml;
      const names = [...keys.keys()].map((key) => `${key}:`).join(" and ");
      const howTo = `Paste this under the stream ${draft.stream.name}, in place of any ${names} that it has. Then reload the daemon.`;
      say(advice, yaml ? howTo : brokenReference(draft));
      this.root.hidden = advice.hidden;
    },
  };
}
