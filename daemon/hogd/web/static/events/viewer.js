// One event, with its clip or its picture.

import { openDialog, titleBar } from "../shared/dialogs.js";
import { element } from "../shared/dom.js";
import { emptyState, icon } from "../shared/icons.js";
import { address } from "../shared/net.js";
import { describe } from "./words.js";

// Retention may take a picture after its row was made.
export function pictureOf(event, properties) {
  const image = element("img", { onerror: () => image.remove(), ...properties });
  image.src = address(`api/pictures/${event.picture}`);
  return image;
}

export function openEvent(event) {
  const { text, place } = describe(event);
  const nothing = () => emptyState("cameraOff", "No picture of this event is kept");
  const picture = () =>
    event.picture === undefined ? nothing() : pictureOf(event, { alt: text, onerror: () => media.replaceChildren(nothing()) });
  const clip = event.clip && address(`api/clips/${encodeURIComponent(event.clip)}`);
  const media = element("div.media");
  const note = element("p.quiet", {}, [new Date(event.time * 1000).toLocaleString(), place].filter(Boolean).join(" · "));
  if (clip) {
    const onerror = () => {
      media.replaceChildren(picture());
      note.append(" · This browser cannot play the clip.");
    };
    media.append(element("video", { controls: true, autoplay: true, muted: true, playsInline: true, onerror, src: clip }));
  } else {
    media.append(picture());
  }
  const download = clip && element("a.button", { href: clip, download: event.clip }, icon("download"), "Download");
  const dialog = openDialog(".viewer", text, titleBar(text, () => dialog.close()), media, element("div.bar", {}, note, download));
  dialog.onclick = ({ target }) => target === dialog && dialog.close();
}
